#include "tests/ptx/isa/isa.hpp"
#include "tests/ptx/isa/lanewise.hpp"

#include <algorithm>

namespace bitlathe::ptx {
namespace {

__extension__ using Unsigned128 = unsigned __int128;

/// The bits of the full product. A signed factor is extended by its sign on the way to the unsigned type.
template <class T>
auto full_product(T a, T b) {
    using Twice = std::conditional_t<sizeof(T) == 8, Unsigned128,
                                     std::conditional_t<sizeof(T) == 4, uint64_t, uint32_t>>;
    return static_cast<Twice>(a) * static_cast<Twice>(b);
}

template <class T>
WordFor<T> high_product(T a, T b) {
    return static_cast<WordFor<T>>(full_product(a, b) >> width_of<T>);
}

template <class T>
using WideWordFor = std::conditional_t<sizeof(T) == 2, uint32_t, uint64_t>;

template <class T>
T wrapping_negation(T a) {
    return static_cast<T>(0 - to_word(a));
}

// PTX leaves division by zero unspecified, and it does not trap.
template <class T>
T quotient(T a, T b) {
    if (b == 0) {
        return static_cast<T>(-1);
    }
    return std::is_signed_v<T> && b == static_cast<T>(-1) ? wrapping_negation(a) : static_cast<T>(a / b);
}

template <class T>
T remainder(T a, T b) {
    return static_cast<T>(to_word(a) - to_word(quotient(a, b)) * to_word(b));
}

int32_t clamp_to_s32(int64_t value) {
    return static_cast<int32_t>(std::clamp<int64_t>(value, INT32_MIN, INT32_MAX));
}

enum Half : size_t { Low, High, Both };

Operation multiply(size_t half, Type type) {
    if (half == Low) {
        return on_words(type, []<class T>(T a, T b) { return a * b; });
    }
    if (half == High) {
        return on_integers(type, []<class T>(T a, T b) { return high_product(a, b); });
    }
    return on_integers(type,
                       []<class T>(T a, T b) { return static_cast<WideWordFor<T>>(full_product(a, b)); });
}

Operation multiply_add(size_t half, Type type) {
    if (half == Low) {
        return on_words(type, []<class T>(T a, T b, T c) { return a * b + c; });
    }
    if (half == High) {
        return on_integers(type, []<class T>(T a, T b, T c) { return high_product(a, b) + to_word(c); });
    }
    return on_integers(type, []<class T>(T a, T b, WideWordFor<T> c) {
        return static_cast<WideWordFor<T>>(full_product(a, b)) + c;
    });
}

} // namespace

Operation integer_arithmetic(Instruction& instruction, Type type) {
    const std::string_view name = instruction.name();
    if (name == "add") {
        return type == s32 && instruction.take("sat")
                   ? lanewise([](int32_t a, int32_t b) { return clamp_to_s32(int64_t{a} + b); })
                   : on_words(type, []<class T>(T a, T b) { return a + b; });
    }
    if (name == "sub") {
        return type == s32 && instruction.take("sat")
                   ? lanewise([](int32_t a, int32_t b) { return clamp_to_s32(int64_t{a} - b); })
                   : on_words(type, []<class T>(T a, T b) { return a - b; });
    }
    if (name == "mul" || name == "mad") {
        const size_t half = instruction.take_one({"lo", "hi", "wide"});
        if (half == Both && type.is_wide()) {
            return {};
        }
        return name == "mul" ? multiply(half, type) : multiply_add(half, type);
    }
    if (name == "div") {
        return on_integers(type, []<class T>(T a, T b) { return quotient(a, b); });
    }
    if (name == "rem") {
        return on_integers(type, []<class T>(T a, T b) { return remainder(a, b); });
    }
    if (name == "abs") {
        return on_integers(type, []<class T>(T a) { return a > 0 ? a : wrapping_negation(a); });
    }
    if (name == "neg") {
        return on_words(type, []<class T>(T a) { return wrapping_negation(a); });
    }
    if (name == "min") {
        return on_integers(type, []<class T>(T a, T b) { return a < b ? a : b; });
    }
    if (name == "max") {
        return on_integers(type, []<class T>(T a, T b) { return a > b ? a : b; });
    }
    return {};
}

} // namespace bitlathe::ptx
