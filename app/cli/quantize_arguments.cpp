#include "app/cli/quantize_arguments.hpp"

#include "app/cli/output.hpp"
#include "engine/plan/options.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace bitlathe::cli {
namespace {

using Word = const std::string&;

template <class Item>
void extend(std::vector<Item>& list, const std::vector<Item>& more) {
    list.insert(list.end(), more.begin(), more.end());
}

void add_type_flags(Parser& parser, QuantizeArguments& parsed) {
    Recipe& recipe = parsed.recipe;
    parser.heading("Types");
    parser.flag("--pure", recipe.pure, "Use the base type throughout, without the mix or --tensor-type");
    parser.option(
        "--effort", "exact|best", [&](Word name) { recipe.effort = parse_effort(name); },
        "exact gives llama-quantize's bytes; best searches for less error at the same size");
    parser.flag("--allow-requantize", recipe.allow_requantize, "Convert tensors that are already quantized");
    parser.flag("--leave-output-tensor", recipe.leave_output_tensor, "Copy output.weight as it is");
    parser.option(
        "--output-tensor-type", "TYPE", [&](Word name) { recipe.output_tensor_type = parse_type(name); },
        "The tensor type of output.weight, such as q8_0");
    parser.option(
        "--token-embedding-type", "TYPE", [&](Word name) { recipe.token_embedding_type = parse_type(name); },
        "The tensor type of the token embeddings");
    parser.option(
        "--tensor-type", "PATTERN=TYPE",
        [&](Word rule) { recipe.rules.push_back(parse_rule(rule, "--tensor-type")); },
        "A type for names that match a regular expression; the first match wins");
    const auto read_rules = [&](Word path) {
        extend(recipe.rules, read_rule_file(path));
        parsed.destination.also_read.push_back(path);
    };
    parser.option("--tensor-type-file", "FILE", read_rules, "Read such rules from a file");
    parser.option(
        "--pin", "NAME=TYPE", [&](Word pin) { add_pin(pin, recipe); },
        "The type of one tensor, whatever the other flags say; it shifts no other layer");
}

void add_importance_flags(Parser& parser, QuantizeArguments& parsed) {
    Recipe& recipe = parsed.recipe;
    parser.heading("Importance");
    parser.option("--imatrix", "FILE", parsed.imatrix,
                  "An importance matrix from llama-imatrix, in either format");
    parser.option(
        "--include-weights", "TEXT", [&](Word part) { recipe.include_weights.push_back(part); },
        "Use only the entries whose names contain TEXT");
    parser.option(
        "--exclude-weights", "TEXT", [&](Word part) { recipe.exclude_weights.push_back(part); },
        "Drop the entries whose names contain TEXT");
}

void add_output_flags(Parser& parser, QuantizeArguments& parsed) {
    Recipe& recipe = parsed.recipe;
    const auto set_split_size = [&](Word text) {
        recipe.split_max_size = parse_size(text).value_or(0);
        if (recipe.split_max_size == 0) {
            throw Error(fmt::format("{} is not a size such as 48G", excerpt(text)));
        }
    };
    const auto set_shard = [&](Word text) {
        const std::int64_t shard = parse_integer(text).value_or(0);
        if (shard <= 0) {
            throw Error(fmt::format("{} is not a shard's number, which counts from 1", excerpt(text)));
        }
        parsed.destination.shard = shard;
    };
    parser.heading("Output");
    parser.option(
        "--prune-layers", "N,N,...", [&](Word list) { extend(recipe.prune_layers, parse_layers(list)); },
        "Drop these layers and renumber the rest");
    parser.option(
        "--override-kv", "KEY=KIND:VALUE",
        [&](Word text) { recipe.overrides.push_back(parse_override(text)); },
        "Set a metadata key; KIND is int, float, bool or str");
    parser.flag("--keep-split", recipe.keep_split, "Write a shard for each shard of the input");
    parser.option("--split-max-size", "SIZE", set_split_size,
                  "Write shards of at most this size, such as 48G");
    parser.option("--shard", "K", set_shard, "Write only shard K, from 1, unless it is already complete");
}

void add_run_flags(Parser& parser, QuantizeArguments& parsed) {
    const auto set_reuse = [&](Word path) {
        if (path.empty()) {
            throw Error("the file's name is empty");
        }
        parsed.options.reuse = path;
    };
    const auto set_mebibytes = [&](Word text) {
        const auto mebibytes = parse_integer(text).value_or(0);
        if (mebibytes <= 0 || mebibytes > INT32_MAX) {
            throw Error(fmt::format("{} is not a number of MiB", excerpt(text)));
        }
        parsed.options.memory = mebibytes << 20;
    };
    parser.heading("Running");
    parser.flag("--dry-run", parsed.dry_run,
                "Show each tensor's type, its reason and the exact size; write nothing");
    parser.flag("--strict", parsed.recipe.strict, "Treat warnings as errors");
    parser.flag("--resume", parsed.destination.resume,
                "Keep a journal, and carry on from one that this command left");
    parser.option("--reuse", "OLD.gguf", set_reuse,
                  "Copy the tensors that have the same type in an earlier output of this source");
    parser.flag("--verify", parsed.verify, "Check that the output's files are complete; write nothing");
    add_device_flags(parser, parsed.device, parsed.options);
    parser.option("--max-buffer-size", "MIB", set_mebibytes, "The same budget, in MiB");

    parser.heading("Measuring");
    add_reference_flags(parser, parsed.reports);
    add_report_flags(parser, parsed.reports);
}

std::string list_mixes() {
    std::string text = "TYPE is a name, in any case, or a number. Q3_K, Q4_K and Q5_K mean their _M mixes.";
    for (const MixInfo& mix : all_mixes) {
        text += fmt::format("\n  {:>2}  {:<10} {}", mix.number < 0 ? "" : std::to_string(mix.number),
                            mix.name, mix.description);
    }
    return text +
           "\n\nExample:\n  bitlathe quantize --imatrix imatrix.gguf model-f16.gguf model-Q4_K_M.gguf Q4_K_M";
}

/// `INPUT [OUTPUT] TYPE [THREADS]`
void take_words(std::span<const std::string> words, QuantizeArguments& parsed) {
    const bool has_output =
        words.size() == 4 || (words.size() == 3 && !(find_mix(words[1]) && parse_integer(words[2])));
    const std::size_t type_at = has_output ? 2 : 1;
    const auto mix = find_mix(words[type_at]);
    if (!mix) {
        throw Error(fmt::format("{} is not a type to quantize to; 'bitlathe quantize --help' lists them",
                                excerpt(words[type_at])));
    }
    parsed.input = words[0];
    parsed.recipe.mix = mix->mix;
    parsed.destination.path = has_output ? words[1] : default_output_path(parsed.input, mix->name);
    if (parsed.destination.path.empty()) {
        throw Error("the output's name is empty");
    }
    if (words.size() > type_at + 1) {
        parsed.options.threads = parse_threads(words.back());
    }
}

} // namespace

Inputs QuantizeArguments::open_inputs() const {
    return {Model::open(input), imatrix.empty() ? nullptr : Imatrix::open(imatrix),
            Reference::open(reports.reference)};
}

void QuantizeArguments::check_without_running() const {
    // `auto` can always be opened, and may take a second.
    if (device != "auto") {
        std::ignore = open_backend(device);
    }
    if (!options.reuse.empty()) {
        std::ignore = Model::open(options.reuse);
    }
}

void add_quantize_flags(Parser& parser, QuantizeArguments& parsed) {
    parsed.options.notify = print_note;
    add_type_flags(parser, parsed);
    add_importance_flags(parser, parsed);
    add_output_flags(parser, parsed);
    add_run_flags(parser, parsed);
}

std::size_t parse_threads(const std::string& word) {
    const auto threads = parse_integer(word);
    if (!threads) {
        throw Error(fmt::format("{} is not a number of threads", excerpt(word)));
    }
    return std::max<std::int64_t>(*threads, 0);
}

std::optional<QuantizeArguments> parse_quantize_arguments(Arguments arguments) {
    QuantizeArguments parsed;
    Parser parser{"quantize", "INPUT.gguf [OUTPUT.gguf] TYPE [THREADS]",
                  "Quantizes a GGUF model, and writes the same bytes as llama-quantize."};
    add_quantize_flags(parser, parsed);
    parser.footer(list_mixes());

    const auto words = parser.parse(arguments, 2, 4);
    if (!words) {
        return std::nullopt;
    }
    take_words(*words, parsed);
    parsed.destination.also_written = parsed.reports.paths();
    parsed.options.measure = !parsed.destination.also_written.empty();
    return parsed;
}

} // namespace bitlathe::cli
