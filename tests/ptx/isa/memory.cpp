#include "tests/ptx/isa/float_modifiers.hpp"
#include "tests/ptx/isa/isa.hpp"
#include "tests/ptx/isa/lanewise.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>

// Loads, stores, atomics and address conversion.
namespace bitlathe::ptx {
namespace {

static_assert(std::endian::native == std::endian::little, "device memory is kept in the host's byte order");

/// The values come first in a step's operands, and the address's base last.
constexpr size_t base_operand = 4;

std::string_view name_of(Space space) {
    constexpr std::string_view names[] = {"generic",  "register", "parameter", "global",
                                          "constant", "shared",   "local"};
    return names[static_cast<size_t>(space)];
}

Space space_of(uint64_t generic_address) {
    switch (generic_address & ~(window_size - 1)) {
    case shared_window:
        return Space::Shared;
    case local_window:
        return Space::Local;
    case parameter_window:
        return Space::Param;
    default:
        return Space::Global;
    }
}

std::byte* locate(Warp& warp, const Step& step, unsigned lane, size_t bytes, Access access) {
    warp.current_lane = lane;
    const Register base = step.operands[base_operand];
    uint64_t address = warp.registers.get(base, lane) + step.immediate;
    if (!base.wide) {
        address = static_cast<uint32_t>(address);
    }
    if ((address & (bytes - 1)) != 0) {
        bad_access(Fault::Kind::Alignment, "misaligned", access, bytes, name_of(step.space), address);
    }
    // A `.param` is a kernel's or a call's, and the latter are local.
    const bool is_generic = step.space == Space::Generic || step.space == Space::Param;
    switch (is_generic ? space_of(address) : step.space) {
    case Space::Shared:
        return warp.shared.locate(warp.first_thread + lane, address - (is_generic ? shared_window : 0), bytes,
                                  access);
    case Space::Local:
        return warp.local.locate(lane, address - local_window, bytes, access);
    case Space::Param:
        address -= parameter_window;
        if (access != Access::Read || address + bytes > warp.parameters.size()) {
            bad_access(Fault::Kind::Address, "out-of-bounds", access, bytes, "parameter", address);
        }
        return &warp.parameters[address];
    default:
        return warp.global.locate(address, bytes, access);
    }
}

template <class Element>
void load(Warp& warp, const Step& step, Mask active) {
    for (const unsigned lane : LanesOf{active}) {
        const std::byte* bytes = locate(warp, step, lane, step.count * sizeof(Element), Access::Read);
        for (size_t i = 0; i < step.count; ++i) {
            Element element;
            std::memcpy(&element, bytes + i * sizeof element, sizeof element);
            warp.registers.set(step.operands[i], lane, extend(element, step.type));
        }
    }
}

template <class Element>
void store(Warp& warp, const Step& step, Mask active) {
    for (const unsigned lane : LanesOf{active}) {
        std::byte* bytes = locate(warp, step, lane, step.count * sizeof(Element), Access::Write);
        for (size_t i = 0; i < step.count; ++i) {
            const auto element = static_cast<Element>(warp.registers.get(step.operands[i], lane));
            std::memcpy(bytes + i * sizeof element, &element, sizeof element);
        }
    }
}

/// The atomic addition of f32 always flushes subnormals.
uint32_t flushed_sum(uint64_t a, uint64_t b) {
    const auto value = [](uint64_t word) { return from_word<float>(flushed(static_cast<uint32_t>(word))); };
    return flushed(to_word(canonical(value(a) + value(b))));
}

enum class Update { And, Or, Xor, Add, Min, Max, Exchange, CompareAndSwap, Increment, Decrement };

/// The values are extended to 64 bits.
uint64_t updated(Update update, Type type, uint64_t old, uint64_t b, uint64_t c) {
    const bool is_less = type.is_signed() ? static_cast<int64_t>(old) < static_cast<int64_t>(b) : old < b;
    switch (update) {
    case Update::And:
        return old & b;
    case Update::Or:
        return old | b;
    case Update::Xor:
        return old ^ b;
    case Update::Add:
        if (type == f32) {
            return flushed_sum(old, b);
        }
        return type == f64 ? to_word(from_word<double>(old) + from_word<double>(b)) : old + b;
    case Update::Min:
        return is_less ? old : b;
    case Update::Max:
        return is_less ? b : old;
    case Update::Exchange:
        return b;
    case Update::CompareAndSwap:
        return old == b ? c : old;
    case Update::Increment:
        return is_less ? old + 1 : 0;
    case Update::Decrement:
        return old == 0 || old > b ? b : old - 1;
    }
    return old;
}

/// Operand 0 gets the old value, 1 and 2 are the arguments, and 3 holds the Update.
void update_atomically(Warp& warp, const Step& step, Mask active) {
    // Kernels of different streams may be running on other host threads.
    static std::mutex global_mutex;
    std::unique_lock lock{global_mutex, std::defer_lock};
    if (step.space != Space::Shared) {
        lock.lock();
    }
    for (const unsigned lane : LanesOf{active}) {
        const auto argument = [&](size_t i) {
            return extend(warp.registers.get(step.operands[i], lane), step.type);
        };
        std::byte* bytes = locate(warp, step, lane, step.type.bytes(), Access::Atomic);
        uint64_t old = 0;
        std::memcpy(&old, bytes, step.type.bytes());
        const uint64_t result = updated(static_cast<Update>(argument(3)), step.type, extend(old, step.type),
                                        argument(1), argument(2));
        std::memcpy(bytes, &result, step.type.bytes());
        warp.registers.set(step.operands[0], lane, old);
    }
}

Step access_step(Instruction& instruction, const Operand& address) {
    // Threads run one at a time here, so caches and memory orders change nothing.
    instruction.take_any({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel"});
    instruction.take_any({"cta", "gpu", "sys"});
    instruction.take_any({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
    instruction.take("nc");
    Step step{.immediate = address.value, .type = instruction.take_type(), .space = instruction.take_space()};
    if (step.type == pred) {
        instruction.reject("a predicate has no place in memory");
    }
    step.operands[base_operand] = instruction.address_base(address);
    return step;
}

void decode_transfer(Instruction& instruction, bool is_load) {
    constexpr Handler loads[] = {load<uint8_t>, load<uint16_t>, load<uint32_t>, load<uint64_t>};
    constexpr Handler stores[] = {store<uint8_t>, store<uint16_t>, store<uint32_t>, store<uint64_t>};
    instruction.require_operands(2);
    Step step = access_step(instruction, instruction.operand(is_load ? 1 : 0));
    step.run = (is_load ? loads : stores)[std::countr_zero(step.type.bytes())];
    step.count = instruction.take("v4") ? 4 : instruction.take("v2") ? 2 : 1;

    const Operand& data = instruction.operand(is_load ? 0 : 1);
    const std::span values = data.kind == Operand::Kind::List ? std::span{data.items} : std::span{&data, 1};
    if (values.size() != step.count) {
        instruction.reject("the number of values is not the vector's");
    }
    for (size_t i = 0; i < values.size(); ++i) {
        step.operands[i] = is_load ? instruction.destination(values[i], step.type, true)
                                   : instruction.source(values[i], step.type, true);
    }
    instruction.emit(step);
}

void decode_atomic(Instruction& instruction, bool has_result) {
    const size_t update =
        instruction.take_one({"and", "or", "xor", "add", "min", "max", "exch", "cas", "inc", "dec"});
    const size_t address = has_result ? 1 : 0;
    const size_t last = address + (static_cast<Update>(update) == Update::CompareAndSwap ? 2 : 1);
    instruction.require_operands(last + 1);
    Step step = access_step(instruction, instruction.operand(address));
    if (step.type.bits < 32) {
        instruction.reject("it is not implemented for this type");
    }
    step.run = update_atomically;
    step.operands[0] =
        instruction.destination(has_result ? instruction.operand(0) : Operand{.name = "_"}, step.type);
    step.operands[1] = instruction.source(address + 1, step.type);
    step.operands[2] = instruction.source(last, step.type);
    step.operands[3] = instruction.constant(update);
    instruction.emit(step);
}

void decode_cvta(Instruction& instruction) {
    const uint64_t window = instruction.take_space() == Space::Shared ? shared_window : 0;
    const Register shift = instruction.constant(instruction.take("to") ? -window : window, b64);
    instruction.take_one({"u64"});
    instruction.emit(lanewise([](uint64_t address, uint64_t by) { return address + by; }),
                     {instruction.destination(0, b64), instruction.source(1, b64), shift});
}

} // namespace

bool decode_memory(Instruction& instruction) {
    const std::string_view name = instruction.name();
    if (name == "ld" || name == "ldu" || name == "st") {
        decode_transfer(instruction, name != "st");
    } else if (name == "atom" || name == "red") {
        decode_atomic(instruction, name == "atom");
    } else if (name == "cvta") {
        decode_cvta(instruction);
    } else {
        return false;
    }
    return true;
}

} // namespace bitlathe::ptx
