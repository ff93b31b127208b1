#include "kernels/type.hpp"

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

constexpr bool comes_before(const TypeInfo& left, const TypeInfo& right) {
    return left.has_kernels && (!right.has_kernels || left.bits_per_weight() > right.bits_per_weight());
}

constexpr bool has_its_own_number(const TypeInfo& row) {
    return std::ranges::count(all_types, row.type, &TypeInfo::type) == 1;
}

static_assert(std::ranges::is_sorted(all_types, comes_before),
              "formats.def lists FORMAT rows first, from the most bits per weight to the fewest");
static_assert(std::ranges::all_of(all_types, has_its_own_number), "two rows of formats.def share a number");

} // namespace

std::optional<Type> type_from_number(std::uint32_t number) {
    return find_type([&](const TypeInfo& row) { return static_cast<std::uint32_t>(row.type) == number; });
}

std::optional<Type> type_from_name(std::string_view name) {
    return find_type(
        [&](const TypeInfo& row) { return std::ranges::equal(name, row.name, {}, ascii_upper); });
}

} // namespace bitlathe
