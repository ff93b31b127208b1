#include "engine/report/summary.hpp"

#include "engine/batch/batch.hpp"
#include "engine/json.hpp"
#include "engine/report/writers.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

namespace bitlathe {
namespace {

constexpr int summary_format = 1;

} // namespace

std::string to_markdown(const BatchResult& result) {
    using writers::markdown_code;
    std::string text = fmt::format("Made from {} {}.\n\n"
                                   "| File | Type | Size | Bits per weight | Relative error | SHA-256 |\n"
                                   "| --- | --- | ---: | ---: | ---: | --- |\n",
                                   markdown_code(result.source),
                                   result.imatrix.empty() ? "without an importance matrix"
                                                          : "with " + markdown_code(result.imatrix));
    for (const BatchRow& row : result.rows) {
        text += fmt::format("| {} | {} | {} | {:.2f} | {} | `{}` |\n", markdown_code(row.file),
                            markdown_code(row.label), format_size(row.bytes), row.bits_per_weight,
                            error_text(row.relative_error), row.sha256);
    }
    return text +
           "\nThe relative error is the squared error of the converted weights over their sum of squares. "
           "It ranks these files, and is not a measure of the model's quality.\n";
}

std::string to_json(const BatchResult& result) {
    Json files = Json::array();
    for (const BatchRow& row : result.rows) {
        files.push_back({{"file", row.file},
                         {"type", row.label},
                         {"bytes", row.bytes},
                         {"bits_per_weight", row.bits_per_weight},
                         {"relative_error", or_null(row.relative_error)},
                         {"sha256", row.sha256}});
    }
    return json_text({{"format", summary_format},
                      {"source", result.source},
                      {"imatrix", result.imatrix.empty() ? Json{} : Json(result.imatrix)},
                      {"device", result.device},
                      {"files", std::move(files)}});
}

} // namespace bitlathe
