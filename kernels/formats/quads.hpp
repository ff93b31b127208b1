#pragma once

// A quad is four small integers in the bytes of one word, the first lowest. Blocks are unpacked a quad at a
// time, which is also what the dot-product instructions of CPUs and GPUs take.

#include "kernels/lanes.hpp"

namespace bitlathe::BITLATHE_TARGET {

BITLATHE_INLINE Int signed_byte(Int value) {
    return (value << 24) >> 24;
}

template <int value>
inline constexpr auto in_each_byte = static_cast<std::int32_t>(0x01010101U * value);

BITLATHE_INLINE Int wrapping_add(Int a, Int b) {
#ifdef BITLATHE_VECTORS
    return a + b;
#else
    return static_cast<Int>(static_cast<std::uint32_t>(a) + static_cast<std::uint32_t>(b));
#endif
}

/// The four lowest `width`-bit numbers of `bits`.
template <int width>
BITLATHE_INLINE Int to_quad(Int bits) {
    constexpr int one = (1 << width) - 1;
    constexpr int two = (1 << 2 * width) - 1;
    bits = bits & ((1 << 4 * width) - 1);
    if constexpr (width == 1) {
        return (bits * 0x204081) & in_each_byte<1>;
    } else {
        const Int pairs = (bits | (bits << (16 - 2 * width))) & (two << 16 | two);
        return (pairs | (pairs << (8 - width))) & in_each_byte<one>;
    }
}

/// Subtracts numbers from 1 to 127 from numbers below 128, and gives signed bytes.
BITLATHE_INLINE Int subtract_quads(Int a, Int b) {
    // No byte borrows from the next, because each is first raised by 128.
    return wrapping_add(a | in_each_byte<0x80>, 0 - b) ^ in_each_byte<0x80>;
}

/// Negates the numbers, none of them 0, that the four lowest bits of `signs` mark.
BITLATHE_INLINE Int negate_where(Int signs, Int quad) {
    const Int ones = to_quad<1>(signs);
    return wrapping_add(quad ^ wrapping_add(ones << 8, 0 - ones), ones);
}

/// Four entries of a table of whole numbers. Compilers work this out as they compile.
BITLATHE_INLINE std::int32_t quad_of(const float* entries) {
    return (static_cast<int>(entries[0]) & 0xff) | (static_cast<int>(entries[1]) & 0xff) << 8 |
           (static_cast<int>(entries[2]) & 0xff) << 16 | static_cast<int>(entries[3]) << 24;
}

/// Replaces four indices with entries of a table of 16 whole numbers.
BITLATHE_INLINE Int look_up_quad(const float* table, Int indices) {
#ifdef BITLATHE_VECTORS
    alignas(16) const std::int32_t bytes[4] = {quad_of(table), quad_of(table + 4), quad_of(table + 8),
                                               quad_of(table + 12)};
    return hn::TableLookupBytes(hn::LoadDup128(int_tag, bytes), indices.vector);
#elif defined(__CUDACC__)
    const unsigned nibbles = __byte_perm(indices | (indices >> 4), 0, 0x20);
    return static_cast<Int>(__byte_perm(__byte_perm(quad_of(table), quad_of(table + 4), nibbles),
                                        __byte_perm(quad_of(table + 8), quad_of(table + 12), nibbles),
                                        0x3210 | ((nibbles >> 1) & 0x4444)));
#else
    const float entries[4] = {table[indices & 15], table[(indices >> 8) & 15], table[(indices >> 16) & 15],
                              table[indices >> 24]};
    return quad_of(entries);
#endif
}

/// The same for indices below 8 in the four lowest nibbles, as a grid point holds them.
BITLATHE_INLINE Int look_up_nibbles(const float* table, Int indices) {
#ifdef __CUDACC__
    return static_cast<Int>(__byte_perm(quad_of(table), quad_of(table + 4), indices));
#else
    return look_up_quad(table, to_quad<4>(indices));
#endif
}

template <int n>
using Quads = Ints<n / 4>;

/// A part of a block, unpacked: weight = scale * level, where the levels are signed bytes.
template <int n>
struct ScaledLevels {
    static constexpr int size = n;

    Float scale;
    Quads<n> levels;
};

/// weight = scale * level + offset
template <int n>
struct OffsetLevels : ScaledLevels<n> {
    Float offset;
};

template <class Part>
concept HasOffset = requires(Part part) { part.offset; };

template <class Part>
BITLATHE_INLINE Floats<Part::size> weights_of(const Part& part) {
    Floats<Part::size> y;
    BITLATHE_FOR(quad, Part::size / 4) {
        BITLATHE_FOR(i, 4) {
            y[4 * quad + i] = part.scale * to_float(signed_byte(part.levels[quad] >> (8 * i)));
            if constexpr (HasOffset<Part>) {
                y[4 * quad + i] += part.offset;
            }
        }
    }
    return y;
}

} // namespace bitlathe::BITLATHE_TARGET
