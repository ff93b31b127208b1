#include "kernels/formats/dissect.hpp"

#include "all_formats.hpp"

#include <stdexcept>

namespace bitlathe {
namespace {

template <class Format>
class OneBlock {
public:
    explicit OneBlock(std::span<const std::byte> bytes) { std::memcpy(words_, bytes.data(), bytes.size()); }

    [[nodiscard]] std::int32_t word(int index) const { return words_[index]; }
    [[nodiscard]] const std::int32_t* grid() const { return Format::Grid::points(); }

private:
    std::int32_t words_[(Format::block_bytes + 3) / 4] = {};
};

/// Takes down what a format's `describe` names. `items` is a Spread, or a function of an item's index.
template <class Format>
struct FieldList {
    const OneBlock<Format>& packed;
    std::vector<BlockField>& fields;

    void scale(std::string_view name, float value) {
        fields.push_back({name, BlockField::Kind::scale, {value}});
    }
    void scales(std::string_view name, int count, auto items) {
        add(name, BlockField::Kind::scale, count, items);
    }
    void sub_scales(std::string_view name, auto items) {
        add(name, BlockField::Kind::sub_scale, Format::parts, items);
    }
    void codes(std::string_view name, int count, auto items) {
        add(name, BlockField::Kind::code, count, items);
    }

private:
    void add(std::string_view name, BlockField::Kind kind, int count, auto items) {
        std::vector<float> values(count);
        for (int i = 0; i < count; ++i) {
            if constexpr (requires { items(i); }) {
                values[i] = static_cast<float>(items(i));
            } else {
                values[i] = static_cast<float>(items.get(packed, i));
            }
        }
        fields.push_back({name, kind, std::move(values)});
    }
};

template <class Format>
DissectedBlock dissect_as(std::span<const std::byte> bytes) {
    DissectedBlock block;
    if constexpr (scalar::StoresFloats<Format>) {
        typename Format::Stored stored = 0;
        std::memcpy(&stored, bytes.data(), sizeof stored);
        block.weights = {Format::decode(stored)};
    } else {
        const OneBlock<Format> packed{bytes};
        FieldList<Format> list{packed, block.fields};
        Format::describe(packed, list);

        block.levels.resize(Format::block_weights);
        block.scales = block.offsets = block.weights = std::vector<float>(Format::block_weights);
        for (int part = 0; part < Format::parts; ++part) {
            const auto unpacked = Format::unpack(packed, part);
            const auto weights = scalar::weights_of(unpacked);
            for (int i = 0; i < Format::part_size; ++i) {
                const int at = part * Format::part_size + i;
                block.levels[at] = scalar::signed_byte(unpacked.levels[i / 4] >> (i % 4 * 8));
                block.scales[at] = unpacked.scale;
                if constexpr (scalar::HasOffset<decltype(unpacked)>) {
                    block.offsets[at] = unpacked.offset;
                }
                block.weights[at] = weights[i];
            }
        }
    }
    return block;
}

} // namespace

DissectedBlock dissect(Type type, std::span<const std::byte> block) {
    static constexpr std::array dissectors{
#define FORMAT(name, ...) dissect_as<scalar::name>,
#define OPAQUE(...)
#include "kernels/formats.def"
    };
    const TypeInfo& format = info(type);
    if (!format.has_kernels || block.size() != format.block_bytes) {
        throw std::invalid_argument{"the bytes are not one block of a type with a decoder"};
    }
    return dissectors.at(place_of(type))(block);
}

} // namespace bitlathe
