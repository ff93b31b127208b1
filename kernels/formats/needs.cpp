#include "kernels/formats/needs.hpp"

#include "all_formats.hpp"

#include <type_traits>

namespace bitlathe {
namespace {

struct Needs {
    Type type;
    bool row_mean_squares = false;
    const Codebook& (*codebook)() = nullptr;
};

template <class Grid>
const Codebook& built_once() {
    static const Codebook codebook{
        {Grid::points(), Grid::size}, Grid::dimensions, Grid::levels, Grid::shells};
    return codebook;
}

template <class Format>
constexpr Needs needs_of(Type type) {
    Needs needs{type};
    if constexpr (!scalar::StoresFloats<Format>) {
        needs.row_mean_squares = Format::uses_row_mean_square;
        if constexpr (!std::is_void_v<typename Format::Grid>) {
            needs.codebook = built_once<typename Format::Grid>;
        }
    }
    return needs;
}

Needs needs_of(Type type) {
    static constexpr std::array all{
#define FORMAT(name, ...) needs_of<scalar::name>(Type::name),
#define OPAQUE(...)
#include "kernels/formats.def"
    };
    const auto* found = std::ranges::find(all, type, &Needs::type);
    return found == all.end() ? Needs{type} : *found;
}

} // namespace

bool needs_row_mean_squares(Type type) {
    return needs_of(type).row_mean_squares;
}

const Codebook* codebook_for(Type type) {
    const Needs needs = needs_of(type);
    return needs.codebook == nullptr ? nullptr : &needs.codebook();
}

} // namespace bitlathe
