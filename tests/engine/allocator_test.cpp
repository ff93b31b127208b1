#include "engine/fit/allocator.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace bitlathe::testing {
namespace {

using Menus = std::vector<Allocator::Menu>;
using Option = Allocator::Option;

/// Sizes differ a hundredfold between menus, as tensors' do, and some options lie above the convex hull.
Menus random_menus(std::mt19937& random, std::size_t count, std::size_t options) {
    Menus menus(count);
    for (Allocator::Menu& menu : menus) {
        const std::uint64_t unit = random() % 8 == 0 ? 100 : 1 + random() % 10;
        Option option{unit, 1 + static_cast<double>(random() % 1000)};
        for (std::size_t left = 1 + random() % options; left > 0; --left) {
            menu.push_back(option);
            option.bytes += unit * (1 + random() % 3);
            option.damage *= 0.1 + static_cast<double>(random() % 80) / 100;
        }
    }
    return menus;
}

std::vector<Option> every_total(const Menus& menus) {
    std::vector<Option> totals(1);
    for (const Allocator::Menu& menu : menus) {
        std::vector<Option> longer;
        for (const Option& total : totals) {
            for (const Option& option : menu) {
                longer.push_back({total.bytes + option.bytes, total.damage + option.damage});
            }
        }
        totals = std::move(longer);
    }
    return totals;
}

TEST(Allocator, PassesOverTheBestBargainWhenItWouldBlockALargerOne) {
    const Allocator allocator{{{{0, 3}, {2, 0}}, {{0, 10}, {10, 0}}}};
    EXPECT_EQ(allocator.solve(0, 10), (Allocator::Choices{0, 1}));
    EXPECT_EQ(allocator.solve(0, 9), (Allocator::Choices{1, 0}));
    EXPECT_EQ(allocator.solve(0, 12), (Allocator::Choices{1, 1}));
}

TEST(Allocator, TheHullSkipsAnOptionThatIsAPoorBargain) {
    const std::vector<Option> hull = Allocator{{{{1, 10}, {2, 9.5}, {3, 2}}, {{5, 1}, {6, 0}}}}.hull();
    ASSERT_EQ(hull.size(), 3);
    EXPECT_EQ((std::vector{hull[0].bytes, hull[1].bytes, hull[2].bytes}),
              (std::vector<std::uint64_t>{6, 8, 9}));
    EXPECT_EQ((std::vector{hull[0].damage, hull[1].damage, hull[2].damage}), (std::vector{11.0, 3.0, 2.0}));
}

TEST(Allocator, AgreesWithTryingEveryCombination) {
    std::mt19937 random;
    for (int round = 0; round < 300; ++round) {
        const Menus menus = random_menus(random, 1 + random() % 7, 5);
        const Allocator allocator{menus};
        const std::vector<Option> totals = every_total(menus);
        const std::uint64_t budget =
            totals.front().bytes + random() % (totals.back().bytes - totals.front().bytes + 9);
        const std::uint64_t least = round % 2 == 0 ? 0 : budget - budget / 100;
        const Option best = std::ranges::min(totals, {}, [&](const Option& total) {
            return std::tuple{total.bytes > budget, total.bytes < least, total.damage};
        });

        const Option found = allocator.total(allocator.solve(least, budget));
        ASSERT_LE(found.bytes, budget) << round;
        ASSERT_EQ(found.bytes >= least, best.bytes >= least) << round;
        ASSERT_NEAR(found.damage, best.damage, 1e-9 * best.damage) << round;
    }
}

TEST(Allocator, ComesCloseToTheHullWithThousandsOfMenus) {
    std::mt19937 random;
    const Allocator allocator{random_menus(random, 3000, 12)};
    const std::vector<Option> hull = allocator.hull();
    for (const std::size_t corner : {hull.size() / 10, hull.size() / 2}) {
        const std::uint64_t budget = hull[corner].bytes - 1;
        const Option found = allocator.total(allocator.solve(budget - budget / 100, budget));
        EXPECT_LE(found.bytes, budget);
        EXPECT_GE(found.bytes, budget - budget / 100);
        EXPECT_GT(found.damage, hull[corner].damage);
        EXPECT_LE(found.damage, hull[corner - 1].damage * (1 + 1e-9));
    }
}

TEST(Allocator, HasNothingToChooseWithoutMenus) {
    const Allocator allocator{{}};
    EXPECT_TRUE(allocator.solve(0, 5).empty());
    EXPECT_EQ(allocator.hull().size(), 1);
}

} // namespace
} // namespace bitlathe::testing
