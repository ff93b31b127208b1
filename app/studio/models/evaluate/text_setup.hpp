#pragma once

#include "app/studio/models/background_job.hpp"
#include "app/studio/models/workspace.hpp"
#include "engine/evaluate/evaluate.hpp"

#include <QObject>

#include <optional>

namespace bitlathe::studio {

/// The text that llama-perplexity is to read, how much of it, and where that program is. Each change is
/// checked in the background, which also forecasts the disk that the source's logits take.
class TextSetup : public QObject {
    Q_OBJECT

public:
    TextSetup(const Workspace& workspace, std::uint32_t chunks);

    void set_text(const QString& path);
    void set_chunks(std::uint32_t chunks);
    /// The folder is remembered, and shared with the rest of the studio. Empty means the PATH.
    void set_program_folder(const QString& folder);
    /// Looks at the disk again.
    void check();

    [[nodiscard]] const std::string& text() const { return options_.text; }
    [[nodiscard]] std::uint32_t chunks() const { return options_.chunks; }

    [[nodiscard]] bool is_checking() const { return job_.is_busy(); }
    /// Set once the check has passed.
    [[nodiscard]] const std::optional<Evaluator>& evaluator() const { return evaluator_; }
    /// How much disk the logits take, or else what is missing.
    [[nodiscard]] const QString& notice() const { return notice_; }

Q_SIGNALS:
    /// Results for the earlier text, or the earlier model, can no longer be compared with new ones.
    void subject_changed();
    void changed();

private:
    const Workspace& workspace_;
    EvaluateOptions options_;
    std::shared_ptr<const Model> model_;
    std::optional<Evaluator> evaluator_;
    QString notice_;
    BackgroundJob job_;
};

} // namespace bitlathe::studio
