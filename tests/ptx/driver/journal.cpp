#include "tests/ptx/driver/journal.hpp"

#include "tests/ptx/driver/errors.hpp"

#include <fmt/core.h>

#include <cstdio>

namespace bitlathe::ptx {

Journal::Journal(const Settings& settings)
    : injection_{settings.injection}, device_launches_(static_cast<size_t>(settings.devices)) {}

std::optional<CUresult> Journal::count_call(std::string_view function) {
    const std::scoped_lock lock{mutex_};
    const uint64_t of_function = ++calls_[function];
    const uint64_t of_all = ++all_calls_;
    if (!injection_ || (injection_->function != "*" && injection_->function != function)) {
        return std::nullopt;
    }
    const uint64_t call = injection_->function == "*" ? of_all : of_function;
    if (injection_->and_later ? call < injection_->call : call != injection_->call) {
        return std::nullopt;
    }
    findings_ += fmt::format("injected {}\n", function);
    return injection_->code.value_or(likely_failure(function));
}

void Journal::note_kernel(const KernelKey& kernel) {
    const std::scoped_lock lock{mutex_};
    kernels_.try_emplace(kernel);
}

void Journal::count_launch(const KernelKey& kernel, int device, uint64_t thread_instructions) {
    const std::scoped_lock lock{mutex_};
    KernelCounts& counts = kernels_[kernel];
    ++counts.launches;
    counts.thread_instructions += thread_instructions;
    ++device_launches_[static_cast<size_t>(device)];
}

void Journal::report(std::string_view kind, const std::string& text) {
    const std::scoped_lock lock{mutex_};
    const std::string line = fmt::format("{} {}\n", kind, text);
    findings_ += line;
    std::fputs(("stand-in: " + line).c_str(), stderr);
}

std::string Journal::text() const {
    const std::scoped_lock lock{mutex_};
    std::string lines;
    for (const auto& [function, count] : calls_) {
        lines += fmt::format("call {} {}\n", function, count);
    }
    for (const auto& [kernel, counts] : kernels_) {
        lines += fmt::format("kernel {} {} {}\n", kernel.name, counts.launches, counts.thread_instructions);
    }
    for (size_t device = 0; device < device_launches_.size(); ++device) {
        lines += fmt::format("device {} {}\n", device, device_launches_[device]);
    }
    return lines + findings_;
}

} // namespace bitlathe::ptx
