#include "engine/tools/llama_tool.hpp"

#include <gtest/gtest.h>

namespace bitlathe::tools {
namespace {

TEST(MentionShortText, SuppliesTheCauseThatALogHasLost) {
    EXPECT_EQ(mention_short_text("it failed", 10, 32),
              "it failed; the text may be too short: you need at least 64 tokens");
}

TEST(MentionShortText, AddsNothingForALongTextOrAKnownCause) {
    EXPECT_EQ(mention_short_text("it failed", 512, 32), "it failed");
    EXPECT_EQ(mention_short_text("you need at least 64 tokens", 10, 32), "you need at least 64 tokens");
}

} // namespace
} // namespace bitlathe::tools
