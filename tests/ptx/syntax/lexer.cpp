#include "tests/ptx/syntax/lexer.hpp"

#include "tests/ptx/syntax/ast.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace bitlathe::ptx {
namespace {

bool is_name_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '$' || c == '%';
}

size_t length_through(std::string_view text, std::string_view closer) {
    const size_t found = text.find(closer, 1);
    return found == std::string_view::npos ? text.size() : found + closer.size();
}

size_t token_length(std::string_view text) {
    if (text[0] == '"') {
        return length_through(text, "\"");
    }
    const bool is_directive = text[0] == '.';
    if (!is_directive && !is_name_character(text[0])) {
        return 1;
    }
    size_t length = 1;
    while (length < text.size()) {
        if (is_name_character(text[length]) || (text[length] == '.' && !is_directive)) {
            ++length;
        } else if (text.substr(length).starts_with("::")) {
            length += 2;
        } else {
            break;
        }
    }
    return length;
}

} // namespace

Lexer::Lexer(std::string_view text) : rest_{text} {
    advance();
}

std::string_view Lexer::next() {
    if (at_end()) {
        fail("the text ends too early");
    }
    const std::string_view token = token_;
    advance();
    return token;
}

bool Lexer::accept(std::string_view token) {
    if (token_ != token) {
        return false;
    }
    advance();
    return true;
}

void Lexer::expect(std::string_view token) {
    if (!accept(token)) {
        fail(fmt::format("expected '{}' but found '{}'", token, token_));
    }
}

void Lexer::skip_past(std::string_view token) {
    while (next() != token) {
    }
}

void Lexer::skip_line() {
    for (const int skipped = line_; !at_end() && line_ == skipped;) {
        advance();
    }
}

void Lexer::fail(const std::string& what) const {
    throw InvalidPtx{line_, what};
}

void Lexer::skip_blanks() {
    while (!rest_.empty()) {
        size_t length = 1;
        if (rest_.starts_with("//")) {
            length = length_through(rest_, "\n");
        } else if (rest_.starts_with("/*")) {
            length = length_through(rest_, "*/");
        } else if (static_cast<unsigned char>(rest_[0]) > ' ') {
            return;
        }
        line_ += static_cast<int>(std::count(rest_.begin(), rest_.begin() + length, '\n'));
        rest_.remove_prefix(length);
    }
}

void Lexer::advance() {
    skip_blanks();
    token_ = rest_.substr(0, rest_.empty() ? 0 : token_length(rest_));
    rest_.remove_prefix(token_.size());
}

} // namespace bitlathe::ptx
