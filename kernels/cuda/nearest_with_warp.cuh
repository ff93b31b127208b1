#pragma once

// Most lists of neighbours are short, but a warp would wait for its longest. So each thread walks only the
// start of its list, and then the whole warp takes the rest of each long one, a candidate to a thread.

#include "kernels/search/nearest_point.hpp"

namespace bitlathe::BITLATHE_TARGET {

/// The whole warp must make this call.
template <int dimensions, int spacing>
BITLATHE_INLINE Int nearest_with_warp(const std::int32_t* lists, Int entry,
                                      const Group<dimensions, spacing>& group) {
    constexpr unsigned whole_warp = 0xffffffffU;
    // Most pruned lists end within this.
    constexpr int walked = 16;
    const int lane = own_part<32>();
    Nearest best = nearest_listed(lists, entry, group, walked);

    BITLATHE_NO_UNROLL
    for (unsigned owners = __ballot_sync(whole_warp, list_length(entry) > walked); owners != 0;
         owners &= owners - 1) {
        const int owner = __ffs(static_cast<int>(owners)) - 1;
        const Int their_entry = value_of_part<32>(entry, owner);
        Group<dimensions, spacing> theirs{.scale = value_of_part<32>(group.scale, owner),
                                          .lowest = value_of_part<32>(group.lowest, owner)};
        BITLATHE_FOR(i, dimensions) {
            theirs.x[i] = value_of_part<32>(group.x[i], owner);
            theirs.w[i] = value_of_part<32>(group.w[i], owner);
        }

        const std::int32_t* list = lists + (their_entry >> list_length_bits);
        BITLATHE_NO_UNROLL
        for (int first = walked; first < list_length(their_entry); first += 32) {
            // Idle threads repeat the first candidate, which cannot beat itself.
            const Int point = list[first + lane < list_length(their_entry) ? first + lane : 0];
            const Float error = at_most(theirs.error(point), largest_float);
            Float least = error;
            BITLATHE_FOR(step, 5) {
                least = at_most(least, __shfl_xor_sync(whole_warp, least, 1 << step));
            }
            const int winner = __ffs(static_cast<int>(__ballot_sync(whole_warp, error == least))) - 1;
            const Int winning_point = value_of_part<32>(point, winner);
            if (lane == owner && least < best.error) {
                best = {winning_point, least};
            }
        }
    }
    return best.point;
}

} // namespace bitlathe::BITLATHE_TARGET
