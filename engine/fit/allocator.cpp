#include "engine/fit/allocator.hpp"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

// Taking steps in order of gain is optimal at each corner of the convex hull. Between corners it can be far
// off, since one step, such as the embeddings', may be a tenth of the file. So a dynamic programme over sizes
// follows. With a price on bytes, each option has a regret: how much more its damage and price come to than
// those of its menu's best. Regrets add up, and a partial choice is dropped once they show that it cannot
// beat the greedy one.
namespace bitlathe {
namespace {

using Option = Allocator::Option;

constexpr double unbounded = std::numeric_limits<double>::infinity();

double gain_between(const Option& from, const Option& to) {
    return (from.damage - to.damage) / static_cast<double>(to.bytes - from.bytes);
}

double priced(const Option& option, double price) {
    return option.damage + price * static_cast<double>(option.bytes);
}

double least_priced(const Allocator::Menu& menu, double price) {
    return priced(std::ranges::min(menu, {}, [&](const Option& option) { return priced(option, price); }),
                  price);
}

/// A choice from each of the menus so far.
struct Partial {
    /// Beyond those menus' smallest options.
    std::uint64_t extra_bytes = 0;
    double regret = 0;
};

/// How a Partial was reached from one for the menus before.
struct Link {
    std::uint16_t parent = 0;
    std::uint8_t option = 0;
};

/// Keeps the Partial with the least regret in each of a number of equal ranges of size.
class Frontier {
public:
    Frontier(std::uint64_t spare, std::size_t ranges) : width_{spare / ranges + 1}, slots_(ranges, empty) {}

    void offer(const Partial& partial, const Link& link) {
        std::size_t& slot = slots_[partial.extra_bytes / width_];
        if (slot == empty) {
            slot = partials_.size();
            partials_.push_back(partial);
            links_.push_back(link);
        } else if (partial.regret < partials_[slot].regret) {
            partials_[slot] = partial;
            links_[slot] = link;
        }
    }

    /// Leaves it empty.
    std::pair<std::vector<Partial>, std::vector<Link>> take() {
        for (const Partial& partial : partials_) {
            slots_[partial.extra_bytes / width_] = empty;
        }
        return {std::exchange(partials_, {}), std::exchange(links_, {})};
    }

private:
    static constexpr std::size_t empty = SIZE_MAX;

    std::uint64_t width_;
    std::vector<std::size_t> slots_;
    std::vector<Partial> partials_;
    std::vector<Link> links_;
};

} // namespace

Allocator::Allocator(std::vector<Menu> menus) : menus_{std::move(menus)} {
    for (std::size_t index = 0; index < menus_.size(); ++index) {
        const Menu& menu = menus_[index];
        double last_gain = unbounded;
        for (std::size_t from = 0; from + 1 < menu.size();) {
            std::size_t best = from + 1;
            for (std::size_t to = best + 1; to < menu.size(); ++to) {
                if (gain_between(menu[from], menu[to]) > gain_between(menu[from], menu[best])) {
                    best = to;
                }
            }
            // Rounding must not put a menu's steps out of order.
            last_gain = std::min(last_gain, gain_between(menu[from], menu[best]));
            steps_.push_back({index, static_cast<std::uint8_t>(best), last_gain});
            from = best;
        }
    }
    std::ranges::stable_sort(steps_, std::greater{}, &Step::gain);
}

Option Allocator::total(const Choices& choices) const {
    Option sum;
    for (std::size_t index = 0; index < menus_.size(); ++index) {
        sum.bytes += menus_[index][choices[index]].bytes;
        sum.damage += menus_[index][choices[index]].damage;
    }
    return sum;
}

std::vector<Option> Allocator::hull() const {
    Choices choices(menus_.size());
    std::vector<Option> corners{total(choices)};
    for (const Step& step : steps_) {
        const Option& from = menus_[step.menu][std::exchange(choices[step.menu], step.to)];
        const Option& to = menus_[step.menu][step.to];
        corners.back().damage = from.damage - to.damage;
        corners.push_back({corners.back().bytes + to.bytes - from.bytes});
    }
    // Summed from the small end, or rounding would swamp the damage of the largest files.
    corners.back().damage = total(choices).damage;
    for (std::size_t index = corners.size() - 1; index > 0; --index) {
        corners[index - 1].damage += corners[index].damage;
    }
    return corners;
}

double Allocator::price_of_a_byte(std::uint64_t budget) const {
    const std::vector<Option> corners = hull();
    const auto over = std::ranges::upper_bound(corners, budget, {}, &Option::bytes);
    return over == corners.end() ? 0 : steps_[static_cast<std::size_t>(over - corners.begin()) - 1].gain;
}

void Allocator::spend_the_rest(Choices& choices, std::uint64_t budget) const {
    std::uint64_t left = budget - total(choices).bytes;
    const auto upgrade = [&](std::size_t menu, std::size_t to) {
        const std::uint64_t cost = menus_[menu][to].bytes - menus_[menu][choices[menu]].bytes;
        if (to > choices[menu] && cost <= left) {
            left -= cost;
            choices[menu] = static_cast<std::uint8_t>(to);
        }
    };
    for (const Step& step : steps_) {
        upgrade(step.menu, step.to);
    }
    for (std::size_t menu = 0; menu < menus_.size(); ++menu) {
        for (std::size_t to = 1; to < menus_[menu].size(); ++to) {
            upgrade(menu, to);
        }
    }
}

/// The best that it finds with at least `least` bytes, and the best with fewer. Damage of `ceiling` or more
/// is of no interest.
std::vector<Allocator::Choices> Allocator::search(std::uint64_t least, std::uint64_t budget, double price,
                                                  double ceiling) const {
    const std::uint64_t smallest = total(Choices(menus_.size())).bytes;
    const std::uint64_t spare = budget - smallest;
    // No choice within the budget has less damage than this and its regret together.
    double floor = -price * static_cast<double>(budget);
    for (const Menu& menu : menus_) {
        floor += least_priced(menu, price);
    }

    constexpr std::size_t most_links = 1 << 21;
    Frontier frontier{spare, std::clamp<std::size_t>(most_links / menus_.size(), 16, 8192)};
    std::vector<Partial> partials(1);
    std::vector<std::vector<Link>> links(menus_.size());
    for (std::size_t index = 0; index < menus_.size(); ++index) {
        const Menu& menu = menus_[index];
        const double best = least_priced(menu, price);
        for (std::size_t option = 0; option < menu.size(); ++option) {
            const Partial added{menu[option].bytes - menu.front().bytes, priced(menu[option], price) - best};
            for (std::size_t parent = 0; floor + added.regret < ceiling && parent < partials.size();
                 ++parent) {
                const Partial next{partials[parent].extra_bytes + added.extra_bytes,
                                   partials[parent].regret + added.regret};
                if (next.extra_bytes <= spare && floor + next.regret < ceiling) {
                    frontier.offer(next,
                                   {static_cast<std::uint16_t>(parent), static_cast<std::uint8_t>(option)});
                }
            }
        }
        std::tie(partials, links[index]) = frontier.take();
    }

    std::vector<Choices> found;
    for (const bool lands : {true, false}) {
        const auto excess = [&](const Partial& partial) {
            return (smallest + partial.extra_bytes >= least) == lands
                       ? partial.regret + price * static_cast<double>(spare - partial.extra_bytes)
                       : unbounded;
        };
        const auto best = std::ranges::min_element(partials, {}, excess);
        if (best == partials.end() || excess(*best) == unbounded) {
            continue;
        }
        Choices& choices = found.emplace_back(menus_.size());
        auto at = static_cast<std::size_t>(best - partials.begin());
        for (std::size_t index = menus_.size(); index-- > 0; at = links[index][at].parent) {
            choices[index] = links[index][at].option;
        }
    }
    return found;
}

Allocator::Choices Allocator::solve(std::uint64_t least, std::uint64_t budget) const {
    Choices best(menus_.size());
    spend_the_rest(best, budget);
    const double price = price_of_a_byte(budget);
    if (price == 0) {
        return best;
    }

    const auto rank = [&](const Choices& choices) {
        const Option sum = total(choices);
        return std::pair{sum.bytes < least, sum.damage};
    };
    const auto [falls_short, damage] = rank(best);
    for (Choices& choices : search(least, budget, price, falls_short ? unbounded : damage)) {
        spend_the_rest(choices, budget);
        if (rank(choices) < rank(best)) {
            best = std::move(choices);
        }
    }
    return best;
}

} // namespace bitlathe
