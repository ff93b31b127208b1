#pragma once

#include "tests/ptx/decode/instruction.hpp"

// The instructions, by the families of NVIDIA's "Parallel Thread Execution ISA".
namespace bitlathe::ptx {

/// Emits the steps of any instruction but a branch, call or return. Throws InvalidPtx for an unknown one.
void decode_operation(Instruction& instruction);

// Each returns false, having taken no modifier, if the instruction is not of its family.
bool decode_arithmetic(Instruction& instruction);
bool decode_bits(Instruction& instruction);
bool decode_comparison(Instruction& instruction);
bool decode_conversion(Instruction& instruction);
bool decode_memory(Instruction& instruction);
bool decode_synchronisation(Instruction& instruction);

// Integers and floats share these opcodes. The operation is empty if there is none for the type.
Operation integer_arithmetic(Instruction& instruction, Type type);
Operation float_arithmetic(const Instruction& instruction, Type type);

} // namespace bitlathe::ptx
