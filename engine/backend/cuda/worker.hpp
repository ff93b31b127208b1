#pragma once

#include "engine/backend/cuda/gpu.hpp"

namespace bitlathe::cuda {

/// A worker with a stream, pinned staging memory and device buffers of its own. It keeps the buffers within
/// `memory_share` bytes if a row fits in that, and takes fewer rows at a time when an allocation fails.
[[nodiscard]] std::unique_ptr<Worker> make_gpu_worker(Gpu& gpu, std::size_t index, std::size_t staging_bytes,
                                                      std::size_t memory_share);

} // namespace bitlathe::cuda
