// A dissected block's named numbers must give its weights, by the formulas that define the types.

#include "kernels/formats/dissect.hpp"
#include "tests/kernels/fixtures.hpp"

#include <map>

namespace bitlathe::testing {
namespace {

using ::testing::ElementsAre;

const BlockField* find_field(const DissectedBlock& block, std::string_view name) {
    const auto found = std::ranges::find(block.fields, name, &BlockField::name);
    return found == block.fields.end() ? nullptr : &*found;
}

/// The value of a field that applies to a weight.
float value_at(const DissectedBlock& block, std::string_view name, std::size_t weight, float otherwise) {
    const BlockField* field = find_field(block, name);
    return field == nullptr ? otherwise
                            : field->values.at(weight * field->values.size() / block.weights.size());
}

float expected_scale(Type type, const DissectedBlock& block, std::size_t weight) {
    using enum Type;
    static const std::map<Type, float> odd_steps{{IQ1_S, 0.125F},  {IQ1_M, 0.125F}, {IQ2_XXS, 0.125F},
                                                 {IQ2_XS, 0.125F}, {IQ2_S, 0.125F}, {IQ3_XXS, 0.25F},
                                                 {IQ3_S, 1.0F}};
    const float scale = value_at(block, type == NVFP4 ? "scales" : "d", weight, NAN);
    const float sub_scale = value_at(block, "sub-scales", weight, 1);
    return scale * (odd_steps.contains(type) ? (2 * sub_scale + 1) * odd_steps.at(type) : sub_scale);
}

class Dissect : public EachType {};

TEST_P(Dissect, AccountsForEveryWeight) {
    const TypeInfo& type = info(GetParam());
    const Bytes blocks = sample_blocks(type.type, 8, 1);
    std::map<float, int> level_of_code;
    for (std::size_t at = 0; at < blocks.size(); at += type.block_bytes) {
        const auto bytes = std::span{blocks}.subspan(at, type.block_bytes);
        const DissectedBlock block = dissect(type.type, bytes);
        ASSERT_EQ(block.weights, decode(cpu::Kernels{}, type.type, bytes));
        ASSERT_EQ(block.fields.empty(), !type.is_quantized());
        ASSERT_EQ(block.levels.size(), type.is_quantized() ? type.block_weights : 0);
        EXPECT_TRUE(std::ranges::is_sorted(block.fields, {}, &BlockField::kind));

        for (std::size_t i = 0; i < block.levels.size(); ++i) {
            const int level = block.levels[i];
            ASSERT_EQ(block.scales[i] * static_cast<float>(level) + block.offsets[i], block.weights[i]);
            ASSERT_EQ(block.scales[i], expected_scale(type.type, block, i));
            ASSERT_EQ(block.offsets[i],
                      value_at(block, "m", i, 0) -
                          value_at(block, "dmin", i, 0) * value_at(block, "sub-minimums", i, 0));
            if (find_field(block, "codes") != nullptr) {
                ASSERT_EQ(level_of_code.emplace(value_at(block, "codes", i, NAN), level).first->second,
                          level);
            } else if (find_field(block, "signs") != nullptr) {
                ASSERT_EQ((static_cast<int>(value_at(block, "signs", i, 0)) >> (i % 8) & 1) == 1, level < 0);
            } else {
                ASSERT_EQ(level & 7, value_at(block, "shifts", i, NAN) == 1 ? 7 : 1);
            }
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Kernels, Dissect, ::testing::ValuesIn(encodable_types()), EachType::name);

TEST(DissectByHand, Iq2Xs) {
    // A scale of 2. The first group has index 0x105 and signs 0000001, whose parity sets the eighth.
    Bytes bytes(74);
    bytes[1] = std::byte{0x40};
    bytes[2] = std::byte{0x05};
    bytes[3] = std::byte{0x03};
    bytes[66] = std::byte{0x93};
    const DissectedBlock block = dissect(Type::IQ2_XS, bytes);
    std::vector<std::pair<std::string_view, float>> firsts;
    std::ranges::transform(block.fields, std::back_inserter(firsts), [](const BlockField& field) {
        return std::pair{field.name, field.values.front()};
    });
    using ::testing::Pair;
    EXPECT_THAT(firsts, ElementsAre(Pair("d", 2), Pair("sub-scales", 3), Pair("grid indices", 0x105),
                                    Pair("signs", 0x81)));
    EXPECT_EQ(block.weights[16], 2 * 9.5F / 4 * 8);
}

TEST(DissectByHand, RefusesWhatIsNotOneBlock) {
    EXPECT_THROW(std::ignore = dissect(Type::Q4_0, Bytes(17)), std::invalid_argument);
    EXPECT_THROW(std::ignore = dissect(Type::I8, Bytes(1)), std::invalid_argument);
}

} // namespace
} // namespace bitlathe::testing
