#include "engine/gguf/cursor.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace bitlathe::gguf {

void Cursor::skip(std::uint64_t count) {
    require(count);
    position_ += count;
}

void Cursor::fail(std::string_view cause) const {
    file_.fail(subject_.empty() ? std::string{cause} : fmt::format("{}: {}", subject_, cause));
}

void Cursor::require(std::uint64_t count) const {
    if (count > remaining()) {
        fail(fmt::format("the file is cut short: it ends after {} bytes", file_.size()));
    }
}

void Cursor::refill(std::size_t count) {
    constexpr std::size_t read_ahead = 64 << 10;
    require(count);
    buffer_start_ = position_;
    buffer_.resize(std::min<std::uint64_t>(std::max(count, read_ahead), remaining()));
    file_.read(buffer_start_, std::as_writable_bytes(std::span{buffer_}));
}

void Cursor::refuse_count(std::uint64_t count, std::uint64_t limit, std::string_view what) const {
    if (count > limit) {
        fail(fmt::format("{} {} is over the limit of {}", count, what, limit));
    }
    fail(fmt::format("the file is cut short or damaged: it has no room for {} {}", count, what));
}

} // namespace bitlathe::gguf
