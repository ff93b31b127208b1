#pragma once

#include "tests/ptx/driver/errors.hpp"

#include <fmt/core.h>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace bitlathe::ptx {

/// The live objects of one kind, by handle or by address. Safe on any thread.
template <class Object>
class Registry {
public:
    using Pointer = std::shared_ptr<Object>;

    /// `invalid` is the error for a key that is not here.
    Registry(std::string_view noun, CUresult invalid) : noun_{noun}, invalid_{invalid} {}

    void add(uint64_t key, int device, Pointer object, std::string detail = {}) {
        const std::scoped_lock lock{mutex_};
        entries_[key] = {std::move(object), device, std::move(detail)};
    }

    /// Throws a Misuse unless the object is alive and, if a device is given, belongs to that one.
    Pointer get(uint64_t key, std::optional<int> device) const {
        const std::scoped_lock lock{mutex_};
        return checked(key, device).object;
    }

    void remove(uint64_t key, std::optional<int> device) {
        const std::scoped_lock lock{mutex_};
        checked(key, device);
        entries_.erase(key);
    }

    /// The object with the highest key that is not above the address, or null.
    Pointer at_or_before(uint64_t address, std::optional<int> device) const {
        const std::scoped_lock lock{mutex_};
        const auto after = entries_.upper_bound(address);
        if (after == entries_.begin() || (device && std::prev(after)->second.device != *device)) {
            return nullptr;
        }
        return std::prev(after)->second.object;
    }

    std::vector<Pointer> on_device(int device) const {
        const std::scoped_lock lock{mutex_};
        std::vector<Pointer> objects;
        for (const auto& [key, entry] : entries_) {
            if (entry.device == device) {
                objects.push_back(entry.object);
            }
        }
        return objects;
    }

    /// The program is trying to release the object, so it is no leak even if that call fails.
    void excuse(uint64_t key) {
        const std::scoped_lock lock{mutex_};
        if (const auto found = entries_.find(key); found != entries_.end()) {
            found->second.is_excused = true;
        }
    }

    /// Removes a device's objects, and describes those that were leaked.
    void clear(int device, std::vector<std::string>& leaks) {
        const std::scoped_lock lock{mutex_};
        std::erase_if(entries_, [&](const auto& item) {
            const Entry& entry = item.second;
            if (entry.device == device && !entry.is_excused) {
                leaks.push_back(fmt::format("{}{} on device {}", noun_, entry.detail, device));
            }
            return entry.device == device;
        });
    }

private:
    struct Entry {
        Pointer object;
        int device = 0;
        std::string detail;
        bool is_excused = false;
    };

    const Entry& checked(uint64_t key, std::optional<int> device) const {
        const auto found = entries_.find(key);
        if (found == entries_.end()) {
            throw Misuse{invalid_, fmt::format("there is no live {} {:#x}", noun_, key)};
        }
        if (device && found->second.device != *device) {
            throw Misuse{invalid_,
                         fmt::format("the {} belongs to device {}, but device {}'s context is current", noun_,
                                     found->second.device, *device)};
        }
        return found->second;
    }

    std::string_view noun_;
    CUresult invalid_;
    mutable std::mutex mutex_;
    std::map<uint64_t, Entry> entries_;
};

} // namespace bitlathe::ptx
