#pragma once

#include "tests/ptx/syntax/ast.hpp"

#include <unordered_map>

namespace bitlathe::ptx {

/// The names that a function's body sees, at one place from which it is called.
struct Frame {
    struct Named {
        const Variable* variable = nullptr;
        size_t number = 0; ///< The 7 of `%r7`, declared by `%r<8>`.
    };

    const Program& program;
    const Function& function;
    const Frame* caller = nullptr;
    /// A callee's parameters and results are its caller's variables under other names.
    std::unordered_map<std::string_view, const Variable*> parameters;

    /// The variable is null if there is none of that name.
    Named find(std::string_view name, size_t scope) const;

    /// Searches one of a scope's tables, then those of the scopes around it.
    template <class Value>
    const Value* find_in(std::unordered_map<std::string_view, Value> Scope::* table, std::string_view name,
                         size_t scope) const {
        for (;; scope = function.scopes[scope].parent) {
            const auto& entries = function.scopes[scope].*table;
            if (const auto found = entries.find(name); found != entries.end()) {
                return &found->second;
            }
            if (scope == 0) {
                return nullptr;
            }
        }
    }
};

} // namespace bitlathe::ptx
