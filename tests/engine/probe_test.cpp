#include "engine/probe/probe.hpp"
#include "tests/engine/workspace.hpp"

#include <gmock/gmock.h>

namespace bitlathe::testing {
namespace {

class Probing : public Workspace {
protected:
    Inputs inputs_ =
        write_model({{"a", {{300, 900, 1, 1}}}, {"norm", {{300, 1, 1, 1}}}, {"b", {{64, 5, 3, 1}}}});
    Comparison comparison_ = pair_up(inputs_, inputs_.model);
    std::unique_ptr<Backend> backend_ = open_backend("cpu");
    std::stop_source stop_;
};

TEST_F(Probing, TheObserverEndsUpWithTheReport) {
    std::vector<TensorReport> seen(2);
    Progress last;
    const Report report =
        probe(comparison_, *backend_, {.columns = 2}, {.threads = 3}, [&](const Progress& progress) {
            ASSERT_LE(progress.first_tensor + progress.tensors.size(), seen.size());
            std::ranges::copy(progress.tensors, std::span{seen}.subspan(progress.first_tensor).begin());
            last = progress;
        });
    EXPECT_TRUE(seen == report.tensors);
    EXPECT_EQ(seen[1].output_error, 0);
    EXPECT_EQ(last.weights_done, 300 * 900 + 64 * 5 * 3);
    EXPECT_EQ(last.weights_total, last.weights_done);
}

TEST_F(Probing, CanBeCancelled) {
    stop_.request_stop();
    EXPECT_THROW(std::ignore = probe(comparison_, *backend_, {.columns = 1}, {}, {}, stop_.get_token()),
                 Cancelled);
}

TEST_F(Probing, RefusesTooFewOrTooManyColumns) {
    for (const std::size_t columns : {0, 9}) {
        EXPECT_THROW(std::ignore = probe(comparison_, *backend_, {columns}), Error);
    }
}

TEST(AutoDevice, AMachineWithoutAGpuHasNoProblemToReport) {
    const std::string why = list_devices().front().detail;
    if (why != "no NVIDIA driver is installed" && why != "this program was built without CUDA") {
        GTEST_SKIP() << "skipped: this machine has an NVIDIA driver";
    }
    std::vector<std::string> lines;
    const auto note = [&](const std::string& line) { lines.push_back(line); };
    EXPECT_THAT(open_backend("auto", note, Notices::problems)->name(), ::testing::StartsWith("cpu:"));
    EXPECT_THAT(lines, ::testing::IsEmpty());
    std::ignore = open_backend("auto", note);
    EXPECT_THAT(lines, ::testing::ElementsAre(::testing::EndsWith(why)));
}

} // namespace
} // namespace bitlathe::testing
