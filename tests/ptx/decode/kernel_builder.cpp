#include "tests/ptx/decode/kernel_builder.hpp"

#include "tests/ptx/decode/block_order.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace bitlathe::ptx {
namespace {

size_t place(std::vector<Extent>& extents, size_t earliest, size_t alignment, size_t bytes) {
    extents.push_back({(earliest + alignment - 1) / alignment * alignment, bytes});
    return extents.back().offset;
}

Mask own_bit(unsigned thread) {
    return lane_bit(thread % warp_size);
}

constexpr std::pair<std::string_view, uint32_t (*)(unsigned)> lane_constants[] = {
    {"WARP_SZ", [](unsigned) { return warp_size; }},
    {"%laneid", [](unsigned thread) { return thread % warp_size; }},
    {"%warpid", [](unsigned thread) { return thread / warp_size; }},
    {"%lanemask_eq", own_bit},
    {"%lanemask_lt", [](unsigned thread) { return own_bit(thread) - 1; }},
    {"%lanemask_le", [](unsigned thread) { return own_bit(thread) * 2 - 1; }},
    {"%lanemask_ge", [](unsigned thread) { return ~(own_bit(thread) - 1); }},
    {"%lanemask_gt", [](unsigned thread) { return ~(own_bit(thread) * 2 - 1); }}};

constexpr std::pair<std::string_view, Coordinate> coordinates[] = {{"%tid.", Coordinate::Thread},
                                                                   {"%ntid.", Coordinate::BlockSize},
                                                                   {"%ctaid.", Coordinate::Block},
                                                                   {"%nctaid.", Coordinate::GridSize}};

} // namespace

KernelBuilder::KernelBuilder(const Function& entry, GlobalAddresses globals)
    : addresses_{std::move(globals)} {
    kernel_.name = entry.name;
    if (!entry.max_threads.empty()) {
        kernel_.max_threads =
            std::accumulate(entry.max_threads.begin(), entry.max_threads.end(), 1U, std::multiplies{});
    }
    if (!entry.required_threads.empty()) {
        kernel_.required_threads = entry.required_threads;
        kernel_.required_threads.resize(3, 1);
    }
    for (const Variable& parameter : entry.parameters) {
        addresses_[&parameter] = parameter_window + place(kernel_.parameters, end_of(kernel_.parameters),
                                                          parameter.alignment, parameter.bytes);
    }
    new_block();
}

Register KernelBuilder::new_register(bool wide) {
    return {wide ? kernel_.wide_registers++ : kernel_.narrow_registers++, wide};
}

Register KernelBuilder::constant(uint64_t value, bool wide) {
    const auto [entry, is_new] = constants_.try_emplace({value, wide});
    if (is_new) {
        entry->second = new_register(wide);
        kernel_.constants.push_back({entry->second, value});
    }
    return entry->second;
}

Register KernelBuilder::declared_register(const Variable& declaration, size_t number) {
    auto& registers = declared_[&declaration];
    registers.resize(std::max(registers.size(), number + 1));
    if (!registers[number]) {
        registers[number] = new_register(declaration.type.is_wide());
    }
    return *registers[number];
}

std::optional<Register> KernelBuilder::special_register(std::string_view name) {
    const auto [entry, is_new] = specials_.try_emplace(name);
    if (is_new) {
        entry->second = new_special_register(name);
    }
    return entry->second;
}

std::optional<Register> KernelBuilder::new_special_register(std::string_view name) {
    for (const auto& [spelling, value] : lane_constants) {
        if (name == spelling) {
            kernel_.lane_constants.push_back({new_register(false), value});
            return kernel_.lane_constants.back().target;
        }
    }
    const auto axis = static_cast<unsigned>(name.back() - 'x');
    for (const auto& [prefix, coordinate] : coordinates) {
        if (axis < 3 && name.substr(0, name.size() - 1) == prefix) {
            kernel_.coordinates.push_back({new_register(false), coordinate, axis});
            return kernel_.coordinates.back().target;
        }
    }
    return std::nullopt;
}

uint64_t KernelBuilder::address_of(const Variable& variable) {
    const auto [entry, is_new] = addresses_.try_emplace(&variable);
    if (!is_new) {
        return entry->second;
    }
    if (variable.space != Space::Shared) {
        auto& locals = kernel_.local_variables;
        entry->second =
            local_window + place(locals, end_of(locals) + red_zone, variable.alignment, variable.bytes);
    } else if (variable.bytes == 0) {
        entry->second = dynamic_shared_offset;
    } else {
        // The race check works on whole words.
        auto& shared = kernel_.shared_variables;
        entry->second = place(shared, std::max(end_of(shared), static_shared_offset) + red_zone,
                              std::max<size_t>(variable.alignment, 4), variable.bytes);
    }
    return entry->second;
}

uint32_t KernelBuilder::new_block() {
    kernel_.blocks.emplace_back();
    return static_cast<uint32_t>(kernel_.blocks.size() - 1);
}

void KernelBuilder::end_block(BasicBlock::Ending ending, std::vector<uint32_t> targets, Register selector) {
    BasicBlock& block = current_block();
    block.ending = ending;
    block.targets = std::move(targets);
    block.selector = selector;
}

void KernelBuilder::wait(BasicBlock::Ending ending, const Step& last, Register selector) {
    const uint32_t next = new_block();
    current_block().last = last;
    end_block(ending, {next}, selector);
    continue_in(next);
}

Kernel KernelBuilder::finish() && {
    kernel_.blocks = in_reconvergence_order(std::move(kernel_.blocks));
    return std::move(kernel_);
}

} // namespace bitlathe::ptx
