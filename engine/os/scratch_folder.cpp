#include "engine/os/scratch_folder.hpp"

#include "engine/os/descriptor.hpp"
#include "engine/os/paths.hpp"

#include <fcntl.h>

#include <cstdlib>
#include <filesystem>

namespace bitlathe::os {

ScratchFolder::ScratchFolder(const std::string& parent) : path_(parent + "/.bitlathe-scratch-XXXXXX") {
    create_directories(parent);
    if (::mkdtemp(path_.data()) == nullptr) {
        throw_last_error(parent, "create a temporary folder");
    }
}

ScratchFolder::~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

void ScratchFolder::publish(const std::string& name, const std::string& destination) const {
    const std::string source = path(name);
    const Descriptor file = open_path(source, O_RDONLY);
    if (!file.is_open()) {
        throw_last_error(destination, "write");
    }
    sync_file(file, destination);
    rename_file(source, destination);
}

} // namespace bitlathe::os
