#include "engine/inspect/survey.hpp"

#include <cmath>
#include <limits>
#include <mutex>
#include <numeric>
#include <tuple>

namespace bitlathe::inspect {
namespace {

constexpr std::uint64_t most_column_bins = 1 << 16;
/// The scalar encoders get through this many weights in about a second.
constexpr std::uint64_t sampled_reference_weights = 1 << 20;

/// Odd, so as not to fall in step with attention heads.
std::uint64_t stride_for(const Region& region, std::uint64_t weights) {
    return std::min(divide_up(region.weights(), weights), region.rows.count) | 1;
}

Grid with_a_row_in_each_cell(Grid grid, std::uint64_t row_stride) {
    grid.cell_rows = divide_up(grid.cell_rows, row_stride) * row_stride;
    return grid;
}

/// One row of a patch. Where the error is not finite, all three quantities are NaN and the square is 0.
struct Row {
    std::uint64_t number = 0;
    Stretch columns;
    std::span<const float> source;
    std::span<const float> decoded;
    std::vector<float> error;
    std::vector<double> squared;
    bool has_non_finite = false;
    /// Empty without a brush.
    std::vector<std::uint8_t> brushed;

    void load(const Rows& rows, std::uint64_t index, const std::optional<Brush>& brush);

    [[nodiscard]] std::span<const float> values(Quantity quantity) const {
        return quantity == Quantity::source ? source : quantity == Quantity::decoded ? decoded : error;
    }
};

void Row::load(const Rows& rows, std::uint64_t index, const std::optional<Brush>& brush) {
    columns = rows.patch.columns;
    number = rows.patch.row(index);
    const std::size_t count = columns.count;
    const std::span<float> x = rows.source.subspan(index * count, count);
    const std::span<float> y = rows.decoded.subspan(index * count, count);
    source = x;
    decoded = y;
    error.resize(count);
    squared.resize(count);

    int faults = 0;
    for (std::size_t i = 0; i < count; ++i) {
        error[i] = y[i] - x[i];
        squared[i] = static_cast<double>(error[i]) * error[i];
        faults |= std::isfinite(error[i]) ? 0 : 1;
    }
    has_non_finite = faults != 0;
    for (std::size_t i = 0; has_non_finite && i < count; ++i) {
        if (!std::isfinite(error[i])) {
            x[i] = y[i] = error[i] = std::numeric_limits<float>::quiet_NaN();
            squared[i] = 0;
        }
    }
    if (brush) {
        brushed.resize(count);
        std::ranges::transform(
            values(brush->quantity), brushed.begin(), [low = brush->low, high = brush->high](double value) {
                return static_cast<std::uint8_t>(value >= low) & static_cast<std::uint8_t>(value < high);
            });
    }
}

/// Keeps each column's extremes down a row of cells, which vectorises, and only then gathers them into cells.
class CellGatherer {
public:
    CellGatherer(Map& map, std::mutex& mutex, std::span<const float> importance)
        : map_(map), mutex_(mutex), importance_(importance) {}

    /// `differs` has a flag for each block of the row, or is empty if the row was not compared.
    void add(const Row& row, std::span<const std::uint8_t> differs) {
        const Grid& grid = map_.grid;
        const std::uint64_t down = (row.number - grid.region.rows.first) / grid.cell_rows;
        if (down != down_ || row.columns != columns_) {
            flush();
            start(down, row.columns);
        }
        errors_.add(row.error);
        weights_.add(row.source);
        if (!row.brushed.empty()) {
            std::ranges::transform(brushed_, row.brushed, brushed_.begin(), std::bit_or{});
        }
        for (std::size_t i = 0; row.has_non_finite && i < row.error.size(); ++i) {
            non_finite_[i] |= std::isnan(row.error[i]) ? 1 : 0;
        }
        if (!differs.empty()) {
            ++compared_rows_;
            differing_.resize(differs.size());
            std::ranges::transform(differing_, differs, differing_.begin(), std::plus{});
        }
    }

    void flush() {
        const Grid& grid = map_.grid;
        const Stretch wanted = columns_.within(grid.region.columns);
        const std::uint64_t first = (wanted.first - grid.region.columns.first) / grid.cell_columns;
        cells_.clear();
        for (std::uint64_t column = wanted.first; column < wanted.end();) {
            const std::uint64_t end = std::min(
                wanted.end(), grid.region.columns.first + (first + cells_.size() + 1) * grid.cell_columns);
            cells_.push_back(gathered(column - columns_.first, end - columns_.first));
            column = end;
        }
        const std::scoped_lock lock{mutex_};
        for (std::size_t i = 0; i < cells_.size(); ++i) {
            map_.cells[down_ * grid.across() + first + i].merge(cells_[i]);
        }
        columns_ = {};
    }

private:
    /// A NaN changes nothing.
    struct Extremes {
        std::vector<float> highest;
        std::vector<float> lowest;

        void add(std::span<const float> values) {
            for (std::size_t i = 0; i < values.size(); ++i) {
                highest[i] = values[i] > highest[i] ? values[i] : highest[i];
                lowest[i] = values[i] < lowest[i] ? values[i] : lowest[i];
            }
        }
        [[nodiscard]] float largest(std::size_t first, std::size_t end) const {
            float high = 0;
            float low = 0;
            for (std::size_t i = first; i < end; ++i) {
                high = std::max(high, highest[i]);
                low = std::min(low, lowest[i]);
            }
            return high >= -low ? high : low;
        }
    };

    void start(std::uint64_t down, const Stretch& columns) {
        down_ = down;
        columns_ = columns;
        for (auto* extremes : {&errors_.highest, &errors_.lowest, &weights_.highest, &weights_.lowest}) {
            extremes->assign(columns.count, 0);
        }
        brushed_.assign(columns.count, 0);
        non_finite_.assign(columns.count, 0);
        differing_.clear();
        compared_rows_ = 0;
    }

    [[nodiscard]] Cell gathered(std::size_t first, std::size_t end) const {
        Cell cell{.error = errors_.largest(first, end), .weight = weights_.largest(first, end)};
        for (std::size_t i = first; i < end; ++i) {
            cell.brushed |= brushed_[i] != 0;
            cell.non_finite |= non_finite_[i] != 0;
        }
        for (std::size_t i = first; !importance_.empty() && i < end; ++i) {
            const float importance = importance_[columns_.first + i];
            const float error = std::max(errors_.highest[i], -errors_.lowest[i]);
            cell.importance = std::max(cell.importance, importance);
            cell.weighted_error = std::max(cell.weighted_error, importance * error * error);
        }
        if (compared_rows_ != 0) {
            const std::size_t block_weights = columns_.count / differing_.size();
            cell.compared = compared_rows_ * static_cast<std::uint32_t>(end - first);
            for (std::size_t block = first / block_weights; block * block_weights < end; ++block) {
                const Stretch part =
                    Stretch{block * block_weights, block_weights}.within({first, end - first});
                cell.differing += differing_[block] * static_cast<std::uint32_t>(part.count);
            }
        }
        return cell;
    }

    Map& map_;
    std::mutex& mutex_;
    std::span<const float> importance_;

    std::uint64_t down_ = 0;
    Stretch columns_;
    Extremes errors_;
    Extremes weights_;
    std::vector<std::uint8_t> brushed_;
    std::vector<std::uint8_t> non_finite_;
    std::vector<std::uint32_t> differing_;
    std::uint32_t compared_rows_ = 0;
    std::vector<Cell> cells_;
};

/// The worst blocks so far by one of their sums. The earlier of two equal blocks is the worse.
class Ranking {
public:
    explicit Ranking(double ErrorTotal::* sum) : sum_(sum) {}

    /// A quick test that most blocks fail.
    [[nodiscard]] bool might_take(const RankedBlock& block) const {
        return (block.non_finite || block.total.*sum_ > 0) &&
               (heap_.size() < Survey::worst_block_count || (*this)(block, heap_.front()));
    }

    void offer(const RankedBlock& block) {
        if (!might_take(block)) {
            return;
        }
        heap_.push_back(block);
        std::ranges::push_heap(heap_, std::cref(*this));
        if (heap_.size() > Survey::worst_block_count) {
            std::ranges::pop_heap(heap_, std::cref(*this));
            heap_.pop_back();
        }
    }

    [[nodiscard]] std::vector<RankedBlock> sorted() const {
        std::vector<RankedBlock> blocks = heap_;
        std::ranges::sort_heap(blocks, std::cref(*this));
        return blocks;
    }

    /// Whether `one` is worse than `other`.
    bool operator()(const RankedBlock& one, const RankedBlock& other) const {
        return std::tie(one.non_finite, one.total.*sum_, other.place.rows.first, other.place.columns.first) >
               std::tie(other.non_finite, other.total.*sum_, one.place.rows.first, one.place.columns.first);
    }

private:
    double ErrorTotal::* sum_;
    std::vector<RankedBlock> heap_;
};

/// Adds in several strands, which the compiler may then keep in vectors.
double sum_of(std::size_t count, const auto& term) {
    std::array<double, 8> strands{};
    std::size_t i = 0;
    for (; i + strands.size() <= count; i += strands.size()) {
        for (std::size_t strand = 0; strand < strands.size(); ++strand) {
            strands[strand] += term(i + strand);
        }
    }
    for (; i < count; ++i) {
        strands[0] += term(i);
    }
    return std::accumulate(strands.begin(), strands.end(), 0.0);
}

/// One worker's share of everything in a Survey but the map.
class Statistics {
public:
    explicit Statistics(const Inspection& inspection)
        : inspection_(inspection),
          columns_per_bin_(divide_up(inspection.whole().columns.count, most_column_bins)),
          column_sums_(divide_up(inspection.whole().columns.count, columns_per_bin_)) {}

    void add(const Row& row) {
        for (const Quantity quantity : {Quantity::source, Quantity::decoded, Quantity::error}) {
            histograms_.at(static_cast<std::size_t>(quantity)).add(row.values(quantity), row.squared);
        }
        if (columns_per_bin_ == 1) {
            const auto sums = std::span{column_sums_}.subspan(row.columns.first, row.columns.count);
            std::ranges::transform(sums, row.squared, sums.begin(), std::plus{});
        } else {
            for (std::size_t i = 0; i < row.columns.count; ++i) {
                column_sums_[(row.columns.first + i) / columns_per_bin_] += row.squared[i];
            }
        }
        const std::size_t block_weights = inspection_.block_weights();
        for (std::size_t first = 0; first < row.columns.count; first += block_weights) {
            add_block(row, first, std::min<std::size_t>(block_weights, row.columns.count - first));
        }
    }

    void merge(const Statistics& other) {
        for (std::size_t i = 0; i < histograms_.size(); ++i) {
            histograms_[i].merge(other.histograms_[i]);
        }
        std::ranges::transform(column_sums_, other.column_sums_, column_sums_.begin(), std::plus{});
        total_ += other.total_;
        brushed_ += other.brushed_;
        non_finite_ += other.non_finite_;
        for (const RankedBlock& block : other.worst_.sorted()) {
            worst_.offer(block);
        }
        for (const RankedBlock& block : other.worst_weighted_.sorted()) {
            worst_weighted_.offer(block);
        }
    }

    void fill(Survey& survey) const {
        const std::span<const float> importance = inspection_.importance();
        const auto rows = static_cast<double>(survey.rows_read);
        survey.histograms = histograms_;
        survey.total = total_;
        survey.brushed = brushed_;
        survey.non_finite = non_finite_;
        survey.worst = worst_.sorted();
        survey.worst_weighted = worst_weighted_.sorted();

        survey.columns.columns_per_bin = columns_per_bin_;
        for (std::size_t bin = 0; bin < column_sums_.size(); ++bin) {
            const Stretch part =
                Stretch{bin * columns_per_bin_, columns_per_bin_}.within(inspection_.whole().columns);
            const auto width = static_cast<double>(part.count);
            survey.columns.mse.push_back(column_sums_[bin] / (rows * width));
            if (!importance.empty()) {
                survey.columns.importance.push_back(
                    sum_of(part.count, [&](std::size_t i) { return importance[part.first + i]; }) / width);
            }
        }
        if (non_finite_ == 0) {
            survey.mse = total_.squared_error / static_cast<double>(total_.weights);
            const double per_row = std::accumulate(importance.begin(), importance.end(), 0.0);
            if (per_row > 0 && std::isfinite(per_row)) {
                survey.weighted_mse = total_.weighted_squared_error / (rows * per_row);
            }
        }
    }

private:
    void add_block(const Row& row, std::size_t first, std::size_t count) {
        const double* squared = &row.squared[first];
        const float* importance =
            inspection_.importance().empty() ? nullptr : &inspection_.importance()[row.columns.first + first];
        const auto total_of = [&](std::uint64_t weights, const auto& term) {
            return ErrorTotal{weights, sum_of(count, term),
                              importance == nullptr ? 0 : sum_of(count, [&](std::size_t i) {
                                  return importance[i] * term(i);
                              })};
        };
        RankedBlock block{.place = {{row.number, 1}, {row.columns.first + first, count}},
                          .total = total_of(count, [&](std::size_t i) { return squared[i]; })};
        total_ += block.total;

        const auto errors = std::span{row.error}.subspan(first, count);
        if (row.has_non_finite) {
            const auto faults = std::ranges::count_if(errors, [](float error) { return std::isnan(error); });
            non_finite_ += static_cast<std::uint64_t>(faults);
            block.non_finite = faults != 0;
        }
        if (!row.brushed.empty()) {
            const std::uint8_t* brushed = &row.brushed[first];
            const std::uint32_t picked = std::accumulate(brushed, brushed + count, 0U);
            if (picked == 0) {
                return;
            }
            brushed_ += total_of(picked, [&](std::size_t i) { return brushed[i] * squared[i]; });
        }
        if (worst_.might_take(block) || (importance != nullptr && worst_weighted_.might_take(block))) {
            find_worst_weight(block, errors);
            worst_.offer(block);
            if (importance != nullptr) {
                worst_weighted_.offer(block);
            }
        }
    }

    static void find_worst_weight(RankedBlock& block, std::span<const float> errors) {
        for (const float error : errors) {
            block.max_abs_error = std::max(block.max_abs_error, std::abs(error));
        }
        const auto worst = std::ranges::find_if(errors, [&](float error) {
            return block.non_finite ? std::isnan(error) : std::abs(error) == block.max_abs_error;
        });
        block.worst = {block.place.rows.first,
                       block.place.columns.first + static_cast<std::uint64_t>(worst - errors.begin())};
    }

    const Inspection& inspection_;
    std::uint64_t columns_per_bin_;
    std::vector<double> column_sums_;
    std::array<Histogram, 3> histograms_;
    ErrorTotal total_;
    ErrorTotal brushed_;
    std::uint64_t non_finite_ = 0;
    Ranking worst_{&ErrorTotal::squared_error};
    Ranking worst_weighted_{&ErrorTotal::weighted_squared_error};
};

/// Also adds each row to its worker's statistics, unless there are none.
Map map_by(const Scan& scan, const Inspection& inspection, const MapRequest& request,
           std::uint64_t row_stride, std::span<Statistics> statistics, const Control& control) {
    const Grid grid = with_a_row_in_each_cell(request.grid, row_stride);
    Map map{grid, std::vector<Cell>(grid.across() * grid.down()), row_stride};
    std::mutex mutex;
    std::vector<Row> current(scan.workers());
    std::vector<CellGatherer> gatherers(scan.workers(), {map, mutex, inspection.importance()});
    scan.run(
        [&](std::size_t worker, const Rows& rows) {
            const std::size_t blocks = rows.differs.size() / rows.patch.rows;
            for (std::uint64_t index = 0; index < rows.patch.rows; ++index) {
                current[worker].load(rows, index, request.brush);
                gatherers[worker].add(current[worker], rows.differs.subspan(index * blocks, blocks));
                if (!statistics.empty()) {
                    statistics[worker].add(current[worker]);
                }
            }
        },
        control);
    std::ranges::for_each(gatherers, &CellGatherer::flush);
    return map;
}

} // namespace

ErrorTotal& ErrorTotal::operator+=(const ErrorTotal& other) {
    weights += other.weights;
    squared_error += other.squared_error;
    weighted_squared_error += other.weighted_squared_error;
    return *this;
}

Survey survey(const Inspection& inspection, std::uint64_t row_stride, const std::optional<Brush>& brush,
              const Control& control) {
    // Twice as wide as high, as a window shows it, and no finer than a large one does.
    const auto down = std::clamp<std::uint64_t>(
        static_cast<std::uint64_t>(std::sqrt(inspection.allowance().for_one_map() / sizeof(Cell) / 2)), 64,
        512);
    const MapRequest request{Grid::over(inspection.whole(), 2 * down, down), brush,
                             inspection.comparison() == Comparison::every_block};

    const Scan scan{inspection, request.grid.region, row_stride, request.compare};
    std::vector<Statistics> statistics(scan.workers(), Statistics{inspection});
    Survey result{.map = map_by(scan, inspection, request, row_stride, statistics, control),
                  .rows_read = scan.rows(),
                  .brush = brush};
    for (const Statistics& part : std::span{statistics}.subspan(1)) {
        statistics.front().merge(part);
    }
    statistics.front().fill(result);
    return result;
}

std::vector<std::uint64_t> sample_strides(const Inspection& inspection) {
    // The slowest encoder gets through the first sample in a blink. Together they add at most a sixth to the
    // work, and a matrix of few rows has none.
    constexpr std::uint64_t first_sample = 1 << 18;
    constexpr std::uint64_t growth = 16;
    constexpr std::uint64_t shortest_stride = 7;
    std::vector<std::uint64_t> strides;
    for (std::uint64_t weights = first_sample; strides.size() < 2; weights *= growth) {
        const std::uint64_t stride = stride_for(inspection.whole(), weights);
        if (stride < shortest_stride || (!strides.empty() && stride == strides.back())) {
            break;
        }
        strides.push_back(stride);
    }
    return strides;
}

Map draw_map(const Inspection& inspection, const MapRequest& request, const Control& control) {
    MapRequest inside = request;
    const Region& region = inside.grid.region = request.grid.region.within(inspection.whole());
    inside.compare = request.compare && has_blocks_to_compare(inspection.comparison());
    const bool is_sampled = inside.compare && inspection.comparison() == Comparison::sampled;
    const std::uint64_t row_stride =
        is_sampled
            ? stride_for({region.rows, inspection.readable(region.columns, true)}, sampled_reference_weights)
            : 1;
    return map_by({inspection, region, row_stride, inside.compare}, inspection, inside, row_stride, {},
                  control);
}

Position worst_weight(const Inspection& inspection, Region region, Layer layer,
                      const std::optional<Brush>& brush, const Control& control) {
    constexpr std::uint64_t side = 256;
    while (region.weights() > 1) {
        const Map map =
            draw_map(inspection, {Grid::over(region, side, side), brush, layer == Layer::differing}, control);
        if (map.cells.empty()) {
            break;
        }
        const Region worst = map.grid.region_of(worst_cell(map, layer));
        // Of a sampled cell, only the first row is sure to have been read.
        region = map.is_sampled() ? Region{{worst.rows.first, 1}, worst.columns} : worst;
    }
    return {region.rows.first, region.columns.first};
}

} // namespace bitlathe::inspect
