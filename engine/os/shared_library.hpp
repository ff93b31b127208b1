#pragma once

#include <string>
#include <string_view>

namespace bitlathe::os {

/// What the file of a shared library starts with.
inline constexpr std::string_view shared_library_magic = "\177ELF";

/// A library loaded at run time. It is never unloaded: a driver keeps threads running inside its library.
class SharedLibrary {
public:
    explicit SharedLibrary(const char* name);

    [[nodiscard]] bool is_loaded() const { return handle_ != nullptr; }
    /// Why it is not loaded.
    [[nodiscard]] const std::string& problem() const { return problem_; }

    /// Null if the library lacks it.
    [[nodiscard]] void* find(const char* symbol) const;

private:
    void* handle_;
    std::string problem_;
};

} // namespace bitlathe::os
