#pragma once

#include "engine/evaluate/evaluate.hpp"

#include <QAbstractTableModel>

#include <optional>
#include <string>
#include <vector>

namespace bitlathe::studio {

/// A file to evaluate, and what came of it.
struct Candidate {
    std::string path;
    std::uint64_t bytes = 0;
    std::optional<Evaluation> evaluation;
    /// Why it could not be evaluated; empty if it was, or has not been tried.
    std::string problem;
};

/// Such as `0.0312 ± 0.0004`: to the first two digits of the uncertainty.
[[nodiscard]] QString measured_text(const Measured& measured, double factor = 1);

/// The candidates, from the smallest file to the largest.
class CandidateTable : public QAbstractTableModel {
public:
    enum Column { file, size, kld, top_token, perplexity, column_count };

    [[nodiscard]] const std::vector<Candidate>& candidates() const { return candidates_; }
    /// Replaces any candidate with the same path.
    void put(Candidate candidate);
    void remove(const std::string& path);
    void clear();
    void forget_results();

    /// All that is known of a row, as plain text.
    [[nodiscard]] QString describe(std::size_t row) const;

    [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    std::vector<Candidate> candidates_;
};

} // namespace bitlathe::studio
