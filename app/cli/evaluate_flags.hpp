#pragma once

#include "app/cli/parser.hpp"
#include "engine/evaluate/evaluate.hpp"

// What `evaluate` and `fit --calibrate` share.
namespace bitlathe::cli {

/// Every field but the text. The help shows the options' values as the defaults.
void add_evaluate_flags(Parser& parser, EvaluateOptions& options);

/// Throws Error if an output cannot be written, or would replace an input or another output. Empty paths are
/// passed over.
void check_outputs(const std::vector<std::string>& inputs, std::vector<std::string> outputs);

[[nodiscard]] std::vector<std::string> shard_paths(const Model& model);

/// A count of steps on standard error, redrawn in place and erased at the end. It draws nothing unless that
/// is a terminal.
class StepLine {
public:
    /// `label` must be printable.
    explicit StepLine(std::string label) : label_{std::move(label)} {}
    StepLine(const StepLine&) = delete;
    StepLine& operator=(const StepLine&) = delete;
    ~StepLine();

    /// It must not outlive this object.
    [[nodiscard]] std::function<void(std::size_t, std::size_t)> observer() const;

private:
    std::string label_;
};

} // namespace bitlathe::cli
