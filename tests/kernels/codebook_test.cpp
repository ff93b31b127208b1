#include "kernels/codebooks/codebook.hpp"
#include "kernels/formats/needs.hpp"

#include <gmock/gmock.h>

#include <future>

namespace bitlathe {
namespace {

using ::testing::ElementsAre;

/// The points that an entry stands for, without their sign bits.
std::vector<std::int32_t> points_of(const CodebookView& view, std::int32_t entry) {
    std::vector<std::int32_t> points{entry};
    if (entry >= 0) {
        const std::int32_t* list = view.lists + (entry >> list_length_bits);
        points.assign(list, list + entry % (1 << list_length_bits));
    }
    std::ranges::transform(points, points.begin(), [](std::int32_t point) { return point & INT32_MAX; });
    return points;
}

TEST(Codebook, ListsNeighboursByDistanceThenNumberAndPrunesThoseBehindOthers) {
    // Points in a plane, written as 0xYX. From the cell (2, 2) they lie at squared distances 8, 4, 1, 2,
    // 1, 2.
    const std::vector<std::int32_t> points{0x00, 0x24, 0x32, 0x33, 0x23, 0x11};
    const Codebook codebook{points, 2, 5, 3};
    const CodebookView view = codebook.view();
    constexpr int centre = 2 * 5 + 2;
    EXPECT_THAT(points_of(view, view.cells[centre]), ElementsAre(0x32, 0x23, 0x33, 0x11, 0x24));
    EXPECT_THAT(points_of(view, view.pruned_cells[centre]), ElementsAre(0x32, 0x23, 0x11));

    constexpr int on_grid = 3 * 5 + 2;
    EXPECT_LT(view.cells[on_grid], 0);
    EXPECT_THAT(points_of(view, view.cells[on_grid]), ElementsAre(0x32));
    EXPECT_EQ(view.indices[on_grid], 2);
}

TEST(Codebook, IsBuiltOnceWhicheverThreadAsksFirst) {
    std::vector<std::future<const Codebook*>> askers(8);
    std::ranges::generate(askers, [] { return std::async(std::launch::async, codebook_for, Type::IQ1_M); });
    for (auto& asker : askers) {
        const Codebook* answer = asker.get();
        EXPECT_NE(answer, nullptr);
        EXPECT_EQ(answer, codebook_for(Type::IQ1_S));
    }
    EXPECT_EQ(codebook_for(Type::Q4_K), nullptr);
}

} // namespace
} // namespace bitlathe
