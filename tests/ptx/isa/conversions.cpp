#include "tests/ptx/isa/float_modifiers.hpp"
#include "tests/ptx/isa/isa.hpp"
#include "tests/ptx/isa/lanewise.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

// `cvt`. A double holds every narrower float exactly, so a conversion through one rounds only once.
namespace bitlathe::ptx {
namespace {

struct HalfFormat {
    explicit HalfFormat(Type type)
        : fraction_bits{type.kind == Type::Kind::BrainFloat ? 7 : 10},
          min_exponent{type.kind == Type::Kind::BrainFloat ? -126 : -14},
          infinity{0x7FFFU >> fraction_bits << fraction_bits} {}

    int fraction_bits;
    int min_exponent;
    uint32_t infinity;
};

constexpr uint32_t half_sign = 0x8000;
constexpr uint32_t half_nan = 0x7FFF;

double half_to_double(uint32_t bits, HalfFormat format) {
    const uint32_t magnitude = bits & half_nan;
    if (magnitude > format.infinity) {
        return std::bit_cast<double>(INT64_MAX);
    }
    const int binade = std::max(static_cast<int>(magnitude >> format.fraction_bits) - 1, 0);
    const double value = magnitude == format.infinity
                             ? std::numeric_limits<double>::infinity()
                             : std::ldexp(magnitude - (static_cast<uint32_t>(binade) << format.fraction_bits),
                                          binade + format.min_exponent - format.fraction_bits);
    return (bits & half_sign) != 0 ? -value : value;
}

uint32_t double_to_half(double value, HalfFormat format, Rounding rounding) {
    if (std::isnan(value)) {
        return half_nan;
    }
    const uint32_t sign = std::signbit(value) ? half_sign : 0;
    if (std::isinf(value) || value == 0) {
        return sign | (value == 0 ? 0 : format.infinity);
    }
    const int exponent = std::max(std::ilogb(value), format.min_exponent);
    const double units = std::nearbyint(std::ldexp(value, format.fraction_bits - exponent));
    // A carry out of the fraction lands in the exponent, where it belongs.
    const uint32_t magnitude =
        (static_cast<uint32_t>(exponent - format.min_exponent) << format.fraction_bits) +
        static_cast<uint32_t>(std::abs(units));
    const bool may_overflow =
        rounding == Rounding::Nearest || rounding == (sign != 0 ? Rounding::Down : Rounding::Up);
    return sign | std::min(magnitude, may_overflow ? format.infinity : format.infinity - 1);
}

double read_float(uint64_t word, Type type) {
    if (type == f64) {
        return from_word<double>(word);
    }
    const auto narrow = static_cast<uint32_t>(word);
    return type == f32 ? from_word<float>(narrow) : half_to_double(narrow, HalfFormat{type});
}

uint64_t largest(Type type) {
    return ~uint64_t{0} >> (64 - type.bits + (type.is_signed() ? 1 : 0));
}

uint64_t smallest(Type type) {
    return type.is_signed() ? ~largest(type) : 0;
}

/// A conversion's modifiers, as kept in its step's immediate.
struct Mode {
    Rounding rounding;
    bool to_whole_number;
    bool saturates;
    uint16_t unused = 0;
};

// All of these run in the host's rounding mode.
template <class Number>
uint64_t write_float(Number value, Type type, Mode mode) {
    if (mode.saturates) {
        value = value > 0 ? std::min(value, Number{1}) : Number{0};
    }
    if (type == f32) {
        return to_word(static_cast<float>(value));
    }
    const auto wide = static_cast<double>(value);
    return type == f64 ? to_word(wide) : double_to_half(wide, HalfFormat{type}, mode.rounding);
}

uint64_t float_to_float(uint64_t word, Type from, Type to, Mode mode) {
    const double value = read_float(word, from);
    if (std::isnan(value) && from == f32 && to == f32 && !mode.saturates) {
        return to_word(canonical(static_cast<float>(value)));
    }
    return write_float(mode.to_whole_number ? std::nearbyint(value) : value, to, mode);
}

uint64_t integer_to_float(uint64_t word, Type from, Type to, Mode mode) {
    const uint64_t value = extend(word, from);
    return from.is_signed() ? write_float(static_cast<int64_t>(value), to, mode)
                            : write_float(value, to, mode);
}

uint64_t float_to_integer(uint64_t word, Type from, Type to, Mode) {
    const double value = std::nearbyint(read_float(word, from));
    if (std::isnan(value)) {
        return from == f64 || to.is_wide() ? extend(uint64_t{1} << (to.bits - 1), to) : 0;
    }
    const double limit = 2 * static_cast<double>((largest(to) >> 1) + 1);
    if (value >= limit) {
        return largest(to);
    }
    if (value <= (to.is_signed() ? -limit : 0)) {
        return smallest(to);
    }
    return value < 0 ? static_cast<uint64_t>(static_cast<int64_t>(value)) : static_cast<uint64_t>(value);
}

uint64_t integer_to_integer(uint64_t word, Type from, Type to, Mode mode) {
    const uint64_t value = extend(word, from);
    if (!mode.saturates) {
        return extend(value, to);
    }
    if (from.is_signed() && static_cast<int64_t>(value) < 0) {
        return to.is_signed() ? std::max(value, smallest(to)) : 0;
    }
    return std::min(value, largest(to));
}

template <auto Convert>
void convert_lanes(Warp& warp, const Step& step, Mask active) {
    const auto mode = std::bit_cast<Mode>(step.immediate);
    for (const unsigned lane : LanesOf{active}) {
        const uint64_t word = warp.registers.get(step.operands[1], lane);
        warp.registers.set(step.operands[0], lane, Convert(word, step.source_type, step.type, mode));
    }
}

Handler handler_for(Type from, Type to) {
    if (from.is_float()) {
        return to.is_float() ? convert_lanes<float_to_float> : convert_lanes<float_to_integer>;
    }
    return to.is_float() ? convert_lanes<integer_to_float> : convert_lanes<integer_to_integer>;
}

/// Vectorised forms of the conversions in a quantizer's inner loops.
Operation shortcut(Type from, Type to) {
    if (from == s32 && to == f32) {
        return lanewise([](int32_t a) { return static_cast<float>(a); });
    }
    if (from == f32 && to == f64) {
        return lanewise([](float a) { return double{a}; });
    }
    return {};
}

} // namespace

bool decode_conversion(Instruction& instruction) {
    if (instruction.name() != "cvt") {
        return false;
    }
    instruction.require_operands(2);
    const Type to = instruction.take_type();
    const Type from = instruction.take_type();
    const std::optional<size_t> whole = instruction.take_any({"rni", "rzi", "rmi", "rpi"});
    const Mode mode{whole ? static_cast<Rounding>(*whole)
                          : take_rounding(instruction).value_or(Rounding::Nearest),
                    whole.has_value(), instruction.take("sat")};
    const bool flushes = instruction.take("ftz");

    const Register target = instruction.destination(instruction.operand(0), to, !to.is_float());
    Register source = instruction.source(instruction.operand(1), from, !from.is_float());
    if (flushes && from == f32) {
        source = instruction.compute(flush_subnormal(), {source});
    }
    const Handler fast = mode.saturates || source.wide ? nullptr : shortcut(from, to).run;
    emit_rounded(instruction, mode.rounding, [&] {
        instruction.emit({.run = fast != nullptr ? fast : handler_for(from, to),
                          .operands = {target, source},
                          .immediate = std::bit_cast<uint64_t>(mode),
                          .type = to,
                          .source_type = from});
    });
    if (flushes && to == f32) {
        instruction.emit(flush_subnormal(), {target, target});
    }
    return true;
}

} // namespace bitlathe::ptx
