#include "app/cli/commands.hpp"

#include "app/cli/parser.hpp"

#include <algorithm>
#include <stdexcept>

namespace bitlathe::cli {

CommandHelp Command::help() const {
    try {
        run(std::array<std::string, 1>{"--help"});
    } catch (const HelpRequest& request) {
        return request.help;
    }
    throw std::logic_error{std::string{name} + " ignored --help"};
}

const Command* find_command(std::string_view name) {
    const auto* command = std::ranges::find(commands, name, &Command::name);
    return command == commands.end() ? nullptr : command;
}

} // namespace bitlathe::cli
