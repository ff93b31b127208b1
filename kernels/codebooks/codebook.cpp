#include "kernels/codebooks/codebook.hpp"

#include "kernels/codebooks/grids.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

namespace bitlathe {
namespace {

using scalar::level_of;
using scalar::sign_bit;

/// Squared distances from every combination of levels in some coordinates to every point. A cell's distances
/// are the sum of two such rows. The largest, 4 * 7², fits a byte.
class PartialDistances {
public:
    PartialDistances(std::span<const std::int32_t> points, int first, int count, int levels)
        : points_{points.size()} {
        for (int i = 0; i < count; ++i) {
            combinations_ *= static_cast<std::size_t>(levels);
        }
        distances_.resize(combinations_ * points_);
        for (std::size_t combination = 0; combination < combinations_; ++combination) {
            auto digits = static_cast<int>(combination);
            for (int i = first; i < first + count; ++i, digits /= levels) {
                for (std::size_t point = 0; point < points_; ++point) {
                    const int difference = level_of(points[point], i) - digits % levels;
                    distances_[combination * points_ + point] +=
                        static_cast<std::uint8_t>(difference * difference);
                }
            }
        }
    }

    [[nodiscard]] std::size_t combinations() const { return combinations_; }
    [[nodiscard]] std::span<const std::uint8_t> row(std::size_t combination) const {
        return std::span{distances_}.subspan(combination * points_, points_);
    }

private:
    std::size_t points_;
    std::size_t combinations_ = 1;
    std::vector<std::uint8_t> distances_;
};

std::uint8_t smallest_above(std::span<const std::uint8_t> distances, std::uint8_t floor) {
    // Those up to the floor wrap around to large values, which leaves a loop that compilers vectorise.
    std::uint8_t gap = UINT8_MAX;
    for (const std::uint8_t distance : distances) {
        gap = std::min(gap, static_cast<std::uint8_t>(distance - floor - 1));
    }
    return static_cast<std::uint8_t>(gap + floor + 1);
}

template <class Visit>
void for_each_at(std::span<const std::uint8_t> distances, std::uint8_t wanted, Visit visit) {
    const std::uint8_t* next = distances.data();
    const std::uint8_t* end = next + distances.size();
    while (const void* found = std::memchr(next, wanted, static_cast<std::size_t>(end - next))) {
        next = static_cast<const std::uint8_t*>(found);
        visit(static_cast<std::size_t>(next++ - distances.data()));
    }
}

constexpr std::size_t padded(std::size_t words) {
    return (words + list_padding - 1) / list_padding * list_padding;
}

/// A byte for each coordinate, with as many low bits set as its level. Where two of these differ lie the
/// steps from one point to the other.
std::uint64_t in_unary(std::int32_t point) {
    std::uint64_t unary = 0;
    for (int i = 0; i < 8; ++i) {
        unary |= ((std::uint64_t{1} << level_of(point, i)) - 1) << (8 * i);
    }
    return unary;
}

std::int32_t point_of_cell(std::size_t cell, int levels) {
    std::int32_t point = 0;
    for (auto digits = static_cast<int>(cell), shift = 0; digits > 0; digits /= levels, shift += 4) {
        point |= digits % levels << shift;
    }
    return point;
}

/// Returns the entry that names the list.
std::int32_t append_list(std::vector<std::int32_t>& lists, std::span<const std::int32_t> points) {
    const std::size_t start = lists.size();
    lists.insert(lists.end(), points.begin(), points.end());
    lists.resize(padded(lists.size()), points.front());
    return static_cast<std::int32_t>(start << list_length_bits | points.size());
}

} // namespace

Codebook::Codebook(std::span<const std::int32_t> points, int dimensions, int levels, int shells) {
    const PartialDistances low{points, 0, dimensions / 2, levels};
    const PartialDistances high{points, dimensions / 2, dimensions / 2, levels};
    cell_count_ = low.combinations() * high.combinations();

    std::vector<std::uint64_t> unary(points.size());
    std::ranges::transform(points, unary.begin(), in_unary);

    const std::size_t table_size = padded(cell_count_);
    std::vector<std::int32_t> tables(4 * table_size);
    std::vector<std::int32_t> lists;
    std::vector<std::uint8_t> distances(points.size());
    std::vector<std::int32_t> neighbours;
    std::vector<std::int32_t> contenders;
    std::vector<std::uint64_t> contenders_steps;
    for (std::size_t cell = 0; cell < cell_count_; ++cell) {
        std::ranges::transform(low.row(cell % low.combinations()), high.row(cell / low.combinations()),
                               distances.begin(), std::plus<std::uint8_t>{});
        for_each_at(distances, 0, [&](std::size_t index) {
            tables[cell] = tables[table_size + cell] = points[index] | sign_bit;
            tables[2 * table_size + cell] = static_cast<std::int32_t>(index);
            tables[3 * table_size + index] =
                static_cast<std::int32_t>(cell % low.combinations() | cell / low.combinations() << 16);
        });
        if (tables[cell] < 0) {
            continue;
        }

        neighbours.clear();
        contenders.clear();
        contenders_steps.clear();
        const std::uint64_t centre = in_unary(point_of_cell(cell, levels));
        std::uint8_t radius = 0;
        for (int shell = 0; shell < shells; ++shell) {
            radius = smallest_above(distances, radius);
            for_each_at(distances, radius, [&](std::size_t index) {
                neighbours.push_back(points[index] | sign_bit);
                const std::uint64_t steps = unary[index] ^ centre;
                if (std::ranges::all_of(contenders_steps,
                                        [&](std::uint64_t other) { return other & ~steps; })) {
                    contenders.push_back(neighbours.back());
                    contenders_steps.push_back(steps);
                }
            });
        }
        tables[cell] = append_list(lists, neighbours);
        tables[table_size + cell] = contenders == neighbours ? tables[cell] : append_list(lists, contenders);
    }

    lists.resize(lists.size() + (1U << list_length_bits), sign_bit);
    const std::size_t size = tables.size() + lists.size();
    storage_.resize(size + list_padding);
    void* aligned = storage_.data();
    std::size_t space = storage_.size() * sizeof(std::int32_t);
    std::align(list_padding * sizeof(std::int32_t), size * sizeof(std::int32_t), aligned, space);
    words_ = {static_cast<std::int32_t*>(aligned), size};
    std::ranges::copy(lists, std::ranges::copy(tables, words_.begin()).out);
}

CodebookView Codebook::view_at(const std::int32_t* base) const {
    const std::size_t table_size = padded(cell_count_);
    return {base, base + table_size, base + 2 * table_size, base + 3 * table_size, base + 4 * table_size};
}

} // namespace bitlathe
