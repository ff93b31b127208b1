#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string_view>

namespace bitlathe::testing {

inline bool running_in_ci() {
    const char* value = std::getenv("CI");
    return value != nullptr && std::string_view{value} == "true";
}

} // namespace bitlathe::testing

/// Skips the test, saying why, unless a tool that ./dev installs is present. In CI its absence is a failure.
#define BITLATHE_NEED_TOOL(present, why)                                                                     \
    do {                                                                                                     \
        if (!(present)) {                                                                                    \
            ASSERT_FALSE(::bitlathe::testing::running_in_ci()) << (why);                                     \
            GTEST_SKIP() << "skipped: " << (why);                                                            \
        }                                                                                                    \
    } while (false)
