#include "app/cli/commands.hpp"
#include "app/cli/output.hpp"
#include "engine/run/run.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

namespace bitlathe::cli {
namespace {

struct Command {
    std::string_view name;
    std::string_view summary;
    ExitStatus (*run)(Arguments);
};

constexpr std::array commands{
    Command{"quantize", "Quantize a GGUF model, with llama-quantize's arguments and output",
            quantize_command},
    Command{"batch", "Make several types from one reading of a model", batch_command},
    Command{"compare", "Measure a quantized model's error, and check it against a reference",
            compare_command},
    Command{"probe", "Measure what quantizing did to each layer's output", probe_command},
    Command{"fit", "Choose each tensor's type to suit a size", fit_command},
    Command{"evaluate", "Measure models' KL divergence from their source, with llama-perplexity",
            evaluate_command},
    Command{"imatrix", "Convert and merge importance matrices", imatrix_command},
    Command{"inspect", "Show a model's metadata and tensors", inspect_command},
    Command{"demo", "Generate a small model and importance matrix to try things on", demo_command},
    Command{"devices", "List the CPU and GPU backends", devices_command},
    Command{"selftest", "Check that every device gives the same bytes", selftest_command},
    Command{"bench", "Measure how fast each device encodes each type", bench_command},
};

void print_usage(std::FILE* stream) {
    fmt::print(stream, "Usage: bitlathe COMMAND [ARGUMENTS]\n\nCommands:\n");
    for (const Command& command : commands) {
        fmt::print(stream, "  {:<10}{}\n", command.name, command.summary);
    }
    fmt::print(
        stream,
        "\n'bitlathe COMMAND --help' describes a command, and 'bitlathe --version' gives the version.\n");
}

ExitStatus dispatch(std::string_view program, Arguments words) {
    if (program.substr(program.find_last_of('/') + 1) == "llama-quantize") {
        return quantize_command(words);
    }
    if (words.empty()) {
        print_usage(stderr);
        return ExitStatus::error;
    }
    const std::string& name = words.front();
    if (name == "--help" || name == "-h" || name == "help") {
        print_usage(stdout);
        return ExitStatus::done;
    }
    if (name == "--version") {
        fmt::print("bitlathe {}\n", BITLATHE_VERSION);
        return ExitStatus::done;
    }
    const auto* command = std::ranges::find(commands, name, &Command::name);
    if (command == commands.end()) {
        throw Error(fmt::format("{} is not a command; 'bitlathe --help' lists them", excerpt(name)));
    }
    return command->run(words.subspan(1));
}

ExitStatus run_program(std::span<char*> words) noexcept {
    try {
        const std::vector<std::string> copied{words.begin(), words.end()};
        const ExitStatus status =
            copied.empty() ? dispatch("", {}) : dispatch(copied.front(), Arguments{copied}.subspan(1));
        if (std::fflush(stdout) != 0) {
            throw Error("cannot write to standard output");
        }
        return status;
    } catch (const Cancelled&) {
        print_message("interrupted", "the output was not completed, and no earlier file was touched");
        return ExitStatus::interrupted;
    } catch (const std::bad_alloc&) {
        print_message("error", "out of memory");
    } catch (const std::exception& error) {
        print_message("error", error.what());
    }
    return ExitStatus::error;
}

} // namespace
} // namespace bitlathe::cli

int main(int argc, char** argv) {
    return static_cast<int>(bitlathe::cli::run_program({argv, argv + argc}));
}
