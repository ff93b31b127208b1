#include "tests/ptx/driver/image.hpp"

#include "tests/ptx/driver/errors.hpp"

#include <cstdint>
#include <cstring>

namespace bitlathe::ptx {
namespace {

// NVIDIA does not document the container. These are the leading fields of its headers as nvcc writes them.
struct FatbinHeader {
    uint32_t magic;
    uint16_t version;
    uint16_t header_bytes;
    uint64_t entries_bytes;
};

struct EntryHeader {
    uint16_t kind;
    uint16_t version;
    uint32_t header_bytes;
    uint64_t padded_bytes;
    uint32_t compressed_bytes;
};

constexpr std::string_view fatbin_magic = "\x50\xED\x55\xBA";
constexpr std::string_view elf_magic = "\177ELF";
constexpr uint16_t ptx_kind = 1;

template <class Header>
Header read(const char* bytes) {
    Header header{};
    std::memcpy(&header, bytes, sizeof header);
    return header;
}

bool starts_with(const char* image, std::string_view magic) {
    return std::strncmp(image, magic.data(), magic.size()) == 0;
}

std::string_view ptx_in_fatbin(const char* image) {
    const auto header = read<FatbinHeader>(image);
    std::string_view rest{image + header.header_bytes, header.entries_bytes};
    while (rest.size() >= sizeof(EntryHeader)) {
        const auto entry = read<EntryHeader>(&rest.front());
        if (entry.header_bytes < sizeof entry || entry.header_bytes > rest.size() ||
            entry.padded_bytes > rest.size() - entry.header_bytes) {
            throw Misuse{CUDA_ERROR_INVALID_IMAGE, "an entry runs past the end of the fatbin"};
        }
        if (entry.kind == ptx_kind) {
            if (entry.compressed_bytes != 0) {
                throw Misuse{CUDA_ERROR_INVALID_IMAGE,
                             "the fatbin's PTX is compressed: use nvcc --no-compress"};
            }
            const std::string_view padded = rest.substr(entry.header_bytes, entry.padded_bytes);
            return padded.substr(0, padded.find('\0'));
        }
        rest.remove_prefix(entry.header_bytes + entry.padded_bytes);
    }
    throw Misuse{CUDA_ERROR_NO_BINARY_FOR_GPU, "the fatbin holds no PTX"};
}

} // namespace

std::string_view ptx_in(const void* image) {
    const auto* bytes = static_cast<const char*>(image);
    require(bytes != nullptr, "the image is null");
    if (starts_with(bytes, elf_magic)) {
        throw Misuse{CUDA_ERROR_NO_BINARY_FOR_GPU, "the image is machine code, and only PTX is interpreted"};
    }
    return starts_with(bytes, fatbin_magic) ? ptx_in_fatbin(bytes) : bytes;
}

} // namespace bitlathe::ptx
