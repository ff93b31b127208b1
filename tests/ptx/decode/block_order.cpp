#include "tests/ptx/decode/block_order.hpp"

#include <algorithm>
#include <limits>

namespace bitlathe::ptx {
namespace {

/// Bourdoncle's weak topological order: Tarjan's search for strongly connected components, repeated inside
/// each component with its head taken out.
class WeakTopologicalOrder {
public:
    explicit WeakTopologicalOrder(const std::vector<BasicBlock>& blocks)
        : blocks_{blocks}, numbers_(blocks.size(), unvisited) {
        visit(0);
        std::ranges::reverse(order_);
    }

    const std::vector<uint32_t>& order() const { return order_; }

private:
    static constexpr uint32_t unvisited = 0;
    static constexpr uint32_t placed = std::numeric_limits<uint32_t>::max();

    /// Returns the lowest number that the block reaches among the blocks not yet placed.
    uint32_t visit(uint32_t block) {
        const size_t depth = stack_.size();
        stack_.push_back(block);
        const uint32_t number = numbers_[block] = ++visits_;
        const uint32_t lowest = visit_targets(block);
        if (lowest < number) {
            return lowest;
        }
        for (; stack_.size() > depth; stack_.pop_back()) {
            numbers_[stack_.back()] = unvisited;
        }
        numbers_[block] = placed;
        visit_targets(block); // Places the loop's body, if the block heads one.
        order_.push_back(block);
        return placed;
    }

    uint32_t visit_targets(uint32_t block) {
        uint32_t lowest = placed;
        for (const uint32_t target : blocks_[block].targets) {
            lowest = std::min(lowest, numbers_[target] == unvisited ? visit(target) : numbers_[target]);
        }
        return lowest;
    }

    const std::vector<BasicBlock>& blocks_;
    std::vector<uint32_t> numbers_;
    std::vector<uint32_t> stack_;
    std::vector<uint32_t> order_;
    uint32_t visits_ = 0;
};

} // namespace

std::vector<BasicBlock> in_reconvergence_order(std::vector<BasicBlock> blocks) {
    const WeakTopologicalOrder search{blocks};
    std::vector<uint32_t> new_index(blocks.size());
    std::vector<BasicBlock> sorted;
    for (const uint32_t block : search.order()) {
        new_index[block] = static_cast<uint32_t>(sorted.size());
        sorted.push_back(std::move(blocks[block]));
    }
    for (BasicBlock& block : sorted) {
        for (uint32_t& target : block.targets) {
            target = new_index[target];
        }
    }
    return sorted;
}

} // namespace bitlathe::ptx
