#include "engine/project/project_file.hpp"

#include "engine/json.hpp"
#include "engine/os/folders.hpp"
#include "engine/os/input_file.hpp"
#include "engine/os/output_file.hpp"
#include "engine/plan/options.hpp"
#include "engine/project/command.hpp"
#include "engine/project/file_search.hpp"
#include "engine/project/own_files.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

namespace bitlathe {
namespace {

constexpr std::uint64_t format_version = 1;
constexpr std::uint64_t largest_project = std::uint64_t{64} << 20;

constexpr std::array<std::pair<const char*, bool Recipe::*>, 5> recipe_switches{{
    {"pure", &Recipe::pure},
    {"allow_requantize", &Recipe::allow_requantize},
    {"leave_output_tensor", &Recipe::leave_output_tensor},
    {"keep_split", &Recipe::keep_split},
    {"strict", &Recipe::strict},
}};

/// Names and paths need not be UTF-8, and JSON strings must be. Any others become lists of bytes.
Json stored(const std::string& text) {
    try {
        std::ignore = Json(text).dump();
        return text;
    } catch (const Json::type_error&) {
        return std::vector<std::uint8_t>(text.begin(), text.end());
    }
}

Json stored(const std::optional<Type>& type) {
    return type ? Json(info(*type).name) : Json{};
}

Json stored(const FileTrace& trace) {
    return {{"path", stored(trace.path)},
            {"absolute", stored(trace.absolute)},
            {"bytes", trace.bytes},
            {"fingerprint", trace.fingerprint}};
}

Json stored_path(const std::string& path, const std::string& folder) {
    return path.empty() ? Json{} : stored(os::relative_path(path, folder));
}

template <class Item, class Spell>
Json stored_list(const std::vector<Item>& items, Spell spell) {
    Json list = Json::array();
    for (const Item& item : items) {
        list.push_back(stored(spell(item)));
    }
    return list;
}

Json stored(const Recipe& recipe) {
    Json json{{"mix", info(recipe.mix).name}, {"effort", name(recipe.effort)}};
    for (const auto& [key, field] : recipe_switches) {
        json[key] = recipe.*field;
    }
    json["output_tensor_type"] = stored(recipe.output_tensor_type);
    json["token_embedding_type"] = stored(recipe.token_embedding_type);
    json["include_weights"] = stored_list(recipe.include_weights, std::identity{});
    json["exclude_weights"] = stored_list(recipe.exclude_weights, std::identity{});
    json["prune_layers"] = recipe.prune_layers;
    json["overrides"] = stored_list(recipe.overrides, override_text);
    json["split_max_size"] = recipe.split_max_size;
    json["rules"] = stored_list(recipe.rules, rule_text);
    Json& pins = json["pins"] = Json::array();
    for (const auto& [tensor, type] : recipe.pins) {
        pins.push_back({{"tensor", stored(tensor)}, {"type", info(type).name}});
        if (const auto reason = recipe.pin_reasons.find(tensor); reason != recipe.pin_reasons.end()) {
            pins.back()["why"] = reason->second;
        }
    }
    return json;
}

Json stored(const RunSettings& settings, const std::string& folder) {
    return {{"device", settings.device},
            {"threads", settings.threads},
            {"memory", settings.memory},
            {"resume", settings.resume},
            {"reuse", stored_path(settings.reuse, folder)},
            {"shard", settings.shard},
            {"report", stored_path(settings.report, folder)},
            {"min_agreement", or_null(settings.min_agreement)},
            {"max_mse_ratio", or_null(settings.max_mse_ratio)}};
}

/// A place in the JSON. What is absent or null reads as a default, and what is wrong is an Error that says
/// where.
class Field {
public:
    Field(const Json& json, std::string where) : json_(&json), where_(std::move(where)) {}

    explicit operator bool() const { return !json_->is_null(); }

    Field operator[](const std::string& key) const {
        static const Json absent;
        expect(json_->is_object(), "an object");
        const auto found = json_->find(key);
        return {found == json_->end() ? absent : *found, where_.empty() ? key : where_ + '.' + key};
    }

    [[nodiscard]] std::vector<Field> items() const {
        expect(json_->is_array(), "a list");
        std::vector<Field> fields;
        for (const Json& item : *json_) {
            fields.emplace_back(item, fmt::format("{}[{}]", where_, fields.size()));
        }
        return fields;
    }

    [[nodiscard]] bool truth() const {
        expect(json_->is_boolean(), "true or false");
        return *this && json_->get<bool>();
    }

    [[nodiscard]] std::uint64_t count(std::uint64_t usual = 0, std::uint64_t most = INT64_MAX) const {
        expect(json_->is_number_unsigned() && json_->get<std::uint64_t>() <= most,
               fmt::format("a whole number from 0 to {}", most));
        return *this ? json_->get<std::uint64_t>() : usual;
    }

    [[nodiscard]] std::optional<double> number(double most) const {
        expect(json_->is_number() && json_->get<double>() >= 0 && json_->get<double>() <= most,
               fmt::format("a number from 0 to {}", most));
        return *this ? std::optional{json_->get<double>()} : std::nullopt;
    }

    [[nodiscard]] std::string text(const std::string& usual = {}) const {
        if (!json_->is_array()) {
            expect(json_->is_string(), "text");
            return *this ? json_->get<std::string>() : usual;
        }
        std::string bytes;
        for (const Field& byte : items()) {
            bytes += static_cast<char>(byte.count(0, UINT8_MAX));
        }
        return bytes;
    }

    template <class Parse>
    auto parsed(Parse parse, const std::string& usual = {}) const {
        const std::string content = text(usual);
        try {
            return parse(content);
        } catch (const Error& error) {
            throw Error(fmt::format("{}: {}", where_, error.what()));
        }
    }

private:
    void expect(bool holds, std::string_view what) const {
        if (*this && !holds) {
            throw Error(fmt::format("{} should be {}", where_, what));
        }
    }

    const Json* json_;
    std::string where_;
};

Mix parse_mix(std::string_view word) {
    const std::optional<NamedMix> found = find_mix(word);
    if (!found) {
        throw Error(excerpt(word) + " is not a mix");
    }
    return found->mix;
}

std::optional<Type> read_type(const Field& field) {
    return field ? std::optional{field.parsed(parse_type)} : std::nullopt;
}

Recipe read_recipe(const Field& json) {
    Recipe recipe{.mix = json["mix"].parsed(parse_mix),
                  .effort = json["effort"].parsed(parse_effort, "exact"),
                  .output_tensor_type = read_type(json["output_tensor_type"]),
                  .token_embedding_type = read_type(json["token_embedding_type"]),
                  .split_max_size = json["split_max_size"].count()};
    for (const auto& [key, field] : recipe_switches) {
        recipe.*field = json[key].truth();
    }
    for (const Field& rule : json["rules"].items()) {
        const std::string origin = fmt::format("rules:{}", recipe.rules.size() + 1);
        recipe.rules.push_back(rule.parsed([&](std::string_view text) { return parse_rule(text, origin); }));
    }
    for (const Field& pin : json["pins"].items()) {
        recipe.pins[pin["tensor"].text()] = pin["type"].parsed(parse_type);
        if (pin["why"]) {
            recipe.pin_reasons[pin["tensor"].text()] = printable(pin["why"].text());
        }
    }
    for (const Field& part : json["include_weights"].items()) {
        recipe.include_weights.push_back(part.text());
    }
    for (const Field& part : json["exclude_weights"].items()) {
        recipe.exclude_weights.push_back(part.text());
    }
    for (const Field& layer : json["prune_layers"].items()) {
        recipe.prune_layers.push_back(static_cast<std::int64_t>(layer.count()));
    }
    for (const Field& change : json["overrides"].items()) {
        recipe.overrides.push_back(change.parsed(parse_override));
    }
    return recipe;
}

std::string read_path(const Field& field, const std::string& folder) {
    return field.text().empty() ? "" : os::resolve_path(field.text(), folder);
}

RunSettings read_settings(const Field& json, const std::string& folder) {
    constexpr double any_ratio = 1e300;
    const RunSettings usual;
    return {.device = json["device"].text(usual.device),
            .threads = json["threads"].count(),
            .memory = std::max<std::uint64_t>(json["memory"].count(usual.memory), 1),
            .resume = json["resume"].truth(),
            .reuse = read_path(json["reuse"], folder),
            .shard = json["shard"].count(),
            .report = read_path(json["report"], folder),
            .min_agreement = json["min_agreement"].number(1),
            .max_mse_ratio = json["max_mse_ratio"].number(any_ratio)};
}

FileTrace read_trace(const Field& json) {
    return {json["path"].text(), json["absolute"].text(), json["bytes"].count(), json["fingerprint"].text()};
}

Json parse_project(const std::string& content) {
    constexpr int deepest = 8;
    const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
        if (depth > deepest) {
            throw Error("this is not a Bitlathe project");
        }
        return true;
    };
    Json json;
    try {
        json = Json::parse(content, limit_depth);
    } catch (const Json::parse_error& error) {
        const std::string_view before = std::string_view{content}.substr(0, error.byte);
        throw Error(fmt::format("not valid JSON at line {}", 1 + std::ranges::count(before, '\n')));
    } catch (const Json::exception&) {
        throw Error("it holds a number that is out of range");
    }
    const Field root(json, "");
    if (!json.is_object() || root["kind"].text() != project_marker || root["format"].count() == 0) {
        throw Error("this is not a Bitlathe project");
    }
    if (const std::uint64_t version = root["format"].count(); version > format_version) {
        throw Error(fmt::format("the project has format {}, and this version of Bitlathe reads up to {}",
                                version, format_version));
    }
    if (!root["model"]["path"]) {
        throw Error("the project names no model");
    }
    return json;
}

/// Finds and opens the files of a project, and notes whatever is not as it was.
class InputOpener {
public:
    InputOpener(std::string folder, std::vector<Finding>& notes)
        : folder_(std::move(folder)), notes_(notes) {}

    std::shared_ptr<const Model> model(const FileTrace& trace, const std::string& chosen) {
        const std::optional<std::string> path = chosen.empty() ? find(trace) : chosen;
        if (!path) {
            return nullptr;
        }
        auto opened = Model::open(*path);
        if (!chosen.empty() && !matches(trace, chosen)) {
            warn(printable(chosen) + " is not the file that the project was saved with");
        }
        model_folder_ = os::folder_of(*path);
        return opened;
    }

    std::shared_ptr<const Imatrix> imatrix(const Field& json) {
        const std::optional<std::string> path = find_optional(json, "imatrix");
        return path ? Imatrix::open(*path) : nullptr;
    }

    Reference reference(const Field& json, const Reference& usual) {
        const std::string kind = json["kind"].text("library");
        if (kind == "none" || kind == "builtin") {
            return Reference::open(kind == "none" ? "" : kind);
        }
        if (kind == "file") {
            const std::optional<std::string> path = find_optional(json["file"], "reference");
            return path ? Reference{.kind = Reference::Kind::file, .model = Model::open(*path)} : usual;
        }
        if (const std::string library = json["library"].text(); !library.empty() && library != usual.name()) {
            warn(fmt::format("a project cannot load a library; to compare with {} again, choose it "
                             "as the reference",
                             printable(library)));
        }
        return usual;
    }

private:
    void warn(std::string message) { notes_.push_back({Severity::warning, std::move(message)}); }

    std::optional<std::string> find(const FileTrace& trace) {
        const std::optional<FoundFile> found = find_again(trace, folder_, model_folder_);
        if (!found) {
            return std::nullopt;
        }
        if (found->how == FoundFile::How::moved) {
            warn(fmt::format("{} has moved to {}", printable(trace.path), printable(found->path)));
        } else if (found->how == FoundFile::How::changed) {
            warn(printable(found->path) + " has changed since the project was saved");
        }
        return found->path;
    }

    std::optional<std::string> find_optional(const Field& json, std::string_view role) {
        if (!json) {
            return std::nullopt;
        }
        const FileTrace trace = read_trace(json);
        std::optional<std::string> path = find(trace);
        if (!path) {
            notes_.push_back(
                {Severity::error, fmt::format("the {} {} was not found, so the project opened without it",
                                              role, printable(trace.path))});
        }
        return path;
    }

    std::string folder_;
    std::string model_folder_;
    std::vector<Finding>& notes_;
};

} // namespace

void save_project(const Project& project, const std::string& path) {
    check_apart_from(project.plan(), path);
    const std::string folder = os::folder_of(path);
    const Inputs& inputs = project.inputs;
    Json reference{{"kind", name(inputs.reference.kind)}};
    if (inputs.reference.kind == Reference::Kind::file) {
        reference["file"] = stored(trace_file(inputs.reference.name(), folder));
    } else if (inputs.reference.kind == Reference::Kind::library) {
        reference["library"] = stored(inputs.reference.name());
    }
    const Json json{{"kind", project_marker},
                    {"format", format_version},
                    {"model", stored(trace_file(inputs.model->path(), folder))},
                    {"imatrix", inputs.imatrix ? stored(trace_file(inputs.imatrix->path(), folder)) : Json{}},
                    {"reference", reference},
                    {"output", stored_path(project.output, folder)},
                    {"run", stored(project.settings, folder)},
                    {"recipe", stored(project.recipe)}};
    os::write_whole_file(path, json_text(json));
}

OpenedProject open_project(const std::string& path, const Reference& usual_reference,
                           const std::string& model) {
    const std::string content = os::read_whole_file(path, largest_project);
    const std::string folder = os::folder_of(path);
    OpenedProject opened;
    Project& project = opened.project;
    FileTrace model_trace;
    try {
        const Json json = parse_project(content);
        const Field root(json, "");
        project.recipe = read_recipe(root["recipe"]);
        project.settings = read_settings(root["run"], folder);
        project.output = read_path(root["output"], folder);

        InputOpener opener(folder, opened.notes);
        model_trace = read_trace(root["model"]);
        project.inputs.model = opener.model(model_trace, model);
        if (project.inputs.model) {
            project.inputs.imatrix = opener.imatrix(root["imatrix"]);
            project.inputs.reference = opener.reference(root["reference"], usual_reference);
            return opened;
        }
    } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", printable(path), error.what()));
    }
    throw ModelNotFound(
        fmt::format("{}: its model {} was not found", printable(path), printable(model_trace.path)));
}

} // namespace bitlathe
