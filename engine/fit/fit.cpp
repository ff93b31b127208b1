#include "engine/fit/fit.hpp"

#include "engine/encoding/logit_weights.hpp"
#include "engine/error.hpp"
#include "engine/fit/allocator.hpp"
#include "engine/fit/candidates.hpp"
#include "engine/fit/choosable.hpp"
#include "engine/fit/prior.hpp"
#include "engine/gguf/bytes.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace bitlathe {
namespace {

/// A file may fall short of its budget by one part in this many.
constexpr std::uint64_t tolerance = 100;

/// In every reason that a fit gives. Saved projects hold it, and it is all that marks their pins as a fit's.
constexpr std::string_view rank_phrase = " times the median sensitivity";

std::string exact_size(std::uint64_t bytes) {
    return fmt::format("{} bytes ({})", bytes, format_size(bytes));
}

std::vector<Allocator::Menu> menus_of(const std::vector<FitCandidate>& candidates) {
    std::vector<Allocator::Menu> menus;
    menus.reserve(candidates.size());
    for (const FitCandidate& candidate : candidates) {
        menus.push_back(candidate.menu);
    }
    return menus;
}

double median_fragility(std::vector<FitCandidate> candidates) {
    const auto middle = candidates.begin() + std::ssize(candidates) / 2;
    std::ranges::nth_element(candidates, middle, {}, &FitCandidate::fragility);
    return middle == candidates.end() ? 0 : middle->fragility;
}

Spec not_split_by_size(Spec spec) {
    spec.layout.split_max_size = 0;
    return spec;
}

/// The mixes that people choose among. The others suit only some models or runtimes.
std::map<Mix, std::uint64_t> sizes_of_stock_mixes(const Plan& base) {
    using enum Mix;
    std::map<Mix, std::uint64_t> sizes;
    for (const Mix mix : {Q8_0,   Q6_K,   Q5_K_M,  Q5_K_S, Q4_K_M, Q4_K_S, IQ4_XS, Q3_K_L,  Q3_K_M, IQ3_M,
                          Q3_K_S, IQ3_XS, IQ3_XXS, Q2_K,   IQ2_M,  IQ2_S,  IQ2_XS, IQ2_XXS, IQ1_M,  IQ1_S}) {
        const Plan stock =
            plan(base.inputs, {{.mix = mix, .allow_requantize = true}, base.spec.encoding, base.spec.layout});
        if (stock.can_run() || mix == Q8_0) {
            sizes[mix] = stock.bytes();
        }
    }
    return sizes;
}

/// To two digits, without an exponent.
std::string rough(double number) {
    constexpr int most_decimals = 4;
    const int decimals =
        number > 0
            ? static_cast<int>(std::clamp<double>(1 - std::floor(std::log10(number)), 0, most_decimals))
            : 0;
    return fmt::format("{:.{}f}", number, decimals);
}

std::uint64_t stored_bytes(const Plan& plan, const PlannedTensor& tensor) {
    return gguf::round_up(tensor.bytes(), plan.files.at(tensor.shard).alignment);
}

} // namespace

std::uint64_t header_bytes(const Plan& plan) {
    std::uint64_t bytes = plan.bytes();
    for (const PlannedTensor& tensor : plan.tensors) {
        bytes -= stored_bytes(plan, tensor);
    }
    return bytes;
}

std::uint64_t budget_for(const Plan& base, const Spec& spec, const SizeGoal& goal) {
    if (const Mix* mix = std::get_if<Mix>(&goal)) {
        return plan(base.inputs, spec.with({.mix = *mix})).bytes();
    }
    if (const double* bits = std::get_if<double>(&goal)) {
        const double data = *bits * static_cast<double>(base.weights()) / 8;
        return header_bytes(base) + static_cast<std::uint64_t>(data > 0 ? std::min(data, 0x1p62) : 0);
    }
    return std::get<std::uint64_t>(goal);
}

struct Fitter::State {
    State(const Inputs& inputs, const Spec& given, const ModelEstimate& model_estimate,
          const FitOptions& options)
        : base{plan(inputs, not_split_by_size(given.with(with_pins_only(given.recipe))))},
          spec{given.with({})},
          estimate{model_estimate},
          candidates{list_candidates(base, estimate, options)},
          allocator{menus_of(candidates)},
          median{median_fragility(candidates)},
          stock_sizes{sizes_of_stock_mixes(base)},
          fixed_bytes{base.bytes()} {
        for (const FitCandidate& candidate : candidates) {
            fixed_bytes -= stored_bytes(base, base.tensors[candidate.index]);
        }
        for (const Allocator::Option& corner : allocator.hull()) {
            curve.push_back({fixed_bytes + corner.bytes, corner.damage});
        }
    }

    [[nodiscard]] std::string explain(const FitCandidate& candidate, std::size_t choice,
                                      double all_damage) const {
        if (candidate.is_pinned) {
            return "pinned";
        }
        const Allocator::Option& option = candidate.menu[choice];
        const std::string rank =
            fmt::format("{}{} per weight", rough(median > 0 ? candidate.fragility / median : 1), rank_phrase);
        if (choice + 1 == candidate.menu.size()) {
            return fmt::format("{}; {}", rank,
                               option.damage == 0 ? "this type loses nothing" : "no allowed type loses less");
        }
        const Allocator::Option& next = candidate.menu[choice + 1];
        return fmt::format("{}; {} would add {} to remove {}% of the damage", rank,
                           info(candidate.types[choice + 1]).name, format_size(next.bytes - option.bytes),
                           rough(100 * (option.damage - next.damage) / all_damage));
    }

    [[noreturn]] void refuse(std::uint64_t budget) const {
        const std::uint64_t smallest = curve.front().bytes;
        const double bits = 8 * static_cast<double>(smallest - header_bytes(base)) /
                            static_cast<double>(std::max<std::uint64_t>(1, base.weights()));
        const bool has_frozen_tensors =
            !base.spec.recipe.allow_requantize &&
            std::ranges::any_of(candidates, [&](const FitCandidate& candidate) {
                return info(base.tensors[candidate.index].source->type).is_quantized();
            });
        throw Error{fmt::format(
            "{}: {} is out of reach; the nearest size that is possible is {}, or {:.2f} bits per weight{}",
            printable(base.inputs.model->path()), exact_size(budget), exact_size(smallest),
            std::ceil(100 * bits) / 100,
            has_frozen_tensors ? "; quantized tensors change only with --allow-requantize" : "")};
    }

    /// Null for a tensor that is never converted.
    [[nodiscard]] const FitCandidate* candidate_for(std::size_t tensor) const {
        const auto found = std::ranges::lower_bound(candidates, tensor, {}, &FitCandidate::index);
        return found != candidates.end() && found->index == tensor ? &*found : nullptr;
    }

    [[nodiscard]] Fit solve_unsplit(std::uint64_t budget) const;
    [[nodiscard]] Fit fit_of(const Allocator::Choices& choices) const;

    Plan base;
    /// Without its recipe.
    Spec spec;
    ModelEstimate estimate;
    std::vector<FitCandidate> candidates;
    Allocator allocator;
    double median;
    std::map<Mix, std::uint64_t> stock_sizes;
    /// All but the candidates' data.
    std::uint64_t fixed_bytes;
    std::vector<CurvePoint> curve;
};

Fitter::Fitter(const Inputs& inputs, const Spec& given, const ModelEstimate& estimate,
               const FitOptions& options)
    : state_{std::make_shared<State>(inputs, given, estimate, options)} {}

const std::vector<CurvePoint>& Fitter::curve() const {
    return state_->curve;
}

Fit Fitter::State::solve_unsplit(std::uint64_t budget) const {
    if (budget < curve.front().bytes) {
        refuse(budget);
    }
    // Of the data and not of the file, so that a budget in bits per weight is met as closely.
    const std::uint64_t least = budget - (budget - header_bytes(base)) / tolerance;
    return fit_of(allocator.solve(least - std::min(least, fixed_bytes), budget - fixed_bytes));
}

Fit Fitter::State::fit_of(const Allocator::Choices& choices) const {
    const Allocator::Option total = allocator.total(choices);
    Fit fit{.recipe = base.spec.recipe, .bytes = fixed_bytes + total.bytes, .damage = total.damage};
    fit.recipe.mix = std::ranges::min_element(stock_sizes, {}, [&](const auto& stock) {
                         return std::max(stock.second, fit.bytes) - std::min(stock.second, fit.bytes);
                     })->first;
    for (std::size_t at = 0; at < choices.size(); ++at) {
        const FitCandidate& candidate = candidates[at];
        const FittedTensor& tensor = fit.tensors.emplace_back(
            FittedTensor{candidate.index, candidate.types[choices[at]], candidate.menu[choices[at]].damage,
                         explain(candidate, choices[at], total.damage)});
        const std::string& name = base.tensors[candidate.index].name;
        if (!candidate.is_pinned) {
            fit.recipe.pins[name] = tensor.type;
            fit.recipe.pin_reasons[name] = tensor.why;
        }
    }
    return fit;
}

Fit Fitter::solve(std::uint64_t budget) const {
    const State& state = *state_;
    Fit fit = state.solve_unsplit(budget);
    // Each shard has a header, and how many there are depends on the types.
    while (state.spec.layout.split_max_size != 0) {
        const std::uint64_t unsplit =
            std::exchange(fit.bytes, plan(state.base.inputs, state.spec.with(fit.recipe)).bytes());
        if (fit.bytes <= budget) {
            break;
        }
        fit = state.solve_unsplit(unsplit - std::min(unsplit, fit.bytes - budget));
    }
    if (budget - fit.bytes > budget / tolerance) {
        fit.shortfall = fmt::format("{}; the nearest size that is worth having is {}",
                                    fit.bytes == state.curve.back().bytes
                                        ? "the budget is more than the best allowed types take"
                                        : "the allowed types come no closer than 1% to the budget",
                                    exact_size(fit.bytes));
    }
    return fit;
}

Fit Fitter::solve(const SizeGoal& goal) const {
    Fit fit = solve(budget_for(goal));
    if (const Mix* mix = std::get_if<Mix>(&goal);
        mix != nullptr && state_->stock_sizes.contains(*mix) && fit.shortfall.empty()) {
        fit.recipe.mix = *mix;
    }
    return fit;
}

std::uint64_t Fitter::budget_for(const SizeGoal& goal) const {
    return bitlathe::budget_for(state_->base, state_->spec, goal);
}

std::uint64_t Fitter::least_bytes(std::span<const std::size_t> tensors) const {
    std::uint64_t bytes = 0;
    for (const std::size_t tensor : tensors) {
        const FitCandidate* candidate = state_->candidate_for(tensor);
        bytes +=
            candidate != nullptr ? candidate->menu.front().bytes : state_->base.tensors.at(tensor).bytes();
    }
    return bytes;
}

std::optional<Fit> Fitter::solve_apart(std::span<const Allotment> allotments) const {
    const std::vector<FitCandidate>& candidates = state_->candidates;
    Allocator::Choices choices;
    for (const FitCandidate& candidate : candidates) {
        const auto useful =
            std::ranges::count_if(candidate.types, [](Type type) { return info(type).is_quantized(); });
        choices.push_back(static_cast<std::uint8_t>(std::max<std::ptrdiff_t>(useful, 1) - 1));
    }
    for (const auto& [tensors, bytes] : allotments) {
        if (least_bytes(tensors) > bytes) {
            return std::nullopt;
        }
        std::uint64_t budget = bytes;
        std::vector<std::size_t> members;
        std::vector<Allocator::Menu> menus;
        for (const std::size_t tensor : tensors) {
            if (const FitCandidate* candidate = state_->candidate_for(tensor)) {
                members.push_back(candidate - candidates.data());
                menus.emplace_back(candidate->menu.begin(),
                                   candidate->menu.begin() + choices[members.back()] + 1);
            } else {
                budget -= state_->base.tensors[tensor].bytes();
            }
        }
        const Allocator allocator{std::move(menus)};
        if (allocator.hull().back().bytes > budget) {
            const Allocator::Choices own = allocator.solve(0, budget);
            for (std::size_t at = 0; at < members.size(); ++at) {
                choices[members[at]] = own[at];
            }
        }
    }
    return state_->fit_of(choices);
}

bool comes_from_a_fit(const Recipe& recipe) {
    return std::ranges::any_of(recipe.pin_reasons,
                               [](const auto& pin) { return contains(pin.second, rank_phrase); });
}

std::vector<std::string> guesses_behind(const Plan& plan) {
    if (!plan.inputs.imatrix) {
        return {"without --imatrix the choices are poorer, and the smallest types cannot be used"};
    }
    std::vector<std::string> advice;
    for (const PlannedTensor& tensor : plan.tensors) {
        if (has_logit_weights(*plan.inputs.model, *tensor.source) &&
            plan.encoding().entry_for(*tensor.source) == nullptr) {
            advice.push_back(
                fmt::format("{} has no entry for {}, so its importance is a guess and it is given more bits "
                            "to be safe; 'bitlathe collect' measures it",
                            printable(plan.inputs.imatrix->path()), printable(tensor.name)));
        }
    }
    return advice;
}

std::optional<double> Fitter::damage_of(const Plan& other) const {
    if (other.tensors.size() != state_->base.tensors.size()) {
        return std::nullopt;
    }
    double damage = 0;
    for (const FitCandidate& candidate : state_->candidates) {
        const std::optional<double> own = damage_of(candidate.index, other.tensors[candidate.index].type);
        if (!own) {
            return std::nullopt;
        }
        damage += *own;
    }
    return damage;
}

std::optional<double> Fitter::damage_of(std::size_t tensor, Type type) const {
    const FitCandidate* candidate = state_->candidate_for(tensor);
    if (candidate == nullptr) {
        return std::nullopt;
    }
    const TensorEstimate& estimate = state_->estimate.tensors[tensor];
    const TypeEstimate* figures = estimate.find(type);
    return figures != nullptr ? std::optional{candidate->sensitivity * felt_error(estimate, *figures)}
                              : std::nullopt;
}

std::optional<Upgrade> Fitter::upgrade_from(std::size_t tensor, Type type) const {
    const double damage = damage_of(tensor, type).value_or(0);
    if (damage <= 0) {
        return std::nullopt;
    }
    const FitCandidate& candidate = *state_->candidate_for(tensor);
    const std::uint64_t bytes = state_->estimate.tensors[tensor].find(type)->bytes;
    std::optional<Upgrade> best;
    double best_rate = 0;
    for (const Choosable& other : candidate.allowed) {
        const double removed = damage - candidate.sensitivity * other.error;
        const double rate = removed / static_cast<double>(other.bytes > bytes ? other.bytes - bytes : 1);
        // A type of nearly the same size could otherwise win by the noise of the sample.
        if (removed >= damage / 4 && rate > best_rate) {
            best = {other.type, other.bytes, removed};
            best_rate = rate;
        }
    }
    return best;
}

} // namespace bitlathe
