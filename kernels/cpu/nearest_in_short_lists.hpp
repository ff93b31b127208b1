#pragma once

// NearestPoint for the grids of four dimensions. A third of the groups need no search, and a vector waits for
// its longest list. So this queues the groups of all lanes by the length of their lists, and fills its
// vectors from the queue, which halves the work.

#include "kernels/search/nearest_point.hpp"

namespace bitlathe::BITLATHE_TARGET {

/// For each set of eight lanes, the numbers of its members, four bits each.
inline constexpr auto members_of_set = [] {
    Array<std::int32_t, 256> members{};
    for (int set = 0; set < 256; ++set) {
        for (int lane = 7; lane >= 0; --lane) {
            members.items[set] = (set >> lane & 1) != 0 ? members.items[set] << 4 | lane : members.items[set];
        }
    }
    return members;
}();

/// The wanted lanes in order, then anything.
BITLATHE_INLINE Int moved_to_front(Int values, Mask wanted) {
    if constexpr (lane_count <= 8) {
        // Highway 1.0's Compress builds its table on the stack in every call.
        const Int members = members_of_set[static_cast<int>(lane_bits(wanted))];
        const Int shifts = Int{hn::Iota(int_tag, 0)} << 2;
        return to_bits(permute(from_bits(values), members.vector >> shifts.vector));
    } else {
        return hn::Compress(values.vector, hn::RebindMask(int_tag, wanted.bits));
    }
}

template <int n>
class NearestInShortLists {
public:
    BITLATHE_INLINE NearestInShortLists(const CodebookView& codebook, const Floats<n>& x, const Floats<n>& w)
        : lists_{codebook.lists} {
        BITLATHE_FOR_GROUP(group, groups) {
            const int i = 4 * group;
            store_four({{x[i], x[i + 1], x[i + 2], x[i + 3]}},
                       [&](int lane) { return x_[group * lane_count + lane]; });
            store_four({{w[i], w[i + 1], w[i + 2], w[i + 3]}},
                       [&](int lane) { return w_[group * lane_count + lane]; });
        }
    }

    BITLATHE_INLINE void resolve_all(Ints<n / 4>& entries, Float scale) const {
        alignas(64) std::int32_t point_of[slots];
        BITLATHE_FOR(group, groups) {
            hn::Store(entries[group].vector, int_tag, point_of + group * lane_count);
        }
        const Queue queue{entries};
        for (std::size_t first = 0; first < queue.size; first += lane_count) {
            const auto* slot_of = reinterpret_cast<const std::uint32_t*>(queue.slot_at + first);
            const Int slot = hn::Load(int_tag, queue.slot_at + first);
            const Group<4, 2> group{.x = load_four([&](int lane) { return x_[slot_of[lane]]; }),
                                    .w = load_four([&](int lane) { return w_[slot_of[lane]]; }),
                                    .scale = permute(scale, slot),
                                    .lowest = 1.0F};
            const Int point = nearest_listed(lists_, hn::Load(int_tag, queue.entry_at + first), group).point;
            hn::ScatterIndex(point.vector, int_tag, point_of, slot.vector);
        }
        BITLATHE_FOR(group, groups) {
            entries[group] = hn::Load(int_tag, point_of + group * lane_count);
        }
    }

private:
    static constexpr int groups = n / 4;
    /// One for each group of each lane: `group * lane_count + lane`.
    static constexpr int slots = groups * lane_count;

    /// Longest lists first, in steps of the four candidates that are read at a time. The last is repeated to
    /// fill its vector.
    struct Queue {
        alignas(64) std::int32_t slot_at[slots + lane_count];
        alignas(64) std::int32_t entry_at[slots + lane_count];
        std::size_t size = 0;

        BITLATHE_INLINE explicit Queue(const Ints<groups>& entries) {
            BITLATHE_FOR_GROUP(kind, 3) {
                BITLATHE_FOR(group, groups) {
                    const Int fours = at_most((list_length(entries[group]) + 3) >> 2, 3);
                    const Mask wanted = fours == 3 - kind;
                    const Int slot = Int{hn::Iota(int_tag, 0)} + group * lane_count;
                    hn::StoreU(moved_to_front(slot, wanted).vector, int_tag, slot_at + size);
                    hn::StoreU(moved_to_front(entries[group], wanted).vector, int_tag, entry_at + size);
                    size += hn::CountTrue(float_tag, wanted.bits);
                }
            }
            if (size > 0) {
                hn::StoreU(hn::Set(int_tag, slot_at[size - 1]), int_tag, slot_at + size);
                hn::StoreU(hn::Set(int_tag, entry_at[size - 1]), int_tag, entry_at + size);
            }
        }
    };

    const std::int32_t* lists_;
    alignas(64) float x_[slots][4];
    alignas(64) float w_[slots][4];
};

} // namespace bitlathe::BITLATHE_TARGET
