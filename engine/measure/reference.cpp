#include "engine/measure/reference.hpp"

namespace bitlathe {
namespace {

constexpr std::string_view builtin_name = "builtin";

} // namespace

Reference Reference::open(const std::string& name) {
    if (name.empty()) {
        return {};
    }
    return name == builtin_name ? Reference{Kind::builtin} : Reference{Kind::file, Model::open(name)};
}

std::string Reference::name() const {
    return kind == Kind::file ? model->path() : std::string{kind == Kind::builtin ? builtin_name : ""};
}

const TensorInfo* Reference::counterpart(const TensorInfo& tensor) const {
    const TensorInfo* found = model ? model->find(tensor.name) : nullptr;
    return found != nullptr && found->shape == tensor.shape ? found : nullptr;
}

} // namespace bitlathe
