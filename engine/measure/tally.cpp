#include "engine/measure/tally.hpp"

#include <cmath>

namespace bitlathe {
namespace {

std::optional<double> quotient(double numerator, double denominator) {
    const double result = numerator / denominator;
    return std::isfinite(result) && std::isfinite(denominator) ? std::optional{result} : std::nullopt;
}

/// Two errors of zero are equally good.
std::optional<double> error_ratio(double ours, double theirs) {
    return ours == 0 && theirs == 0 ? 1 : quotient(ours, theirs);
}

} // namespace

void Tally::add(const RowMeasurements& rows) {
    for (const ErrorSums& row : rows.errors) {
        errors_ += row;
        importance_ += rows.importance;
    }
    weights_ += rows.errors.size() * rows.row_length;

    for (std::size_t i = 0; i < rows.reference_errors.size(); ++i) {
        compared_errors_ += rows.errors[rows.first_compared + i * rows.compared_stride];
        reference_errors_ += rows.reference_errors[i];
    }
    compared_weights_ += rows.reference_errors.size() * rows.row_length;
    blocks_compared_ += rows.blocks_compared;
    blocks_agreeing_ += rows.blocks_agreeing;
}

void Tally::fill(TensorReport& report) const {
    if (weights_ == 0) {
        return;
    }
    const auto weights = static_cast<double>(weights_);
    report.mse = quotient(errors_.squared_error, weights);
    report.weighted_mse = quotient(errors_.weighted_squared_error, importance_);
    report.relative_error =
        errors_.squared_error == 0 ? 0 : quotient(errors_.squared_error, errors_.squared_source);

    report.blocks_compared = blocks_compared_;
    report.block_agreement =
        quotient(static_cast<double>(blocks_agreeing_), static_cast<double>(blocks_compared_));
    if (compared_weights_ == 0) {
        return;
    }
    // The reference's error on the whole tensor, from its error on the rows compared.
    const auto extrapolated = [&](double ErrorSums::* sum) {
        if (compared_weights_ == weights_ || compared_errors_.*sum == 0) {
            return reference_errors_.*sum * (weights / static_cast<double>(compared_weights_));
        }
        return errors_.*sum * (reference_errors_.*sum / compared_errors_.*sum);
    };
    report.reference_mse = quotient(extrapolated(&ErrorSums::squared_error), weights);
    report.mse_ratio = error_ratio(compared_errors_.squared_error, reference_errors_.squared_error);
    if (report.weighted_mse) {
        report.reference_weighted_mse =
            quotient(extrapolated(&ErrorSums::weighted_squared_error), importance_);
        report.weighted_mse_ratio =
            error_ratio(compared_errors_.weighted_squared_error, reference_errors_.weighted_squared_error);
    }
}

} // namespace bitlathe
