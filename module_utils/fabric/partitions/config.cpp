#include "fabric/partitions/config.h"

#include <arpa/inet.h>

#include "system/error.h"

namespace ibkit::fabric::partitions {

Mgid parse_mgid(const std::string& text) {
    Mgid mgid{};
    const bool parsed = text.find('\0') == std::string::npos && ::inet_pton(AF_INET6, text.c_str(), mgid.data()) == 1;
    for (auto& part : mgid) part = ntohs(part);
    if (!parsed || mgid[0] >> 8 != 0xff) {
        throw Error("'", text, "' is not a multicast GID. Write one such as ff12:401b::1.");
    }
    return mgid;
}

bool is_ip_group(const Mgid& mgid) { return mgid[1] == 0x401b || mgid[1] == 0x601b; }

uint64_t flag_value(const std::vector<GroupFlag>& flags, std::string_view name, uint64_t otherwise) {
    for (const auto& flag : flags) {
        if (flag.name == name) otherwise = flag.value;
    }
    return otherwise;
}

void check_flag(const GroupFlag& flag) {
    static const std::map<std::string, std::pair<uint64_t, uint64_t>> ranges{
        {"mtu", {1, kMtuBytes.size()}},
        {"rate", {kFirstRateCode, kFirstRateCode + kRatesGbps.size() - 1}},
        {"scope", {1, 15}},
        {"Q_Key", {0, UINT32_MAX}},
        {"TClass", {0, UINT8_MAX}},
        {"sl", {0, 15}},
        {"FlowLabel", {0, 0xfffff}}};
    const auto [least, most] = ranges.at(flag.name);
    if (flag.value >= least && flag.value <= most) return;
    throw Error(flag.name, " is ", flag.value, ", but must be from ", least, " to ", most, ".",
                flag.name == "mtu" ? " It is a code: 4 is 2048 bytes, 5 is 4096." : "",
                flag.name == "rate" ? " It is a code: 3 is 10 Gb/s, 7 is 40, 16 is 100." : "");
}

void check_group(const Partition& partition, const MulticastGroup& group) {
    const Mgid mgid = parse_mgid(group.mgid);
    if (!is_ip_group(mgid)) return;
    if (mgid[2] != 0 && mgid != parse_mgid(kBroadcast) && partition.key &&
        mgid[2] != (*partition.key | kFullMemberBit)) {
        throw Error("The IP group ", group.mgid, " holds another partition's key. Make its third part 0 or ",
                    hex(*partition.key | kFullMemberBit, 4), ".");
    }
    for (const auto& [name, standard] : {std::pair{"rate", kDefaultRateCode}, {"mtu", kDefaultMtuCode}}) {
        const uint64_t partitions_own = flag_value(partition.flags, name, standard);
        if (flag_value(group.flags, name, partitions_own) != partitions_own) {
            throw Error("The IP group ", group.mgid, " must have the ", name, " of its partition. Leave its own out.");
        }
    }
}

}  // namespace ibkit::fabric::partitions
