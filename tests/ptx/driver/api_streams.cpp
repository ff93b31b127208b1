#include "tests/ptx/driver/driver.hpp"

// The API's calls about streams and events.
using namespace bitlathe::ptx;

namespace {

Stream::Mark mark_of(Event& event) {
    const std::scoped_lock lock{event.mutex};
    return event.mark;
}

/// An event that was never recorded stands for no work.
void wait_for(const Stream::Mark& mark) {
    if (mark.stream != nullptr) {
        mark.wait();
    }
}

std::chrono::steady_clock::time_point time_of(CUevent handle, const Context& context) {
    const std::shared_ptr<Event> event = driver().events.get(key_of(handle), context.device());
    const Stream::Mark mark = mark_of(*event);
    if (!event->is_timed || mark.stream == nullptr) {
        throw Misuse{CUDA_ERROR_INVALID_HANDLE, "the event is not timed, or was never recorded"};
    }
    if (!mark.is_reached()) {
        throw Refusal{CUDA_ERROR_NOT_READY};
    }
    return event->time;
}

} // namespace

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
    return call_in_context("cuStreamCreate", [&](Context& context) {
        require(flags == CU_STREAM_DEFAULT || flags == CU_STREAM_NON_BLOCKING, "unknown flags");
        give(stream, std::bit_cast<CUstream>(driver().new_handle()));
        driver().streams.add(key_of(*stream), context.device(),
                             context.new_stream(flags == CU_STREAM_DEFAULT));
    });
}

CUresult cuStreamDestroy(CUstream stream) {
    driver().streams.excuse(key_of(stream));
    return call_in_context("cuStreamDestroy", [&](Context& context) {
        driver().streams.remove(key_of(stream), context.device());
    });
}

CUresult cuStreamSynchronize(CUstream stream) {
    return call_in_context("cuStreamSynchronize", [&](Context& context) {
        Stream::end_of(driver().stream_of(context, stream)).wait();
        context.throw_if_poisoned();
    });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    return call_in_context("cuStreamWaitEvent", [&](Context& context) {
        require(flags == 0, "the flags must be 0");
        const Stream::Mark mark = mark_of(*driver().events.get(key_of(event), std::nullopt));
        context.enqueue(driver().stream_of(context, stream), [mark] { wait_for(mark); });
    });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
    return call_in_context("cuEventCreate", [&](Context& context) {
        require((flags & ~unsigned{CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING}) == 0, "unknown flags");
        give(event, std::bit_cast<CUevent>(driver().new_handle()));
        const auto created = std::make_shared<Event>();
        created->is_timed = (flags & CU_EVENT_DISABLE_TIMING) == 0;
        driver().events.add(key_of(*event), context.device(), created);
    });
}

CUresult cuEventDestroy(CUevent event) {
    driver().events.excuse(key_of(event));
    return call_in_context(
        "cuEventDestroy", [&](Context& context) { driver().events.remove(key_of(event), context.device()); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    return call_in_context("cuEventRecord", [&](Context& context) {
        const std::shared_ptr<Event> recorded = driver().events.get(key_of(event), context.device());
        const std::shared_ptr<Stream> queue = driver().stream_of(context, stream);
        // The event owns its stream, so the stream's work must not own the event.
        context.enqueue(queue, [weak = std::weak_ptr{recorded}] {
            if (const std::shared_ptr<Event> live = weak.lock()) {
                live->time = std::chrono::steady_clock::now();
            }
        });
        const std::scoped_lock lock{recorded->mutex};
        recorded->mark = Stream::end_of(queue);
    });
}

CUresult cuEventSynchronize(CUevent event) {
    return call_in_context("cuEventSynchronize", [&](Context& context) {
        wait_for(mark_of(*driver().events.get(key_of(event), context.device())));
        context.throw_if_poisoned();
    });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
    return call_in_context("cuEventElapsedTime", [&](Context& context) {
        const std::chrono::duration<float, std::milli> elapsed =
            time_of(end, context) - time_of(start, context);
        give(milliseconds, elapsed.count());
    });
}
