#include "tests/ptx/driver/driver.hpp"
#include "tests/ptx/tests/fixture.hpp"

#include <numeric>
#include <thread>

// The host's side: streams, contexts, limits, leaks and failures on request.
namespace bitlathe::ptx {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class DriverApi : public StandIn {
protected:
    static CUstream new_stream(unsigned flags = CU_STREAM_NON_BLOCKING) {
        CUstream stream = nullptr;
        EXPECT_CUDA(cuStreamCreate(&stream, flags));
        return stream;
    }

    static CUevent new_event() {
        CUevent event = nullptr;
        EXPECT_CUDA(cuEventCreate(&event, 0));
        return event;
    }

    static uint32_t* pinned_word(uint32_t value) {
        void* host = nullptr;
        EXPECT_CUDA(cuMemHostAlloc(&host, 4, CU_MEMHOSTALLOC_PORTABLE));
        return new (host) uint32_t{value};
    }

    static CUfunction increment() { return load(module_around("red.global.add.u32 [%out], 1;")); }

    static std::string journal_at_exit() {
        driver().shut_down();
        return journal();
    }
};

TEST_F(DriverApi, HoldsWorkBackUntilItIsWaitedFor) {
    CUstream stream = new_stream();
    CUevent event = new_event();
    const CUdeviceptr out = zeroed_words(1);
    uint32_t* result = pinned_word(99);
    EXPECT_CUDA(launch(increment(), out, 1, stream));
    EXPECT_CUDA(cuMemcpyDtoHAsync(result, out, 4, stream));
    EXPECT_CUDA(cuEventRecord(event, stream));
    EXPECT_CUDA(launch(increment(), out, 1, stream));
    EXPECT_CUDA(cuMemcpyDtoHAsync(result, out, 4, stream));

    EXPECT_CUDA(cuStreamSynchronize(new_stream()));
    EXPECT_THAT(download(out, 1), ElementsAre(0));
    EXPECT_EQ(*result, 99);
    float milliseconds = -1;
    EXPECT_EQ(cuEventElapsedTime(&milliseconds, event, event), CUDA_ERROR_NOT_READY);

    EXPECT_CUDA(cuEventSynchronize(event));
    EXPECT_EQ(*result, 1);
    EXPECT_CUDA(cuEventElapsedTime(&milliseconds, event, event));
    EXPECT_EQ(milliseconds, 0);
    EXPECT_CUDA(cuStreamSynchronize(stream));
    EXPECT_EQ(*result, 2);
}

TEST_F(DriverApi, ReadsPinnedMemoryLateAndPageableMemoryAtOnce) {
    const CUdeviceptr out = zeroed_words(2);
    uint32_t* pinned = pinned_word(1);
    uint32_t pageable = 1;
    EXPECT_CUDA(cuMemcpyHtoDAsync(out, pinned, 4, nullptr));
    EXPECT_CUDA(cuMemcpyHtoDAsync(out + 4, &pageable, 4, nullptr));
    *pinned = pageable = 2;
    EXPECT_THAT(download(out, 2), ElementsAre(2, 1));
}

TEST_F(DriverApi, OnlyBlockingStreamsWaitForASynchronousUploadToArrive) {
    const CUdeviceptr out = zeroed_words(1);
    uint32_t value = 5;
    EXPECT_CUDA(cuMemcpyHtoD(out, &value, 4));
    EXPECT_CUDA(cuMemcpyDtoHAsync(&value, out, 4, new_stream(CU_STREAM_NON_BLOCKING)));
    EXPECT_EQ(value, 0);
    EXPECT_CUDA(cuMemcpyDtoHAsync(&value, out, 4, new_stream(CU_STREAM_DEFAULT)));
    EXPECT_EQ(value, 5);
}

TEST_F(DriverApi, AStreamCanWaitForADestroyedStreamsEvent) {
    const CUdeviceptr out = zeroed_words(1);
    CUstream stream = new_stream();
    CUevent event = new_event();
    EXPECT_CUDA(launch(increment(), out, 3, stream));
    EXPECT_CUDA(cuEventRecord(event, stream));
    EXPECT_CUDA(cuStreamDestroy(stream));
    EXPECT_CUDA(cuStreamWaitEvent(nullptr, event, 0));
    EXPECT_THAT(download(out, 1), ElementsAre(3));
    EXPECT_EQ(cuStreamSynchronize(stream), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(DriverApi, ServesSeveralThreads) {
    CUcontext context = nullptr;
    EXPECT_CUDA(cuCtxGetCurrent(&context));
    const CUdeviceptr out = zeroed_words(1);
    CUfunction function = increment();
    const auto work = [&] {
        EXPECT_CUDA(cuCtxPushCurrent(context));
        CUstream stream = new_stream(CU_STREAM_DEFAULT);
        for (int round = 0; round < 50; ++round) {
            EXPECT_CUDA(launch(function, out, 64, round % 5 == 0 ? nullptr : stream));
            EXPECT_CUDA(round % 7 == 0 ? cuCtxSynchronize() : cuStreamSynchronize(stream));
        }
        EXPECT_CUDA(cuCtxPopCurrent(nullptr));
    };
    {
        const std::jthread threads[] = {std::jthread{work}, std::jthread{work}, std::jthread{work}};
    }
    EXPECT_THAT(download(out, 1), ElementsAre(3 * 50 * 64));
}

TEST_F(DriverApi, NeedsInitAndACurrentContextOnEachThread) {
    CUdeviceptr address = 0;
    std::jthread{[&] { EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_ERROR_INVALID_CONTEXT); }}.join();
    EXPECT_THAT(journal(), HasSubstr("fault cuMemAlloc: this thread has no current context"));
    EXPECT_CUDA(cuDevicePrimaryCtxRelease(0));
    EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    restart_driver({.devices = 0});
    EXPECT_EQ(cuInit(0), CUDA_ERROR_NO_DEVICE);
    int count = 0;
    EXPECT_EQ(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
}

TEST_F(DriverApi, DevicesKeepTheirOwnMemoryAndObjects) {
    start({.devices = 2, .memory = 1000});
    const CUdeviceptr first = zeroed_words(200);
    CUfunction function = increment();
    CUdeviceptr second = 0;
    EXPECT_EQ(cuMemAlloc(&second, 201), CUDA_ERROR_OUT_OF_MEMORY);

    CUcontext other = nullptr;
    EXPECT_CUDA(cuDevicePrimaryCtxRetain(&other, 1));
    EXPECT_CUDA(cuCtxSetCurrent(other));
    second = zeroed_words(150);
    size_t free = 0;
    size_t total = 0;
    EXPECT_CUDA(cuMemGetInfo(&free, &total));
    EXPECT_EQ(std::pair(free, total), std::pair(size_t{400}, size_t{1000}));
    EXPECT_EQ(launch(function, second, 1), CUDA_ERROR_INVALID_HANDLE);
    EXPECT_CUDA(launch(increment(), second, 1));
    EXPECT_CUDA(launch(increment(), first, 1));
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
    EXPECT_THAT(journal(), HasSubstr("device 0 0\ndevice 1 1\n"));
}

TEST_F(DriverApi, RefusesLaunchesPastTheLimits) {
    CUfunction function =
        load(".version 7.8 .target sm_75 .address_size 64 .entry test() .maxntid 128, 1, 1 {}");
    const auto try_launch = [&](unsigned grid_y, unsigned threads, unsigned block_z, unsigned shared) {
        return cuLaunchKernel(function, 1, grid_y, 1, threads, 1, block_z, shared, nullptr, nullptr, nullptr);
    };
    EXPECT_CUDA(try_launch(65535, 2, 64, 49152));
    const CUresult results[] = {try_launch(0, 1, 1, 0), try_launch(65536, 1, 1, 0), try_launch(1, 129, 1, 0),
                                try_launch(1, 1, 65, 0), try_launch(1, 1, 1, 49153)};
    EXPECT_THAT(results, Each(CUDA_ERROR_INVALID_VALUE));
    EXPECT_THAT(journal(), HasSubstr("kernel test: the number of threads is 129, and must be from 1 to 128"));
}

TEST_F(DriverApi, RefusesCopiesOutOfBoundsAndDoubleFrees) {
    const CUdeviceptr out = zeroed_words(2);
    uint64_t host = 0;
    const CUresult results[] = {cuMemcpyHtoD(out + 1, &host, 8), cuMemcpyDtoH(pinned_word(0), out, 8),
                                cuMemsetD32Async(out, 0, 3, nullptr),
                                cuMemsetD32Async(out + 2, 0, 1, nullptr), cuMemFreeHost(&host)};
    EXPECT_THAT(results, Each(CUDA_ERROR_INVALID_VALUE));
    EXPECT_CUDA(cuMemFree(out));
    EXPECT_EQ(cuMemFree(out), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(DriverApi, ReportsLeaksOfEveryKind) {
    zeroed_words(3);
    pinned_word(0);
    new_stream();
    new_event();
    increment();
    EXPECT_THAT(journal_at_exit(), HasSubstr("leak device allocation of 12 bytes on device 0\n"
                                             "leak pinned allocation of 4 bytes on device 0\n"
                                             "leak module with test on device 0\n"
                                             "leak stream on device 0\n"
                                             "leak event on device 0\n"
                                             "leak primary context on device 0\n"));
}

TEST_F(DriverApi, FailsTheChosenCall) {
    const auto three_allocations = [](std::string_view rule) {
        start({.injection = parse_injection(rule)});
        CUdeviceptr address = 0;
        return std::vector<int>{cuMemAlloc(&address, 4), cuMemAlloc(&address, 4), cuMemAlloc(&address, 4)};
    };
    EXPECT_THAT(three_allocations("cuMemAlloc:2"), ElementsAre(0, 2, 0));
    EXPECT_THAT(journal(), AllOf(HasSubstr("call cuMemAlloc 3\n"), HasSubstr("injected cuMemAlloc\n")));
    EXPECT_THAT(three_allocations("cuMemAlloc:2+:999"), ElementsAre(0, 999, 999));
    EXPECT_THAT(three_allocations("*:4"), ElementsAre(2, 0, 0)); // start() makes three calls
    EXPECT_THAT(three_allocations("cuMemAlloc:2:702"), ElementsAre(0, 702, 702));
    for (const char* malformed : {"cuInit", "cuInit:0", "cuInit:x", "cuInit:1:", "cuInit:1:0"}) {
        EXPECT_THROW(parse_injection(malformed), std::invalid_argument) << malformed;
    }
}

TEST_F(DriverApi, AReleaseThatWasMadeToFailIsNoLeak) {
    for (const char* rule : {"cuMemFree:1", "cuStreamSynchronize:1", "cuDevicePrimaryCtxRelease:1", "*:6+"}) {
        start({.injection = parse_injection(rule)});
        CUdeviceptr address = 0;
        EXPECT_CUDA(cuMemAlloc(&address, 4));
        CUstream stream = new_stream();
        cuStreamSynchronize(stream);
        cuMemFree(address);
        cuStreamDestroy(stream);
        cuDevicePrimaryCtxRelease(0);
        EXPECT_THAT(journal_at_exit(), AllOf(HasSubstr("injected"), Not(HasSubstr("leak")))) << rule;
    }
}

TEST_F(DriverApi, CorruptsLargeDownloadsOnRequest) {
    start({.first_corrupt_copy = 2});
    const CUdeviceptr out = zeroed_words(260);
    const auto sum = [&](size_t count) {
        const std::vector<uint32_t> words = download(out, count);
        return std::accumulate(words.begin(), words.end(), 0U);
    };
    EXPECT_THAT((std::vector{sum(260), sum(256), sum(260), sum(260)}), ElementsAre(0, 0, 65, 65));
}

TEST_F(DriverApi, AnOldDriverRefusesNewPtx) {
    const std::string text = ".version 8.7 .target sm_75 .address_size 64";
    CUmodule module = nullptr;
    start({.driver_version = 12060});
    EXPECT_EQ(cuModuleLoadData(&module, text.c_str()), CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
    start({.driver_version = 12080});
    EXPECT_CUDA(cuModuleLoadDataEx(&module, text.c_str(), 0, nullptr, nullptr));
    EXPECT_CUDA(cuModuleUnload(module));
}

} // namespace
} // namespace bitlathe::ptx
