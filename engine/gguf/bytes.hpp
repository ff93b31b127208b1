#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

// Numbers and strings as GGUF stores them.
namespace bitlathe::gguf {

static_assert(std::endian::native == std::endian::little,
              "files are read and written without swapping bytes");

/// `bytes` must be long enough.
template <class Number>
[[nodiscard]] Number load(std::string_view bytes) {
    Number number{};
    bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
}

template <class Number>
void append(std::string& bytes, Number number) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

inline void append_string(std::string& bytes, std::string_view text) {
    append<std::uint64_t>(bytes, text.size());
    bytes += text;
}

[[nodiscard]] constexpr std::uint64_t round_up(std::uint64_t bytes, std::uint64_t alignment) {
    return (bytes + alignment - 1) / alignment * alignment;
}

} // namespace bitlathe::gguf
