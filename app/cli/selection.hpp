#pragma once

#include "app/cli/parser.hpp"
#include "kernels/type.hpp"

namespace bitlathe::cli {

/// The --device and --type flags of the commands that try out the kernels.
class Selection {
public:
    explicit Selection(Parser& parser);
    Selection(const Selection&) = delete;
    Selection& operator=(const Selection&) = delete;

    /// Those named, or else all that are available. Says why each of the others is left out.
    [[nodiscard]] std::vector<std::string> devices() const;
    /// Those named, or else all that have kernels.
    [[nodiscard]] std::vector<Type> types() const;

private:
    std::vector<std::string> devices_;
    std::vector<Type> types_;
};

} // namespace bitlathe::cli
