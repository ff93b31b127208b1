#include "tests/ptx/isa/float_modifiers.hpp"
#include "tests/ptx/isa/isa.hpp"
#include "tests/ptx/isa/lanewise.hpp"

#include <cmath>

namespace bitlathe::ptx {
namespace {

/// A comparison is the set of outcomes for which it holds.
enum Outcome : uint32_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

uint32_t take_comparison(Instruction& instruction) {
    constexpr std::pair<std::string_view, uint32_t> comparisons[] = {{"eq", Equal},
                                                                     {"ne", Less | Greater},
                                                                     {"lt", Less},
                                                                     {"le", Less | Equal},
                                                                     {"gt", Greater},
                                                                     {"ge", Greater | Equal},
                                                                     {"lo", Less},
                                                                     {"ls", Less | Equal},
                                                                     {"hi", Greater},
                                                                     {"hs", Greater | Equal},
                                                                     {"equ", Unordered | Equal},
                                                                     {"neu", Unordered | Less | Greater},
                                                                     {"ltu", Unordered | Less},
                                                                     {"leu", Unordered | Less | Equal},
                                                                     {"gtu", Unordered | Greater},
                                                                     {"geu", Unordered | Greater | Equal},
                                                                     {"num", Less | Equal | Greater},
                                                                     {"nan", Unordered}};
    for (const auto& [name, outcomes] : comparisons) {
        if (instruction.take(name)) {
            return outcomes;
        }
    }
    instruction.reject("unknown comparison");
}

Register compare(Instruction& instruction, Type type, Register a, Register b, uint32_t outcomes) {
    if (type == f32 && instruction.take("ftz")) {
        a = instruction.compute(flush_subnormal(), {a});
        b = instruction.compute(flush_subnormal(), {b});
    }
    const auto holds = []<class T>(T x, T y, uint32_t wanted) {
        const uint32_t found = (x < y ? Less : 0U) | (x == y ? Equal : 0U) | (x > y ? Greater : 0U);
        return ((found == 0 ? Unordered : found) & wanted) != 0 ? 1U : 0U;
    };
    return instruction.compute(type.is_float() ? on_floats(type, holds) : on_integers(type, holds),
                               {a, b, instruction.constant(outcomes)});
}

/// Applies the `.and`, `.or` or `.xor` of `set` and `setp`, if there is one, to the outcome or its opposite.
class Combiner {
public:
    explicit Combiner(Instruction& instruction) : instruction_{instruction} {
        const std::optional<size_t> choice = instruction.take_any({"and", "or", "xor"});
        instruction.require_operands(choice ? 4 : 3);
        if (choice) {
            const Operation operations[] = {lanewise([](uint32_t a, uint32_t b) { return a & b; }),
                                            lanewise([](uint32_t a, uint32_t b) { return a | b; }),
                                            lanewise([](uint32_t a, uint32_t b) { return a ^ b; })};
            operation_ = operations[*choice];
            other_ = instruction.source(3, pred);
        }
    }

    Register operator()(Register outcome) const {
        return operation_.run == nullptr ? outcome : instruction_.compute(operation_, {outcome, other_});
    }

private:
    Instruction& instruction_;
    Operation operation_;
    Register other_;
};

Register compare_sources(Instruction& instruction) {
    const Type type = instruction.take_type();
    return compare(instruction, type, instruction.source(1, type), instruction.source(2, type),
                   take_comparison(instruction));
}

Operation choose(Type type) {
    return on_words(type, []<class T>(T a, T b, uint32_t predicate) {
        const T chosen = 0 - T{predicate & 1};
        return (a & chosen) | (b & ~chosen);
    });
}

void decode_setp(Instruction& instruction) {
    const Combiner combine{instruction};
    const Register outcome = compare_sources(instruction);
    const Register result = combine(outcome);
    const Operation copy = lanewise([](uint32_t a) { return a; });
    const std::vector<Operand>& pair = instruction.operand(0).items;
    if (pair.size() == 2) {
        const Register opposite = instruction.compute(lanewise([](uint32_t a) { return ~a; }), {outcome});
        instruction.emit(copy, {instruction.destination(pair[1], pred), combine(opposite)});
    }
    instruction.emit(
        copy, {instruction.destination(pair.size() == 2 ? pair[0] : instruction.operand(0), pred), result});
}

void decode_set(Instruction& instruction) {
    const Type type = instruction.take_type();
    if (type.bits != 32) {
        instruction.reject("it is not implemented for this type");
    }
    const Combiner combine{instruction};
    const Register truth = instruction.constant(type == f32 ? to_word(1.0F) : ~0U);
    instruction.emit(choose(type), {instruction.destination(0, type), truth, instruction.constant(0),
                                    combine(compare_sources(instruction))});
}

void decode_slct(Instruction& instruction) {
    const Type type = instruction.take_type();
    const Type tested = instruction.take_type();
    const Register not_negative = compare(instruction, tested, instruction.source(3, tested),
                                          instruction.constant(0, tested), Greater | Equal);
    instruction.emit(choose(type), {instruction.destination(0, type), instruction.source(1, type),
                                    instruction.source(2, type), not_negative});
}

void decode_testp(Instruction& instruction) {
    enum Class : uint32_t { Normal = 1, Subnormal = 2, Infinite = 4, NotANumber = 8 };
    constexpr uint32_t classes[] = {Normal | Subnormal, Infinite, Normal | Subnormal | Infinite,
                                    NotANumber,         Normal,   Subnormal};
    const uint32_t wanted =
        classes[instruction.take_one({"finite", "infinite", "number", "notanumber", "normal", "subnormal"})];
    const Type type = instruction.take_type();
    const Operation test = on_floats(type, []<class T>(T a, uint32_t accepted) {
        if (!std::isfinite(a)) {
            return (accepted & (std::isnan(a) ? NotANumber : Infinite)) != 0;
        }
        return (accepted & (std::isnormal(a) || a == 0 ? Normal : Subnormal)) != 0; // PTX calls zero normal
    });
    instruction.emit(
        test, {instruction.destination(0, pred), instruction.source(1, type), instruction.constant(wanted)});
}

} // namespace

bool decode_comparison(Instruction& instruction) {
    const std::string_view name = instruction.name();
    if (name == "setp") {
        decode_setp(instruction);
    } else if (name == "selp") {
        instruction.apply(choose(instruction.take_type()));
    } else if (name == "set") {
        decode_set(instruction);
    } else if (name == "slct") {
        decode_slct(instruction);
    } else if (name == "testp") {
        decode_testp(instruction);
    } else {
        return false;
    }
    return true;
}

} // namespace bitlathe::ptx
