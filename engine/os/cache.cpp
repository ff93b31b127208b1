#include "engine/os/cache.hpp"

#include "engine/os/descriptor.hpp"
#include "engine/os/paths.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace bitlathe::os {

std::string cache_directory() {
    for (const auto& [variable, rest] :
         {std::pair{"XDG_CACHE_HOME", "/bitlathe"}, {"HOME", "/.cache/bitlathe"}}) {
        // The specification has relative paths ignored.
        if (const char* folder = std::getenv(variable); folder != nullptr && *folder == '/') {
            return std::string{folder} + rest;
        }
    }
    return {};
}

ScratchDirectory::ScratchDirectory(const std::string& parent) {
    create_directories(parent);
    path_ = std::filesystem::absolute(parent) / "partial-XXXXXX";
    if (::mkdtemp(path_.data()) == nullptr) {
        throw_last_error(parent, "create a directory in it");
    }
}

ScratchDirectory::~ScratchDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

void ScratchDirectory::keep(const std::string& name, const std::string& destination) const {
    if (std::rename(path_of(name).c_str(), destination.c_str()) != 0) {
        throw_last_error(destination, "write");
    }
}

} // namespace bitlathe::os
