#include "engine/measure/installed_library.hpp"

#include "engine/os/child_process.hpp"
#include "engine/os/paths.hpp"

#include <cstdlib>
#include <filesystem>
#include <set>
#include <sstream>

namespace bitlathe {
namespace {

namespace fs = std::filesystem;

void add_library_folders(std::vector<fs::path>& folders, const fs::path& prefix) {
    for (const char* folder : {"lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"}) {
        folders.push_back(prefix / folder);
    }
}

std::vector<fs::path> folders_to_search() {
    std::vector<fs::path> folders;
    for (const char* name : {"llama-quantize", "llama-cli", "llama-server"}) {
        const auto program = os::find_on_path(name);
        std::error_code error;
        if (const fs::path real = fs::canonical(program.value_or(""), error); !error) {
            folders.push_back(real.parent_path());
            add_library_folders(folders, real.parent_path().parent_path());
        }
    }
    const char* list = std::getenv("LD_LIBRARY_PATH"); // NOLINT(concurrency-mt-unsafe): nothing here sets any
    std::istringstream entries{list != nullptr ? list : ""};
    for (std::string entry; std::getline(entries, entry, ':');) {
        if (entry.starts_with('/')) {
            folders.emplace_back(entry);
        }
    }
    add_library_folders(folders, "/usr/local");
    add_library_folders(folders, "/usr");
    return folders;
}

} // namespace

std::vector<std::string> installed_ggml_libraries() {
    std::vector<std::string> found;
    std::set<os::FileId> seen;
    for (const fs::path& folder : folders_to_search()) {
        for (const char* name : {"libggml-base.so", "libggml-base.so.0"}) {
            const std::string path = (folder / name).string();
            if (const auto id = os::identify(path); id && seen.insert(*id).second) {
                found.push_back(path);
            }
        }
    }
    return found;
}

} // namespace bitlathe
