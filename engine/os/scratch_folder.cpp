#include "engine/os/scratch_folder.hpp"

#include "engine/os/descriptor.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace bitlathe::os {
namespace {

std::string temporary_directory() {
    const char* chosen = std::getenv("TMPDIR");
    return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

} // namespace

ScratchFolder::ScratchFolder(const std::string& parent) {
    const std::string place = parent.empty() ? temporary_directory() : parent;
    path_ = place + "/.bitlathe-scratch-XXXXXX";
    if (::mkdtemp(path_.data()) == nullptr) {
        throw_last_error(place, "create a temporary folder");
    }
}

ScratchFolder::~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

void ScratchFolder::publish(const std::string& name, const std::string& destination) const {
    const std::string source = path(name);
    const Descriptor file{::open(source.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file.is_open() || ::fsync(file.get()) != 0 ||
        std::rename(source.c_str(), destination.c_str()) != 0) {
        throw_last_error(destination, "write");
    }
}

} // namespace bitlathe::os
