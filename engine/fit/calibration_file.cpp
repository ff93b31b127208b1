#include "engine/fit/calibration.hpp"
#include "engine/json.hpp"
#include "engine/os/input_file.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

namespace bitlathe {
namespace {

/// Raised when a field changes its meaning. That includes the error that sensitivities apply to,
/// felt_error().
constexpr int format = 1;
constexpr std::uint64_t largest_file = 64 << 20;
constexpr int deepest_nesting = 16;
/// Far beyond anything measured, and small enough that sums of damage stay finite.
constexpr double largest_sensitivity = 1e30;

template <class Content>
Content field(const Json& object, const char* key) {
    try {
        return object.at(key).get<Content>();
    } catch (const Json::exception&) {
        throw Error{fmt::format("'{}' is missing or of the wrong kind", key)};
    }
}

Json parse(const std::string& text) {
    const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
        if (depth > deepest_nesting) {
            throw Error{"it is not a calibration"};
        }
        return true;
    };
    Json json = Json::parse(text, limit_depth, false);
    if (json.is_discarded()) {
        throw Error{"it is not a calibration, since it is not valid JSON"};
    }
    if (!json.is_object() || !json.contains("model_layout")) {
        throw Error{"it is not a calibration; `bitlathe fit --calibrate` makes one"};
    }
    if (const Json version = field<Json>(json, "format"); version != format) {
        throw Error{version.is_number() && version > format
                        ? fmt::format("it has format {}, from a newer Bitlathe; this one reads format {}",
                                      version.dump(), format)
                        : "its format is unknown"};
    }
    return json;
}

CalibratedGroup read_group(const Json& json, const Model& model) {
    CalibratedGroup group{field<std::string>(json, "kind"),
                          field<std::string>(json, "depth"),
                          {field<double>(json, "kld"), field<double>(json, "kld_uncertainty")},
                          field<double>(json, "sensitivity"),
                          field<std::vector<std::string>>(json, "tensors")};
    if (group.sensitivity <= 0 || group.sensitivity > largest_sensitivity) {
        throw Error{fmt::format("the sensitivity of {} is {}; it must be above 0 and at most {}",
                                excerpt(group.kind), group.sensitivity, largest_sensitivity)};
    }
    for (const std::string& tensor : group.tensors) {
        if (model.find(tensor) == nullptr) {
            throw Error{fmt::format("{} has no tensor {}", printable(model.path()), excerpt(tensor))};
        }
    }
    return group;
}

} // namespace

std::string calibration_json(const Calibration& calibration) {
    Json groups = Json::array();
    for (const CalibratedGroup& group : calibration.groups) {
        groups.push_back({{"kind", group.kind},
                          {"depth", group.depth},
                          {"kld", group.kld.value},
                          {"kld_uncertainty", group.kld.uncertainty},
                          {"sensitivity", group.sensitivity},
                          {"tensors", group.tensors}});
    }
    return json_text({{"format", format},
                      {"model_layout", calibration.model_layout},
                      {"layers", calibration.layers},
                      {"text", calibration.text},
                      {"background_kld", calibration.background_kld.value},
                      {"background_kld_uncertainty", calibration.background_kld.uncertainty},
                      {"groups", std::move(groups)}});
}

Calibration read_calibration(const std::string& path, const Model& model) {
    const std::string text = os::read_whole_file(path, largest_file);
    try {
        const Json json = parse(text);
        Calibration calibration{
            field<std::string>(json, "model_layout"),
            field<std::uint64_t>(json, "layers"),
            field<std::string>(json, "text"),
            {field<double>(json, "background_kld"), field<double>(json, "background_kld_uncertainty")}};
        if (calibration.model_layout != model_layout(model)) {
            throw Error{fmt::format("it was measured on a model with other tensors than {}",
                                    printable(model.path()))};
        }
        for (const Json& group : field<std::vector<Json>>(json, "groups")) {
            calibration.groups.push_back(read_group(group, model));
        }
        return calibration;
    } catch (const Error& error) {
        throw Error{fmt::format("{}: {}", printable(path), error.what())};
    }
}

} // namespace bitlathe
