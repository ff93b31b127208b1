#include "app/studio/models/text.hpp"

#include "engine/os/folders.hpp"
#include "engine/request/options.hpp"
#include "engine/text.hpp"

#include <QDir>
#include <QLocale>
#include <QRegularExpression>

#include <algorithm>
#include <cmath>
#include <map>

namespace bitlathe::studio {
namespace {

std::map<QString, QString> fields_by_flag() {
    std::map<QString, QString> fields{{"--imatrix", "“Imatrix”"},
                                      {"--reference", "“Reference”"},
                                      {"--effort", "“Effort”"},
                                      {"--device", "“Device”"},
                                      {"--pin", "a pin"},
                                      {"--tensor-type rules", "“Rules”"},
                                      {"--runtime-context", "“Context”"},
                                      {"--kv-type", "“Cache type”"},
                                      {"--ram", "“RAM for experts”"},
                                      {"--dry-run", "the Why column"}};
    for (const Option& option : all_options()) {
        if (!option.label.empty()) {
            fields.emplace(shown(option.flag), "“" + shown(option.label) + "”");
        }
    }
    return fields;
}

} // namespace

QString shown(std::string_view text) {
    return QString::fromStdString(printable(text));
}

QString file_name(std::string_view path) {
    return shown(os::name_of(std::string{path}));
}

QStringList existing_names(const std::vector<std::string>& paths) {
    QStringList names;
    for (const std::string& path : paths) {
        if (os::is_file(path)) {
            names.append(file_name(path));
        }
    }
    return names;
}

QString plain_tooltip(const QString& text) {
    return text.isEmpty() ? text : "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

QString menu_text(QString text) {
    return text.replace('&', "&&");
}

QString sentence(const QString& phrase) {
    return phrase.isEmpty() ? phrase : phrase.left(1).toUpper() + phrase.mid(1) + '.';
}

QString naming_fields(QString message) {
    // Advice about that program's command line does mean its flags.
    if (!message.contains("--") || message.startsWith("llama-quantize")) {
        return message;
    }
    static const std::map<QString, QString> fields = fields_by_flag();
    // Only whole words, so that paths such as models--org--pure stay as they are.
    static const QRegularExpression flag(R"((?<![^ (])--(tensor-type rules|[a-z-]+)(?=[.:;,)]*( |$)))");
    for (auto match = flag.match(message); match.hasMatch();
         match = flag.match(message, match.capturedStart() + 1)) {
        if (const auto field = fields.find(match.captured()); field != fields.end()) {
            message.replace(match.capturedStart(), match.capturedLength(), field->second);
        }
    }
    return message;
}

QString unit_remark(const QString& typed) {
    static const QRegularExpression decimal("^([0-9.]+) *([KMGT])B$");
    const QRegularExpressionMatch size = decimal.match(typed.trimmed().toUpper());
    const std::optional<std::uint64_t> bytes =
        parse_size((size.captured(1) + size.captured(2)).toStdString());
    return bytes ? QString("%1 %2B is taken as %1 %2iB, or %3 bytes.")
                       .arg(size.captured(1), size.captured(2),
                            QLocale(QLocale::English).toString(static_cast<qulonglong>(*bytes)))
                 : QString();
}

QString type_text(Type type) {
    return shown(info(type).name);
}

QString size_text(std::uint64_t bytes) {
    return QString::fromStdString(format_size(bytes));
}

QString bits_text(double bits_per_weight) {
    return QString::number(bits_per_weight, 'f', 2) + " bpw";
}

QString error_text(double error) {
    return error == 0 ? QString("lossless") : QString::number(error, 'e', 2);
}

QString percent_text(double share) {
    if (share >= 1) {
        return "100%";
    }
    constexpr double slack = 1e-9; // keeps a share such as 0.57 from falling to 56.99%
    return QString::number(std::floor(share * 1e4 + slack) / 100, 'f', 2) + '%';
}

QString estimate_text(double share) {
    const double percent = 100 * share;
    if (percent < 0.001) {
        return percent > 0 ? "<0.001%" : "0%";
    }
    const double decimals = std::clamp(1 - std::floor(std::log10(percent)), 0.0, 3.0);
    return QString::number(percent, 'f', static_cast<int>(decimals)) + '%';
}

QString counted_text(std::uint64_t count, std::string_view noun) {
    return QString::fromStdString(counted(count, noun));
}

QString short_count_text(double count) {
    QString suffix;
    for (const char larger : {'K', 'M', 'G', 'T'}) {
        if (count >= 999.5) {
            count /= 1000;
            suffix = QChar::fromLatin1(larger);
        }
    }
    return QString::number(count, 'g', 3) + suffix;
}

QString grouped_text(double count) {
    return QLocale(QLocale::English).toString(count, 'f', 0);
}

QString range_text(std::span<const double> counts) {
    const auto [least, most] = std::ranges::minmax(counts);
    return least == most ? grouped_text(most) : grouped_text(least) + " to " + grouped_text(most);
}

QString clock_text(double seconds) {
    return QString::fromStdString(format_clock(std::ceil(seconds)));
}

std::string native_path(const QString& path) {
    // Qt spells Windows' paths with slashes, and one file must not get two spellings.
    const bool is_absolute = os::is_absolute(path.toStdString());
    return os::recover_path((is_absolute ? QDir::toNativeSeparators(path) : path).toStdString());
}

} // namespace bitlathe::studio
