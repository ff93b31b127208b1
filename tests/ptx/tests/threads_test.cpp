#include "tests/ptx/tests/fixture.hpp"

// Correct kernels in which threads diverge and cooperate. None may be reported.
namespace bitlathe::ptx {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Threads : public StandIn {
protected:
    /// The value of %r0 in each thread after the body.
    static std::vector<uint32_t> results(const std::string& body, unsigned threads,
                                         std::string_view declarations = {}) {
        const Outcome outcome = run(body + "st.u32 [%mine], %r0;", threads, declarations);
        EXPECT_EQ(outcome.words.size(), threads) << body;
        return outcome.words;
    }
};

TEST_F(Threads, ShufflesStayInTheirSegment) {
    // Segments of four lanes: the segment mask is 28.
    EXPECT_THAT(results("shfl.sync.idx.b32 %r0, %t, 6, 0x1C1F, -1;", 8), ElementsAre(2, 2, 2, 2, 6, 6, 6, 6));
    EXPECT_THAT(results("shfl.sync.up.b32 %r0, %t, 1, 0x1C00, -1;", 8), ElementsAre(0, 0, 1, 2, 4, 4, 5, 6));
    EXPECT_THAT(results("shfl.sync.down.b32 %r0, %t, 2, 0x1C1F, -1;", 8),
                ElementsAre(2, 3, 2, 3, 6, 7, 6, 7));
    EXPECT_THAT(results("shfl.sync.bfly.b32 %r0, %t, 5, 0x1C1F, -1;", 8),
                ElementsAre(0, 1, 2, 3, 1, 0, 3, 2));
    EXPECT_THAT(results("shfl.sync.down.b32 %r1|%p0, %t, 3, 0x1C1F, -1; selp.u32 %r0, 1, 0, %p0;", 8),
                ElementsAre(1, 0, 0, 0, 1, 0, 0, 0));
}

TEST_F(Threads, VotesCountOnlyTheirMembers) {
    const std::string pairs = "and.b32 %r1, %t, 6; shl.b32 %r1, 3, %r1; setp.lt.u32 %p1, %t, 3;";
    const std::string as_number = "selp.u32 %r0, 1, 0, %p0;";
    EXPECT_THAT(results(pairs + "vote.sync.ballot.b32 %r0, !%p1, %r1;", 6), ElementsAre(0, 0, 8, 8, 48, 48));
    EXPECT_THAT(results(pairs + "vote.sync.all.pred %p0, %p1, %r1;" + as_number, 6),
                ElementsAre(1, 1, 0, 0, 0, 0));
    EXPECT_THAT(results(pairs + "vote.sync.any.pred %p0, %p1, %r1;" + as_number, 6),
                ElementsAre(1, 1, 1, 1, 0, 0));
    EXPECT_THAT(results(pairs + "vote.sync.uni.pred %p0, %p1, %r1;" + as_number, 6),
                ElementsAre(1, 1, 0, 0, 1, 1));
}

TEST_F(Threads, LanesMeetFromDifferentBranches) {
    EXPECT_THAT(results(R"(setp.eq.u32 %p0, %t, 0; mov.u32 %r1, 10; mov.u32 %r2, 20;
                           @%p0 shfl.sync.bfly.b32 %r0, %r1, 1, 31, 3;
                           @!%p0 shfl.sync.bfly.b32 %r0, %r2, 1, 31, 3;)",
                        2),
                ElementsAre(20, 10));
}

TEST_F(Threads, ReconvergeAfterALoopThatLiesBehindItsExit) {
    const std::string sum_below_own_index = R"(
                mov.u32 %r1, 0; mov.u32 %r2, 0; bra CHECK;
        DONE:   activemask.b32 %r3; mad.lo.u32 %r0, %r3, 100, %r1; bra END;
        CHECK:  setp.ge.u32 %p0, %r2, %t; @%p0 bra DONE;
                add.u32 %r1, %r1, %r2; add.u32 %r2, %r2, 1; bra CHECK;
        END:)";
    EXPECT_THAT(results(sum_below_own_index, 5), ElementsAre(3100, 3100, 3101, 3103, 3106));
}

TEST_F(Threads, IndexedBranch) {
    EXPECT_THAT(results(R"(   mov.u32 %r0, 0;
                           T: .branchtargets B, A, C;
                              brx.idx %t, T;
                           A: add.u32 %r0, %r0, 1;
                           B: add.u32 %r0, %r0, 10;
                           C:)",
                        3),
                ElementsAre(10, 11, 0));
}

TEST_F(Threads, ScopesHideRegistersAndLabels) {
    EXPECT_THAT(results(R"(mov.u32 %r0, 1;
                           { .reg .b32 %r0; bra L; trap; L: mov.u32 %r0, 2; }
                           { .reg .b32 x; bra L; trap; L: mov.u32 x, 4; add.u32 %r0, %r0, x; })",
                        2),
                Each(5));
}

TEST_F(Threads, ModuleVariablesAreInitialised) {
    EXPECT_THAT(results(R"(ld.global.u64 %rd1, [pointer]; mad.wide.u32 %rd1, %t, 2, %rd1; ld.u16 %r0, [%rd1];
                           ld.const.u32 %r1, [hundred]; add.u32 %r0, %r0, %r1;)",
                        3, R"(.const .u32 hundred = 100;
                              .global .align 2 .u16 table[4] = {7, 8, 9};
                              .global .u64 pointer = generic(table)+2;)"),
                ElementsAre(108, 109, 100));
}

TEST_F(Threads, BarriersOrderSharedMemoryAcrossWarps) {
    const auto words = results(R"(.shared .align 4 .b8 s[256]; mov.u32 %r1, s;
                                  mad.lo.u32 %r2, %t, 4, %r1; st.shared.u32 [%r2], %t;
                                  bar.sync 0;
                                  mad.lo.s32 %r3, %t, -4, %r1; ld.shared.u32 %r0, [%r3+252];
                                  barrier.sync 0;
                                  st.shared.u32 [%r2], 0;)",
                               64);
    for (size_t thread = 0; thread < words.size(); ++thread) {
        EXPECT_EQ(words[thread], 63 - thread);
    }
}

TEST_F(Threads, WarpBarriersOrderSharedMemoryThroughAThirdLane) {
    EXPECT_THAT(results(R"(.shared .u32 s; mov.u32 %r0, 0;
                           setp.eq.u32 %p0, %t, 0; setp.eq.u32 %p2, %t, 2;
                           @%p0 st.shared.u32 [s], 7;
                           @!%p2 bar.warp.sync 3;
                           @!%p0 bar.warp.sync 6;
                           @%p2 ld.shared.u32 %r0, [s];)",
                        3),
                ElementsAre(0, 0, 7));
}

TEST_F(Threads, AtomicsAndNeighbouringBytesDoNotRace) {
    EXPECT_THAT(results(R"(.shared .u32 s; mov.u32 %r1, s; add.u32 %r1, %r1, %t;
                           st.shared.u8 [%r1], 0x10; bar.warp.sync 15;
                           shl.b32 %r2, 1, %t; atom.shared.or.b32 %r3, [s], %r2; bar.warp.sync 15;
                           ld.shared.u32 %r0, [s];)",
                        4),
                Each(0x1010101F));
}

TEST_F(Threads, KnowTheirPlaceInTheGrid) {
    // Each thread stores the digits of its coordinates, at its rank in the launch.
    CUfunction function = load(module_around(R"(
        mov.u32 %r1, %tid.y; mov.u32 %r2, %ctaid.z; mov.u32 %r3, %ntid.y; mov.u32 %r4, %nctaid.z;
        mov.u32 %r5, %laneid; mad.lo.u32 %r5, %r2, 4, %r5; mad.wide.u32 %rd1, %r5, 4, %out;
        mad.lo.u32 %r0, %r4, 10, %r3; mad.lo.u32 %r0, %r0, 10, %r2; mad.lo.u32 %r0, %r0, 10, %r1;
        mad.lo.u32 %r0, %r0, 10, %t; st.u32 [%rd1], %r0;)"));
    CUdeviceptr out = zeroed_words(12);
    void* parameters[] = {&out};
    EXPECT_CUDA(cuLaunchKernel(function, 1, 1, 3, 2, 2, 1, 0, nullptr, parameters, nullptr));
    EXPECT_THAT(download(out, 12), ElementsAre(32000, 32001, 32010, 32011, 32100, 32101, 32110, 32111, 32200,
                                               32201, 32210, 32211));
    EXPECT_THAT(journal(), HasSubstr("kernel test 1 180\n")); // 12 threads, 15 instructions
}

TEST_F(Threads, DynamicSharedMemoryHasTheLaunchsSize) {
    CUfunction function =
        load(module_around("st.shared.u32 [dynamic+8], 1;", ".extern .shared .align 4 .b8 dynamic[];"));
    CUdeviceptr out = 0;
    void* parameters[] = {&out};
    EXPECT_CUDA(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 12, nullptr, parameters, nullptr));
    EXPECT_CUDA(cuCtxSynchronize());
    EXPECT_CUDA(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 11, nullptr, parameters, nullptr));
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

} // namespace
} // namespace bitlathe::ptx
