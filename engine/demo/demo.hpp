#pragma once

#include <cstdint>
#include <string>

namespace bitlathe {

/// The defaults give 23 million weights, in a file of 44 MiB.
struct DemoShape {
    std::uint32_t layers = 8;
    /// A multiple of 256, like `feed_forward`, so that every type fits.
    std::uint32_t width = 512;
    std::uint32_t feed_forward = 1280;
    std::uint32_t vocabulary = 2048;
};

struct DemoFiles {
    std::string model;
    std::string imatrix;
};

/// Writes `demo-f16.gguf`, a llama model of random weights with heavy tails and outlier columns, and
/// `demo.imatrix.gguf`, creating the directory if need be. The bytes are the same every time. Throws Error.
DemoFiles write_demo(const std::string& directory, const DemoShape& shape = {});

} // namespace bitlathe
