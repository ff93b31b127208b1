#pragma once

#include "tests/ptx/driver/settings.hpp"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#define EXPECT_CUDA(call) EXPECT_EQ((call), CUDA_SUCCESS)

namespace bitlathe::ptx {

/// A module whose entry `test` runs the body. It finds the thread's index in %t, its output buffer in %out
/// and its own 32-bit word of that in %mine, and has the registers %p0-7, %h0-7, %r0-7 and %rd0-7.
std::string module_around(std::string_view body, std::string_view declarations = {});

/// A fresh driver with device 0's context current.
class StandIn : public ::testing::Test {
protected:
    struct Outcome {
        CUresult result = CUDA_SUCCESS;
        std::vector<uint32_t> words; ///< The output buffer, which starts as zeros; empty after an error.
    };

    void SetUp() override { start({}); }

    static void start(const Settings& settings);
    static CUfunction load(const std::string& image, const char* entry = "test");
    static CUdeviceptr zeroed_words(size_t count);
    static std::vector<uint32_t> download(CUdeviceptr address, size_t count);
    static CUresult launch(CUfunction function, CUdeviceptr out, unsigned threads, CUstream stream = nullptr);

    /// Runs one block, with a word of output for each thread and two at least.
    static Outcome run(std::string_view body, unsigned threads, std::string_view declarations = {});

    /// What the log file would hold now.
    static std::string journal();
};

} // namespace bitlathe::ptx
