#pragma once

#include "tests/ptx/driver/settings.hpp"

#include <map>
#include <mutex>
#include <vector>

namespace bitlathe::ptx {

/// Counts what the program does, picks the call to fail, and keeps the findings. Safe on any thread.
class Journal {
public:
    /// The same entry loaded on two devices is one kernel. Entries of one name in different PTX are two.
    struct KernelKey {
        std::string name;
        size_t text_hash = 0;

        auto operator<=>(const KernelKey&) const = default;
    };

    explicit Journal(const Settings& settings);

    /// Returns the error to fail the call with, if it is the chosen one.
    std::optional<CUresult> count_call(std::string_view function);
    void note_kernel(const KernelKey& kernel);
    void count_launch(const KernelKey& kernel, int device, uint64_t thread_instructions);

    // Both also go to standard error.
    void fault(const std::string& text) { report("fault", text); }
    void leak(const std::string& text) { report("leak", text); }

    /// The lines of the log file.
    std::string text() const;

private:
    struct KernelCounts {
        uint64_t launches = 0;
        uint64_t thread_instructions = 0;
    };

    void report(std::string_view kind, const std::string& text);

    std::optional<Injection> injection_;
    mutable std::mutex mutex_;
    uint64_t all_calls_ = 0;
    std::map<std::string_view, uint64_t> calls_; ///< The names are literals.
    std::map<KernelKey, KernelCounts> kernels_;
    std::vector<uint64_t> device_launches_;
    std::string findings_;
};

} // namespace bitlathe::ptx
