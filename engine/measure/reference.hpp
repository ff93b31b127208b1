#pragma once

#include "engine/gguf/model.hpp"

#include <memory>
#include <string>

namespace bitlathe {

/// Someone else's encoding of the same model, to compare ours with.
struct Reference {
    enum class Kind {
        none,
        /// A GGUF file. Every block is compared.
        file,
        /// Our scalar backend, on a sample of rows: a self-check.
        builtin,
    };

    Kind kind = Kind::none;
    /// Set for Kind::file.
    std::shared_ptr<const Model> model;

    /// Takes a path, `builtin`, or an empty string for none. Throws Error.
    [[nodiscard]] static Reference open(const std::string& name);

    /// What open() took.
    [[nodiscard]] std::string name() const;
    [[nodiscard]] bool sampled() const { return kind == Kind::builtin; }
    /// The file's tensor of the same name and shape, if it has one.
    [[nodiscard]] const TensorInfo* counterpart(const TensorInfo& tensor) const;
};

} // namespace bitlathe
