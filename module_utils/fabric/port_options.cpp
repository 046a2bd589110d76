#include "fabric/port_options.h"

#include "ansible/json.h"
#include "fabric/vocabulary.h"

namespace ibkit::fabric {
namespace {

template <typename Struct>
ScanSettings read_own_port(const Struct& options, const Strings& exclude, bool check_mode) {
    ScanSettings settings;
    settings.from = {options.word(options.device), options.within(options.port, 1, 254), {}, exclude, check_mode};
    if (options.guid && *options.guid != "") settings.from.guid = read_guid("guid", *options.guid);
    const auto number = parse_decimal_or_hex<uint64_t>(options.m_key.value_or("0"));
    if (!number) throw Error("m_key must be a number of at most 64 bits, in decimal or after 0x.");
    settings.m_key = *number;
    return settings;
}

}  // namespace

Guid read_guid(const std::string& option, const Json& value) {
    if (value.is_number_unsigned()) return Guid{value.get<uint64_t>()};
    const auto guid = value.is_string() ? parse_guid(trim(value.get<std::string>())) : std::nullopt;
    if (!guid)
        throw Error(option, " has ", to_text(value), ", but must have a port GUID such as '0x0002c90300000011'.");
    return *guid;
}

ScanSettings read_port_options(const IbFabricOptions& options, bool check_mode) {
    return read_own_port(options, options.exclude, check_mode);
}
ScanSettings read_port_options(const RolloutOptions& options, bool check_mode) {
    return read_own_port(options, options.exclude_local_devices, check_mode);
}

}  // namespace ibkit::fabric
