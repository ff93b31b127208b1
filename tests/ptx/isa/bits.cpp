#include "tests/ptx/isa/isa.hpp"
#include "tests/ptx/isa/lanewise.hpp"

#include <algorithm>

// Logic, shifts, bit fields and moves.
namespace bitlathe::ptx {
namespace {

template <class T>
T shift_left(T value, uint32_t count) {
    return count < width_of<T> ? static_cast<T>(value << count) : T{0};
}

template <class T>
T shift_right(T value, uint32_t count) {
    const auto shifted = static_cast<T>(value >> std::min(count, width_of<T> - 1));
    return std::is_signed_v<T> || count < width_of<T> ? shifted : T{0};
}

template <class Word>
Word low_bits(uint32_t count) {
    return shift_left(Word{1}, count) - 1;
}

template <class T>
WordFor<T> extract_field(T value, uint32_t position, uint32_t length) {
    const auto field = to_word(shift_right(value, position));
    const auto mask = low_bits<WordFor<T>>(length);
    const bool is_negative =
        std::is_signed_v<T> && length > 0 && (shift_right(value, position + length - 1) & 1);
    return is_negative ? field | ~mask : field & mask;
}

template <class Word>
Word insert_field(Word field, Word base, uint32_t position, uint32_t length) {
    const Word mask = shift_left(low_bits<Word>(length), position);
    return (base & ~mask) | (shift_left(field, position) & mask);
}

/// The position of the highest bit that is not a sign bit, or all ones.
template <class T>
uint32_t highest_bit(T value) {
    const auto magnitude = to_word(std::cmp_less(value, 0) ? static_cast<T>(~value) : value);
    return static_cast<uint32_t>(std::bit_width(magnitude)) - 1;
}

template <class Word>
Word reverse_bits(Word value) {
    Word reversed = 0;
    for (uint32_t bit = 0; bit < width_of<Word>; ++bit) {
        reversed = reversed << 1 | (value >> bit & 1);
    }
    return reversed;
}

uint64_t concatenate(uint32_t low, uint32_t high) {
    return uint64_t{high} << 32 | low;
}

uint32_t permute_bytes(uint32_t low, uint32_t high, uint32_t selectors) {
    uint32_t result = 0;
    for (uint32_t i = 0; i < 4; ++i) {
        const uint32_t selector = selectors >> (4 * i);
        const auto byte = static_cast<uint32_t>(concatenate(low, high) >> (8 * (selector & 7)) & 0xFF);
        result |= ((selector & 8) != 0 ? (byte >> 7) * 0xFF : byte) << (8 * i);
    }
    return result;
}

uint32_t look_up(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
    uint32_t result = 0;
    for (uint32_t row = 0; row < 8; ++row) {
        const uint32_t matches =
            ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
        result |= (table >> row & 1) != 0 ? matches : 0;
    }
    return result;
}

template <class ByteA, class ByteB>
Operation dot_product() {
    return lanewise([](uint32_t a, uint32_t b, uint32_t sum) {
        for (uint32_t shift = 0; shift < 32; shift += 8) {
            sum += static_cast<uint32_t>(static_cast<ByteA>(a >> shift) * static_cast<ByteB>(b >> shift));
        }
        return sum;
    });
}

Operation dp4a(Instruction& instruction, Type a) {
    if (instruction.take_type().is_signed()) {
        return a.is_signed() ? dot_product<int8_t, int8_t>() : dot_product<uint8_t, int8_t>();
    }
    return a.is_signed() ? dot_product<int8_t, uint8_t>() : dot_product<uint8_t, uint8_t>();
}

template <bool Left, bool Wraps>
Operation funnel_shift() {
    return lanewise([](uint32_t low, uint32_t high, uint32_t count) {
        const uint32_t shift = Wraps ? count % 32 : std::min(count, 32U);
        return static_cast<uint32_t>(concatenate(low, high) >> (Left ? 32 - shift : shift));
    });
}

Operation shf(Instruction& instruction, Type) {
    const bool wraps = instruction.take_one({"clamp", "wrap"}) == 1;
    if (instruction.take_one({"l", "r"}) == 0) {
        return wraps ? funnel_shift<true, true>() : funnel_shift<true, false>();
    }
    return wraps ? funnel_shift<false, true>() : funnel_shift<false, false>();
}

Operation bfind(Instruction& instruction, Type type) {
    if (!instruction.take("shiftamt")) {
        return on_integers(type, []<class T>(T a) { return highest_bit(a); });
    }
    return on_integers(type, []<class T>(T a) {
        const uint32_t position = highest_bit(a);
        return position == ~0U ? position : width_of<T> - 1 - position;
    });
}

Operation logic(std::string_view name, Type type) {
    if (name == "and") {
        return on_words(type, []<class T>(T a, T b) { return a & b; });
    }
    if (name == "or") {
        return on_words(type, []<class T>(T a, T b) { return a | b; });
    }
    if (name == "xor") {
        return on_words(type, []<class T>(T a, T b) { return a ^ b; });
    }
    if (name == "not") {
        return on_words(type, []<class T>(T a) { return ~a; });
    }
    if (name == "cnot") {
        return on_integers(type, []<class T>(T a) { return static_cast<T>(a == 0); });
    }
    return lanewise(
        [](uint32_t a, uint32_t b, uint32_t c, uint32_t table) { return look_up(a, b, c, table); });
}

Operation bit_operation(Instruction& instruction, Type type) {
    const std::string_view name = instruction.name();
    if (name == "shl") {
        return on_words(type, []<class T>(T a, uint32_t count) { return shift_left(a, count); });
    }
    if (name == "shr") {
        return on_integers(type, []<class T>(T a, uint32_t count) { return shift_right(a, count); });
    }
    if (name == "bfe") {
        return on_integers(type, []<class T>(T a, uint8_t at, uint8_t n) { return extract_field(a, at, n); });
    }
    if (name == "bfi") {
        return on_words(type,
                        []<class T>(T a, T b, uint8_t at, uint8_t n) { return insert_field(a, b, at, n); });
    }
    if (name == "popc") {
        return on_words(type, []<class T>(T a) { return std::popcount(a); });
    }
    if (name == "clz") {
        return on_words(type, []<class T>(T a) { return std::countl_zero(a); });
    }
    if (name == "brev") {
        return on_words(type, []<class T>(T a) { return reverse_bits(a); });
    }
    if (name == "prmt") {
        return lanewise([](uint32_t a, uint32_t b, uint32_t c) { return permute_bytes(a, b, c); });
    }
    if (name == "bfind") {
        return bfind(instruction, type);
    }
    if (name == "shf") {
        return shf(instruction, type);
    }
    return name == "dp4a" ? dp4a(instruction, type) : logic(name, type);
}

// In both, operand 0 is the whole and the others are its parts, lowest first.
void pack(Warp& warp, const Step& step, Mask active) {
    for (const unsigned lane : LanesOf{active}) {
        uint64_t whole = 0;
        for (unsigned i = 0; i < step.count; ++i) {
            whole |= extend(warp.registers.get(step.operands[i + 1], lane), step.type)
                     << (i * step.type.bits);
        }
        warp.registers.set(step.operands[0], lane, whole);
    }
}

void unpack(Warp& warp, const Step& step, Mask active) {
    for (const unsigned lane : LanesOf{active}) {
        const uint64_t whole = warp.registers.get(step.operands[0], lane);
        for (unsigned i = 0; i < step.count; ++i) {
            warp.registers.set(step.operands[i + 1], lane, whole >> (i * step.type.bits));
        }
    }
}

void decode_move(Instruction& instruction) {
    const Type type = instruction.take_type();
    const bool packs = instruction.operand(1).kind == Operand::Kind::List;
    if (!packs && instruction.operand(0).kind != Operand::Kind::List) {
        instruction.apply(on_words(type, []<class T>(T a) { return a; }));
        return;
    }
    const std::vector<Operand>& parts = instruction.operand(packs ? 1 : 0).items;
    if ((parts.size() != 2 && parts.size() != 4) || type.bytes() < parts.size()) {
        instruction.reject("expected two or four parts");
    }
    Step step{.run = packs ? pack : unpack,
              .operands = {packs ? instruction.destination(0, type) : instruction.source(1, type)},
              .type = {Type::Kind::Bits, static_cast<uint8_t>(type.bits / parts.size())},
              .count = static_cast<uint8_t>(parts.size())};
    for (size_t i = 0; i < parts.size(); ++i) {
        step.operands[i + 1] =
            packs ? instruction.source(parts[i], step.type) : instruction.destination(parts[i], step.type);
    }
    instruction.emit(step);
}

} // namespace

bool decode_bits(Instruction& instruction) {
    constexpr std::string_view names[] = {"and", "or",   "xor", "not", "cnot", "lop3",  "shl",  "shr", "shf",
                                          "bfe", "popc", "bfi", "clz", "brev", "bfind", "prmt", "dp4a"};
    if (instruction.name() == "mov") {
        decode_move(instruction);
    } else if (std::ranges::find(names, instruction.name()) != std::end(names)) {
        instruction.apply(bit_operation(instruction, instruction.take_type()));
    } else {
        return false;
    }
    return true;
}

} // namespace bitlathe::ptx
