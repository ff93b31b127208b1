// Prints a digest of every kernel's output on generated rows, for comparing one architecture with another.
// Usage: kernel_digests INSTRUCTION-SET

#include "kernels/matvec/matvec.hpp"
#include "tests/kernels/checksums.hpp"

#include <fmt/format.h>

namespace bitlathe::testing {
namespace {

constexpr std::size_t rows = 9;
constexpr std::size_t row_length = 768;

template <class Item>
std::uint64_t digest_of(const std::vector<Item>& items) {
    Checksum checksum;
    checksum.add(std::as_bytes(std::span{items}));
    return checksum.value;
}

void print_encoding(const cpu::Kernels& kernels, Type type, RowKind row_kind, ImportanceKind importance_kind,
                    Effort effort) {
    const std::vector<float> weights = sample_rows(row_kind, rows, row_length, 1);
    const std::vector<float> importance = sample_importance(importance_kind, row_length, 1);
    Bytes blocks(info(type).bytes(weights.size()));
    const Faults faults = kernels.encode(type, weights, row_length, importance, blocks, effort);
    const std::vector<float> decoded = decode(kernels, type, blocks);
    std::vector<ErrorSums> sums(rows);
    kernels.sum_errors(weights, decoded, row_length, importance, sums);
    fmt::print("{} rows {} importance {} effort {}: blocks {:x} faults {} {} weights {:x} sums {:x}\n",
               info(type).name, static_cast<int>(row_kind), static_cast<int>(importance_kind),
               static_cast<int>(effort), digest_of(blocks), faults.non_finite, faults.overflow,
               digest_of(bits_of(decoded)), digest_of(sums));
}

void print_products(cpu::Isa isa, Type type) {
    const Bytes matrix = sample_blocks(type, rows * row_length / info(type).block_weights, 2);
    for (const std::size_t columns : {1, 3, 8}) {
        const Activations activations = ActivationSampler{columns, 3}.sample(row_length);
        std::vector<float> outputs(rows * columns);
        cpu::multiply({type, rows, row_length, matrix, columns, activations.blocks, outputs}, isa);
        fmt::print("{} times {} columns: {:x}\n", info(type).name, columns, digest_of(bits_of(outputs)));
    }
}

void print_digests(cpu::Isa isa) {
    const cpu::Kernels kernels{isa};
    for (const Type type : encodable_types()) {
        for (const ImportanceKind importance : importance_kinds(type)) {
            for (const RowKind kind : all_row_kinds) {
                print_encoding(kernels, type, kind, importance, Effort::exact);
                if (has_best_effort(type) && importance != ImportanceKind::none) {
                    print_encoding(kernels, type, kind, importance, Effort::best);
                }
            }
        }
        print_products(isa, type);
    }
}

} // namespace
} // namespace bitlathe::testing

int main(int argc, char** argv) {
    const auto isa = argc == 2 ? bitlathe::cpu::isa_named(argv[1]) : std::nullopt;
    if (!isa || !bitlathe::cpu::is_supported(*isa)) {
        fmt::print(stderr, "name an instruction set that this processor has, such as scalar\n");
        return 1;
    }
    bitlathe::testing::print_digests(*isa);
}
