#include "engine/os/paths.hpp"

#include "engine/error.hpp"
#include "engine/os/descriptor.hpp"
#include "engine/text.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

namespace bitlathe::os {
namespace {

namespace fs = std::filesystem;

bool is_standard_output(const struct stat& file) {
    struct stat output{};
    return ::fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file.st_dev &&
           output.st_ino == file.st_ino;
}

bool may_access(const std::string& path, int mode) {
    return ::faccessat(AT_FDCWD, path.c_str(), mode, AT_EACCESS) == 0;
}

/// Unlike fs::canonical, it also follows a last link whose target does not exist yet.
fs::path resolve(fs::path path, std::error_code& error) {
    constexpr int most_links = 40;
    for (int links = 0; links < most_links && fs::is_symlink(path, error); ++links) {
        path = path.parent_path() / fs::read_symlink(path, error);
    }
    return fs::canonical(path.has_parent_path() ? path.parent_path() : ".", error) / path.filename();
}

void probe_existing(const std::string& path, const struct stat& status, OutputTarget& target) {
    target.is_standard_output = is_standard_output(status);
    target.is_stream = !S_ISREG(status.st_mode) || target.is_standard_output;
    if (S_ISREG(status.st_mode)) {
        target.existing = FileId{status.st_dev, status.st_ino};
        target.permissions = status.st_mode & 0777;
    }
    if (S_ISDIR(status.st_mode)) {
        target.obstacle = describe_error(EISDIR);
    } else if (!target.is_standard_output && !may_access(path, W_OK)) {
        target.obstacle = describe_error(errno);
    }
}

void probe_directory(const std::string& path, OutputTarget& target) {
    std::error_code error;
    const fs::path resolved = resolve(path, error);
    if (error) {
        const bool is_missing = error == std::errc::no_such_file_or_directory;
        target.obstacle = is_missing ? "its directory does not exist" : error.message();
        return;
    }
    target.path = resolved;
    target.directory = resolved.parent_path();
    if (!may_access(target.directory, W_OK | X_OK)) {
        target.obstacle = describe_error(errno);
        return;
    }
    target.file_system = identify(target.directory).value_or(FileId{}).device;
    // Some network and FUSE file systems report a size of zero.
    if (struct statvfs space{}; ::statvfs(target.directory.c_str(), &space) == 0 && space.f_blocks != 0) {
        target.free_bytes = std::uint64_t{space.f_bavail} * space.f_frsize;
    }
    if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0) {
        target.largest_file = limit.rlim_cur;
    }
}

} // namespace

OutputTarget probe_output(const std::string& path) {
    OutputTarget target;
    if (struct stat status{}; ::stat(path.c_str(), &status) == 0) {
        probe_existing(path, status, target);
    } else if (errno != ENOENT || path.empty()) {
        target.obstacle = describe_error(errno);
    }
    if (target.obstacle.empty() && !target.is_stream) {
        probe_directory(path, target);
    }
    return target;
}

std::optional<FileId> identify(const std::string& path) {
    struct stat status{};
    return ::stat(path.c_str(), &status) == 0 ? std::optional{FileId{status.st_dev, status.st_ino}}
                                              : std::nullopt;
}

void create_directories(const std::string& path) {
    std::error_code error;
    fs::create_directories(path, error);
    if (error) {
        throw Error(fmt::format("{}: cannot create the directory: {}", printable(path), error.message()));
    }
}

} // namespace bitlathe::os
