#include "tests/ptx/decode/instruction.hpp"

#include "tests/ptx/isa/lanewise.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace bitlathe::ptx {

Instruction::Instruction(const Statement& statement, const Frame& frame, KernelBuilder& builder)
    : statement_{statement},
      frame_{frame},
      builder_{builder},
      name_{statement.opcode.substr(0, statement.opcode.find('.'))} {
    for (std::string_view rest = statement.opcode.substr(name_.size()); !rest.empty();) {
        modifiers_.push_back(rest.substr(1, rest.find('.', 1) - 1));
        rest.remove_prefix(modifiers_.back().size() + 1);
    }
}

bool Instruction::take(std::string_view modifier) {
    return std::erase(modifiers_, modifier) > 0;
}

std::optional<size_t> Instruction::take_any(std::initializer_list<std::string_view> choices) {
    for (size_t i = 0; i < choices.size(); ++i) {
        if (take(choices.begin()[i])) {
            return i;
        }
    }
    return std::nullopt;
}

size_t Instruction::take_one(std::initializer_list<std::string_view> choices) {
    const std::optional<size_t> choice = take_any(choices);
    if (!choice) {
        reject(fmt::format("expected a modifier such as .{}", *choices.begin()));
    }
    return *choice;
}

template <class Value>
std::optional<Value> Instruction::take_named(std::optional<Value> (*named)(std::string_view)) {
    for (auto modifier = modifiers_.begin(); modifier != modifiers_.end(); ++modifier) {
        if (const std::optional<Value> value = named(*modifier)) {
            modifiers_.erase(modifier);
            return value;
        }
    }
    return std::nullopt;
}

Type Instruction::take_type() {
    const std::optional<Type> type = take_named(type_named);
    if (!type) {
        reject("its type is missing or not implemented");
    }
    return *type;
}

Space Instruction::take_space() {
    return take_named(space_named).value_or(Space::Generic);
}

void Instruction::require_all_taken() const {
    if (!modifiers_.empty()) {
        reject(fmt::format(".{} is not implemented", modifiers_.front()));
    }
}

void Instruction::require_operands(size_t count) const {
    if (operand_count() != count) {
        reject(fmt::format("expected {} operands", count));
    }
}

const Operand& Instruction::operand(size_t index) const {
    if (index >= operand_count()) {
        reject("too few operands");
    }
    return statement_.operands[index];
}

Register Instruction::checked(Register found, const Operand& operand, Type type, bool may_be_wider) const {
    if (found.wide ? !type.is_wide() && !may_be_wider : type.is_wide()) {
        reject(fmt::format("{} has the wrong width", operand.name));
    }
    return found;
}

Register Instruction::source(const Operand& operand, Type type, bool may_be_wider) {
    if (operand.kind == Operand::Kind::Address || operand.kind == Operand::Kind::List) {
        reject("expected a register or a constant");
    }
    if (operand.kind != Operand::Kind::Name) {
        return constant(operand.literal_bits(type.is_wide()), type);
    }
    const auto [variable, number] = frame_.find(operand.name, statement_.scope);
    if (variable != nullptr && variable->space != Space::Register) {
        return constant(builder_.address_of(*variable) + operand.value, type);
    }
    const std::optional<Register> found = variable != nullptr ? builder_.declared_register(*variable, number)
                                                              : builder_.special_register(operand.name);
    if (!found) {
        reject(fmt::format("unknown name {}", operand.name));
    }
    const Register result = checked(*found, operand, type, may_be_wider);
    return operand.negated ? compute(lanewise([](bool value) { return !value; }), {result}) : result;
}

Register Instruction::destination(const Operand& operand, Type type, bool may_be_wider) {
    if (operand.name == "_") {
        return builder_.new_register(type.is_wide());
    }
    const auto [variable, number] = frame_.find(operand.name, statement_.scope);
    if (operand.kind != Operand::Kind::Name || variable == nullptr || variable->space != Space::Register) {
        reject(fmt::format("the destination '{}' is not a declared register", operand.name));
    }
    return checked(builder_.declared_register(*variable, number), operand, type, may_be_wider);
}

Register Instruction::address_base(const Operand& operand) {
    if (operand.kind != Operand::Kind::Address) {
        reject("expected an address in brackets");
    }
    if (operand.name.empty()) {
        return constant(0, b64);
    }
    const Variable* variable = frame_.find(operand.name, statement_.scope).variable;
    const bool is_symbol = variable != nullptr && variable->space != Space::Register;
    return source({.name = operand.name}, is_symbol ? b64 : b32, true);
}

void Instruction::emit(Step step) {
    step.line = statement_.line;
    builder_.current_block().steps.push_back(step);
}

void Instruction::emit(const Operation& operation, const std::array<Register, 5>& operands) {
    if (operation.run == nullptr) {
        reject("it is not implemented for this type");
    }
    emit({.run = operation.run, .operands = operands});
}

Register Instruction::compute(const Operation& operation, std::initializer_list<Register> sources) {
    std::array<Register, 5> operands{builder_.new_register(operation.is_wide[0])};
    std::ranges::copy(sources, operands.begin() + 1);
    emit(operation, operands);
    return operands[0];
}

std::array<Register, 5> Instruction::operands_for(const Operation& operation) {
    if (operation.run == nullptr) {
        return {}; // emit() says why
    }
    require_operands(operation.sources + 1);
    std::array<Register, 5> operands{destination(0, operation.is_wide[0] ? b64 : b32)};
    for (size_t i = 1; i <= operation.sources; ++i) {
        operands[i] = source(i, operation.is_wide[i] ? b64 : b32);
    }
    return operands;
}

void Instruction::wait(BasicBlock::Ending ending, Step last, Register selector) {
    last.line = statement_.line;
    builder_.wait(ending, last, selector);
}

void Instruction::reject(std::string_view why) const {
    throw InvalidPtx{statement_.line, fmt::format("cannot run '{}': {}", statement_.opcode, why)};
}

} // namespace bitlathe::ptx
