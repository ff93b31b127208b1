#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bitlathe {

/// Numbered as in GGUF files.
enum class ValueType : std::uint32_t {
    u8,
    i8,
    u16,
    i16,
    u32,
    i32,
    f32,
    boolean,
    string,
    array,
    u64,
    i64,
    f64
};

[[nodiscard]] std::string_view name(ValueType type);
[[nodiscard]] bool is_integer(ValueType type);
[[nodiscard]] bool is_real(ValueType type);
/// The bytes that a value takes, or 0 for strings and arrays.
[[nodiscard]] std::size_t fixed_size(ValueType type);

/// A metadata value, kept as the file encodes it. Copies share the bytes, so a vocabulary is never unpacked
/// or duplicated on its way to the output.
class Value {
public:
    /// `encoded` must be a well-formed value of this type.
    Value(ValueType type, std::string encoded);

    /// Nothing if the number does not fit the integer type.
    [[nodiscard]] static std::optional<Value> integer(ValueType type, std::int64_t number);
    [[nodiscard]] static Value u32(std::uint32_t number);
    [[nodiscard]] static Value f32(float number);
    [[nodiscard]] static Value f64(double number);
    [[nodiscard]] static Value boolean(bool truth);
    [[nodiscard]] static Value string(std::string_view text);
    /// `items` holds `count` encoded values.
    [[nodiscard]] static Value array(ValueType item_type, std::uint64_t count, std::string_view items);
    [[nodiscard]] static Value array(ValueType item_type, std::span<const Value> items);

    [[nodiscard]] ValueType type() const { return type_; }
    [[nodiscard]] std::string_view encoded() const { return *encoded_; }

    /// Each gives nothing for a value of another kind, or one out of its range.
    [[nodiscard]] std::optional<std::int64_t> as_integer() const;
    [[nodiscard]] std::optional<std::uint64_t> as_unsigned() const;
    [[nodiscard]] std::optional<double> as_real() const;
    [[nodiscard]] std::optional<bool> as_boolean() const;
    [[nodiscard]] std::optional<std::string_view> as_string() const;

    /// For arrays only.
    [[nodiscard]] ValueType item_type() const;
    [[nodiscard]] std::uint64_t item_count() const;
    [[nodiscard]] std::vector<Value> first_items(std::uint64_t most) const;
    /// Calls `visit` with each item as the file encodes it, until it returns false.
    void for_each_item(const std::function<bool(std::string_view)>& visit) const;

    /// Such as `u32` or `string[50257]`.
    [[nodiscard]] std::string type_label() const;
    /// One printable line, with long strings and arrays cut short.
    [[nodiscard]] std::string summary() const;

private:
    ValueType type_;
    std::shared_ptr<const std::string> encoded_;
};

/// Keys and values, in file order.
class Metadata {
public:
    struct Entry {
        std::string key;
        Value value;
    };

    Metadata() = default;
    /// The keys must differ.
    explicit Metadata(std::vector<Entry> entries) : entries_(std::move(entries)) {}

    [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
    [[nodiscard]] const Value* find(std::string_view key) const;
    [[nodiscard]] std::optional<std::int64_t> integer(std::string_view key) const;
    [[nodiscard]] std::optional<std::string_view> string(std::string_view key) const;

    /// Puts the key last, whether or not it was present, as llama.cpp does.
    void set(std::string_view key, Value value);
    /// Changes a key that is present, where it stands.
    void replace(std::string_view key, Value value);
    void erase(std::string_view key);

private:
    std::vector<Entry> entries_;
};

} // namespace bitlathe
