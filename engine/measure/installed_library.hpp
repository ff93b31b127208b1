#pragma once

#include <string>
#include <vector>

namespace bitlathe {

/// The files called libggml-base.so that an installed llama.cpp may have, the likeliest first: those near its
/// programs on PATH, in LD_LIBRARY_PATH, and in the system's folders. The current folder is never searched.
[[nodiscard]] std::vector<std::string> installed_ggml_libraries();

} // namespace bitlathe
