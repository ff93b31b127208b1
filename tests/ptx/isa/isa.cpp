#include "tests/ptx/isa/isa.hpp"

#include "tests/ptx/isa/float_modifiers.hpp"

#include <algorithm>

namespace bitlathe::ptx {

void decode_operation(Instruction& instruction) {
    if (instruction.take_any({"approx", "full"})) {
        instruction.reject("the bits of an approximation depend on the GPU");
    }
    for (const auto decode : {decode_arithmetic, decode_bits, decode_comparison, decode_conversion,
                              decode_memory, decode_synchronisation}) {
        if (decode(instruction)) {
            return;
        }
    }
    instruction.reject("unknown instruction");
}

bool decode_arithmetic(Instruction& instruction) {
    constexpr std::string_view names[] = {"add", "mul", "sub", "min", "max", "mad",  "fma",
                                          "div", "rem", "abs", "neg", "rcp", "sqrt", "copysign"};
    if (std::ranges::find(names, instruction.name()) == std::end(names)) {
        return false;
    }
    const Type type = instruction.take_type();
    if (!type.is_float()) {
        instruction.apply(integer_arithmetic(instruction, type));
        return true;
    }
    const Operation operation = float_arithmetic(instruction, type);
    const bool flushes = type == f32 && instruction.take("ftz");
    auto operands = instruction.operands_for(operation);
    for (size_t i = 1; flushes && i <= operation.sources; ++i) {
        operands[i] = instruction.compute(flush_subnormal(), {operands[i]});
    }
    const Rounding rounding = take_rounding(instruction).value_or(Rounding::Nearest);
    emit_rounded(instruction, rounding, [&] { instruction.emit(operation, operands); });
    if (flushes) {
        instruction.emit(flush_subnormal(), {operands[0], operands[0]});
    }
    if (instruction.take("sat")) {
        instruction.emit(saturate(type), {operands[0], operands[0]});
    }
    return true;
}

} // namespace bitlathe::ptx
