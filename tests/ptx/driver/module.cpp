#include "tests/ptx/driver/module.hpp"

#include "tests/ptx/decode/decoder.hpp"
#include "tests/ptx/driver/errors.hpp"
#include "tests/ptx/syntax/parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace bitlathe::ptx {
namespace {

/// CUDA 11.0 brought PTX ISA 7.0, and each release since a new version, except for 12.6.
int newest_ptx(int driver_version) {
    const int major = driver_version / 1000;
    const int minor = driver_version % 1000 / 10;
    return (major - 4) * 10 + (major == 12 && minor >= 6 ? minor - 1 : minor);
}

uint64_t initial_value(const Operand& value, const Variable& variable, const GlobalAddresses& addresses) {
    if (value.kind == Operand::Kind::Name) {
        for (const auto& [other, address] : addresses) {
            if (other->name == value.name) {
                return address + value.value;
            }
        }
    }
    if (value.kind == Operand::Kind::Name || value.kind == Operand::Kind::List) {
        throw InvalidPtx{variable.line, fmt::format("cannot evaluate the initialiser of {}", variable.name)};
    }
    return value.literal_bits(variable.type.is_wide());
}

/// What the initialiser leaves out is zero.
void initialise(Allocation& allocation, const Variable& variable, const GlobalAddresses& addresses) {
    std::byte* next = allocation.data_to_write(allocation.address(), allocation.size());
    for (const Operand& value : variable.initializer) {
        const uint64_t bits = initial_value(value, variable, addresses);
        std::memcpy(next, &bits, variable.type.bytes());
        next += variable.type.bytes();
    }
}

std::vector<std::shared_ptr<const Entry>> entries_of(const Program& program, size_t text_hash) {
    GlobalAddresses addresses;
    std::vector<std::shared_ptr<Allocation>> variables;
    for (const Variable& variable : program.variables) {
        if (variable.space == Space::Global || variable.space == Space::Const) {
            variables.push_back(std::make_shared<Allocation>(variable.bytes, variable.space == Space::Const));
            addresses[&variable] = variables.back()->address();
            initialise(*variables.back(), variable, addresses);
        }
    }
    std::vector<std::shared_ptr<const Entry>> entries;
    for (const Function& function : program.functions) {
        if (function.is_entry) {
            entries.push_back(std::make_shared<const Entry>(Entry{
                decode(program, function, addresses), {std::string{function.name}, text_hash}, variables}));
        }
    }
    return entries;
}

} // namespace

std::vector<std::shared_ptr<const Entry>> load_entries(std::string_view text, int driver_version) {
    try {
        const Program program = parse(text);
        if (program.version > newest_ptx(driver_version)) {
            throw Refusal{CUDA_ERROR_UNSUPPORTED_PTX_VERSION};
        }
        if (program.target > compute_capability) {
            throw Misuse{CUDA_ERROR_NO_BINARY_FOR_GPU,
                         fmt::format("the PTX is for sm_{}, and the device is sm_{}", program.target,
                                     compute_capability)};
        }
        return entries_of(program, std::hash<std::string_view>{}(text));
    } catch (const InvalidPtx& error) {
        throw Misuse{CUDA_ERROR_INVALID_PTX, error.what()};
    }
}

} // namespace bitlathe::ptx
