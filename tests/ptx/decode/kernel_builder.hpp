#pragma once

#include "tests/ptx/machine/kernel.hpp"

#include <map>
#include <optional>
#include <unordered_map>

namespace bitlathe::ptx {

/// The device addresses of a module's `.global` and `.const` variables.
using GlobalAddresses = std::unordered_map<const Variable*, uint64_t>;

/// A kernel under construction: gives out its registers, addresses and basic blocks.
class KernelBuilder {
public:
    KernelBuilder(const Function& entry, GlobalAddresses globals);

    Register new_register(bool wide);
    Register constant(uint64_t value, bool wide);
    Register declared_register(const Variable& declaration, size_t number);
    std::optional<Register> special_register(std::string_view name);

    /// Shared and local variables get their room when first used.
    uint64_t address_of(const Variable& variable);

    uint32_t new_block();
    BasicBlock& current_block() { return kernel_.blocks[current_]; }
    void continue_in(uint32_t block) { current_ = block; }
    void end_block(BasicBlock::Ending ending, std::vector<uint32_t> targets, Register selector = {});

    /// Ends the current block with a wait, and continues in the block after it.
    void wait(BasicBlock::Ending ending, const Step& last, Register selector = {});

    Kernel finish() &&;

private:
    std::optional<Register> new_special_register(std::string_view name);

    Kernel kernel_;
    uint32_t current_ = 0;
    std::unordered_map<const Variable*, uint64_t> addresses_;
    std::unordered_map<const Variable*, std::vector<std::optional<Register>>> declared_;
    std::map<std::pair<uint64_t, bool>, Register> constants_;
    std::map<std::string_view, std::optional<Register>> specials_;
};

} // namespace bitlathe::ptx
