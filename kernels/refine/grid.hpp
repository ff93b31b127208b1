#pragma once

// Refines IQ2 and IQ3. Where the exact encoder looks among a few neighbours, with the magnitudes
// approximated, this tries every point of the grid with its true magnitudes.

#include "kernels/formats/signed_grid_block.hpp"
#include "kernels/refine/scaled.hpp"

namespace bitlathe::BITLATHE_TARGET {

template <class Format>
class GridRounder {
public:
    static constexpr int n = Format::part_size;

    BITLATHE_INLINE GridRounder(const CodebookView& codebook, const Floats<n>& x, const Floats<n>& w)
        : halves_{codebook.halves}, x_{x}, w_{w} {}

    BITLATHE_INLINE ScaleFit fit(Float step) const { return round(step).fit; }

    BITLATHE_INLINE ScaleFit put(auto& packed, int part, Float step) const {
        const Rounding rounding = round(step);
        BITLATHE_FOR(group, groups) {
            Format::Indices::put(packed, part * groups + group, rounding.indices[group]);
        }
        BITLATHE_FOR(byte, n / 8) {
            Format::Signs::put(packed, part * (n / 8) + byte, rounding.signs >> (8 * byte));
        }
        return rounding.fit;
    }

private:
    using Grid = typename Format::Grid;
    static constexpr int dimensions = Grid::dimensions;
    static constexpr int levels = Grid::levels;
    static constexpr int groups = n / dimensions;
    static constexpr int half_cells = dimensions == 4 ? levels * levels : levels * levels * levels * levels;

    struct Rounding {
        Ints<groups> indices;
        Int signs;
        ScaleFit fit;
    };

    BITLATHE_ROUTINE Rounding round(Float step) const {
        const Float inverse = Reciprocal{step}.value;
        Floats<n> exact;
        Rounding rounding{.signs = 0};
        BITLATHE_NO_UNROLL
        for (int byte = 0; byte < n / 8; ++byte) {
            rounding.signs |= take_signs(8 * byte, inverse, exact) << (8 * byte);
        }
        MissSums sums;
        BITLATHE_NO_UNROLL
        for (int group = 0; group < groups; ++group) {
            const int first = group * dimensions;
            rounding.indices[group] = nearest(&exact[first], &w_[first]);
            const Int point = gather(Grid::points(), rounding.indices[group]);
            BITLATHE_FOR(i, dimensions) {
                sums.add(w_[first + i], exact[first + i], Format::magnitude(level_of(point, i)));
            }
        }
        rounding.fit = sums.fit(step);
        return rounding;
    }

    /// Gives the signs of eight weights, and their magnitudes in steps. If the number of negative ones must
    /// be even, the weight that loses least by it gets the wrong sign, and a negative magnitude.
    BITLATHE_INLINE Int take_signs(int first, Float inverse, Floats<n>& exact) const {
        Int signs = 0;
        Int odd = 0;
        Int cheapest = 1;
        Float least_cost = largest_float;
        const Float smallest = Format::magnitude(0);
        BITLATHE_FOR(bit, 8) {
            const Float value = inverse * x_[first + bit];
            signs |= select(value < 0.0F, 1 << bit, 0);
            odd = select(value < 0.0F, ~odd, odd);
            const Float wrong = abs(value) + smallest;
            const Float right = at_most(abs(abs(value) - smallest), smallest);
            const Float cost = w_[first + bit] * (wrong * wrong - right * right);
            cheapest = select(cost < least_cost, 1 << bit, cheapest);
            least_cost = at_most(cost, least_cost);
        }
        const Int flipped = Format::search.even_signs ? cheapest & odd : 0;
        BITLATHE_FOR(bit, 8) {
            const Float magnitude = abs(inverse * x_[first + bit]);
            exact[first + bit] = select(has_bit(flipped, bit), -magnitude, magnitude);
        }
        return signs ^ flipped;
    }

    /// The error of every combination of levels for half of a group, numbered as the codebook's cells are.
    static BITLATHE_INLINE void tabulate(const Float* exact, const Float* w, Floats<half_cells>& table) {
        Array<Floats<levels>, dimensions / 2> errors;
        BITLATHE_FOR(i, dimensions / 2) {
            BITLATHE_FOR(level, levels) {
                const Float miss = exact[i] - Format::magnitude(level);
                // Neither negative nor a NaN, so that the bits of a sum sort as integers.
                errors[i][level] = at_most(abs(w[i] * miss * miss), largest_float / dimensions);
            }
        }
        constexpr int root = dimensions == 4 ? levels : levels * levels;
        const auto quarter = [&](int which, int cell) {
            if constexpr (dimensions == 4) {
                return errors[which][cell];
            } else {
                return errors[2 * which][cell % levels] + errors[2 * which + 1][cell / levels];
            }
        };
        Floats<root> low;
        Floats<root> high;
        BITLATHE_FOR(cell, root) {
            low[cell] = quarter(0, cell);
            high[cell] = quarter(1, cell);
        }
        BITLATHE_FOR(second, root) {
            BITLATHE_FOR(first, root) {
                table[second * root + first] = low[first] + high[second];
            }
        }
    }

    /// A point's number takes the place of the last bits of its error, so one minimum finds both.
    BITLATHE_INLINE Int nearest(const Float* exact, const Float* w) const {
        Floats<half_cells> low;
        Floats<half_cells> high;
        tabulate(exact, w, low);
        tabulate(exact + dimensions / 2, w + dimensions / 2, high);
        constexpr int chains = 4;
        Ints<chains> best{{INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX}};
        BITLATHE_NO_UNROLL
        for (int first = 0; first < Grid::size; first += chains) {
            BITLATHE_FOR(chain, chains) {
                const std::int32_t halves = halves_[first + chain];
                const Int error = to_bits(low[halves & 0xffff] + high[halves >> 16]);
                best[chain] = at_most(best[chain], (error & -Grid::size) | (first + chain));
            }
        }
        return at_most(at_most(best[0], best[1]), at_most(best[2], best[3])) & (Grid::size - 1);
    }

    const std::int32_t* halves_;
    Floats<n> x_;
    Floats<n> w_;
};

/// Its steps lie around the one that the exact encoder stored.
template <class Format, int trials, float spread_factor>
struct GridShape : Format {
    using Rounder = GridRounder<Format>;
    using SubScale = Multipliers<0, 15, true>;
    static constexpr int kept = trials;
    static constexpr int run = 1;
    static constexpr float emphasis_spread = spread_factor;

    static BITLATHE_INLINE Float basis(const auto& /*x*/, const auto& exact, int part) {
        return abs(Format::part_scale(get_half<Format::scale_field>(exact),
                                      to_float(Format::SubScales::get(exact, part))));
    }
    static BITLATHE_INLINE Float step(Float exact, int trial) {
        const float root = Trials{0.85F, Format::Grid::dimensions == 8 ? 1.33F : 1.2F, trials}.at(trial);
        return exact / (root * root);
    }
    static BITLATHE_INLINE Trials block_scales() { return {0.85F, 1.15F, 24}; }
    static BITLATHE_INLINE Float stored_scale(Float scale) {
        return scale * (SubScale::offset / Format::part_scale(1.0F, 0.0F));
    }
    static BITLATHE_INLINE void put_sub_scale(auto& packed, int part, Int value) {
        Format::SubScales::put(packed, part, value);
    }
};

} // namespace bitlathe::BITLATHE_TARGET
