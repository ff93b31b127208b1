#pragma once

#include <cstdint>
#include <vector>

namespace bitlathe {

/// Takes one option from each menu so that the damage is least within a budget: a multiple-choice knapsack.
class Allocator {
public:
    struct Option {
        std::uint64_t bytes = 0;
        double damage = 0;
    };
    /// From 1 to 256 options, each larger and less damaging than the one before.
    using Menu = std::vector<Option>;
    /// An index into each menu.
    using Choices = std::vector<std::uint8_t>;

    explicit Allocator(std::vector<Menu> menus);

    /// The totals along the lower convex hull, from the smallest to the largest.
    [[nodiscard]] std::vector<Option> hull() const;
    [[nodiscard]] Option total(const Choices& choices) const;

    /// A total of at least `least` bytes is preferred to any below it. `budget` must cover the smallest
    /// total.
    [[nodiscard]] Choices solve(std::uint64_t least, std::uint64_t budget) const;

private:
    /// A move between neighbours on one menu's convex hull.
    struct Step {
        std::size_t menu = 0;
        std::uint8_t to = 0;
        /// Damage removed for each byte.
        double gain = 0;
    };

    /// The gain of the first step that the budget cannot afford; 0 if it affords them all.
    [[nodiscard]] double price_of_a_byte(std::uint64_t budget) const;
    void spend_the_rest(Choices& choices, std::uint64_t budget) const;
    [[nodiscard]] std::vector<Choices> search(std::uint64_t least, std::uint64_t budget, double price,
                                              double ceiling) const;

    std::vector<Menu> menus_;
    /// The greatest gain first.
    std::vector<Step> steps_;
};

} // namespace bitlathe
