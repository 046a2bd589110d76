#include "fabric/physical/switch_health.h"

namespace ibkit::fabric {
namespace {

std::string tachometers(uint16_t bits) {
    Strings numbers;
    for (unsigned bit = 0; bit < 16; ++bit) {
        if ((bits >> bit & 1) != 0) numbers.push_back(cat(bit));
    }
    return cat("tachometer", numbers.size() > 1 ? "s " : " ", join(numbers));
}

// An empty bay is no fault: many switches are sold with one supply.
Strings ailments_of(const SwitchHealth& health) {
    Strings found;
    if (const uint16_t fans = health.slow_fans.value_or(0))
        found.push_back(cat("A fan is too slow (", tachometers(fans), "): reseat or replace it."));
    if (const uint16_t fans = health.fast_fans.value_or(0))
        found.push_back(cat("A fan is too fast (", tachometers(fans), "): look for a blocked air path."));
    for (size_t index = 0; index < health.supplies.size(); ++index) {
        if (health.supplies[index] == Supply::unpowered)
            found.push_back(cat("Power supply ", index + 1, " gives no power: check its cord, or replace it."));
        if (health.supplies[index] == Supply::fan_failed)
            found.push_back(cat("The fan of power supply ", index + 1, " has failed: replace the supply."));
    }
    if (health.temperature && health.highest_temperature > 0 && health.temperature > health.highest_temperature) {
        found.push_back(cat("The chip is at ", fixed(health.temperature.value_or(0), 0), " C (limit ",
                            fixed(health.highest_temperature.value_or(0), 0), "): check the airflow."));
    }
    return found;
}

}  // namespace

void check_switch_health(Assessment& out, const std::vector<SwitchHealth>& switches) {
    std::map<std::string, Strings> unread;  // by what
    for (const SwitchHealth& health : switches) {
        if (const Strings found = ailments_of(health); !found.empty()) {
            out.add("switch_health", Severity::warning, cat(out.names.plug({health.node, 0}), ": ", join(found, " ")),
                    {{{&out.fabric, {health.node, 0}}}});
        }
        Strings parts;
        if (!health.slow_fans) parts.emplace_back("fans");
        if (health.supplies.empty()) parts.emplace_back("power supplies");
        if (!health.temperature) parts.emplace_back("temperature");
        if (!parts.empty()) unread[join(parts)].push_back(out.names.label(health.node));
    }
    for (auto& [parts, labels] : unread) {
        std::ranges::sort(labels);
        out.not_checked.push_back(cat("The ", parts, " of ", counted(labels.size(), "unmanaged switch"), " (",
                                      some_of(labels, 2), "): they could not be read."));
    }
}

}  // namespace ibkit::fabric
