#include "tests/ptx/decode/frame.hpp"

#include <charconv>

namespace bitlathe::ptx {

Frame::Named Frame::find(std::string_view name, size_t scope) const {
    const Variable* exact = find_in(&Scope::variables, name, scope);
    if (exact != nullptr && exact->name_count == 0) {
        return {exact};
    }
    const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    size_t number = 0;
    if (std::from_chars(name.data() + stem.size(), name.data() + name.size(), number).ec == std::errc{}) {
        const Variable* family = find_in(&Scope::variables, stem, scope);
        if (family != nullptr && number < family->name_count) {
            return {family, number};
        }
    }
    if (const auto found = parameters.find(name); found != parameters.end()) {
        return {found->second};
    }
    for (const Variable& variable : program.variables) {
        if (variable.name == name) {
            return {&variable};
        }
    }
    return {};
}

} // namespace bitlathe::ptx
