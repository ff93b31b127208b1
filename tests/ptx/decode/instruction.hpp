#pragma once

#include "tests/ptx/decode/frame.hpp"
#include "tests/ptx/decode/kernel_builder.hpp"

#include <initializer_list>

namespace bitlathe::ptx {

/// A handler that computes operand 0 from the next `sources`, in each lane by itself.
struct Operation {
    Handler run = nullptr; ///< Null if the instruction does not exist for the type asked for.
    unsigned sources = 0;
    std::array<bool, 5> is_wide{};
};

/// One statement while it is decoded. Its decoder takes the modifiers that it understands, and any that are
/// left make it an error: nothing is ever ignored.
class Instruction {
public:
    Instruction(const Statement& statement, const Frame& frame, KernelBuilder& builder);

    std::string_view name() const { return name_; }
    KernelBuilder& builder() const { return builder_; }

    bool take(std::string_view modifier);
    /// Returns the position of the choice that is present.
    std::optional<size_t> take_any(std::initializer_list<std::string_view> choices);
    size_t take_one(std::initializer_list<std::string_view> choices);
    Type take_type();
    Space take_space();
    void require_all_taken() const;

    size_t operand_count() const { return statement_.operands.size(); }
    void require_operands(size_t count) const;
    const Operand& operand(size_t index) const;

    /// A register must have the type's width, unless `may_be_wider`, as in loads, stores and conversions.
    Register source(const Operand& operand, Type type, bool may_be_wider = false);
    Register destination(const Operand& operand, Type type, bool may_be_wider = false);
    Register source(size_t index, Type type) { return source(operand(index), type); }
    Register destination(size_t index, Type type) { return destination(operand(index), type); }
    Register constant(uint64_t value, Type type = b32) { return builder_.constant(value, type.is_wide()); }

    /// The base of `[base+offset]`.
    Register address_base(const Operand& operand);

    void emit(Step step);
    void emit(const Operation& operation, const std::array<Register, 5>& operands);
    /// Emits the operation into a new register.
    Register compute(const Operation& operation, std::initializer_list<Register> sources);
    /// The statement's own operands, with the widths that the operation expects.
    std::array<Register, 5> operands_for(const Operation& operation);
    void apply(const Operation& operation) { emit(operation, operands_for(operation)); }
    void wait(BasicBlock::Ending ending, Step last, Register selector = {});

    [[noreturn]] void reject(std::string_view why) const;

private:
    template <class Value>
    std::optional<Value> take_named(std::optional<Value> (*named)(std::string_view));
    Register checked(Register found, const Operand& operand, Type type, bool may_be_wider) const;

    const Statement& statement_;
    const Frame& frame_;
    KernelBuilder& builder_;
    std::string_view name_;
    std::vector<std::string_view> modifiers_;
};

} // namespace bitlathe::ptx
