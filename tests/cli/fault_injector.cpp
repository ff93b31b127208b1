// Preloaded into bitlathe by tests/cli/faults.py, to make one of its I/O calls go wrong.
//
//   FAULT_AT       the number of the call, from 1
//   FAULT_CALL     if set, only calls of this name are counted, so that threads cannot change which is hit
//   FAULT          what happens there: fail, eintr, short, kill, interrupt, shrink (the file FAULT_FILE),
//                  freeze (until SIGCONT), or late-kill (once a journal has had time to catch up)
//   FAULT_LOG      a file that receives the name of each call
//   FAULT_NAMED    if set, the file system acts as one that cannot make files without a name
//   FAULT_BARE     if set, it acts as one without extended attributes, or locks on directories

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

namespace {

std::string_view setting(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

void log_call(const char* name) {
    if (const char* path = std::getenv("FAULT_LOG")) {
        const std::string line = std::string{name} + '\n';
        const long file = ::syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CREAT, 0600);
        ::syscall(SYS_write, file, line.data(), line.size());
        ::syscall(SYS_close, file);
    }
}

/// Holds this thread until another has taken the signal and had time to act, lest a tiny run end first.
void await_delivery(int number) {
    sigset_t pending;
    while (::sigpending(&pending) == 0 && ::sigismember(&pending, number) == 1) {
        ::usleep(1000);
    }
    ::usleep(30'000);
}

/// Counts a call. Returns the fault if this is the chosen one, having carried out any that acts from outside.
std::string_view begin_call(const char* name) {
    static std::atomic<int> calls;
    log_call(name);
    const std::string_view counted = setting("FAULT_CALL");
    if ((!counted.empty() && counted != name) || std::to_string(++calls) != setting("FAULT_AT")) {
        return {};
    }
    const std::string_view fault = setting("FAULT");
    if (fault == "kill") {
        ::kill(::getpid(), SIGKILL);
    } else if (fault == "late-kill") {
        ::usleep(80'000);
        ::kill(::getpid(), SIGKILL);
    } else if (fault == "freeze") {
        ::kill(::getpid(), SIGSTOP);
    } else if (fault == "interrupt") {
        ::kill(::getpid(), SIGINT);
        await_delivery(SIGINT);
    } else if (fault == "shrink" && ::truncate(std::getenv("FAULT_FILE"), 100) != 0) {
        std::abort();
    }
    return fault;
}

template <class Result, class... Arguments>
Result forward(std::string_view fault, const char* name, int error, Arguments... arguments) {
    if (fault == "fail" || fault == "eintr") {
        errno = fault == "fail" ? error : EINTR;
        return -1;
    }
    return reinterpret_cast<Result (*)(Arguments...)>(::dlsym(RTLD_NEXT, name))(arguments...);
}

template <class... Arguments>
int call(const char* name, int error, Arguments... arguments) {
    return forward<int>(begin_call(name), name, error, arguments...);
}

template <class Bytes>
ssize_t transfer(const char* name, int error, int file, Bytes bytes, size_t count, off_t offset) {
    const std::string_view fault = begin_call(name);
    return forward<ssize_t>(fault, name, error, file, bytes, fault == "short" ? (count + 1) / 2 : count,
                            offset);
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

int open(const char* path, int flags, ...) {
    const bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
    if (is_nameless && !setting("FAULT_NAMED").empty()) {
        errno = EOPNOTSUPP;
        return -1;
    }
    std::va_list rest;
    va_start(rest, flags);
    const mode_t mode = is_nameless || (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return call("open", EMFILE, path, flags, mode);
}

ssize_t pread(int file, void* bytes, size_t count, off_t offset) {
    return transfer("pread", EIO, file, bytes, count, offset);
}

ssize_t pwrite(int file, const void* bytes, size_t count, off_t offset) {
    return transfer("pwrite", ENOSPC, file, bytes, count, offset);
}

int fstat(int file, struct stat* status) noexcept {
    return call("fstat", EIO, file, status);
}

int fallocate(int file, int mode, off_t offset, off_t count) {
    return call("fallocate", ENOSPC, file, mode, offset, count);
}

int sync_file_range(int file, off_t offset, off_t count, unsigned flags) {
    return call("sync_file_range", EIO, file, offset, count, flags);
}

int fsync(int file) {
    return call("fsync", EIO, file);
}

int close(int file) {
    return call("close", EDQUOT, file);
}

int linkat(int from_directory, const char* from, int to_directory, const char* to, int flags) noexcept {
    return call("linkat", ENOSPC, from_directory, from, to_directory, to, flags);
}

int rename(const char* from, const char* to) noexcept {
    return call("rename", EIO, from, to);
}

int fsetxattr(int file, const char* name, const void* value, size_t size, int flags) noexcept {
    return forward<int>(setting("FAULT_BARE").empty() ? "" : "fail", "fsetxattr", EOPNOTSUPP, file, name,
                        value, size, flags);
}

int fcntl(int file, int command, ...) {
    std::va_list rest;
    va_start(rest, command);
    void* argument = va_arg(rest, void*);
    va_end(rest);
    if ((command == F_OFD_SETLK || command == F_OFD_GETLK) && !setting("FAULT_BARE").empty()) {
        errno = ENOLCK;
        return -1;
    }
    return reinterpret_cast<int (*)(int, int, ...)>(::dlsym(RTLD_NEXT, "fcntl"))(file, command, argument);
}

} // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
