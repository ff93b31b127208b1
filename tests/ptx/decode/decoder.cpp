#include "tests/ptx/decode/decoder.hpp"

#include "tests/ptx/isa/isa.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace bitlathe::ptx {
namespace {

using enum BasicBlock::Ending;

/// Turns one function's control flow into basic blocks, and leaves the other instructions to the ISA.
class BodyDecoder {
public:
    BodyDecoder(const Frame& frame, KernelBuilder& builder) : frame_{frame}, builder_{builder} {
        for (const Scope& scope : frame.function.scopes) {
            for (const auto& [name, statement] : scope.labels) {
                block_at_.try_emplace(statement, builder.new_block());
            }
        }
        end_ = block_at_.try_emplace(frame.function.statements.size(), builder.new_block()).first->second;
    }

    /// Leaves the builder in the block that follows the function's return.
    void decode() {
        const auto& statements = frame_.function.statements;
        for (size_t i = 0; i < statements.size(); ++i) {
            if (const auto labelled = block_at_.find(i); labelled != block_at_.end()) {
                fall_into(labelled->second);
            }
            decode_statement(statements[i]);
        }
        fall_into(end_);
    }

private:
    void fall_into(uint32_t block) {
        builder_.end_block(Jump, {block});
        builder_.continue_in(block);
    }

    void leave(BasicBlock::Ending ending, std::vector<uint32_t> targets, Register selector = {}) {
        builder_.end_block(ending, std::move(targets), selector);
        builder_.continue_in(builder_.new_block());
    }

    // A guard becomes a branch around the instruction, so that no step has to look at one.
    void decode_statement(const Statement& statement) {
        Instruction instruction{statement, frame_, builder_};
        ++builder_.current_block().instructions;
        if (!statement.guard) {
            decode_unguarded(instruction, statement);
            return;
        }
        const Register guard = instruction.source({.name = statement.guard->name}, pred);
        const uint32_t guarded = builder_.new_block();
        const uint32_t after = builder_.new_block();
        builder_.end_block(
            Branch, statement.guard->negated ? std::vector{guarded, after} : std::vector{after, guarded},
            guard);
        builder_.continue_in(guarded);
        decode_unguarded(instruction, statement);
        fall_into(after);
    }

    void decode_unguarded(Instruction& instruction, const Statement& statement) {
        const std::string_view name = instruction.name();
        if (name == "bra" || name == "brx" || name == "call" || name == "ret") {
            instruction.take("uni"); // Only a promise that the lanes agree.
        }
        if (name == "bra") {
            leave(Jump, {target(instruction, instruction.operand(0), statement.scope)});
        } else if (name == "brx") {
            indexed_branch(instruction, statement);
        } else if (name == "call") {
            call(instruction, statement.scope);
        } else if (name == "ret") {
            leave(Jump, {end_});
        } else if (name == "exit") {
            leave(Exit, {});
        } else {
            decode_operation(instruction);
        }
        instruction.require_all_taken();
    }

    uint32_t target(const Instruction& instruction, const Operand& label, size_t scope) const {
        const size_t* statement = frame_.find_in(&Scope::labels, label.name, scope);
        if (statement == nullptr) {
            instruction.reject(fmt::format("unknown label {}", label.name));
        }
        return block_at_.at(*statement);
    }

    void indexed_branch(Instruction& instruction, const Statement& statement) {
        instruction.take_one({"idx"});
        const auto* table =
            frame_.find_in(&Scope::branch_tables, instruction.operand(1).name, statement.scope);
        if (table == nullptr) {
            instruction.reject("unknown list of branch targets");
        }
        std::vector<uint32_t> targets;
        for (const Operand& label : *table) {
            targets.push_back(target(instruction, label, statement.scope));
        }
        builder_.current_block().last.line = statement.line;
        leave(IndexedBranch, std::move(targets), instruction.source(0, b32));
    }

    const Function& callee(const Instruction& instruction, std::string_view name) const {
        const auto found = std::ranges::find(frame_.program.functions, name, &Function::name);
        if (found == frame_.program.functions.end()) {
            instruction.reject(fmt::format("{} is not a function defined in this module", name));
        }
        for (const Frame* frame = &frame_; frame != nullptr; frame = frame->caller) {
            if (&frame->function == &*found) {
                instruction.reject(fmt::format("{} is recursive", name));
            }
        }
        return *found;
    }

    void call(const Instruction& instruction, size_t scope) {
        const bool has_results = instruction.operand(0).kind == Operand::Kind::List;
        const size_t name_index = has_results ? 1 : 0;
        Frame inner{frame_.program, callee(instruction, instruction.operand(name_index).name), &frame_};
        const auto bind = [&](const std::vector<Variable>& formals, size_t list_index) {
            if (formals.empty()) {
                return;
            }
            const std::vector<Operand>& actuals = instruction.operand(list_index).items;
            for (size_t i = 0; i < formals.size(); ++i) {
                const Variable* actual =
                    i < actuals.size() ? frame_.find(actuals[i].name, scope).variable : nullptr;
                if (actual == nullptr || actual->space != Space::Param) {
                    instruction.reject(fmt::format("expected a .param variable for {}", formals[i].name));
                }
                inner.parameters[formals[i].name] = actual;
            }
        };
        bind(inner.function.results, 0);
        bind(inner.function.parameters, name_index + 1);
        BodyDecoder{inner, builder_}.decode();
    }

    const Frame& frame_;
    KernelBuilder& builder_;
    std::unordered_map<size_t, uint32_t> block_at_; ///< By the index of the block's first statement.
    uint32_t end_ = 0;
};

} // namespace

Kernel decode(const Program& program, const Function& entry, const GlobalAddresses& globals) {
    KernelBuilder builder{entry, globals};
    Frame frame{program, entry};
    for (const Variable& parameter : entry.parameters) {
        frame.parameters[parameter.name] = &parameter;
    }
    BodyDecoder{frame, builder}.decode();
    return std::move(builder).finish();
}

} // namespace bitlathe::ptx
