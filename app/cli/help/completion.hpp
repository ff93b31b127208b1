#pragma once

#include "app/cli/commands.hpp"

#include <string>
#include <string_view>

namespace bitlathe::cli {

/// What a shell should offer for the last of the words, which follow `bitlathe` or `bitlathe-studio` and have
/// lost their quotes. The answer has these lines:
///
/// 1. The paths that the shell is to add: `none`, `folders`, `files`, or extensions such as `gguf|bitlathe`.
/// 2. The start of the word that is finished, such as `--types=Q8_0,`.
/// 3. And so on: each choice for the rest of the word, a tab, and a description that may be empty.
[[nodiscard]] std::string completions(std::string_view program, Arguments words);

} // namespace bitlathe::cli
