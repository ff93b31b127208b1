#include "engine/os/folders.hpp"

#include "engine/os/calls.hpp"
#include "engine/text.hpp"

#include <filesystem>

namespace bitlathe::os {
namespace {

// Only for taking paths apart. On Windows its calls to the system stop at 260 characters.
namespace fs = std::filesystem;

/// One unit for each byte. On Windows fs::path would decode them, and refuse a recorded name that is not
/// UTF-8.
fs::path parsed(const std::string& path) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(path.data());
    return fs::path::string_type(bytes, bytes + path.size());
}

std::string bytes_of(const fs::path& path) {
    return {path.native().begin(), path.native().end()};
}

/// The file keeps its own name: in a model cache it is often a link to a blob that is named by its hash.
fs::path with_real_folder(const fs::path& path) {
    const std::string folder = real_path(bytes_of(path.parent_path()));
    return folder.empty() ? path : parsed(folder) / path.filename();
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
    return bytes_of(parsed(absolute_path(path)).parent_path());
}

std::string name_of(const std::string& path) {
    return bytes_of(parsed(path).filename());
}

std::size_t extension_at(const std::string& path) {
    const std::size_t dot = path.rfind('.');
    return dot != std::string::npos && dot > path.size() - name_of(path).size() ? dot : path.size();
}

std::string stem_of(const std::string& path) {
    return name_of(path.substr(0, extension_at(path)));
}

std::string path_in(const std::string& folder, const std::string& name) {
    return bytes_of(parsed(folder) / parsed(name));
}

std::string path_beside(const std::string& path, const std::string& name) {
    return bytes_of(parsed(path).replace_filename(parsed(name)));
}

std::string without_last_separator(const std::string& folder) {
    const fs::path path = parsed(folder);
    return path.has_filename() ? folder : bytes_of(path.parent_path());
}

std::vector<std::string> parts_of(const std::string& path) {
    std::vector<std::string> parts;
    for (const fs::path& part : parsed(path)) {
        if (!part.empty()) {
            parts.push_back(bytes_of(part));
        }
    }
    return parts;
}

std::string relative_path(const std::string& path, const std::string& folder) {
    const fs::path base = with_real_folder(parsed(absolute_path(folder)) / "any").parent_path();
    const fs::path relative = with_real_folder(parsed(absolute_path(path))).lexically_proximate(base);
    return bytes_of(relative.generic_string<fs::path::value_type>());
}

std::string resolve_path(const std::string& path, const std::string& folder) {
    return bytes_of(with_real_folder(parsed(absolute_path(folder)) / parsed(path)));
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
    for (const fs::path& part : parsed(path)) {
        std::vector<fs::path> candidates;
        if (contains(bytes_of(part), replacement_character) && !call::status(bytes_of(recovered / part))) {
            for (const auto& [name, kind] : call::list(recovered.empty() ? "." : bytes_of(recovered))) {
                if (!is_utf8(name) && unmarked(as_utf8(name)) == unmarked(bytes_of(part))) {
                    candidates.push_back(parsed(name));
                }
            }
        }
        recovered /= candidates.size() == 1 ? candidates.front() : part;
    }
    return contains(path, replacement_character) ? bytes_of(recovered) : path;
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
