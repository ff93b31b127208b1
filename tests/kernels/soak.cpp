// kernel_soak BLOCKS [TYPE...]: compares at least BLOCKS blocks of each type with the reference library, over
// every kind of row and importance, on every available device.

#include "engine/backend/backend.hpp"
#include "engine/backend/samples.hpp"
#include "engine/os/process.hpp"
#include "tests/kernels/reference.hpp"

#include <fmt/format.h>

#include <atomic>
#include <future>

using namespace bitlathe;
using namespace bitlathe::testing;

namespace {

using Backends = std::vector<std::unique_ptr<Backend>>;

class Soak {
public:
    Soak(const Reference& reference, const Backends& backends, Type type, std::size_t wanted_blocks)
        : reference_{reference}, backends_{backends}, format_{info(type)}, wanted_blocks_{wanted_blocks} {}

    /// Prints a line for the type, and one for each of the first few differences.
    bool run() {
        std::vector<std::future<void>> threads(os::processors());
        std::ranges::generate(threads, [&] { return std::async(std::launch::async, [&] { take_seeds(); }); });
        std::ranges::for_each(threads, &std::future<void>::get);
        fmt::print("{:8} {} blocks, {} different, {} finite where the reference's are not\n", format_.name,
                   blocks_.load(), different_.load(), repaired_.load());
        std::fflush(stdout);
        return different_ == 0;
    }

private:
    static constexpr std::size_t rows = 61;
    static constexpr std::size_t row_length = 768;

    void take_seeds() {
        std::vector<std::unique_ptr<Worker>> workers;
        for (const std::unique_ptr<Backend>& backend : backends_) {
            workers.push_back(backend->make_worker(0, 0));
        }
        while (blocks_ < wanted_blocks_) {
            const std::uint64_t seed = next_seed_++;
            const auto kind = static_cast<ImportanceKind>(seed % 3);
            if (kind != ImportanceKind::none || format_.importance != ImportanceUse::required) {
                blocks_ += rows * row_length / format_.block_weights;
                compare(workers, seed, sample_importance(kind, row_length, seed));
            }
        }
    }

    void compare(std::span<const std::unique_ptr<Worker>> workers, std::uint64_t seed,
                 std::span<const float> importance) {
        const std::vector<float> weights = sample_mixed_rows(rows, row_length, seed);
        Bytes theirs(format_.bytes(weights.size()));
        reference_.encode(format_.type, weights, row_length, importance, theirs);

        for (std::size_t device = 0; device < workers.size(); ++device) {
            const std::string name = backends_[device]->name();
            // Scalar code is as slow as the reference, so it takes only a share of the seeds.
            if (device > 0 && name == "cpu:scalar" && seed % 24 > 2) {
                continue;
            }
            Bytes ours(theirs.size());
            workers[device]->process({.rows = rows,
                                      .row_length = row_length,
                                      .source = std::as_bytes(std::span{weights}),
                                      .importance = importance,
                                      .target_type = format_.type,
                                      .encoded = ours});
            const Agreement agreement = compare_blocks(reference_, format_.type, ours, theirs);
            repaired_ += device == 0 ? agreement.repaired : 0;
            for (const std::size_t block : agreement.different) {
                if (++different_ <= 8) {
                    fmt::print("  {} on {}: seed {}, row {}, block {}\n", format_.name, name, seed,
                               block * format_.block_weights / row_length, block);
                }
            }
        }
    }

    const Reference& reference_;
    const Backends& backends_;
    const TypeInfo& format_;
    std::size_t wanted_blocks_;
    std::atomic<std::uint64_t> next_seed_ = 0;
    std::atomic<std::size_t> blocks_ = 0;
    std::atomic<std::size_t> repaired_ = 0;
    std::atomic<std::size_t> different_ = 0;
};

} // namespace

int main(int argc, char** argv) try {
    const Reference* reference = Reference::find();
    if (argc < 2 || reference == nullptr) {
        throw std::runtime_error{argc < 2 ? "usage: kernel_soak BLOCKS [TYPE...]" : Reference::missing};
    }
    std::vector<Type> types = argc == 2 ? encodable_types() : std::vector<Type>{};
    for (int i = 2; i < argc; ++i) {
        types.push_back(type_from_name(argv[i]).value());
    }
    Backends backends;
    for (const DeviceStatus& device : list_devices()) {
        fmt::print("{}: {}{}\n", device.name, device.available ? "" : "skipped: ", device.detail);
        if (device.available) {
            backends.push_back(open_backend(device.name));
        }
    }
    bool identical = true;
    for (const Type type : types) {
        if (Reference::has(type)) {
            identical = Soak{*reference, backends, type, std::stoul(argv[1])}.run() && identical;
        }
    }
    return identical ? 0 : 2;
} catch (const std::exception& error) {
    std::fprintf(stderr, "kernel_soak: %s\n", error.what());
    return 1;
}
