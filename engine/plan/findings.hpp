#pragma once

#include "engine/plan/plan.hpp"

#include <string>
#include <unordered_map>
#include <vector>

namespace bitlathe {

/// Collects what planning finds, so that everything can be reported together.
class Findings {
public:
    void error(std::string message) { found_.push_back({Severity::error, std::move(message)}); }
    void warn(std::string message) { found_.push_back({Severity::warning, std::move(message)}); }

    /// Tensors with the same `problem` share a finding, whose message then starts by naming them.
    void add_for_tensor(std::size_t index, Severity severity, const std::string& problem);

    /// The finished list, errors first.
    [[nodiscard]] std::vector<Finding> finish(const Plan& plan) &&;

private:
    std::vector<Finding> found_;
    std::unordered_map<std::string, std::size_t> by_problem_;
};

} // namespace bitlathe
