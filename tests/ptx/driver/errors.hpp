#pragma once

#include "tests/ptx/driver/cuda_api.hpp"

#include <stdexcept>
#include <string>
#include <string_view>

namespace bitlathe::ptx {

/// A call fails through no fault of the program's: no memory, no device, an earlier sticky error.
class Refusal : public std::exception {
public:
    explicit Refusal(CUresult result) : code{result} {}

    CUresult code;
};

/// The program misused the API. It gets the code, and the text is reported as a fault.
class Misuse : public std::runtime_error {
public:
    Misuse(CUresult result, const std::string& what) : std::runtime_error{what}, code{result} {}

    CUresult code;
};

/// Throws a Misuse with CUDA_ERROR_INVALID_VALUE unless the condition holds.
void require(bool condition, std::string_view complaint);

/// Stores a result through a pointer that the program passed.
template <class T, class Value>
void give(T* result, Value value) {
    require(result != nullptr, "the pointer for the result is null");
    *result = static_cast<T>(value);
}

struct ErrorInfo {
    CUresult code;
    const char* name;
    const char* text;
    bool is_sticky; ///< Every later call in the context fails with it too.
};

/// Null for a code that the stand-in does not know.
const ErrorInfo* describe(CUresult code);

/// What the function is most likely to fail with on a real machine.
CUresult likely_failure(std::string_view function);

} // namespace bitlathe::ptx
