#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace bitlathe {

/// A regular expression to look for in tensor names, at a bounded cost.
class NamePattern {
public:
    /// Throws an Error whose message starts `is not a regular expression`.
    explicit NamePattern(const std::string& pattern);

    /// Whether the name contains a match. Counts `steps` down, and gives nothing if they run out.
    [[nodiscard]] std::optional<bool> search(const std::string& name, std::uint64_t& steps) const;

private:
    /// PCRE2's compiled form.
    std::shared_ptr<const void> code_;
};

} // namespace bitlathe
