#include "tests/ptx/tests/fixture.hpp"
#include "tests/ptx/tests/sample.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

// What nvcc really emits, and the library as a program loads it.
namespace bitlathe::ptx {
namespace {

using ::testing::ExitedWithCode;
using ::testing::HasSubstr;

std::string contents(const std::filesystem::path& path) {
    std::ostringstream text;
    text << std::ifstream{path, std::ios::binary}.rdbuf();
    return text.str();
}

std::string sample_image(std::string_view name) {
    return contents(std::filesystem::path{BITLATHE_SAMPLES} / name);
}

std::vector<uint32_t> expected_digests(const std::vector<float>& weights, const sample::Job& job) {
    std::vector<uint32_t> digests;
    for (unsigned first = 0; first < weights.size() / sample::group_size; first += sample::team_size) {
        uint32_t sum = 0;
        uint32_t low_bits = 0;
        for (unsigned member = 0; member < sample::team_size; ++member) {
            const uint32_t digest = sample::digest(weights.data(), job, first + member);
            sum += digest;
            low_bits |= (digest & 1) << member;
        }
        digests.push_back(sum ^ low_bits);
    }
    return digests;
}

using Compiled = StandIn;

TEST_F(Compiled, GivesTheHostsBitsFromPtxAndFromAFatbin) {
    constexpr unsigned blocks = 3;
    constexpr size_t teams = blocks * sample::block_size / sample::team_size;
    std::vector<float> weights(blocks * sample::block_size * sample::group_size);
    for (size_t i = 0; i < weights.size(); ++i) {
        weights[i] = 3 * std::sin(static_cast<float>(i * i % 1009));
    }
    for (const char* image : {"sample.ptx", "sample.fatbin"}) {
        sample::Job job{2, zeroed_words(weights.size()), zeroed_words(teams), 0.125F};
        void* parameters[] = {&job};
        EXPECT_CUDA(cuMemcpyHtoD(job.weights, weights.data(), 4 * weights.size()));
        EXPECT_CUDA(cuLaunchKernel(load(sample_image(image), "digest_teams"), blocks, 1, 1,
                                   sample::block_size, 1, 1, 0, nullptr, parameters, nullptr));
        EXPECT_EQ(download(job.digests, teams), expected_digests(weights, job)) << image;
    }
    EXPECT_THAT(journal(), HasSubstr("kernel round_trip_halves 0 0\n"));
}

TEST_F(Compiled, EveryHalfSurvivesARoundTrip) {
    CUdeviceptr out = zeroed_words(65536);
    void* parameters[] = {&out};
    EXPECT_CUDA(cuLaunchKernel(load(sample_image("sample.ptx"), "round_trip_halves"), 256, 1, 1, 256, 1, 1, 0,
                               nullptr, parameters, nullptr));
    const std::vector<uint32_t> halves = download(out, 65536);
    for (uint32_t bits = 0; bits < halves.size(); ++bits) {
        ASSERT_EQ(halves[bits], (bits & 0x7FFF) > 0x7C00 ? 0x7FFF : bits);
    }
}

TEST_F(Compiled, ACompressedFatbinIsRefusedWithTheRemedy) {
    CUmodule module = nullptr;
    EXPECT_EQ(cuModuleLoadData(&module, sample_image("compressed.fatbin").c_str()), CUDA_ERROR_INVALID_IMAGE);
    EXPECT_THAT(journal(), HasSubstr("use nvcc --no-compress"));
}

template <class Function>
Function* find(void* library, const char* name) {
    return reinterpret_cast<Function*>(dlsym(library, name));
}

/// Acts as a program that leaks a context. Exits with 0 if each call gives what the environment asks for.
[[noreturn]] void use_library(const std::string& log) {
    setenv("BITLATHE_STAND_IN_DEVICES", "2", 1);
    setenv("BITLATHE_STAND_IN_MEMORY", "4096", 1);
    setenv("BITLATHE_STAND_IN_DRIVER", "12020", 1);
    setenv("BITLATHE_STAND_IN_FAIL", "cuInit:1:100", 1);
    setenv("BITLATHE_STAND_IN_LOG", log.c_str(), 1);
    void* library = dlopen(BITLATHE_STAND_IN, RTLD_NOW);
    int version = 0;
    size_t memory = 0;
    std::array<char, 64> name{};
    CUcontext context = nullptr;
    const CUresult first_init = find<decltype(cuInit)>(library, "cuInit")(0);
    find<decltype(cuInit)>(library, "cuInit")(0);
    find<decltype(cuDriverGetVersion)>(library, "cuDriverGetVersion")(&version);
    find<decltype(cuDeviceTotalMem)>(library, "cuDeviceTotalMem_v2")(&memory, 1);
    find<decltype(cuDeviceGetName)>(library, "cuDeviceGetName")(name.data(), name.size(), 1);
    find<decltype(cuDevicePrimaryCtxRetain)>(library, "cuDevicePrimaryCtxRetain")(&context, 1);
    const bool is_as_asked = first_init == CUDA_ERROR_NO_DEVICE && version == 12020 && memory == 4096 &&
                             std::string_view{name.data()}.starts_with("PTX stand-in") &&
                             dlsym(library, "cuMemAlloc") == nullptr;
    dlclose(library);
    std::exit(is_as_asked ? 0 : 1);
}

TEST(Library, ObeysItsEnvironmentAndLogsAtExit) {
    const std::string log = ::testing::TempDir() + "stand-in-" + std::to_string(getpid()) + ".log";
    EXPECT_EXIT(use_library(log), ExitedWithCode(0), "stand-in: leak primary context on device 1");
    EXPECT_EQ(contents(log),
              "call cuDeviceGetName 1\ncall cuDevicePrimaryCtxRetain 1\ncall cuDeviceTotalMem 1\n"
              "call cuDriverGetVersion 1\ncall cuInit 2\ndevice 0 0\ndevice 1 0\n"
              "injected cuInit\nleak primary context on device 1\n");
    std::filesystem::remove(log);
}

} // namespace
} // namespace bitlathe::ptx
