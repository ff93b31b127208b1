#include "app/cli/progress_bar.hpp"

#include "app/cli/output.hpp"
#include "engine/os/process.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

#include <cmath>

namespace bitlathe::cli {
namespace {

std::string clock_time(double seconds) {
    const auto whole = std::llround(seconds);
    return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                        : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string describe(const Progress& progress) {
    constexpr std::size_t cells = 20;
    const auto total = static_cast<double>(progress.weights_total);
    const auto done = static_cast<double>(progress.weights_done);
    const double share = done == 0 ? 0 : done / total;
    std::string bar = fmt::format("[{:<{}}] {:3.0f}%", std::string(std::lround(share * cells), '#'), cells,
                                  std::floor(100 * share));
    const auto made = static_cast<double>(progress.weights_done - progress.weights_kept);
    if (made == 0 || progress.seconds == 0) {
        return bar;
    }
    const double speed = made / progress.seconds;
    return fmt::format("{}  {:.0f}M weights/s  {} left", bar, speed / 1e6,
                       clock_time((total - done) / speed));
}

} // namespace

ProgressBar::~ProgressBar() {
    if (is_drawn_) {
        std::fputs(erase_line, stderr);
    }
}

void ProgressBar::show(const Progress& progress) {
    const auto width = os::terminal_width();
    if (!width) {
        return;
    }
    if (!progress.tensors.empty()) {
        tensor_ = printable(progress.tensors.back().name);
    }
    const std::string line = fmt::format("{}  {}", describe(progress), tensor_);
    // A line that wrapped could not be erased.
    std::fputs(fmt::format("{}{}", erase_line, cut_to(line, *width - 1)).c_str(), stderr);
    is_drawn_ = true;
}

} // namespace bitlathe::cli
