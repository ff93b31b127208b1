#pragma once

#include "engine/gguf/bytes.hpp"
#include "engine/os/input_file.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace bitlathe::gguf {

/// Reads a file from its start, through a buffer. It never reads or allocates past the file's end.
class Cursor {
public:
    explicit Cursor(const os::InputFile& file) : file_(file) {}

    [[nodiscard]] std::uint64_t position() const { return position_; }
    [[nodiscard]] std::uint64_t remaining() const { return file_.size() - position_; }

    /// The next bytes, valid until the next call. Check `count` against a limit first.
    [[nodiscard]] std::string_view take(std::size_t count) {
        if (position_ + count > buffer_start_ + buffer_.size()) {
            refill(count);
        }
        position_ += count;
        return {buffer_.data() + (position_ - count - buffer_start_), count};
    }

    template <class Number>
    [[nodiscard]] Number read() {
        return load<Number>(take(sizeof(Number)));
    }

    void skip(std::uint64_t count);

    /// Throws unless `count` things, of at least `bytes_each`, are within the limit and the rest of the file.
    void check_count(std::uint64_t count, std::uint64_t bytes_each, std::uint64_t limit,
                     std::string_view what) const {
        if (count > limit || count * bytes_each > remaining()) {
            refuse_count(count, limit, what);
        }
    }

    /// Says what is being read, for messages, such as `tensor 'output.weight'`.
    void now_reading(std::string subject) { subject_ = std::move(subject); }
    [[noreturn]] void fail(std::string_view cause) const;

private:
    void require(std::uint64_t count) const;
    void refill(std::size_t count);
    [[noreturn]] void refuse_count(std::uint64_t count, std::uint64_t limit, std::string_view what) const;

    const os::InputFile& file_;
    std::uint64_t position_ = 0;
    std::string buffer_;
    std::uint64_t buffer_start_ = 0;
    std::string subject_;
};

} // namespace bitlathe::gguf
