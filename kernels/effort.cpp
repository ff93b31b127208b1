#include "kernels/effort.hpp"

namespace bitlathe {

bool has_best_effort(Type type) {
    switch (type) {
#define REFINER(name) case Type::name:
#include "kernels/refine/refiners.def"
        return true;
    default:
        return false;
    }
}

} // namespace bitlathe
