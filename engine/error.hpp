#pragma once

#include <stdexcept>

namespace bitlathe {

/// A failure to show the user as it is: one line that names the file, the tensor and the cause.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

} // namespace bitlathe
