#pragma once

// NearestPoint for a whole sweep of IQ2 or IQ3. A group stays in one cell for a run of about five trials, and
// one search usually settles the run. The runs of all lanes are dealt out again by the length of their lists,
// since a vector waits for its longest.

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
        const Int shifts = lane_numbers() << 2;
        return to_bits(permute(from_bits(values), members.vector >> shifts.vector));
    } else {
        return hn::Compress(values.vector, hn::RebindMask(int_tag, wanted.bits));
    }
}

/// The two least scores so far, and the point that has the least.
struct Lead {
    Int point;
    Float least = largest_float;
    Float second = largest_float;

    BITLATHE_INLINE void consider(Int candidate, Float score) {
        point = select(score < least, candidate, point);
        second = at_most(at_least(score, least), second);
        least = at_most(score, least);
    }
};

/// A list's winners at two scales. One that is certain is what nearest_listed() would give. A point that is
/// certain at both is also its answer at every scale between.
///
/// At scale s a point with values v has the error s²A - 2sB + Σwx², where A = Σwv² and B = Σwxv. So points
/// rank as the score sA/2 - B does. A lead in that score is linear in s, and so is least at one of the two
/// ends. Let M = Σw(s·top + |x|)² and u = 2^-24. An error as ggml rounds it is off by under 14uM, which is
/// 7uM/s in the score, and our score by under 6uM/s. A lead of 32uM/s is more than both for two points, with
/// M from the larger scale and s the smaller. The floor under M covers underflow. After an overflow or a NaN
/// no lead is enough.
template <class Grid>
struct EndsOfRun {
    Array<Int, 2> points;
    Array<Mask, 2> are_certain;

    BITLATHE_INLINE EndsOfRun(const std::int32_t* lists, Int entry, const Group<Grid::dimensions, 2>& group,
                              Float smaller_scale) {
        Floats<Grid::dimensions> wx;
        Float size = 0x1p-60F;
        BITLATHE_FOR(i, Grid::dimensions) {
            wx[i] = group.w[i] * group.x[i];
            const Float reach = fused_multiply_add(group.scale, 2.0F * Grid::levels - 1, abs(group.x[i]));
            size = fused_multiply_add(group.w[i] * reach, reach, size);
        }
        const Float margin = (size + size) / smaller_scale * 0x1p-20F;

        const ListReader reader{lists, entry >> list_length_bits};
        const Floats<2> halves{{0.5F * group.scale, 0.5F * smaller_scale}};
        Array<Lead, 2> leads{{{sign_bit}, {sign_bit}}};
        Int left = list_length(entry);
        for (int first = 0; any(left > 0); first += 4, left = left - 4) {
            const Ints<4> candidates = reader.four_from(first);
            BITLATHE_FOR(k, 4) {
                Float a = 0.0F;
                Float b = from_bits(select(left > k, 0, to_bits(-largest_float)));
                BITLATHE_FOR(i, Grid::dimensions) {
                    const Float value = odd_value(candidates[k], i);
                    a = fused_multiply_add(group.w[i] * value, value, a);
                    b = fused_multiply_add(wx[i], value, b);
                }
                BITLATHE_FOR(end, 2) {
                    leads[end].consider(candidates[k], fused_multiply_add(halves[end], a, -b));
                }
            }
        }
        BITLATHE_FOR(end, 2) {
            points[end] = leads[end].point;
            are_certain[end] = leads[end].second - leads[end].least > margin;
        }
    }
};

template <class Grid, int n>
class NearestOverRuns {
public:
    static constexpr int groups = n / Grid::dimensions;

    BITLATHE_INLINE NearestOverRuns(const CodebookView& codebook, const Floats<n>& x, const Floats<n>& w)
        : lists_{codebook.lists} {
        BITLATHE_FOR_GROUP(four, n / 4) {
            const int i = 4 * four;
            const auto place = [&](int lane) {
                return (i / Grid::dimensions * lane_count + lane) * Grid::dimensions + i % Grid::dimensions;
            };
            store_four({{x[i], x[i + 1], x[i + 2], x[i + 3]}}, [&](int lane) { return x_ + place(lane); });
            store_four({{w[i], w[i + 1], w[i + 2], w[i + 3]}}, [&](int lane) { return w_ + place(lane); });
        }
    }

    template <int trials, class Round, class Use>
    BITLATHE_INLINE void sweep(Round round, Use use) const {
        // Plain numbers, since lanes read and write each other's.
        alignas(64) std::int32_t entries[trials * slots];
        alignas(64) std::int32_t scales[trials * lane_count];
        Ints<trials> off_grid;
        Ints<groups> points;
        BITLATHE_FOR_GROUP(trial, trials) {
            store_adjacent<std::int32_t>(to_bits(round(trial, points)), scales + trial * lane_count);
            off_grid[trial] = off_grid_groups(points);
            BITLATHE_FOR(group, groups) {
                store_adjacent<std::int32_t>(points[group], entries + trial * slots + group * lane_count);
            }
        }
        Runs<trials> runs{entries};
        while (runs.size > 0) {
            runs.push_unsettled(settle(runs.pop(), entries, scales));
        }
        BITLATHE_FOR_GROUP(trial, trials) {
            BITLATHE_FOR(group, groups) {
                const Int entry = entries_at(entries, trial, group);
                points[group] = select(is_point(entry), entry, points[group]);
            }
            use(points, off_grid[trial]);
        }
    }

private:
    /// One for each group of each lane: `group * lane_count + lane`.
    static constexpr int slots = groups * lane_count;

    static BITLATHE_INLINE Int entries_at(const std::int32_t* entries, int trial, int group) {
        return load_adjacent<std::int32_t>(entries + trial * slots + group * lane_count);
    }

    /// A stack with the longest lists on top. A run's bytes are its slot, its first and last trials, and its
    /// list's length.
    template <int trials>
    struct Runs {
        std::int32_t words[(trials + 1) * slots];
        int size = 0;

        BITLATHE_INLINE explicit Runs(const std::int32_t* entries) {
            std::int32_t found[(trials + 1) * slots];
            int count = 0;
            BITLATHE_FOR_GROUP(group, groups) {
                Int last = trials - 1;
                BITLATHE_NO_UNROLL
                for (int trial = trials - 1; trial >= 0; --trial) {
                    const Int entry = entries_at(entries, trial, group);
                    const Mask starts =
                        entry != (trial > 0 ? entries_at(entries, trial - 1, group) : Int{-1});
                    const Int run = (lane_numbers() + (group * lane_count + (trial << 8))) | last << 16 |
                                    at_most(list_length(entry), 127) << 24;
                    append(found, count, run, starts && !is_point(entry));
                    last = select(starts, trial - 1, last);
                }
            }
            store_adjacent<std::int32_t>(0, found + count);
            for (int shortest = 1, longest = 4; size < count;
                 shortest = longest + 1, longest += 4 + longest / 16 * 8) {
                for (int i = 0; i < count; i += lane_count) {
                    const Int run = load_adjacent<std::int32_t>(found + i);
                    const Int length = run >> 24;
                    append(words, size, run, length > shortest - 1 && length < longest + 1);
                }
            }
        }

        /// Idle lanes repeat a run.
        BITLATHE_INLINE Int pop() {
            const int first = size > lane_count ? size - lane_count : 0;
            taken_ = lane_numbers() < size - first;
            size = first;
            return select(taken_, load_adjacent<std::int32_t>(words + first), words[first]);
        }

        BITLATHE_INLINE void push_unsettled(Int runs) { append(words, size, runs, taken_ && runs != 0); }

    private:
        static BITLATHE_INLINE void append(std::int32_t* to, int& count, Int runs, Mask wanted) {
            store_adjacent<std::int32_t>(moved_to_front(runs, wanted), to + count);
            count += __builtin_popcount(lane_bits(wanted));
        }

        Mask taken_;
    };

    /// Puts the point of each run's first trial in place of its entry. The later entries that stay lists
    /// share that point. Returns the part of the run that may not, or 0.
    BITLATHE_INLINE Int settle(Int run, std::int32_t* entries, const std::int32_t* scales) const {
        const Int slot = run & 0xff;
        const Int first = (run >> 8) & 0xff;
        const Int last = (run >> 16) & 0xff;
        const auto scale_at = [&](Int trial) {
            return from_bits(gather(scales, trial * lane_count + (slot & (lane_count - 1))));
        };
        const Group<Grid::dimensions, 2> group{rows_of(x_, slot), rows_of(w_, slot), scale_at(first), 1.0F};
        const Int entry = gather(entries, first * slots + slot);

        const EndsOfRun<Grid> ends{lists_, entry, group, scale_at(last)};
        const Int point =
            nearest_listed(lists_, select(ends.are_certain[0], ends.points[0], entry), group).point;
        const Mask ends_apart = ends.are_certain[1] && ends.points[1] != point;
        hn::ScatterIndex(ends.points[1].vector, int_tag, entries,
                         (select(ends_apart, last, first) * slots + slot).vector);
        hn::ScatterIndex(point.vector, int_tag, entries, (first * slots + slot).vector);

        const Mask holds = ends.are_certain[0] && ends.are_certain[1] && !ends_apart;
        const Int shortened = select(ends_apart, 1, 0);
        return select(!holds && first < last - shortened, run + (1 << 8) - (shortened << 16), 0);
    }

    static BITLATHE_INLINE Floats<Grid::dimensions> rows_of(const float* rows, Int slot) {
        alignas(64) std::uint32_t start_of[lane_count];
        store_adjacent<std::int32_t>(slot * Grid::dimensions, start_of);
        Floats<Grid::dimensions> values;
        BITLATHE_FOR(i, Grid::dimensions / 4) {
            const Floats<4> four = load_four([&](int lane) { return rows + 4 * i + start_of[lane]; });
            BITLATHE_FOR(j, 4) {
                values[4 * i + j] = four[j];
            }
        }
        return values;
    }

    const std::int32_t* lists_;
    alignas(64) float x_[slots * Grid::dimensions];
    alignas(64) float w_[slots * Grid::dimensions];
};

} // namespace bitlathe::BITLATHE_TARGET
