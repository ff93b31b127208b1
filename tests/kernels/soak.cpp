// kernel_soak BLOCKS [TYPE...]: compares at least BLOCKS blocks of each type with the reference library, over
// every kind of row and importance, on every instruction set.

#include "engine/backend/samples.hpp"
#include "kernels/cpu/kernels.hpp"
#include "tests/kernels/reference.hpp"

#include <fmt/format.h>

using namespace bitlathe;
using namespace bitlathe::testing;

namespace {

/// Prints a line for the type, and one for each of the first few differences.
bool soak(const Reference& reference, Type type, std::size_t wanted_blocks) {
    constexpr std::size_t rows = 61;
    constexpr std::size_t row_length = 768;
    const TypeInfo& format = info(type);
    std::size_t blocks = 0;
    std::size_t repaired = 0;
    std::size_t different = 0;
    for (std::uint64_t seed = 0; blocks < wanted_blocks; ++seed) {
        const auto kind = static_cast<ImportanceKind>(seed % 3);
        if (kind == ImportanceKind::none && format.importance == ImportanceUse::required) {
            continue;
        }
        const std::vector<float> weights = sample_mixed_rows(rows, row_length, seed);
        const std::vector<float> importance = sample_importance(kind, row_length, seed);
        Bytes theirs(format.bytes(weights.size()));
        reference.encode(type, weights, row_length, importance, theirs);
        blocks += weights.size() / format.block_weights;

        for (const cpu::Isa isa : cpu::all_isas) {
            // Scalar code is as slow as the reference, so it takes a share of the seeds.
            if (!cpu::is_supported(isa) || (isa == cpu::Isa::scalar && seed % 16 > 2)) {
                continue;
            }
            Bytes ours(theirs.size());
            cpu::Kernels{isa}.encode(type, weights, row_length, importance, ours);
            const Agreement agreement = compare_blocks(reference, type, ours, theirs);
            repaired += isa == cpu::best_isa() ? agreement.repaired : 0;
            for (const std::size_t block : agreement.different) {
                if (++different <= 5) {
                    fmt::print("  {} on {}: seed {}, row {}, block {}\n", format.name, cpu::name(isa), seed,
                               block * format.block_weights / row_length, block);
                }
            }
        }
    }
    fmt::print("{:8} {} blocks, {} different, {} finite where the reference's are not\n", format.name, blocks,
               different, repaired);
    std::fflush(stdout);
    return different == 0;
}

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
    bool identical = true;
    for (const Type type : types) {
        identical = (!Reference::has(type) || soak(*reference, type, std::stoul(argv[1]))) && identical;
    }
    return identical ? 0 : 2;
} catch (const std::exception& error) {
    std::fprintf(stderr, "kernel_soak: %s\n", error.what());
    return 1;
}
