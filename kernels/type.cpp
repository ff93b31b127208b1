#include "kernels/type.hpp"

#include "kernels/effort.hpp"

namespace bitlathe {
namespace {

// Not std::toupper, which follows the locale.
constexpr char ascii_upper(char letter) {
    return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
}

template <class Predicate>
std::optional<Type> find_type(Predicate matches) {
    const auto* found = std::ranges::find_if(all_types, matches);
    return found == all_types.end() ? std::nullopt : std::optional{found->type};
}

} // namespace

std::optional<Type> type_from_number(std::uint32_t number) {
    return find_type([&](const TypeInfo& row) { return static_cast<std::uint32_t>(row.type) == number; });
}

std::optional<Type> type_from_name(std::string_view name) {
    return find_type(
        [&](const TypeInfo& row) { return std::ranges::equal(name, row.name, {}, ascii_upper); });
}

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
