#pragma once

#include "engine/backend/backend.hpp"

namespace bitlathe {

/// In weights per second, from BF16 with importance.
struct Speed {
    /// From host memory to host memory, with as many workers as a run would have.
    double end_to_end = 0;
    /// A GPU's encoding kernels alone, on one chunk at a time.
    std::optional<double> kernel;
};

class SpeedTest {
public:
    SpeedTest(Backend& backend, std::size_t threads);

    /// Takes a little longer than `seconds`.
    [[nodiscard]] Speed measure(Type type, double seconds);

private:
    [[nodiscard]] Chunk chunk_for(Worker& worker, Type type) const;

    std::size_t rows_;
    std::vector<float> importance_;
    std::vector<std::unique_ptr<Worker>> workers_;
};

} // namespace bitlathe
