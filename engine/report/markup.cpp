#include "engine/report/writers.hpp"
#include "engine/text.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace bitlathe::writers {

std::string markup_text(std::string_view text) {
    // The last two are valid UTF-8, but XML forbids them.
    using Escape = std::pair<std::string_view, std::string_view>;
    constexpr std::array<Escape, 7> escapes{{{"&", "&amp;"},
                                             {"<", "&lt;"},
                                             {">", "&gt;"},
                                             {"\"", "&quot;"},
                                             {"'", "&#39;"},
                                             {"\xef\xbf\xbe", R"(\xef\xbf\xbe)"},
                                             {"\xef\xbf\xbf", R"(\xef\xbf\xbf)"}}};
    const std::string plain = printable(text);
    std::string escaped;
    for (std::string_view rest = plain; !rest.empty();) {
        const auto* found = std::ranges::find_if(
            escapes, [&](const Escape& escape) { return rest.starts_with(escape.first); });
        escaped += found != escapes.end() ? found->second : rest.substr(0, 1);
        rest.remove_prefix(found != escapes.end() ? found->first.size() : 1);
    }
    return escaped;
}

std::string markdown_code(std::string_view text) {
    constexpr std::size_t longest_quotation = 300;
    if (trimmed(text).empty()) {
        return "` `";
    }
    // Only a backtick, or a bar in a table, could end the span.
    std::string span = "`";
    for (const char letter : printable(cut_to(text, longest_quotation))) {
        span += letter == '`' ? R"(\x60)" : letter == '|' ? R"(\x7c)" : std::string(1, letter);
    }
    return span + (text.size() > longest_quotation ? "...`" : "`");
}

} // namespace bitlathe::writers
