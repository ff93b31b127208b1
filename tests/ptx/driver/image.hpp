#pragma once

#include <string_view>

namespace bitlathe::ptx {

/// The PTX in an image given to cuModuleLoadData: the image itself, or a fatbin's first PTX entry.
std::string_view ptx_in(const void* image);

} // namespace bitlathe::ptx
