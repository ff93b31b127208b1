#include "app/cli/fit_arguments.hpp"

#include "app/cli/evaluate_flags.hpp"
#include "app/cli/report_options.hpp"
#include "engine/os/environment.hpp"
#include "engine/plan/options.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

#include <cmath>

namespace bitlathe::cli {
namespace {

using Word = const std::string&;

std::uint64_t positive_size(Word text) {
    const std::uint64_t bytes = parse_size(text).value_or(0);
    if (bytes == 0) {
        throw Error{excerpt(text) + " is not a size such as 700M or 4.2G"};
    }
    return bytes;
}

double positive_bits(Word text) {
    const double bits = parse_real(text).value_or(0);
    if (!std::isfinite(bits) || bits <= 0) {
        throw Error{excerpt(text) + " is not a number of bits such as 3.5"};
    }
    return bits;
}

Mix named_mix(Word text) {
    const auto mix = find_mix(text);
    if (!mix) {
        throw Error{excerpt(text) + " is not a mix; 'bitlathe quantize --help' lists them"};
    }
    return mix->mix;
}

void exclude(std::string_view list, std::set<Type>& excluded) {
    for (std::size_t end = 0; end != std::string_view::npos; list.remove_prefix(end + 1)) {
        end = list.find(',');
        const std::string_view item = trimmed(list.substr(0, end));
        if (!item.ends_with('*')) {
            excluded.insert(parse_type(item));
            continue;
        }
        bool matches = false;
        for (const TypeInfo& type : all_types) {
            if (ascii_lower(type.name).starts_with(ascii_lower(item.substr(0, item.size() - 1)))) {
                excluded.insert(type.type);
                matches = true;
            }
        }
        if (!matches) {
            throw Error{excerpt(item) + " matches no tensor type"};
        }
    }
}

void add_choice_flags(Parser& parser, FitArguments& parsed) {
    Recipe& recipe = parsed.recipe;
    parser.heading("Choosing types");
    parser.option("--imatrix", "FILE", parsed.imatrix, "An importance matrix; the smallest types need one");
    parser.option(
        "--effort", "exact|best", [&](Word name) { recipe.effort = parse_effort(name); },
        "The encoders to plan for and to use, as in `quantize`");
    parser.option(
        "--exclude-types", "TYPE,...", [&](Word list) { exclude(list, parsed.fit.excluded); },
        "Types to leave out; IQ* stands for all that start so");
    parser.option(
        "--tensor-type", "PATTERN=TYPE",
        [&](Word rule) { recipe.rules.push_back(parse_rule(rule, "--tensor-type")); },
        "Pin the tensors whose names match; the first match wins");
    parser.option("--pin", "NAME=TYPE", [&](Word pin) { add_pin(pin, recipe); }, "Pin one tensor");
    const auto read_pins = [&](Word path) {
        std::ranges::move(read_rule_file(path), std::back_inserter(recipe.rules));
        parsed.rule_files.push_back(path);
    };
    parser.option("--tensor-type-file", "FILE", read_pins, "Read such pins from a file");
    parser.option(
        "--output-tensor-type", "TYPE", [&](Word name) { recipe.output_tensor_type = parse_type(name); },
        "Pin the output matrix, or tied embeddings");
    parser.option(
        "--token-embedding-type", "TYPE", [&](Word name) { recipe.token_embedding_type = parse_type(name); },
        "Pin the embeddings");
    parser.flag("--allow-requantize", recipe.allow_requantize,
                "Let tensors that are already quantized change type");
}

void fill_in_defaults(FitArguments& parsed) {
    parsed.run.threads = parsed.evaluate.threads;
    if (parsed.evaluate.cache_directory.empty()) {
        parsed.evaluate.cache_directory = os::cache_directory();
    }
    if (parsed.calibrates() && parsed.calibration.empty()) {
        const std::string& beside = parsed.recipe_path.empty() ? parsed.output : parsed.recipe_path;
        if (beside.empty()) {
            throw Error{"--calibrate needs somewhere to save its result: give --calibration or --recipe"};
        }
        parsed.calibration = beside + ".calibration.json";
    }
}

} // namespace

std::optional<FitArguments> parse_fit_arguments(Arguments arguments) {
    FitArguments parsed;
    Parser parser{"fit", "SOURCE.gguf (--size SIZE | --bpw BITS | --like MIX)",
                  "Chooses each tensor's type so that a file of the given size loses least."};
    std::set<std::size_t> kinds_of_budget;
    const auto budget_from = [&](auto parse) {
        return [&, parse](Word text) {
            parsed.budget = parse(text);
            kinds_of_budget.insert(parsed.budget.index());
        };
    };
    // An empty value, as from an unset shell variable, must not quietly skip the work that was asked for.
    const auto path_into = [](std::string& target) {
        return [&target](Word path) {
            if (path.empty()) {
                throw Error{"the file's name is empty"};
            }
            target = path;
        };
    };
    parser.heading("Budget");
    parser.option("--size", "SIZE", budget_from(positive_size),
                  "The most that the file may take, with K, M or G");
    parser.option("--bpw", "BITS", budget_from(positive_bits), "The most bits per weight");
    parser.option("--like", "MIX", budget_from(named_mix), "The size of a stock mix, such as Q4_K_M");
    add_choice_flags(parser, parsed);

    parser.heading("Output");
    parser.option("--recipe", "FILE.txt", path_into(parsed.recipe_path),
                  "Save the types, for --tensor-type-file with the base type Q8_0");
    parser.option("--quantize", "FILE.gguf", path_into(parsed.output), "Write the model");
    add_device_flags(parser, parsed.device, parsed.run);

    parser.heading("Calibrating and running");
    parser.option("--calibrate", "TEXT", path_into(parsed.evaluate.text),
                  "Measure this model's sensitivities on a text file, with llama-perplexity");
    parser.option("--calibration", "FILE.json", path_into(parsed.calibration),
                  "Where to save them (default RECIPE.calibration.json); without --calibrate, read them");
    add_evaluate_flags(parser, parsed.evaluate);
    parser.footer("Example:\n  bitlathe fit model-f16.gguf --imatrix model.imatrix --size 4.2G --effort best "
                  "--recipe recipe.txt --quantize model-fit.gguf");

    const auto words = parser.parse(arguments, 1, 1);
    if (!words) {
        return std::nullopt;
    }
    if (kinds_of_budget.size() != 1) {
        throw Error{"give exactly one of --size, --bpw and --like"};
    }
    parsed.source = words->front();
    fill_in_defaults(parsed);
    return parsed;
}

} // namespace bitlathe::cli
