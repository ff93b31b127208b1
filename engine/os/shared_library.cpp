#include "engine/os/shared_library.hpp"

#include <dlfcn.h>

namespace bitlathe::os {

SharedLibrary::SharedLibrary(const char* name)
    : handle_{dlopen(name, RTLD_NOW | RTLD_LOCAL)}, problem_{handle_ == nullptr ? dlerror() : ""} {}

void* SharedLibrary::find(const char* symbol) const {
    return dlsym(handle_, symbol);
}

} // namespace bitlathe::os
