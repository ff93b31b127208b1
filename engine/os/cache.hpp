#pragma once

#include <string>

namespace bitlathe::os {

/// `$XDG_CACHE_HOME/bitlathe`, or else `~/.cache/bitlathe`. It may not exist yet. Empty if there is no home.
[[nodiscard]] std::string cache_directory();

/// A new directory that only this user can enter. It is removed, with its content, when this object goes.
class ScratchDirectory {
public:
    /// Creates `parent` too if need be. Throws Error.
    explicit ScratchDirectory(const std::string& parent);
    ScratchDirectory(const ScratchDirectory&) = delete;
    ScratchDirectory& operator=(const ScratchDirectory&) = delete;
    ~ScratchDirectory();

    /// The absolute path of a file in it.
    [[nodiscard]] std::string path_of(const std::string& name) const { return path_ + '/' + name; }
    /// Moves one of its files out, replacing `destination` in one step. Throws Error.
    void keep(const std::string& name, const std::string& destination) const;

private:
    std::string path_;
};

} // namespace bitlathe::os
