#include "engine/measure/reference.hpp"

#include "engine/measure/installed_library.hpp"
#include "engine/measure/library_encoder.hpp"
#include "engine/os/input_file.hpp"

#include <algorithm>
#include <array>

namespace bitlathe {
namespace {

constexpr std::string_view builtin_name = "builtin";

/// Scalar encoders are over ten times slower than ours, so they check about one row in 60, though at least 16
/// of a tensor. The stride is a prime, so as not to fall in step with attention heads.
constexpr std::uint64_t longest_sample_stride = 61;
constexpr std::uint64_t fewest_sampled_rows = 16;

bool is_shared_library(const os::InputFile& file) {
    constexpr std::array elf_magic{'\x7f', 'E', 'L', 'F'};
    std::array<char, elf_magic.size()> start{};
    if (file.size() >= start.size()) {
        file.read(0, std::as_writable_bytes(std::span{start}));
    }
    return start == elf_magic;
}

} // namespace

Reference Reference::open(const std::string& name) {
    if (name.empty()) {
        return {};
    }
    if (name == builtin_name) {
        return {Kind::builtin};
    }
    if (const os::InputFile file{name}; is_shared_library(file)) {
        return {.kind = Kind::library, .library = file.ref(), .version = LibraryEncoder{name, {}}.start()};
    }
    return {Kind::file, Model::open(name)};
}

Reference Reference::installed_or_builtin() {
    for (const std::string& path : installed_ggml_libraries()) {
        try {
            if (Reference found = open(path); found.kind == Kind::library) {
                return found;
            }
        } catch (const Error&) {
            continue;
        }
    }
    return {Kind::builtin};
}

std::string Reference::name() const {
    return kind == Kind::file      ? model->path()
           : kind == Kind::builtin ? std::string{builtin_name}
                                   : library.path;
}

const TensorInfo* Reference::counterpart(const TensorInfo& tensor) const {
    const TensorInfo* found = model ? model->find(tensor.name) : nullptr;
    return found != nullptr && found->shape == tensor.shape ? found : nullptr;
}

ReferenceCoverage Reference::coverage(const TensorInfo& tensor, Type source_type) const {
    if (const TensorInfo* found = counterpart(tensor)) {
        return {.counterpart = found, .type = found->type};
    }
    if (sampled() && tensor.type != source_type && info(tensor.type).has_kernels &&
        info(source_type).has_kernels) {
        return {.sample_stride = std::clamp<std::uint64_t>(tensor.shape.rows() / fewest_sampled_rows, 1,
                                                           longest_sample_stride),
                .type = tensor.type};
    }
    return {};
}

std::string_view name(Reference::Kind kind) {
    constexpr std::array<std::string_view, 4> names{"none", "file", "library", builtin_name};
    return names.at(static_cast<std::size_t>(kind));
}

} // namespace bitlathe
