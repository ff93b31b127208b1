#pragma once

#include "engine/backend/samples.hpp"
#include "kernels/cpu/kernels.hpp"
#include "tests/kernels/reference.hpp"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>

namespace bitlathe::testing {

/// A test that runs once for each type, under the type's name.
class EachType : public ::testing::TestWithParam<Type> {
public:
    static std::string name(const ::testing::TestParamInfo<Type>& test) {
        return std::string{info(test.param).name};
    }
};

/// A test that runs once for each instruction set, and is skipped on those that the processor lacks.
class EachIsa : public ::testing::TestWithParam<cpu::Isa> {
public:
    static std::string name(const ::testing::TestParamInfo<cpu::Isa>& test) {
        return std::string{cpu::name(test.param)};
    }

protected:
    void SetUp() override {
        if (!cpu::is_supported(GetParam())) {
            GTEST_SKIP() << "skipped: this processor lacks " << cpu::name(GetParam());
        }
    }

    static cpu::Kernels kernels() { return cpu::Kernels{GetParam()}; }
};

inline std::vector<cpu::Kernels> supported_kernels() {
    std::vector<cpu::Kernels> all;
    for (const cpu::Isa isa : cpu::built_isas) {
        if (cpu::is_supported(isa)) {
            all.emplace_back(isa);
        }
    }
    return all;
}

inline std::vector<ImportanceKind> importance_kinds(Type type) {
    if (info(type).importance == ImportanceUse::required) {
        return {ImportanceKind::mild, ImportanceKind::extreme};
    }
    return {ImportanceKind::none, ImportanceKind::mild, ImportanceKind::extreme};
}

/// The buffer starts dirty, and is exactly as long as it must be.
inline Bytes encode(const cpu::Kernels& kernels, Type type, std::span<const float> weights,
                    std::size_t row_length, std::span<const float> importance = {},
                    Faults* faults = nullptr) {
    Bytes blocks(info(type).bytes(weights.size()), std::byte{0xa5});
    const Faults found = kernels.encode(type, weights, row_length, importance, blocks);
    if (faults != nullptr) {
        *faults = found;
    }
    return blocks;
}

inline std::vector<float> decode(const cpu::Kernels& kernels, Type type, std::span<const std::byte> blocks) {
    std::vector<float> weights(blocks.size() / info(type).block_bytes * info(type).block_weights, NAN);
    kernels.decode(type, blocks, weights);
    return weights;
}

/// For comparing floats exactly. Which of two NaNs an operation passes on is up to the compiler.
inline std::vector<std::uint32_t> bits_of(std::span<const float> values) {
    std::vector<std::uint32_t> bits(values.size());
    std::ranges::transform(values, bits.begin(), [](float value) {
        return std::bit_cast<std::uint32_t>(std::isnan(value) ? NAN : value);
    });
    return bits;
}

} // namespace bitlathe::testing
