#include "engine/inspect/scan.hpp"

#include "engine/run/cutting.hpp"
#include "engine/run/parallel.hpp"
#include "engine/run/run.hpp"

#include <chrono>

namespace bitlathe::inspect {
namespace {

/// Small enough for the level-2 cache, and for the slowest encoder to notice a stop within milliseconds.
constexpr std::uint64_t patch_weights = 1 << 16;

/// Upper bounds on what a reader and a visitor keep between them.
constexpr std::uint64_t bytes_per_weight = 24;
constexpr std::uint64_t bytes_per_column = 48;
constexpr std::uint64_t bytes_per_worker = 1 << 20;

} // namespace

Scan::Scan(const Inspection& inspection, const Region& region, std::uint64_t row_stride, bool compare)
    : inspection_(inspection),
      region_{region.rows, inspection.readable(region.columns, compare)},
      row_stride_(row_stride),
      compare_(compare),
      rows_(divide_up(region.rows.count, row_stride)),
      patch_columns_(
          std::max<std::uint64_t>(1, inspection.readable({region_.columns.first, patch_weights}, compare)
                                         .within(region_.columns)
                                         .count)),
      patch_rows_(std::max<std::uint64_t>(1, patch_weights / patch_columns_)),
      patches_across_(divide_up(region_.columns.count, patch_columns_)) {
    if (patch_rows_ > preferred_row_multiple) {
        patch_rows_ -= patch_rows_ % preferred_row_multiple;
    }
    patches_ = patches_across_ * divide_up(rows_, patch_rows_);

    const std::uint64_t worker_bytes =
        bytes_per_worker + patch_columns_ * (bytes_per_column + patch_rows_ * bytes_per_weight);
    const Allowance& allowance = inspection.allowance();
    workers_ = std::max<std::uint64_t>(
        1, std::min<std::uint64_t>({allowance.workers(), allowance.for_one_pass() / worker_bytes, patches_}));
}

Patch Scan::patch(std::uint64_t index) const {
    const std::uint64_t rows_before = index / patches_across_ * patch_rows_;
    const Stretch columns{region_.columns.first + index % patches_across_ * patch_columns_, patch_columns_};
    return {.first_row = region_.rows.first + rows_before * row_stride_,
            .rows = std::min(patch_rows_, rows_ - rows_before),
            .row_stride = row_stride_,
            .columns = columns.within(region_.columns)};
}

void Scan::run(const std::function<void(std::size_t, const Rows&)>& visit, const Control& control) const {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::milliseconds report_interval{100};

    std::vector<RowReader> readers(workers_, RowReader{inspection_});
    Clock::time_point reported = Clock::now();
    in_parallel(patches_, workers_, [&](std::size_t index, std::size_t worker) {
        if (control.stop.stop_requested()) {
            throw Cancelled{};
        }
        visit(worker, readers[worker].read(patch(index), compare_));
        if (worker == 0 && control.progress && Clock::now() - reported >= report_interval) {
            reported = Clock::now();
            control.progress(static_cast<double>(index) / static_cast<double>(patches_));
        }
    });
}

} // namespace bitlathe::inspect
