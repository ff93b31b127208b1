#pragma once

#include "app/command_help.hpp"

#include <string>
#include <string_view>

namespace bitlathe::cli {

/// What `bitlathe --help` prints.
[[nodiscard]] std::string overview_text();
/// What `bitlathe COMMAND --help` prints.
[[nodiscard]] std::string help_text(const CommandHelp& help);

/// Breaks the text at blanks, putting `line_break` between lines of at most `width` characters.
[[nodiscard]] std::string wrapped(std::string_view text, std::size_t width, std::string_view line_break);

} // namespace bitlathe::cli
