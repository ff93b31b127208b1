#include "app/studio/models/choices.hpp"

#include "app/studio/models/text.hpp"

namespace bitlathe::studio {

Choices mix_choices() {
    Choices choices;
    for (const MixInfo& mix : all_mixes) {
        choices.append({shown(mix.name), shown(mix.description)});
    }
    return choices;
}

Choices device_choices(std::span<const DeviceStatus> devices) {
    Choices choices{{automatic_choice, "the fastest that works"}};
    for (const DeviceStatus& device : devices) {
        choices.append({shown(device.name), shown(device.detail), device.available});
    }
    return choices;
}

Choices tensor_type_choices(const Plan& plan, std::size_t tensor) {
    Choices choices{{automatic_choice, "as the mix chooses"}};
    for (const TypeChoice& choice : type_choices(plan, tensor)) {
        const bool usable = choice.obstacle.empty();
        const QString cost = bits_text(info(choice.type).bits_per_weight()) + " · " + size_text(choice.bytes);
        choices.append({type_text(choice.type), usable ? cost : shown(choice.obstacle), usable});
    }
    return choices;
}

} // namespace bitlathe::studio
