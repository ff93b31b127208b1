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

} // namespace

ProgressBar::~ProgressBar() {
    if (is_drawn_) {
        std::fputs(erase_line, stderr);
    }
}

void ProgressBar::show(const Progress& progress) {
    const auto width = os::terminal_width();
    if (!width || progress.weights_done == 0) {
        return;
    }
    if (!progress.tensors.empty()) {
        tensor_ = printable(progress.tensors.back().name);
    }
    constexpr std::size_t cells = 20;
    const auto done = static_cast<double>(progress.weights_done);
    const double share = done / static_cast<double>(progress.weights_total);
    const std::string line = fmt::format("[{:<{}}] {:3.0f}%  {:.0f}M weights/s  {} left  {}",
                                         std::string(std::lround(share * cells), '#'), cells,
                                         std::floor(100 * share), done / progress.seconds / 1e6,
                                         clock_time(progress.seconds * (1 - share) / share), tensor_);
    // A line that wrapped could not be erased.
    std::fputs(fmt::format("{}{}", erase_line, cut_to(line, *width - 1)).c_str(), stderr);
    is_drawn_ = true;
}

} // namespace bitlathe::cli
