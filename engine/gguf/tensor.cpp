#include "engine/gguf/tensor.hpp"

namespace bitlathe {

std::size_t Shape::dimensions() const {
    std::size_t count = extents.size();
    while (count > 1 && extents.at(count - 1) == 1) {
        --count;
    }
    return count;
}

std::string Shape::label() const {
    std::string label = std::to_string(extents[0]);
    for (std::size_t i = 1; i < dimensions(); ++i) {
        label += 'x' + std::to_string(extents.at(i));
    }
    return label;
}

} // namespace bitlathe
