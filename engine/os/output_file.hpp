#pragma once

#include "engine/os/descriptor.hpp"
#include "engine/os/paths.hpp"

#include <cstddef>
#include <memory>
#include <span>
#include <string>

namespace bitlathe::os {

/// A file that takes its name only when it is complete and on disk. Until then it has no name at all, so even
/// `kill -9` leaves nothing behind; a file system that cannot do that gets a hidden temporary name.
/// Destroying it before publish() discards it.
///
/// A pipe or a device is written in place instead, and must be written in order.
class OutputFile {
public:
    /// Reserves `size` bytes where the file system can.
    OutputFile(std::string path, std::uint64_t size);

    [[nodiscard]] bool is_stream() const { return target_.is_stream; }

    /// Safe to call from several threads.
    void write(std::uint64_t offset, std::span<const std::byte> bytes) const;
    void write(std::uint64_t offset, std::string_view bytes) const {
        write(offset, std::as_bytes(std::span{bytes}));
    }
    void write_zeros(std::uint64_t offset, std::uint64_t count) const;

    /// Waits until the data is on disk, and closes the file.
    void finish();
    /// Gives a finished file its name, replacing any earlier file in one step.
    void publish();
    /// Gives the finished shards of a model their names, or on failure leaves the earlier ones in place.
    static void publish_together(std::span<const std::unique_ptr<OutputFile>> files);

private:
    /// Removes the file when it goes, unless the path is empty.
    struct TemporaryName {
        TemporaryName() = default;
        TemporaryName(const TemporaryName&) = delete;
        TemporaryName& operator=(const TemporaryName&) = delete;
        ~TemporaryName();

        std::string path;
    };

    void open_stream();
    void open_temporary();
    void reserve(std::uint64_t size) const;
    void start_write_back(std::uint64_t begin, std::uint64_t end) const;
    void take_name();
    void sync_directory() const;

    std::string path_;
    OutputTarget target_;
    Descriptor descriptor_;
    /// Empty while the file has no name, and again once it has its real one.
    TemporaryName temporary_;
};

/// Writes a small file through an OutputFile.
void write_whole_file(const std::string& path, std::string_view content);

} // namespace bitlathe::os
