#pragma once

#include "engine/imatrix/imatrix.hpp"

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace bitlathe {

/// Everything in an importance matrix but its sums.
struct ImatrixOutline {
    struct Entry {
        std::string name;
        std::uint64_t size = 0;
        /// The tokens behind each equal share of the sums.
        std::vector<float> counts;
    };

    std::vector<std::string> datasets;
    std::uint32_t chunks = 0;
    std::uint32_t chunk_size = 0;
    std::vector<Entry> entries;
};

/// Puts the sums of the entry at this index into `sums`, which starts as zeros.
using SumFiller = std::function<void(std::size_t index, std::span<float> sums)>;

/// Holds one entry in memory at a time. Throws Error.
void write_imatrix(const std::string& path, Imatrix::Format format, const ImatrixOutline& outline,
                   const SumFiller& fill);

/// Legacy for a name that ends in `.dat` or `.imatrix`, and otherwise GGUF.
[[nodiscard]] Imatrix::Format imatrix_format_for(std::string_view path);

/// Throws Error unless an importance matrix can be written there without replacing any of the inputs.
void check_imatrix_output(const std::string& path, std::span<const os::FileRef> inputs);

} // namespace bitlathe
