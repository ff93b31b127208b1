#include "app/studio/launch.hpp"

#include "app/studio/models/text.hpp"
#include "engine/text.hpp"

#include <QCommandLineParser>

namespace bitlathe::studio {

LaunchOptions parse_options(const QStringList& arguments) {
    QCommandLineParser parser;
    parser.setApplicationDescription("Quantizes a GGUF model, and shows what each tensor lost.");
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addPositionalArgument("MODEL", "The GGUF file to open.", "[MODEL]");
    parser.addOptions({
        {"imatrix", "The importance matrix.", "FILE"},
        {"reference", "A GGUF file to compare with, or builtin (the default).", "REFERENCE"},
        {"type", "The mix, such as Q4_K_M (the default).", "TYPE"},
        {"device", "auto (the default), or a name from `bitlathe devices`.", "DEVICE"},
        {"output", "The file to write.", "FILE"},
        {"run", "Start at once, replacing the output if it exists."},
        {"screenshot", "Save the window once loading and any run have finished, then exit.", "FILE.png"},
    });
    parser.process(arguments);

    const QStringList models = parser.positionalArguments();
    LaunchOptions options{.model = models.value(0),
                          .imatrix = parser.value("imatrix"),
                          .output = parser.value("output"),
                          .run = parser.isSet("run"),
                          .screenshot = parser.value("screenshot")};
    if (models.size() > 1) {
        throw Error("only one model can be open at a time");
    }
    if (options.run && options.model.isEmpty()) {
        throw Error("--run needs a model");
    }
    if (parser.isSet("reference")) {
        options.reference = parser.value("reference");
    }
    if (parser.isSet("device")) {
        options.device = parser.value("device");
    }
    if (parser.isSet("type")) {
        const std::string word = parser.value("type").toStdString();
        const std::optional<NamedMix> found = find_mix(word);
        if (!found) {
            throw Error("--type: there is no mix named '" + printable(word) + "'");
        }
        options.mix = found->mix;
    }
    return options;
}

Launch::Launch(const LaunchOptions& options, Workspace& workspace, Runner& runner)
    : workspace_(workspace), runner_(runner), run_(options.run) {
    const auto note_error = [this](const QString& message) { errors_.append(message); };
    connect(&workspace, &Workspace::load_failed, this, note_error);
    connect(&runner, &Runner::failed, this, note_error);
    connect(&workspace, &Workspace::loading_changed, this, &Launch::advance, Qt::QueuedConnection);
    connect(&runner, &Runner::stage_changed, this, &Launch::advance, Qt::QueuedConnection);

    runner.set_device(options.device.value_or(runner.device()));
    workspace.set_mix(options.mix.value_or(workspace.recipe().mix));
    workspace.set_output(options.output);
    if (!options.model.isEmpty()) {
        workspace.open_model(options.model);
    }
    if (!options.imatrix.isEmpty()) {
        workspace.open_imatrix(options.imatrix);
    }
    if (options.reference) {
        workspace.open_reference(*options.reference);
    }
    QMetaObject::invokeMethod(this, &Launch::advance, Qt::QueuedConnection);
}

void Launch::advance() {
    if (step_ == Step::finished || workspace_.is_loading() || runner_.is_running()) {
        return;
    }
    // Running without a file that was asked for would write something other than what was meant.
    if (step_ == Step::loading && run_ && errors_.isEmpty()) {
        if (runner_.can_start()) {
            step_ = Step::running;
            runner_.start();
            return;
        }
        for (const Finding& finding : workspace_.plan().findings) {
            if (finding.severity == Severity::error) {
                errors_.append(shown(finding.message));
            }
        }
    }
    step_ = Step::finished;
    Q_EMIT finished(errors_);
}

} // namespace bitlathe::studio
