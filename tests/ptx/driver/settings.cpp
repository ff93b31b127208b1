#include "tests/ptx/driver/settings.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cstdlib>
#include <stdexcept>

namespace bitlathe::ptx {
namespace {

template <class Number>
Number parse_number(std::string_view text, Number least, Number most) {
    Number value{};
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || stop != text.data() + text.size() || value < least || value > most) {
        throw std::invalid_argument{fmt::format("'{}' is not a number from {} to {}", text, least, most)};
    }
    return value;
}

uint64_t parse_positive(std::string_view text) {
    return parse_number<uint64_t>(text, 1, UINT64_MAX);
}

template <class Value, class Parse>
void read(std::string_view suffix, Value& value, Parse parse) {
    const std::string name = fmt::format("BITLATHE_STAND_IN_{}", suffix);
    const char* text = std::getenv(name.c_str());
    try {
        if (text != nullptr && *text != '\0') {
            value = parse(text);
        }
    } catch (const std::invalid_argument& error) {
        throw std::invalid_argument{fmt::format("{}: {}", name, error.what())};
    }
}

} // namespace

Injection parse_injection(std::string_view text) {
    const size_t colon = text.find(':');
    if (colon == std::string_view::npos) {
        throw std::invalid_argument{"expected NAME:N, NAME:N+ or NAME:N:CODE"};
    }
    Injection injection{.function = std::string{text.substr(0, colon)}};
    std::string_view call = text.substr(colon + 1);
    if (const size_t second = call.find(':'); second != std::string_view::npos) {
        injection.code =
            static_cast<CUresult>(parse_number<int>(call.substr(second + 1), 1, CUDA_ERROR_UNKNOWN));
        call = call.substr(0, second);
    }
    injection.and_later = call.ends_with('+');
    call.remove_suffix(injection.and_later ? 1 : 0);
    injection.call = parse_positive(call);
    return injection;
}

Settings settings_from_environment() {
    Settings settings;
    read("DEVICES", settings.devices, [](const char* text) { return parse_number(text, 0, 64); });
    read("MEMORY", settings.memory, parse_positive);
    read("DRIVER", settings.driver_version, [](const char* text) { return parse_number(text, 0, 99'999); });
    read("FAIL", settings.injection, parse_injection);
    read("CORRUPT", settings.first_corrupt_copy, parse_positive);
    read("LOG", settings.log, [](const char* text) { return text; });
    return settings;
}

} // namespace bitlathe::ptx
