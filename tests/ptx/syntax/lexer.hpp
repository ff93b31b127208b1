#pragma once

#include <string>
#include <string_view>

namespace bitlathe::ptx {

/// Splits PTX into words (`ld.global.u32`, `%tid.x`, `0f3F800000`), directives (`.reg`), strings and single
/// punctuation marks. The token after the last is empty.
class Lexer {
public:
    explicit Lexer(std::string_view text);

    std::string_view peek() const { return token_; }
    int line() const { return line_; }
    bool at_end() const { return token_.empty(); }
    bool at_directive() const { return token_.starts_with('.'); }

    std::string_view next();
    bool accept(std::string_view token);
    void expect(std::string_view token);
    void skip_past(std::string_view token);
    void skip_line();

    [[noreturn]] void fail(const std::string& what) const;

private:
    void skip_blanks();
    void advance();

    std::string_view rest_;
    std::string_view token_;
    int line_ = 1;
};

} // namespace bitlathe::ptx
