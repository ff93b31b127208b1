#include "engine/os/programs.hpp"

#include "engine/os/descriptor.hpp"
#include "engine/os/environment.hpp"
#include "engine/os/paths.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <filesystem>
#include <set>
#include <string_view>

namespace bitlathe::os {
namespace {

namespace fs = std::filesystem;

void add_library_folders(std::vector<fs::path>& folders, const fs::path& prefix) {
    for (const char* folder : {"lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"}) {
        folders.push_back(prefix / folder);
    }
}

std::vector<fs::path> library_folders(const std::vector<std::string>& near_programs) {
    std::vector<fs::path> folders;
    for (const std::string& name : near_programs) {
        std::error_code error;
        if (const fs::path real = fs::canonical(find_on_path(name).value_or(""), error); !error) {
            folders.push_back(real.parent_path());
            add_library_folders(folders, real.parent_path().parent_path());
        }
    }
    for (const std::string& folder : folders_listed_in("LD_LIBRARY_PATH")) {
        folders.emplace_back(folder);
    }
    add_library_folders(folders, "/usr/local");
    add_library_folders(folders, "/usr");
    return folders;
}

} // namespace

std::string own_program_path() {
    const std::string link = "/proc/self/exe";
    std::string path(PATH_MAX, '\0');
    const ssize_t length = ::readlink(link.c_str(), path.data(), path.size());
    if (length < 0) {
        throw_last_error(link, "read");
    }
    path.resize(length);
    // After an upgrade, the name is that of the new program.
    constexpr std::string_view mark = " (deleted)";
    if (path.ends_with(mark) && !is_program(path)) {
        path.resize(path.size() - mark.size());
    }
    return path;
}

bool is_program(const std::string& path) {
    struct stat state{};
    return ::stat(path.c_str(), &state) == 0 && S_ISREG(state.st_mode) && ::access(path.c_str(), X_OK) == 0;
}

std::optional<std::string> find_on_path(const std::string& name) {
    for (const std::string& folder : folders_listed_in("PATH")) {
        if (std::string path = (fs::path{folder} / name).string(); is_program(path)) {
            return path;
        }
    }
    return std::nullopt;
}

std::vector<std::string> find_libraries(const std::string& name,
                                        const std::vector<std::string>& near_programs) {
    std::vector<std::string> found;
    std::set<FileId> seen;
    for (const fs::path& folder : library_folders(near_programs)) {
        for (const char* suffix : {".so", ".so.0"}) {
            const std::string path = (folder / ("lib" + name + suffix)).string();
            if (const auto id = identify(path); id && seen.insert(*id).second) {
                found.push_back(path);
            }
        }
    }
    return found;
}

} // namespace bitlathe::os
