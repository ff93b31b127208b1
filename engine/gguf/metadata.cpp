#include "engine/gguf/metadata.hpp"

#include "engine/gguf/bytes.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace bitlathe {
namespace {

using gguf::load;

enum class ValueKind { unsigned_integer, signed_integer, real, other };

struct ValueTypeInfo {
    std::string_view name;
    std::size_t size;
    ValueKind kind;
};

const ValueTypeInfo& value_info(ValueType type) {
    using enum ValueKind;
    static constexpr std::array<ValueTypeInfo, 13> table{{
        {"u8", 1, unsigned_integer},
        {"i8", 1, signed_integer},
        {"u16", 2, unsigned_integer},
        {"i16", 2, signed_integer},
        {"u32", 4, unsigned_integer},
        {"i32", 4, signed_integer},
        {"f32", 4, real},
        {"bool", 1, other},
        {"string", 0, other},
        {"array", 0, other},
        {"u64", 8, unsigned_integer},
        {"i64", 8, signed_integer},
        {"f64", 8, real},
    }};
    return table.at(static_cast<std::size_t>(type));
}

constexpr std::size_t length_bytes = sizeof(std::uint64_t);
constexpr std::size_t array_prefix_bytes = sizeof(ValueType) + length_bytes;

template <class Number>
std::string encode(Number number) {
    std::string bytes;
    gguf::append(bytes, number);
    return bytes;
}

/// The size of the value that `bytes` starts with.
std::size_t encoded_size(ValueType type, std::string_view bytes) {
    if (type == ValueType::string) {
        return length_bytes + load<std::uint64_t>(bytes);
    }
    if (type != ValueType::array) {
        return fixed_size(type);
    }
    const auto item_type = load<ValueType>(bytes);
    std::size_t size = array_prefix_bytes;
    for (auto count = load<std::uint64_t>(bytes.substr(sizeof item_type)); count > 0; --count) {
        size += encoded_size(item_type, bytes.substr(size));
    }
    return size;
}

bool is_negative(const Value& value) {
    return value_info(value.type()).kind == ValueKind::signed_integer && (value.encoded().back() & 0x80) != 0;
}

/// An integer of any width, extended to 64 bits.
std::uint64_t integer_bits(const Value& value) {
    std::string bytes{value.encoded()};
    bytes.resize(sizeof(std::uint64_t), is_negative(value) ? '\xff' : '\0');
    return load<std::uint64_t>(bytes);
}

} // namespace

std::string_view name(ValueType type) {
    return value_info(type).name;
}

bool is_integer(ValueType type) {
    const ValueKind kind = value_info(type).kind;
    return kind == ValueKind::unsigned_integer || kind == ValueKind::signed_integer;
}

bool is_real(ValueType type) {
    return value_info(type).kind == ValueKind::real;
}

std::size_t fixed_size(ValueType type) {
    return value_info(type).size;
}

Value::Value(ValueType type, std::string encoded)
    : type_(type), encoded_(std::make_shared<const std::string>(std::move(encoded))) {}

std::optional<Value> Value::integer(ValueType type, std::int64_t number) {
    Value value{type, encode(number).substr(0, fixed_size(type))};
    return value.as_integer() == number ? std::optional{std::move(value)} : std::nullopt;
}

Value Value::u32(std::uint32_t number) {
    return {ValueType::u32, encode(number)};
}

Value Value::f32(float number) {
    return {ValueType::f32, encode(number)};
}

Value Value::f64(double number) {
    return {ValueType::f64, encode(number)};
}

Value Value::boolean(bool truth) {
    return {ValueType::boolean, encode<std::uint8_t>(truth ? 1 : 0)};
}

Value Value::string(std::string_view text) {
    std::string bytes;
    gguf::append_string(bytes, text);
    return {ValueType::string, std::move(bytes)};
}

Value Value::array(ValueType item_type, std::uint64_t count, std::string_view items) {
    return {ValueType::array, (encode(item_type) + encode(count)).append(items)};
}

Value Value::array(ValueType item_type, std::span<const Value> items) {
    std::string bytes;
    for (const Value& item : items) {
        bytes += item.encoded();
    }
    return array(item_type, items.size(), bytes);
}

std::optional<std::int64_t> Value::as_integer() const {
    if (!is_integer(type_)) {
        return std::nullopt;
    }
    const auto number = static_cast<std::int64_t>(integer_bits(*this));
    return (number < 0) == is_negative(*this) ? std::optional{number} : std::nullopt;
}

std::optional<std::uint64_t> Value::as_unsigned() const {
    return is_integer(type_) && !is_negative(*this) ? std::optional{integer_bits(*this)} : std::nullopt;
}

std::optional<double> Value::as_real() const {
    if (!is_real(type_)) {
        return std::nullopt;
    }
    return type_ == ValueType::f32 ? load<float>(encoded()) : load<double>(encoded());
}

std::optional<bool> Value::as_boolean() const {
    return type_ == ValueType::boolean ? std::optional{encoded().front() != 0} : std::nullopt;
}

std::optional<std::string_view> Value::as_string() const {
    return type_ == ValueType::string ? std::optional{encoded().substr(length_bytes)} : std::nullopt;
}

ValueType Value::item_type() const {
    return load<ValueType>(encoded());
}

std::uint64_t Value::item_count() const {
    return load<std::uint64_t>(encoded().substr(sizeof(ValueType)));
}

void Value::for_each_item(const std::function<bool(std::string_view)>& visit) const {
    const ValueType type = item_type();
    for (std::string_view rest = encoded().substr(array_prefix_bytes); !rest.empty();) {
        const std::size_t size = encoded_size(type, rest);
        if (!visit(rest.substr(0, size))) {
            return;
        }
        rest.remove_prefix(size);
    }
}

std::vector<Value> Value::first_items(std::uint64_t most) const {
    std::vector<Value> items;
    for_each_item([&](std::string_view item) {
        if (items.size() < most) {
            items.emplace_back(item_type(), std::string{item});
        }
        return items.size() < most;
    });
    return items;
}

std::string Value::type_label() const {
    return type_ == ValueType::array ? fmt::format("{}[{}]", name(item_type()), item_count())
                                     : std::string{name(type_)};
}

std::string Value::summary() const {
    switch (type_) {
    case ValueType::f32:
        return fmt::format("{}", load<float>(encoded()));
    case ValueType::f64:
        return fmt::format("{}", load<double>(encoded()));
    case ValueType::boolean:
        return *as_boolean() ? "true" : "false";
    case ValueType::string:
        return excerpt(*as_string());
    case ValueType::array: {
        constexpr std::uint64_t shown = 6;
        std::string items;
        for (const Value& item : first_items(shown)) {
            items += items.empty() ? "" : ", ";
            items += item.type() == ValueType::array ? item.type_label() : item.summary();
        }
        return fmt::format("[{}{}]", items, item_count() > shown ? ", ..." : "");
    }
    default:
        return is_negative(*this) ? std::to_string(*as_integer()) : std::to_string(*as_unsigned());
    }
}

const Value* Metadata::find(std::string_view key) const {
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    return found == entries_.end() ? nullptr : &found->value;
}

std::optional<std::int64_t> Metadata::integer(std::string_view key) const {
    const Value* value = find(key);
    return value == nullptr ? std::nullopt : value->as_integer();
}

std::optional<std::string_view> Metadata::string(std::string_view key) const {
    const Value* value = find(key);
    return value == nullptr ? std::nullopt : value->as_string();
}

void Metadata::set(std::string_view key, Value value) {
    Entry entry{std::string{key}, std::move(value)};
    erase(entry.key);
    entries_.push_back(std::move(entry));
}

void Metadata::replace(std::string_view key, Value value) {
    if (const auto found = std::ranges::find(entries_, key, &Entry::key); found != entries_.end()) {
        found->value = std::move(value);
    }
}

void Metadata::erase(std::string_view key) {
    if (const auto found = std::ranges::find(entries_, key, &Entry::key); found != entries_.end()) {
        entries_.erase(found);
    }
}

} // namespace bitlathe
