#include "engine/os/folders.hpp"

#include "engine/os/calls.hpp"
#include "engine/text.hpp"

#include <algorithm>
#include <filesystem>

namespace bitlathe::os {
namespace {

// Only for taking paths apart. On Windows its calls to the system stop at 260 characters.
namespace fs = std::filesystem;

/// The file keeps its own name: in a model cache it is often a link to a blob that is named by its hash.
fs::path with_real_folder(const fs::path& path) {
    const std::string folder = real_path(path.parent_path().string());
    return folder.empty() ? path : folder / path.filename();
}

} // namespace

std::string working_directory() {
    std::error_code ignored;
    return fs::current_path(ignored).string();
}

bool is_file(const std::string& path) {
    return call::status(path).value_or(call::Status{}).kind == call::Kind::file;
}

bool is_folder(const std::string& path) {
    return call::status(path).value_or(call::Status{}).kind == call::Kind::folder;
}

std::string folder_of(const std::string& path) {
    return fs::path(absolute_path(path)).parent_path().string();
}

std::string name_of(const std::string& path) {
    // On Windows fs::path refuses bytes that are not UTF-8, which a name that a file records may have.
    std::string ascii = path;
    std::ranges::replace_if(ascii, [](unsigned char byte) { return byte > 0x7f; }, '_');
    return path.substr(path.size() - fs::path(ascii).filename().native().size());
}

std::size_t extension_at(const std::string& path) {
    const std::size_t dot = path.rfind('.');
    return dot != std::string::npos && dot > path.size() - name_of(path).size() ? dot : path.size();
}

std::string stem_of(const std::string& path) {
    return name_of(path.substr(0, extension_at(path)));
}

std::string path_in(const std::string& folder, const std::string& name) {
    return (fs::path(folder) / name).string();
}

std::string path_beside(const std::string& path, const std::string& name) {
    return fs::path(path).replace_filename(name).string();
}

std::string without_last_separator(const std::string& folder) {
    const fs::path path{folder};
    return path.has_filename() ? folder : path.parent_path().string();
}

std::vector<std::string> parts_of(const std::string& path) {
    std::vector<std::string> parts;
    for (const fs::path& part : fs::path(path)) {
        if (!part.empty()) {
            parts.push_back(part.string());
        }
    }
    return parts;
}

std::string relative_path(const std::string& path, const std::string& folder) {
    const fs::path base = with_real_folder(fs::path(absolute_path(folder)) / "any").parent_path();
    return with_real_folder(absolute_path(path)).lexically_proximate(base).generic_string();
}

std::string resolve_path(const std::string& path, const std::string& folder) {
    return with_real_folder(fs::path(absolute_path(folder)) / path).string();
}

std::string recover_path(const std::string& path) {
    // Decoders differ in how many marks they give a run of bad bytes.
    const auto unmarked = [](std::string name) {
        for (auto at = name.find(replacement_character); at != std::string::npos;
             at = name.find(replacement_character, at)) {
            name.erase(at, replacement_character.size());
        }
        return name;
    };
    fs::path recovered;
    for (const fs::path& part : fs::path(path)) {
        std::vector<fs::path> candidates;
        if (contains(part.string(), replacement_character) && !call::status((recovered / part).string())) {
            for (const auto& [name, kind] : call::list(recovered.empty() ? "." : recovered.string())) {
                if (!is_utf8(name) && unmarked(as_utf8(name)) == unmarked(part.string())) {
                    candidates.emplace_back(name);
                }
            }
        }
        recovered /= candidates.size() == 1 ? candidates.front() : part;
    }
    return contains(path, replacement_character) ? recovered.string() : path;
}

std::vector<std::string> files_under(const std::string& folder, int depth, std::size_t limit) {
    std::vector<std::string> files;
    std::vector<std::string> level{folder};
    for (int below = 0; below <= depth; ++below) {
        std::vector<std::string> next;
        for (const std::string& parent : level) {
            for (const auto& [name, kind] : call::list(parent, limit)) {
                --limit;
                if (kind != call::Kind::other) {
                    (kind == call::Kind::file ? files : next).push_back(path_in(parent, name));
                }
            }
        }
        level = std::move(next);
    }
    return files;
}

} // namespace bitlathe::os
