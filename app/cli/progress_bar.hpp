#pragma once

#include "engine/run/run.hpp"

namespace bitlathe::cli {

/// One line on standard error, redrawn in place and erased at the end. It draws nothing unless that is a
/// terminal.
class ProgressBar {
public:
    ProgressBar() = default;
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar();

    void show(const Progress& progress);

private:
    bool is_drawn_ = false;
    std::string tensor_;
};

} // namespace bitlathe::cli
