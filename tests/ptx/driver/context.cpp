#include "tests/ptx/driver/context.hpp"

#include "tests/ptx/driver/errors.hpp"
#include "tests/ptx/machine/lanes.hpp"

namespace bitlathe::ptx {
namespace {

CUresult code_for(Fault::Kind kind) {
    if (kind == Fault::Kind::Other) {
        return CUDA_ERROR_LAUNCH_FAILED;
    }
    return kind == Fault::Kind::Address ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_ERROR_MISALIGNED_ADDRESS;
}

} // namespace

Context::Context(int device, Journal& journal) : device_{device}, journal_{journal} {}

void Context::retain() {
    throw_if_poisoned();
    const std::scoped_lock lock{references_mutex_};
    ++references_;
}

void Context::release(const std::function<void()>& tear_down) {
    const std::scoped_lock lock{references_mutex_};
    if (references_ == 0) {
        throw Misuse{CUDA_ERROR_INVALID_CONTEXT, "the context is not retained"};
    }
    if (--references_ == 0) {
        drain();
        tear_down();
    }
}

void Context::excuse_reference() {
    const std::scoped_lock lock{references_mutex_};
    ++excused_references_;
}

bool Context::is_active() const {
    const std::scoped_lock lock{references_mutex_};
    return references_ > 0;
}

int Context::leaked_references() const {
    const std::scoped_lock lock{references_mutex_};
    return std::max(references_ - excused_references_, 0);
}

void Context::poison(CUresult code) {
    CUresult none = CUDA_SUCCESS;
    sticky_error_.compare_exchange_strong(none, code);
}

void Context::throw_if_poisoned() const {
    if (const CUresult code = sticky_error_; code != CUDA_SUCCESS) {
        throw Refusal{code};
    }
}

std::shared_ptr<Stream> Context::new_stream(bool is_blocking) {
    const std::scoped_lock lock{streams_mutex_};
    std::erase_if(streams_, [](const std::shared_ptr<Stream>& stream) {
        const bool is_destroyed = stream.use_count() == 1;
        return is_destroyed && Stream::end_of(stream).is_reached();
    });
    return streams_.emplace_back(std::make_shared<Stream>(is_blocking));
}

void Context::enqueue(const std::shared_ptr<Stream>& stream, std::function<void()> work) {
    const std::scoped_lock lock{streams_mutex_};
    std::vector<Stream::Mark> earlier;
    for (const auto& other : streams_) {
        const bool one_is_default = (stream == default_stream_) != (other == default_stream_);
        if (one_is_default && stream->is_blocking() && other->is_blocking()) {
            earlier.push_back(Stream::end_of(other));
        }
    }
    std::erase_if(earlier, [](const Stream::Mark& mark) { return mark.is_reached(); });
    stream->push([this, earlier = std::move(earlier), work = std::move(work)] {
        for (const Stream::Mark& mark : earlier) {
            mark.wait();
        }
        run(work);
    });
}

void Context::run(const std::function<void()>& work) {
    try {
        if (sticky_error_ == CUDA_SUCCESS) {
            work();
        }
    } catch (const Fault& fault) {
        journal_.fault(fault.what());
        poison(code_for(fault.kind));
    } catch (const std::bad_alloc&) {
        journal_.fault("the host has too little memory to interpret a kernel");
        poison(CUDA_ERROR_LAUNCH_FAILED);
    }
}

void Context::drain() {
    std::unique_lock lock{streams_mutex_};
    const std::vector<std::shared_ptr<Stream>> streams = streams_;
    lock.unlock();
    for (const auto& stream : streams) {
        Stream::end_of(stream).wait();
    }
}

} // namespace bitlathe::ptx
