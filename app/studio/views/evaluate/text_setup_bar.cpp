#include "app/studio/views/evaluate/text_setup_bar.hpp"

#include "app/studio/models/text.hpp"
#include "app/studio/views/buttons.hpp"
#include "app/studio/views/file_dialog.hpp"
#include "app/studio/views/plain_label.hpp"

#include <QAction>
#include <QBoxLayout>
#include <QProgressBar>
#include <QSpinBox>

namespace bitlathe::studio {

TextSetupBar::TextSetupBar(TextSetup& setup, QWidget* parent) : QWidget(parent) {
    auto* choose_text = new QAction("Choose a text…", this);
    connect(choose_text, &QAction::triggered, this, [this, &setup] {
        ask_for_file(this, {"Choose a text", {"Text (*.txt *.raw *.md)"}},
                     [&setup](const QString& path) { setup.set_text(path); });
    });
    auto* text = new FileButton({choose_text});
    text->setAccessibleName("Text to read");

    auto* chunks = new QSpinBox;
    chunks->setAccessibleName("Chunks of the text");
    chunks->setToolTip(
        "How many chunks of 512 tokens to read.\nMore give less uncertainty, and take more time and disk.");
    chunks->setRange(0, 9999);
    chunks->setSpecialValueText("all");
    chunks->setKeyboardTracking(false);
    chunks->setValue(static_cast<int>(setup.chunks()));
    connect(chunks, &QSpinBox::valueChanged, this,
            [&setup](int value) { setup.set_chunks(static_cast<std::uint32_t>(value)); });

    auto* choose_folder = new QAction("Choose its folder…", this);
    connect(choose_folder, &QAction::triggered, this, [this, &setup] {
        ask_for_files(this, "Where is llama-perplexity?", QFileDialog::Directory, {},
                      [&setup](const QStringList& paths) { setup.set_program_folder(paths.front()); });
    });
    auto* use_path = new QAction("Look on the PATH", this);
    connect(use_path, &QAction::triggered, this, [&setup] { setup.set_program_folder({}); });
    auto* program = new FileButton({choose_folder, use_path});
    program->setAccessibleName("Folder of llama.cpp");

    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->addWidget(new QLabel("Text"));
    row->addWidget(text, 2);
    row->addWidget(new QLabel("Chunks"));
    row->addWidget(chunks);
    row->addWidget(new QLabel("llama.cpp"));
    row->addWidget(program, 1);

    const auto refresh = [&setup, text, program] {
        text->show_file(setup.text().empty() ? "Choose…" : file_name(setup.text()), shown(setup.text()));
        const std::string folder = TextSetup::program_folder().toStdString();
        program->show_file(folder.empty() ? "On the PATH" : shown(folder), shown(folder));
    };
    connect(&setup, &TextSetup::changed, this, refresh);
    refresh();
}

ActivityBar::ActivityBar(const QString& cancel_name, const std::function<void()>& cancel, QWidget* parent)
    : QWidget(parent), label_(new PlainLabel), progress_(new QProgressBar) {
    progress_->setAccessibleName("Progress");
    auto* button = new QPushButton("Cancel");
    button->setAccessibleName(cancel_name);
    connect(button, &QPushButton::clicked, this, cancel);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    label_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    row->addWidget(label_, 3);
    row->addWidget(progress_, 2);
    row->addWidget(button);
    hide();
}

void ActivityBar::show_activity(const Activity* activity) {
    setVisible(activity != nullptr);
    if (activity != nullptr) {
        label_->setText(activity->text);
        progress_->setRange(0, static_cast<int>(activity->total));
        progress_->setValue(static_cast<int>(activity->done));
    }
}

void ask_for_files(QWidget* parent, const QString& title, QFileDialog::FileMode mode, const QString& filter,
                   const std::function<void(const QStringList&)>& use) {
    auto* dialog = new QFileDialog(parent, title, {}, filter);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(mode);
    QObject::connect(dialog, &QFileDialog::filesSelected, parent, [use](const QStringList& paths) {
        if (!paths.isEmpty()) {
            use(paths);
        }
    });
    dialog->open();
}

} // namespace bitlathe::studio
