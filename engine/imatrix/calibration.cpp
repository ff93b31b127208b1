#include "engine/imatrix/calibration.hpp"

#include "engine/imatrix/writer.hpp"
#include "engine/os/input_file.hpp"
#include "engine/os/paths.hpp"
#include "engine/os/scratch_folder.hpp"
#include "engine/run/run.hpp"
#include "engine/text.hpp"
#include "engine/tools/llama_tool.hpp"

#include <fmt/core.h>

#include <utility>

namespace bitlathe {
namespace {

/// What stands between the last `before` and the next `after`; empty if there is no such thing.
std::string_view between(std::string_view text, std::string_view before, std::string_view after) {
    const std::size_t found = text.rfind(before);
    if (found == std::string_view::npos) {
        return {};
    }
    text.remove_prefix(found + before.size());
    return contains(text, after) ? text.substr(0, text.find(after)) : std::string_view{};
}

std::vector<std::string> arguments_for(const Model& model, const Calibration& calibration,
                                       const std::string& output) {
    std::vector<std::string> words{"-m", model.path(), "-f", calibration.text, "-o", output};
    const auto add = [&](const char* flag, std::uint64_t number) {
        if (number != 0) {
            words.insert(words.end(), {flag, std::to_string(number)});
        }
    };
    add("-c", calibration.chunk_size);
    add("--chunks", calibration.most_chunks);
    add("-t", calibration.threads);
    // Otherwise it writes the whole file every ten chunks.
    add("--output-frequency", INT32_MAX);
    if (imatrix_format_for(calibration.output) == Imatrix::Format::legacy) {
        words.insert(words.end(), {"--output-format", "dat"});
    }
    if (calibration.process_output) {
        words.emplace_back("--process-output");
    }
    if (calibration.parse_special) {
        words.emplace_back("--parse-special");
    }
    return words;
}

} // namespace

void CalibrationProgress::learn_from(std::string_view line) {
    if (const auto total = parse_integer(between(line, "computing over ", " chunks")); total > 0) {
        chunks_total = *total;
    }
    // Such as `[1]3.1724,[2]4.9155,[3`.
    const std::string_view finished = line.substr(0, line.rfind(',') + 1);
    const auto done = parse_integer(between(finished, "[", "]"));
    if (done > 0 && std::cmp_greater(*done, chunks_done) && std::cmp_less_equal(*done, chunks_total)) {
        chunks_done = *done;
        perplexity = parse_real(between(finished, "]", ","));
    }
}

std::string find_llama_imatrix(const Calibration& calibration) {
    return tools::require("llama-imatrix", calibration.llama_place, "choose the folder that holds it");
}

void check_calibration(const Model& model, const Calibration& calibration) {
    static_cast<void>(find_llama_imatrix(calibration));
    const os::InputFile text{calibration.text};
    if (text.size() == 0) {
        text.fail("the text is empty");
    }
    std::vector<os::FileRef> inputs = model.shards();
    inputs.push_back(text.ref());
    check_imatrix_output(calibration.output, inputs);
    if (os::probe_output(calibration.output).is_stream) {
        throw Error(printable(calibration.output) + ": cannot write: it is not a regular file");
    }
}

void calibrate(const Model& model, const Calibration& calibration, const CalibrationListeners& listeners,
               const std::stop_token& stop) {
    check_calibration(model, calibration);
    const os::OutputTarget target = os::probe_output(calibration.output);
    const os::ScratchFolder scratch{target.directory};
    const std::string name =
        imatrix_format_for(calibration.output) == Imatrix::Format::gguf ? "imatrix.gguf" : "imatrix.dat";
    const std::string program = find_llama_imatrix(calibration);
    const std::vector<std::string> arguments = arguments_for(model, calibration, scratch.path(name));

    std::string command = program;
    for (const std::string& word : arguments) {
        command += ' ' + word;
    }
    listeners.log(printable(command));

    CalibrationProgress progress;
    const auto learn = [&](std::string_view line) {
        const CalibrationProgress earlier = progress;
        progress.learn_from(line);
        if (progress != earlier) {
            listeners.progress(progress);
        }
    };
    const auto learn_and_log = [&](std::string_view line) {
        learn(line);
        listeners.log(printable(line));
    };
    if (!tools::run(program, arguments, {learn_and_log, learn}, stop)) {
        throw Cancelled{};
    }

    // An exit status of 0 does not prove that the file was written.
    if (!os::identify(scratch.path(name))) {
        throw Error(printable(program) + " ended without writing an importance matrix");
    }
    try {
        static_cast<void>(Imatrix::open(scratch.path(name)));
    } catch (const Error& error) {
        throw Error(fmt::format("{} wrote a file that cannot be used; is the disk full? {}",
                                printable(program), error.what()));
    }
    scratch.publish(name, target.path);
}

} // namespace bitlathe
