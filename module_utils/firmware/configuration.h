#pragma once

#include "rdma/identifiers.h"
#include "system/error.h"
#include "system/host.h"

// A card's stored settings, through mstconfig.
namespace ibkit::firmware {

// Old firmware does not tell its current value, and arrays and strings have no number.
struct Setting {
    std::optional<long> current, next_boot;
};
using Settings = std::map<std::string, Setting>;

Settings parse_settings(const std::string& output);
// Throws unless the card has every one of `names`.
Settings query_settings(const Host& host, const rdma::PciAddress& card, const Strings& names);

// The tool checks every value against the card's limits before it writes any, so nothing was stored.
class ValueOutOfRange : public Error {
  public:
    using Error::Error;
};

// `note_power_cycle` is called if a reboot will not do. It runs in the detached job, which a kill of the module spares.
void store_settings(const Host& host, const rdma::PciAddress& card, const std::map<std::string, long>& values,
                    const std::function<void()>& note_power_cycle);

}  // namespace ibkit::firmware
