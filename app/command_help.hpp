#pragma once

#include <string>
#include <vector>

// What a command says about itself. Its help, its man page and its completions are all made from this.
namespace bitlathe {

struct FlagHelp {
    /// Such as `--output`, or `-o,--output`.
    std::string name;
    /// Empty if it takes no value. It also decides what a shell offers: see app/cli/help/completion.cpp.
    std::string value_name;
    std::string text;
    std::string heading = "Flags";

    bool operator==(const FlagHelp&) const = default;
};

struct CommandHelp {
    /// Such as `bitlathe quantize`.
    std::string name;
    /// The words that are not flags, and then any flags that are required.
    std::string words;
    std::string description;
    std::vector<std::string> examples;
    /// Paragraphs that follow the flags. One that starts with a blank is a table, and keeps its lines.
    std::vector<std::string> notes;
    std::vector<FlagHelp> flags;

    [[nodiscard]] std::string usage() const { return name + " [FLAGS]" + (words.empty() ? "" : " " + words); }
};

} // namespace bitlathe
