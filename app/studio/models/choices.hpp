#pragma once

#include "engine/backend/backend.hpp"
#include "engine/plan/plan.hpp"

#include <QList>
#include <QMetaType>
#include <QString>

#include <span>

namespace bitlathe::studio {

/// An entry of a picker.
struct Choice {
    QString name;
    /// What it is, or why it cannot be chosen.
    QString detail;
    bool enabled = true;
};

using Choices = QList<Choice>;

/// The name of the entry that leaves the device, or a tensor's type, to Bitlathe.
inline constexpr const char* automatic_choice = "auto";

[[nodiscard]] Choices mix_choices();
[[nodiscard]] Choices device_choices(std::span<const DeviceStatus> devices);
[[nodiscard]] Choices tensor_type_choices(const Plan& plan, std::size_t tensor);

} // namespace bitlathe::studio

Q_DECLARE_METATYPE(bitlathe::studio::Choice)
