#include "engine/estimate/guessed_importance.hpp"

#include "engine/estimate/logit_weights.hpp"

#include <numeric>

namespace bitlathe {

std::vector<float> guessed_importance(const Plan& plan, const PlannedTensor& tensor, Type type) {
    // An entry that the user's filters drop is not to be brought back.
    if (plan.recipe.effort != Effort::best || !has_best_effort(type) || !plan.inputs.imatrix ||
        plan.inputs.imatrix->find(tensor.source->name) != nullptr) {
        return {};
    }
    // Every column keeps a share of the mean: the guess may be wrong, and tied embeddings are an input too.
    constexpr double share_for_all = 0.5;
    std::vector<float> importance = logit_weights(plan, tensor);
    const double sum = std::accumulate(importance.begin(), importance.end(), 0.0);
    const double scale = sum > 0 ? static_cast<double>(importance.size()) / sum : 0;
    for (float& value : importance) {
        value = static_cast<float>(value * scale + share_for_all);
    }
    return importance;
}

} // namespace bitlathe
