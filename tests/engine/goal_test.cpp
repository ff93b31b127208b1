#include "engine/error.hpp"
#include "engine/goal/goal.hpp"
#include "tests/engine/workspace.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

// Whole routes are tested through the window, in tests/studio/goal_test.cpp.
namespace bitlathe::testing {
namespace {

using Routing = Workspace;

TEST_F(Routing, ACardNeedsNoRoomForEmbeddingsThatAreOnlyLookedUp) {
    // Even at one bit, a table of 8M weights is four times the room.
    const auto route_with = [&](const std::string& table) {
        Request request{.inputs = write_model({{"token_embd.weight", {{256, 4, 1, 1}}},
                                               {"blk.0.attn_q.weight", {{256, 4, 1, 1}}},
                                               {table, {{1 << 20, 8, 1, 1}}}},
                                              Metadata{{{"general.architecture", Value::string("llama")},
                                                        {"llama.block_count", Value::u32(1)},
                                                        {"llama.embedding_length", Value::u32(256)}}})};
        Goal goal{.kind = Goal::Kind::card, .folder = path("out"), .collects = false, .checks = false};
        request.spec.recipe.mix = Mix::COPY;
        const auto reserved = reserved_bytes(runtime_memory(request.plan(), goal.context, goal.kv_type));
        goal.target = fmt::format("{}KiB", reserved / 1024 + 256);
        return route_to(goal, request, {});
    };
    EXPECT_EQ(route_with("per_layer_token_embd.weight").items.size(), 1);
    EXPECT_THAT([&] { route_with("blk.0.ffn_down.weight"); },
                ::testing::ThrowsMessage<Error>(::testing::HasSubstr("even the smallest types take")));
}

} // namespace
} // namespace bitlathe::testing
