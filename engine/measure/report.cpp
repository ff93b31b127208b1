#include "engine/measure/report.hpp"

#include "engine/json.hpp"
#include "engine/os/output_file.hpp"

namespace bitlathe {
namespace {

constexpr int report_format = 1;

Json text_or_null(const std::string& text) {
    return text.empty() ? Json{} : Json(text);
}

Json describe(const TensorReport& tensor) {
    return {
        {"name", tensor.name},
        {"source_type", info(tensor.source_type).name},
        {"type", info(tensor.type).name},
        {"bytes", tensor.bytes},
        {"weights", tensor.weights},
        {"mse", or_null(tensor.mse)},
        {"weighted_mse", or_null(tensor.weighted_mse)},
        {"relative_error", or_null(tensor.relative_error)},
        {"reference_type", tensor.reference_type ? Json(info(*tensor.reference_type).name) : Json{}},
        {"reference_mse", or_null(tensor.reference_mse)},
        {"reference_weighted_mse", or_null(tensor.reference_weighted_mse)},
        {"mse_ratio", or_null(tensor.mse_ratio)},
        {"weighted_mse_ratio", or_null(tensor.weighted_mse_ratio)},
        {"block_agreement", or_null(tensor.block_agreement)},
        {"blocks_compared", tensor.blocks_compared},
    };
}

} // namespace

std::optional<double> overall_agreement(const Report& report) {
    // A block of a float type is one weight, so a few such tensors would outvote all the quantized ones.
    for (const bool quantized : {true, false}) {
        double agreeing = 0;
        double compared = 0;
        for (const TensorReport& tensor : report.tensors) {
            if (info(tensor.type).is_quantized() == quantized) {
                compared += static_cast<double>(tensor.blocks_compared);
                agreeing += static_cast<double>(tensor.blocks_compared) * tensor.block_agreement.value_or(0);
            }
        }
        if (compared != 0) {
            return agreeing / compared;
        }
    }
    return std::nullopt;
}

std::string to_json(const Report& report) {
    Json tensors = Json::array();
    for (const TensorReport& tensor : report.tensors) {
        tensors.push_back(describe(tensor));
    }
    return json_text({
        {"format", report_format},
        {"device", report.device},
        {"reference", text_or_null(report.reference)},
        {"reference_sampled", report.reference_sampled},
        {"input", report.input},
        {"imatrix", text_or_null(report.imatrix)},
        {"mix", report.mix},
        {"outputs", report.outputs},
        {"bytes", report.bytes},
        {"bits_per_weight", report.bits_per_weight},
        {"tensors", std::move(tensors)},
    });
}

void save_report(const Report& report, const std::string& path) {
    os::write_whole_file(path, to_json(report));
}

} // namespace bitlathe
