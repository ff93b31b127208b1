#pragma once

#include "tests/ptx/decode/instruction.hpp"
#include "tests/ptx/machine/warp.hpp"

#include <type_traits>
#include <utility>

// Makes an Operation from a lambda on one lane's values. The lambda also runs on idle lanes, so that the loop
// vectorises: it must be defined for every input.
namespace bitlathe::ptx {

template <class T>
using WordFor = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T>
inline constexpr uint32_t width_of = 8 * sizeof(T);

template <class T>
T from_word(WordFor<T> word) {
    if constexpr (std::is_floating_point_v<T>) {
        return std::bit_cast<T>(word);
    } else if constexpr (std::is_same_v<T, bool>) {
        return (word & 1) != 0;
    } else {
        return static_cast<T>(word);
    }
}

template <class T>
WordFor<T> to_word(T value) {
    if constexpr (std::is_floating_point_v<T>) {
        return std::bit_cast<WordFor<T>>(value);
    } else {
        return static_cast<WordFor<T>>(value);
    }
}

/// The low bits of `word` as a value of the type, extended to 64 bits by its signedness.
inline uint64_t extend(uint64_t word, Type type) {
    const int spare = 64 - type.bits;
    return type.is_signed() ? static_cast<uint64_t>(static_cast<int64_t>(word << spare) >> spare)
                            : word << spare >> spare;
}

namespace detail {

template <class Lambda, class Result, class... Sources>
struct LaneLoop {
    static void run(Warp& warp, const Step& step, Mask active) {
        run_with(warp.registers, step, active, std::index_sequence_for<Sources...>{});
    }

    template <size_t... Index>
    static void run_with(Registers& registers, const Step& step, Mask active, std::index_sequence<Index...>) {
        Lanes<WordFor<Result>> results;
        fill(results.data(), registers.lanes<WordFor<Sources>>(step.operands[Index + 1]).data()...);
        registers.write(step.operands[0], results, active);
    }

    static void fill(WordFor<Result>* __restrict results, const WordFor<Sources>*... sources) {
        for (unsigned lane = 0; lane < warp_size; ++lane) {
            results[lane] = to_word(Lambda{}(from_word<Sources>(sources[lane])...));
        }
    }
};

template <class Lambda, class Result, class... Sources>
Operation operation_of(Result (Lambda::*)(Sources...) const) {
    return {LaneLoop<Lambda, Result, Sources...>::run,
            sizeof...(Sources),
            {sizeof(Result) == 8, (sizeof(Sources) == 8)...}};
}

template <class T, class Lambda>
Operation instantiate() {
    return operation_of(&Lambda::template operator()<T>);
}

} // namespace detail

template <class Lambda>
Operation lanewise(Lambda) {
    return detail::operation_of(&Lambda::operator());
}

/// For operations whose low bits depend only on the sources' low bits, so that a register's width is enough.
template <class Lambda>
Operation on_words(Type type, Lambda) {
    return type.is_wide() ? detail::instantiate<uint64_t, Lambda>() : detail::instantiate<uint32_t, Lambda>();
}

template <class Lambda>
Operation on_integers(Type type, Lambda) {
    using detail::instantiate;
    switch (type.is_float() ? 0 : type.bits) {
    case 16:
        return type.is_signed() ? instantiate<int16_t, Lambda>() : instantiate<uint16_t, Lambda>();
    case 32:
        return type.is_signed() ? instantiate<int32_t, Lambda>() : instantiate<uint32_t, Lambda>();
    case 64:
        return type.is_signed() ? instantiate<int64_t, Lambda>() : instantiate<uint64_t, Lambda>();
    default:
        return {};
    }
}

template <class Lambda>
Operation on_floats(Type type, Lambda) {
    if (type == f32) {
        return detail::instantiate<float, Lambda>();
    }
    return type == f64 ? detail::instantiate<double, Lambda>() : Operation{};
}

} // namespace bitlathe::ptx
