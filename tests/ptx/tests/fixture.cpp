#include "tests/ptx/tests/fixture.hpp"

#include "tests/ptx/driver/driver.hpp"

namespace bitlathe::ptx {

std::string module_around(std::string_view body, std::string_view declarations) {
    return fmt::format(R"(.version 7.8
        .target sm_75
        .address_size 64
        {}
        .visible .entry test(.param .u64 output) {{
            .reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<8>, %t; .reg .b64 %rd<8>, %out, %mine;
            mov.u32 %t, %tid.x; ld.param.u64 %out, [output]; mad.wide.u32 %mine, %t, 4, %out;
            {}
        }})",
                       declarations, body);
}

void StandIn::start(const Settings& settings) {
    restart_driver(settings);
    CUcontext context = nullptr;
    EXPECT_CUDA(cuInit(0));
    EXPECT_CUDA(cuDevicePrimaryCtxRetain(&context, 0));
    EXPECT_CUDA(cuCtxSetCurrent(context));
}

CUfunction StandIn::load(const std::string& image, const char* entry) {
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    EXPECT_CUDA(cuModuleLoadData(&module, image.c_str()));
    EXPECT_CUDA(cuModuleGetFunction(&function, module, entry));
    return function;
}

CUdeviceptr StandIn::zeroed_words(size_t count) {
    CUdeviceptr address = 0;
    EXPECT_CUDA(cuMemAlloc(&address, 4 * count));
    EXPECT_CUDA(cuMemsetD32Async(address, 0, count, nullptr));
    EXPECT_CUDA(cuCtxSynchronize());
    return address;
}

std::vector<uint32_t> StandIn::download(CUdeviceptr address, size_t count) {
    std::vector<uint32_t> words(count);
    EXPECT_CUDA(cuMemcpyDtoH(words.data(), address, 4 * count));
    return words;
}

CUresult StandIn::launch(CUfunction function, CUdeviceptr out, unsigned threads, CUstream stream) {
    void* parameters[] = {&out};
    return cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, stream, parameters, nullptr);
}

StandIn::Outcome StandIn::run(std::string_view body, unsigned threads, std::string_view declarations) {
    const size_t count = std::max(threads, 2U);
    const CUdeviceptr out = zeroed_words(count);
    EXPECT_CUDA(launch(load(module_around(body, declarations)), out, threads));
    const CUresult result = cuCtxSynchronize();
    return {result, result == CUDA_SUCCESS ? download(out, count) : std::vector<uint32_t>{}};
}

std::string StandIn::journal() {
    return driver().journal.text();
}

namespace {

/// Most tests leave their objects to the next restart. This spares the last one a report of leaks at exit.
class QuietExit : public ::testing::Environment {
    void TearDown() override { restart_driver({}); }
};

const auto* const quiet_exit = ::testing::AddGlobalTestEnvironment(new QuietExit);

} // namespace

} // namespace bitlathe::ptx
