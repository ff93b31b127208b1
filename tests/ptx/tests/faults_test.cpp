#include "tests/ptx/tests/fixture.hpp"

// Faulty kernels. Hardware would run most of them without a word.
namespace bitlathe::ptx {
namespace {

using ::testing::HasSubstr;

class Faults : public StandIn {
protected:
    /// The body also has `s` and `next`, shared arrays of 8 bytes, `l`, a local one, and %pN for "is thread
    /// N".
    static void expect_fault(const std::string& body, unsigned threads, const std::string& complaint,
                             CUresult code = CUDA_ERROR_LAUNCH_FAILED) {
        start({});
        const std::string prelude = ".shared .align 8 .b8 s[8], next[8]; .local .align 8 .b8 l[8];"
                                    "setp.eq.u32 %p0, %t, 0; setp.eq.u32 %p1, %t, 1; setp.eq.u32 %p2, %t, 2;";
        EXPECT_EQ(run(prelude + body, threads, ".const .u32 c = 1;").result, code) << body;
        EXPECT_THAT(journal(), HasSubstr(complaint)) << body;
    }

    static void expect_rejected(std::string_view body, const std::string& complaint,
                                std::string_view declarations = {}) {
        start({});
        CUmodule module = nullptr;
        EXPECT_EQ(cuModuleLoadData(&module, module_around(body, declarations).c_str()),
                  CUDA_ERROR_INVALID_PTX);
        EXPECT_THAT(journal(), HasSubstr(complaint));
    }
};

TEST_F(Faults, NameTheKernelLineAndThreadAndAreSticky) {
    expect_fault("\n st.global.u32 [%mine+4], 1;", 40,
                 "fault kernel test, PTX line 9, block (0,0,0), thread 39: out-of-bounds write of 4 bytes",
                 CUDA_ERROR_ILLEGAL_ADDRESS);
    EXPECT_THAT(journal(), HasSubstr("offset 160 in an allocation of 160 bytes"));
    CUdeviceptr address = 0;
    EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(Faults, OutOfBounds) {
    for (const char* body :
         {"ld.global.u32 %r0, [%out+-4];", "ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%out];",
          "cvt.u64.u32 %rd0, %out; ld.global.u32 %r0, [%rd0];",
          "st.shared.u8 [s+7], 0; st.shared.u8 [next], 0; st.shared.u8 [s+8], 0;", "st.shared.u32 [s+-4], 0;",
          "st.local.u32 [l+8], 0;", "st.local.u32 [l+-4], 0;", "ld.param.u32 %r0, [output+8];"}) {
        expect_fault(body, 1, "out-of-bounds", CUDA_ERROR_ILLEGAL_ADDRESS);
    }
    expect_fault("cvta.const.u64 %rd0, c; st.u32 [%rd0], 0;", 1, "forbidden write",
                 CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(Faults, FreedMemory) {
    const CUdeviceptr out = zeroed_words(1);
    EXPECT_CUDA(cuMemFree(out));
    EXPECT_CUDA(launch(load(module_around("st.u32 [%out], 0;")), out, 1));
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(Faults, Misaligned) {
    for (const char* body : {"ld.global.u32 %r0, [%out+2];", "ld.global.v2.u32 {%r0, %r1}, [%out+4];",
                             "st.shared.u16 [s+1], 0;", "st.local.u32 [l+2], 0;"}) {
        expect_fault(body, 4, "misaligned", CUDA_ERROR_MISALIGNED_ADDRESS);
    }
}

TEST_F(Faults, UninitialisedSharedAndLocalMemory) {
    expect_fault("st.shared.u8 [s], 0; ld.shared.u16 %h0, [s];", 1,
                 "uninitialised read of 2 bytes at shared");
    expect_fault("red.shared.or.b32 [s], 1;", 1, "uninitialised atomic update");
    expect_fault("@%p0 st.local.u32 [l], 0; ld.local.u32 %r0, [l];", 2, "thread 1: uninitialised read");
}

TEST_F(Faults, WhatAnEarlierBlockWroteIsUninitialised) {
    for (const char* body : {".shared .u32 v; @%p0 st.shared.u32 [v], 0; ld.shared.u32 %r0, [v];",
                             ".local .u32 v; @%p0 st.local.u32 [v], 0; ld.local.u32 %r0, [v];"}) {
        start({});
        CUfunction function =
            load(module_around(std::string{"mov.u32 %r1, %ctaid.x; setp.eq.u32 %p0, %r1, 1;"} + body));
        CUdeviceptr out = 0;
        void* parameters[] = {&out};
        EXPECT_CUDA(cuLaunchKernel(function, 2, 1, 1, 1, 1, 1, 0, nullptr, parameters, nullptr));
        EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
        EXPECT_THAT(journal(), HasSubstr("block (0,0,0), thread 0: uninitialised read"));
    }
}

TEST_F(Faults, UninitialisedGlobalMemory) {
    CUdeviceptr out = 0;
    EXPECT_CUDA(cuMemAlloc(&out, 4));
    EXPECT_CUDA(cuMemsetD8Async(out, 0, 3, nullptr));
    download(out, 1);
    EXPECT_THAT(journal(), HasSubstr("fault uninitialised bytes in a copy to the host"));
    EXPECT_CUDA(launch(load(module_around("ld.global.u32 %r0, [%out];")), out, 1));
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
    EXPECT_THAT(journal(), HasSubstr("uninitialised read of 4 bytes at global"));
}

TEST_F(Faults, RacesOnSharedMemory) {
    const std::string written = "@%p0 st.shared.u32 [s], 0;";
    const std::string published = written + "bar.sync 0;";
    const std::string read = "ld.shared.u32 %r0, [s];";
    expect_fault("st.shared.u32 [s], %t;", 2, "racing write");
    expect_fault(written + read, 2, "since thread 0's write");
    expect_fault(written + "@%p1 st.shared.u8 [s+3], 0;", 2, "racing write of 1 bytes");
    expect_fault(published + read + "@%p1 st.shared.u32 [s], 0;", 2, "since thread 0's read");
    expect_fault(published + "red.shared.or.b32 [s], 1;" + read, 2, "thread 1's atomic update");
    expect_fault(published + read + "red.shared.or.b32 [s], 1;", 2, "racing atomic update");
    // A warp barrier orders only its members, and a shuffle orders nothing.
    expect_fault(written + "bar.warp.sync -1;" + read, 64, "thread 32: racing read");
    expect_fault(written + "@!%p2 bar.warp.sync 3;" + read, 3, "thread 2: racing read");
    expect_fault(written + "shfl.sync.idx.b32 %r1, %t, 0, 31, -1;" + read, 2, "racing read");
    expect_fault(published + read + "bar.warp.sync -1; setp.eq.u32 %p3, %t, 63; @%p3 st.shared.u32 [s], 0;",
                 64, "thread 63: racing write");
}

TEST_F(Faults, MissedBarriers) {
    expect_fault("@%p2 ret; bar.sync 0;", 4, "thread 2: the thread misses this barrier");
    expect_fault("setp.lt.u32 %p3, %t, 32; @%p3 bar.sync 0; @!%p3 bar.sync 0;", 64,
                 "thread 32: the thread misses this barrier");
    expect_fault("@%p1 ret; bar.warp.sync 3;", 2, "some threads miss");
}

TEST_F(Faults, MissedShuffles) {
    expect_fault("@!%p2 shfl.sync.idx.b32 %r0, %t, 0, 31, -1;", 32, "some threads miss");
    expect_fault("@%p0 shfl.sync.idx.b32 %r0, %t, 0, 31, 3; @%p1 bar.warp.sync 3;", 2, "some threads miss");
    expect_fault("selp.b32 %r1, 3, 7, %p0; vote.sync.any.pred %p3, %p0, %r1;", 3, "some threads miss");
    expect_fault("shfl.sync.idx.b32 %r0, %t, 0, 31, 1;", 2,
                 "thread 1: the thread is not in its own member mask");
    expect_fault("@!%p2 shfl.sync.idx.b32 %r0, %t, 2, 31, 3;", 3, "a shuffle reads lane 2");
}

TEST_F(Faults, TrapsAndWildBranches) {
    expect_fault("@%p2 trap;", 4, "thread 2: trap");
    expect_fault("T: .branchtargets A, A; brx.idx %t, T; A:", 3, "branch to entry 2 of a table of 2");
}

TEST_F(Faults, UnknownPtxIsAnErrorThatNamesIt) {
    expect_rejected("sad.u32 %r0, 1, 2, 3;", "PTX line 8: cannot run 'sad.u32': unknown instruction");
    expect_rejected("add.cc.u32 %r0, 1, 2;", "cannot run 'add.cc.u32': .cc is not implemented");
    expect_rejected("add.f16 %h0, %h1, %h2;", "cannot run 'add.f16': it is not implemented for this type");
    expect_rejected("div.approx.f32 %r0, 1.0, 3.0;", "cannot run 'div.approx.f32'");
    expect_rejected("mov.u32 %r0, %clock;", "unknown name %clock");
    expect_rejected("mov.u32 %r8, 0;", "'%r8' is not a declared register");
    expect_rejected("add.u64 %rd0, %r1, 1;", "%r1 has the wrong width");
    expect_rejected("add.u32 %r0, 1;", "expected 3 operands");
    expect_rejected("bra NOWHERE;", "unknown label NOWHERE");
    expect_rejected("call again;", "again is recursive", ".func again { call again; }");
    expect_rejected("", "unknown directive '.tex'", ".tex .u64 texture;");
    expect_rejected("{", "the text ends too early");
}

} // namespace
} // namespace bitlathe::ptx
