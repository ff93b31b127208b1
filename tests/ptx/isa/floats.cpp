#include "tests/ptx/isa/float_modifiers.hpp"
#include "tests/ptx/isa/isa.hpp"
#include "tests/ptx/isa/lanewise.hpp"

#include <cfenv>
#include <cmath>

namespace bitlathe::ptx {
namespace {

// In both, a NaN loses to a number, and -0 is below +0.
template <class T>
T minimum(T a, T b) {
    const T ordered = a < b || std::isnan(b) ? a : b;
    return canonical(a == b ? from_word<T>(to_word(a) | to_word(b)) : ordered);
}

template <class T>
T maximum(T a, T b) {
    const T ordered = a > b || std::isnan(b) ? a : b;
    return canonical(a == b ? from_word<T>(to_word(a) & to_word(b)) : ordered);
}

} // namespace

Operation float_arithmetic(const Instruction& instruction, Type type) {
    const std::string_view name = instruction.name();
    if (name == "add") {
        return on_floats(type, []<class T>(T a, T b) { return canonical(a + b); });
    }
    if (name == "sub") {
        return on_floats(type, []<class T>(T a, T b) { return canonical(a - b); });
    }
    if (name == "mul") {
        return on_floats(type, []<class T>(T a, T b) { return canonical(a * b); });
    }
    if (name == "div") {
        return on_floats(type, []<class T>(T a, T b) { return canonical(a / b); });
    }
    if (name == "fma" || name == "mad") {
        return on_floats(type, []<class T>(T a, T b, T c) { return canonical(std::fma(a, b, c)); });
    }
    if (name == "rcp") {
        return on_floats(type, []<class T>(T a) { return canonical(1 / a); });
    }
    if (name == "sqrt") {
        return on_floats(type, []<class T>(T a) { return canonical(std::sqrt(a)); });
    }
    if (name == "abs") {
        return on_floats(type, []<class T>(T a) { return canonical(std::abs(a)); });
    }
    if (name == "neg") {
        return on_floats(type, []<class T>(T a) { return canonical(-a); });
    }
    if (name == "min") {
        return on_floats(type, []<class T>(T a, T b) { return minimum(a, b); });
    }
    if (name == "max") {
        return on_floats(type, []<class T>(T a, T b) { return maximum(a, b); });
    }
    if (name == "copysign") {
        return on_floats(type, []<class T>(T sign, T magnitude) { return std::copysign(magnitude, sign); });
    }
    return {};
}

Step set_rounding(Rounding rounding) {
    return {.run =
                [](Warp&, const Step& step, Mask) {
                    constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
                    std::fesetround(modes[step.immediate]);
                },
            .immediate = static_cast<uint64_t>(rounding)};
}

Operation flush_subnormal() {
    return lanewise([](uint32_t bits) { return flushed(bits); });
}

Operation saturate(Type type) {
    return on_floats(type, []<class T>(T a) { return a > 0 ? std::min(a, T{1}) : T{0}; });
}

} // namespace bitlathe::ptx
