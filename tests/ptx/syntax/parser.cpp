#include "tests/ptx/syntax/parser.hpp"

#include "tests/ptx/syntax/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>

namespace bitlathe::ptx {
namespace {

bool starts_with_digit(std::string_view token) {
    return !token.empty() && token[0] >= '0' && token[0] <= '9';
}

class Parser {
public:
    explicit Parser(std::string_view text) : lexer_{text} {}

    Program program() {
        Program result;
        lexer_.expect(".version");
        const std::string_view version = lexer_.next();
        const size_t dot = version.find('.');
        result.version = number<int>(version.substr(0, dot)) * 10 + number<int>(version.substr(dot + 1));
        lexer_.expect(".target");
        const std::string_view target = lexer_.next();
        result.target = number<int>(target.substr(target.find('_') + 1));
        while (lexer_.accept(",")) {
            lexer_.next();
        }
        lexer_.expect(".address_size");
        lexer_.expect("64");
        while (!lexer_.at_end()) {
            top_level(result);
        }
        return result;
    }

private:
    template <class Number, class... Base>
    Number number(std::string_view digits, Base... base) const {
        Number value{};
        const auto [stop, error] =
            std::from_chars(digits.data(), digits.data() + digits.size(), value, base...);
        if (error != std::errc{} || stop != digits.data() + digits.size()) {
            lexer_.fail(fmt::format("'{}' is not a number", digits));
        }
        return value;
    }

    Operand unsigned_literal() {
        using enum Operand::Kind;
        std::string_view token = lexer_.next();
        if (token.starts_with("0f") || token.starts_with("0F")) {
            return {.kind = Single, .value = number<uint32_t>(token.substr(2), 16)};
        }
        if (token.starts_with("0d") || token.starts_with("0D")) {
            return {.kind = Double, .value = number<uint64_t>(token.substr(2), 16)};
        }
        if (token.find('.') != std::string_view::npos) {
            return {.kind = Double, .value = std::bit_cast<uint64_t>(number<double>(token))};
        }
        if (token.ends_with('U')) {
            token.remove_suffix(1);
        }
        if (token.starts_with("0x") || token.starts_with("0X")) {
            return {.kind = Integer, .value = number<uint64_t>(token.substr(2), 16)};
        }
        return {.kind = Integer, .value = number<uint64_t>(token, token.starts_with('0') ? 8 : 10)};
    }

    Operand literal() {
        const bool negative = lexer_.accept("-");
        Operand result = unsigned_literal();
        if (negative && result.kind == Operand::Kind::Integer) {
            result.value = -result.value;
        } else if (negative) {
            result.value ^= uint64_t{1} << (result.kind == Operand::Kind::Single ? 31 : 63);
        }
        return result;
    }

    std::vector<Operand> operands_until(std::string_view closer) {
        std::vector<Operand> result;
        result.reserve(4);
        while (!lexer_.accept(closer)) {
            if (!result.empty()) {
                lexer_.expect(",");
            }
            result.push_back(operand());
        }
        return result;
    }

    Operand operand() {
        if (lexer_.accept("{")) {
            return {.kind = Operand::Kind::List, .items = operands_until("}")};
        }
        if (lexer_.accept("(")) {
            return {.kind = Operand::Kind::List, .items = operands_until(")")};
        }
        if (lexer_.accept("[")) {
            Operand address = operand();
            address.kind = Operand::Kind::Address;
            lexer_.expect("]");
            return address;
        }
        if (lexer_.peek() == "-" || starts_with_digit(lexer_.peek())) {
            return literal();
        }
        Operand result{.negated = lexer_.accept("!"), .name = lexer_.next()};
        if (result.name == "generic" && lexer_.accept("(")) {
            result.name = lexer_.next();
            lexer_.expect(")");
        }
        if (lexer_.accept("+") || lexer_.peek() == "-") {
            result.value = literal().value;
        }
        if (lexer_.accept("|")) {
            return {.kind = Operand::Kind::List, .items = {result, operand()}};
        }
        return result;
    }

    /// The directives that open a declaration, such as `.shared .align 4 .b8`.
    Variable declaration_head() {
        Variable head{.line = lexer_.line()};
        const std::string_view first = lexer_.next();
        const std::optional<Space> space = space_named(first.substr(1));
        if (!space) {
            lexer_.fail(fmt::format("unknown directive '{}'", first));
        }
        head.space = *space;
        bool describes_pointee = false;
        while (lexer_.at_directive()) {
            const std::string_view word = lexer_.next().substr(1);
            if (word == "align") {
                const size_t alignment = literal().value;
                head.alignment = describes_pointee ? head.alignment : alignment;
            } else if (const std::optional<Type> type = type_named(word)) {
                head.type = *type;
            } else if (word == "ptr") {
                describes_pointee = true;
            } else if (!describes_pointee || !space_named(word)) {
                lexer_.fail(fmt::format("unknown directive '.{}'", word));
            }
        }
        head.bytes = head.type.bytes();
        head.alignment = std::max(head.alignment, head.bytes);
        return head;
    }

    Variable declarator(Variable variable) {
        variable.name = lexer_.next();
        if (lexer_.accept("<")) {
            variable.name_count = literal().value;
            lexer_.expect(">");
        }
        while (lexer_.accept("[")) {
            variable.bytes *= lexer_.peek() == "]" ? 0 : literal().value;
            lexer_.expect("]");
        }
        if (lexer_.accept("=")) {
            variable.initializer = lexer_.accept("{") ? operands_until("}") : std::vector{operand()};
            const size_t given = variable.initializer.size() * variable.type.bytes();
            if (variable.bytes == 0) {
                variable.bytes = given;
            } else if (given > variable.bytes) {
                lexer_.fail(fmt::format("too many values for '{}'", variable.name));
            }
        }
        return variable;
    }

    std::vector<Variable> declaration() {
        const Variable head = declaration_head();
        std::vector<Variable> variables;
        do {
            variables.push_back(declarator(head));
        } while (lexer_.accept(","));
        lexer_.expect(";");
        return variables;
    }

    std::vector<Variable> parameter_list() {
        std::vector<Variable> parameters;
        if (lexer_.accept("(")) {
            while (!lexer_.accept(")")) {
                parameters.push_back(declarator(declaration_head()));
                lexer_.accept(",");
            }
        }
        return parameters;
    }

    std::vector<unsigned> extents() {
        std::vector<unsigned> result;
        do {
            result.push_back(number<unsigned>(lexer_.next()));
        } while (lexer_.accept(","));
        return result;
    }

    /// Skips a directive that only guides the compiler or the debugger.
    bool skip_hint() {
        if (lexer_.peek() == ".loc" || lexer_.peek() == ".file") {
            lexer_.skip_line();
        } else if (lexer_.accept(".pragma")) {
            lexer_.skip_past(";");
        } else if (lexer_.accept(".section")) {
            lexer_.skip_past("}");
        } else if (lexer_.accept(".minnctapersm") || lexer_.accept(".maxnreg")) {
            lexer_.next();
        } else {
            return lexer_.accept(".noreturn");
        }
        return true;
    }

    void label_or_statement(Function& function, size_t scope) {
        Statement statement{.line = lexer_.line(), .scope = scope};
        if (lexer_.accept("@")) {
            statement.guard = Operand{.negated = lexer_.accept("!"), .name = lexer_.next()};
        }
        const std::string_view word = lexer_.next();
        if (!lexer_.accept(":")) {
            statement.opcode = word;
            statement.operands = operands_until(";");
            function.statements.push_back(std::move(statement));
        } else if (lexer_.accept(".branchtargets")) {
            function.scopes[scope].branch_tables[word] = operands_until(";");
        } else {
            function.scopes[scope].labels[word] = function.statements.size();
        }
    }

    void scope_body(Function& function, size_t parent) {
        const size_t scope = function.scopes.size();
        function.scopes.push_back({.parent = parent});
        while (!lexer_.accept("}")) {
            if (lexer_.accept("{")) {
                scope_body(function, scope);
            } else if (!lexer_.at_directive()) {
                label_or_statement(function, scope);
            } else if (!skip_hint()) {
                for (const Variable& variable : declaration()) {
                    function.scopes[scope].variables[variable.name] = variable;
                }
            }
        }
    }

    void function_into(Program& program) {
        Function function{.is_entry = lexer_.next() == ".entry"};
        function.results = parameter_list();
        function.name = lexer_.next();
        function.parameters = parameter_list();
        do {
            if (lexer_.accept(".maxntid")) {
                function.max_threads = extents();
            }
            if (lexer_.accept(".reqntid")) {
                function.required_threads = extents();
            }
        } while (skip_hint());
        if (!lexer_.accept(";")) {
            lexer_.expect("{");
            scope_body(function, 0);
            program.functions.push_back(std::move(function));
        }
    }

    void top_level(Program& program) {
        if (lexer_.accept(".visible") || lexer_.accept(".weak") || lexer_.accept(".extern") || skip_hint()) {
            return;
        }
        if (lexer_.peek() == ".entry" || lexer_.peek() == ".func") {
            function_into(program);
            return;
        }
        for (Variable& variable : declaration()) {
            program.variables.push_back(std::move(variable));
        }
    }

    Lexer lexer_;
};

} // namespace

Program parse(std::string_view text) {
    return Parser{text}.program();
}

} // namespace bitlathe::ptx
