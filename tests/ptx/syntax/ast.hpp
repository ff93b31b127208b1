#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

// A PTX module as it was written. Every name is a view of the source text, which must outlive it.
namespace bitlathe::ptx {

/// PTX that is malformed, or that uses something the stand-in does not implement.
class InvalidPtx : public std::runtime_error {
public:
    InvalidPtx(int line, const std::string& what)
        : std::runtime_error{"PTX line " + std::to_string(line) + ": " + what} {}
};

struct Type {
    enum class Kind : uint8_t { Bits, Unsigned, Signed, Float, BrainFloat, Predicate };

    Kind kind = Kind::Bits;
    uint8_t bits = 32;

    size_t bytes() const { return bits / 8; }
    bool is_wide() const { return bits == 64; }
    bool is_signed() const { return kind == Kind::Signed; }
    bool is_float() const { return kind == Kind::Float || kind == Kind::BrainFloat; }
    bool operator==(const Type&) const = default;
};

inline constexpr Type b32{Type::Kind::Bits, 32};
inline constexpr Type b64{Type::Kind::Bits, 64};
inline constexpr Type s32{Type::Kind::Signed, 32};
inline constexpr Type f32{Type::Kind::Float, 32};
inline constexpr Type f64{Type::Kind::Float, 64};
inline constexpr Type pred{Type::Kind::Predicate, 1};

enum class Space : uint8_t { Generic, Register, Param, Global, Const, Shared, Local };

/// Both take a name without its leading dot.
std::optional<Type> type_named(std::string_view name);
std::optional<Space> space_named(std::string_view name);

struct Operand {
    enum class Kind : uint8_t {
        Name,    ///< `%r1`, `!%p1`, `table+4`
        Integer, ///< `-1`
        Single,  ///< `0f3F800000`
        Double,  ///< `0d3FF0000000000000`, `1.0`
        Address, ///< `[%rd1+4]`
        List,    ///< `{a, b}`, `(a, b)`, `a|b`
    };

    Kind kind = Kind::Name;
    bool negated = false;
    std::string_view name;
    uint64_t value = 0; ///< A literal's bits, or the offset from a name.
    std::vector<Operand> items;

    /// A literal as an operand of the given width.
    uint64_t literal_bits(bool wide) const;
};

struct Variable {
    std::string_view name;
    int line = 0;
    Space space = Space::Register;
    Type type;
    size_t alignment = 1;
    size_t bytes = 0;      ///< Zero for an array without a size: dynamic shared memory.
    size_t name_count = 0; ///< The N of `%r<N>`.
    std::vector<Operand> initializer;
};

/// A pair of braces. Scope 0 is the function's body, and is its own parent.
struct Scope {
    size_t parent = 0;
    std::unordered_map<std::string_view, Variable> variables;
    std::unordered_map<std::string_view, size_t> labels; ///< To the index of the statement that follows.
    std::unordered_map<std::string_view, std::vector<Operand>> branch_tables;
};

struct Statement {
    int line = 0;
    size_t scope = 0;
    std::optional<Operand> guard;
    std::string_view opcode; ///< With its modifiers: `ld.global.u32`.
    std::vector<Operand> operands;
};

struct Function {
    std::string_view name;
    bool is_entry = false;
    std::vector<Variable> results;
    std::vector<Variable> parameters;
    std::vector<unsigned> max_threads;      ///< `.maxntid`
    std::vector<unsigned> required_threads; ///< `.reqntid`
    std::vector<Scope> scopes;
    std::vector<Statement> statements;
};

struct Program {
    int version = 0; ///< 87 for PTX ISA 8.7.
    int target = 0;  ///< 75 for sm_75.
    std::vector<Variable> variables;
    std::vector<Function> functions; ///< Definitions only.
};

} // namespace bitlathe::ptx
