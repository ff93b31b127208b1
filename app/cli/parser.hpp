#pragma once

#include "app/cli/commands.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace bitlathe::cli {

/// One command's flags, which may stand anywhere among its other words. It wraps CLI11, so that only one file
/// has to compile that library.
class Parser {
public:
    /// For `bitlathe COMMAND [FLAGS] WORDS`.
    Parser(const std::string& command, const std::string& words, const std::string& description);
    ~Parser();

    /// Starts a heading in the help, for the flags added after it.
    void heading(const std::string& title);
    void footer(const std::string& text);

    void flag(const std::string& name, bool& target, const std::string& help);
    /// If it is repeated, the last value wins.
    void option(const std::string& name, const std::string& value_name, std::string& target,
                const std::string& help);
    /// Calls `take` with each value, in command-line order. An Error from it gets the flag's name put in
    /// front.
    void option(const std::string& name, const std::string& value_name,
                std::function<void(const std::string&)> take, const std::string& help);

    /// Returns the words that are not flags, or nothing if it has printed the help. Throws Error.
    [[nodiscard]] std::optional<std::vector<std::string>> parse(Arguments arguments, std::size_t fewest_words,
                                                                std::size_t most_words);

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace bitlathe::cli
