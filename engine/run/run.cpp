#include "engine/run/run.hpp"

#include "engine/gguf/bytes.hpp"
#include "engine/gguf/header.hpp"
#include "engine/plan/stages.hpp"
#include "engine/run/piece_processor.hpp"
#include "engine/run/schedule.hpp"

#include <thread>

namespace bitlathe {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds observer_period{50};

void check_runnable(const Plan& plan) {
    if (!plan.can_run()) {
        throw Error(plan.findings.front().message);
    }
    if (plan.destination.path.empty()) {
        throw Error("no output file was named");
    }
    // The disk may have changed since the plan was made.
    Findings findings;
    check_destination(plan, findings);
    if (const auto found = std::move(findings).finish(plan); !found.empty()) {
        throw Error(found.front().message);
    }
}

Report blank_report(const Plan& plan, const Division& division) {
    const Inputs& inputs = plan.inputs;
    Report report{.mix = std::string{info(plan.recipe.mix).name},
                  .reference = inputs.reference.name(),
                  .reference_sampled = inputs.reference.sampled(),
                  .input = inputs.model->path(),
                  .imatrix = inputs.imatrix ? inputs.imatrix->path() : "",
                  .bytes = plan.bytes(),
                  .bits_per_weight = plan.bits_per_weight()};
    for (const PlannedFile& file : plan.files) {
        report.outputs.push_back(file.path);
    }
    for (const TensorJob& job : division.jobs) {
        const PlannedTensor& tensor = *job.tensor;
        TensorReport row{tensor.name, tensor.source->type, tensor.type, tensor.bytes(),
                         tensor.shape.weights()};
        if (job.counterpart != nullptr || job.sample_stride != 0) {
            row.reference_type = job.counterpart != nullptr ? job.counterpart->type : tensor.type;
        }
        report.tensors.push_back(std::move(row));
    }
    return report;
}

/// The calling thread opens and finishes the output files and talks to the observer. The workers do the rest.
class Run {
public:
    Run(const Plan& plan, Backend& backend, const RunOptions& options, const Observer& observer)
        : plan_(plan),
          backend_(backend),
          observer_(observer),
          sampler_(plan.inputs.reference.sampled() ? open_backend("cpu:scalar") : nullptr),
          division_(divide(plan, backend, sampler_.get(), options)),
          report_(blank_report(plan, division_)),
          schedule_(division_) {}

    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run() { stop_workers(); }

    Report carry_out(const std::stop_token& stop) {
        const std::stop_callback on_stop{stop, [this] { schedule_.end(); }};
        for (std::size_t index = 0; index < division_.workers; ++index) {
            workers_.emplace_back([this, index] { work(index); });
        }
        for (const PlannedFile& file : plan_.files) {
            write_file(file);
        }
        throw_if_over();
        stop_workers();

        os::OutputFile::publish_together(outputs_);
        report_.device = backend_.name();
        return std::move(report_);
    }

private:
    void write_file(const PlannedFile& file) {
        throw_if_over();
        os::OutputFile& output =
            *outputs_.emplace_back(std::make_unique<os::OutputFile>(file.path, file.bytes));
        const auto tensors =
            gguf::addresses(std::span{plan_.tensors}.subspan(file.first_tensor, file.tensor_count));
        output.write(0, gguf::encode_header(file.metadata, tensors, file.alignment));

        schedule_.start_file(file, output);
        while (!schedule_.wait_for_file(next_observation_)) {
            observe();
        }
        throw_if_over();
        if (&file == &plan_.files.back() || Clock::now() >= next_observation_) {
            observe();
        }
        output.finish();
    }

    void work(std::size_t index) {
        std::uint64_t piece_number = UINT64_MAX;
        try {
            PieceProcessor processor{plan_, division_, files_,
                                     backend_.make_worker(index, division_.staging_bytes),
                                     sampler_ ? sampler_->make_worker(index, 0) : nullptr};
            while (const auto assignment = schedule_.take()) {
                piece_number = assignment->number;
                const auto bytes = processor.process(assignment->piece, *assignment->measured);
                if (assignment->output->is_stream() && !schedule_.wait_for_turn(*assignment)) {
                    return;
                }
                write_piece(*assignment, bytes);
                schedule_.complete(*assignment);
            }
        } catch (...) {
            schedule_.fail(piece_number, std::current_exception());
        }
    }

    void write_piece(const Schedule::Assignment& assignment, std::span<const std::byte> bytes) const {
        const PlannedTensor& tensor = plan_.tensors[assignment.piece.tensor];
        assignment.output->write(tensor.offset + info(tensor.type).bytes(assignment.piece.first_weight),
                                 bytes);
        if (assignment.piece.end() == tensor.shape.weights()) {
            const std::uint64_t end = tensor.offset + tensor.bytes();
            assignment.output->write_zeros(end, gguf::round_up(end, assignment.alignment) - end);
        }
    }

    void observe() {
        const Schedule::Advance advance = schedule_.update(report_.tensors);
        if (observer_) {
            observer_({advance.weights_done, weights_,
                       std::chrono::duration<double>(Clock::now() - started_).count(), advance.first_tensor,
                       std::span{report_.tensors}.subspan(advance.first_tensor,
                                                          advance.end_tensor - advance.first_tensor)});
        }
        next_observation_ = Clock::now() + observer_period;
    }

    void throw_if_over() {
        if (!schedule_.is_over()) {
            return;
        }
        stop_workers();
        if (const auto error = schedule_.error()) {
            std::rethrow_exception(error);
        }
        throw Cancelled{};
    }

    void stop_workers() {
        schedule_.end();
        workers_.clear();
    }

    const Plan& plan_;
    Backend& backend_;
    const Observer& observer_;
    std::uint64_t weights_ = plan_.weights();
    Clock::time_point started_ = Clock::now();
    Clock::time_point next_observation_ = started_ + observer_period;

    std::unique_ptr<Backend> sampler_;
    Division division_;
    Report report_;
    Schedule schedule_;
    OpenFiles files_;
    std::vector<std::unique_ptr<os::OutputFile>> outputs_;
    std::vector<std::jthread> workers_;
};

} // namespace

Report run(const Plan& plan, Backend& backend, const RunOptions& options, const Observer& observer,
           const std::stop_token& stop) {
    check_runnable(plan);
    return Run{plan, backend, options, observer}.carry_out(stop);
}

} // namespace bitlathe
