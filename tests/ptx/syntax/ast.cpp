#include "tests/ptx/syntax/ast.hpp"

#include <bit>

namespace bitlathe::ptx {

std::optional<Type> type_named(std::string_view name) {
    using enum Type::Kind;
    static constexpr std::pair<std::string_view, Type> types[] = {
        {"f32", f32},          {"b32", b32},
        {"s32", s32},          {"u32", {Unsigned, 32}},
        {"pred", pred},        {"b64", b64},
        {"s64", {Signed, 64}}, {"u64", {Unsigned, 64}},
        {"f64", f64},          {"b16", {Bits, 16}},
        {"s16", {Signed, 16}}, {"u16", {Unsigned, 16}},
        {"f16", {Float, 16}},  {"bf16", {BrainFloat, 16}},
        {"b8", {Bits, 8}},     {"s8", {Signed, 8}},
        {"u8", {Unsigned, 8}}};
    for (const auto& [spelling, type] : types) {
        if (spelling == name) {
            return type;
        }
    }
    return std::nullopt;
}

std::optional<Space> space_named(std::string_view name) {
    static constexpr std::pair<std::string_view, Space> spaces[] = {
        {"reg", Space::Register}, {"param", Space::Param},   {"global", Space::Global},
        {"const", Space::Const},  {"shared", Space::Shared}, {"local", Space::Local}};
    for (const auto& [spelling, space] : spaces) {
        if (spelling == name) {
            return space;
        }
    }
    return std::nullopt;
}

uint64_t Operand::literal_bits(bool wide) const {
    if (kind == Kind::Single && wide) {
        return std::bit_cast<uint64_t>(double{std::bit_cast<float>(static_cast<uint32_t>(value))});
    }
    if (kind == Kind::Double && !wide) {
        return std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(value)));
    }
    return value;
}

} // namespace bitlathe::ptx
