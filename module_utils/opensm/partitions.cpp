#include "opensm/partitions.h"

#include <arpa/inet.h>

#include <algorithm>

#include "system/error.h"
#include "system/plan.h"

namespace ibkit::opensm {
namespace {

constexpr uint64_t kFirstRateCode = 2;
constexpr std::array kRatesGbps{2.5,   10.0, 30.0,  5.0,   20.0,  40.0, 60.0, 80.0,  120.0, 14.0,  56.0,  112.0,
                                168.0, 25.0, 100.0, 200.0, 300.0, 28.0, 50.0, 400.0, 600.0, 800.0, 1200.0};
constexpr std::array kMtuBytes{256L, 512L, 1024L, 2048L, 4096L};
constexpr uint64_t kDefaultRateCode = 3, kDefaultMtuCode = 4, kLinkLocalScope = 2, kIpoibQKey = 0xb1b;
constexpr const char* kBroadcast = "ff12:401b:ffff::ffff:ffff";

using Mgid = std::array<uint16_t, 8>;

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

std::string render_flags(const std::vector<GroupFlag>& flags) {
    std::string text;
    for (const auto& [name, value] : flags)
        text += cat(",", name, "=", name == "Q_Key" ? "0x" + hex(value, 4) : cat(value));
    return text;
}

std::string identity_of(const Partition& partition) {
    return partition.key ? cat(*partition.key) : " " + partition.name;
}

using GroupSettings = std::map<Mgid, std::vector<uint64_t>>;

void add_group(GroupSettings& groups, const Partition& partition, const MulticastGroup& group) {
    Mgid mgid = parse_mgid(group.mgid);
    if (is_ip_group(mgid)) mgid[2] = 0;  // OpenSM fills in the key
    std::vector<GroupFlag> flags = partition.flags;
    flags.insert(flags.end(), group.flags.begin(), group.flags.end());
    std::vector<uint64_t> scopes;
    for (const auto& flag : flags) {
        if (flag.name == "scope") scopes.push_back(flag.value);
    }
    if (scopes.empty()) scopes.push_back(kLinkLocalScope);
    for (const uint64_t scope : scopes) {
        mgid[0] = static_cast<uint16_t>((mgid[0] & 0xfff0U) | scope);
        groups.try_emplace(mgid, std::vector{flag_value(flags, "rate", kDefaultRateCode),
                                             flag_value(flags, "mtu", kDefaultMtuCode), flag_value(flags, "sl", 0),
                                             flag_value(flags, "Q_Key", is_ip_group(mgid) ? kIpoibQKey : 0),
                                             flag_value(flags, "TClass", 0), flag_value(flags, "FlowLabel", 0)});
    }
}

std::map<std::string, GroupSettings> groups_by_partition(const Partitions& partitions) {
    std::map<std::string, GroupSettings> all{{cat(kDefaultKey), {}}};
    for (const auto& partition : partitions) {
        GroupSettings& groups = all[identity_of(partition)];
        if (partition.ipoib) add_group(groups, partition, {kBroadcast});
        for (const auto& group : partition.groups) add_group(groups, partition, group);
    }
    return all;
}

}  // namespace

std::string name_of(Membership membership) {
    return std::array{"limited", "full", "both"}.at(static_cast<size_t>(membership));
}

uint64_t mtu_code(long bytes) {
    const auto* found = std::ranges::find(kMtuBytes, bytes);
    if (found != kMtuBytes.end()) return static_cast<uint64_t>(found - kMtuBytes.begin()) + 1;
    throw Error("InfiniBand has no MTU of ", bytes, " bytes. Choose one of 256, 512, 1024, 2048, 4096.");
}

uint64_t rate_code(double gbps) {
    const auto* found = std::ranges::find(kRatesGbps, gbps);
    if (found != kRatesGbps.end()) return static_cast<uint64_t>(found - kRatesGbps.begin()) + kFirstRateCode;
    const auto text = [](double rate) {
        return fixed(rate, rate == static_cast<double>(static_cast<long>(rate)) ? 0 : 1);
    };
    auto rising = kRatesGbps;
    std::ranges::sort(rising);
    Strings known;
    for (const double rate : rising) known.push_back(text(rate));
    throw Error("InfiniBand has no rate of ", text(std::clamp(gbps, -1e9, 1e9)), " Gb/s. Choose one of ", join(known),
                ".");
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

bool has_default_rule(const Partitions& partitions) {
    return std::ranges::any_of(partitions, [](const Partition& partition) { return partition.key == kDefaultKey; });
}

Partitions with_default_rule(Partitions partitions) {
    if (!has_default_rule(partitions)) {
        partitions.insert(partitions.begin(),
                          {.name = "Default", .key = kDefaultKey, .ipoib = true, .members = {{"ALL"}}});
    }
    return partitions;
}

uint64_t highest_rate_code(const Partitions& partitions) {
    uint64_t highest = 0;
    for (const auto& partition : partitions) {
        highest = std::max(highest, flag_value(partition.flags, "rate", 0));
        for (const auto& group : partition.groups) highest = std::max(highest, flag_value(group.flags, "rate", 0));
    }
    return highest;
}

// One entry a line, since OpenSM cuts long lines in two.
std::string render_partitions(const Partitions& partitions) {
    std::string text(kManagedHeader);
    for (const auto& partition : partitions) {
        text +=
            cat(partition.name, partition.key ? "=0x" + hex(*partition.key, 4) : "", partition.ipoib ? ",ipoib" : "",
                render_flags(partition.flags), partition.index0 ? ",indx0" : "", ":\n");
        for (const auto& group : partition.groups)
            text += cat("    mgid=", group.mgid, render_flags(group.flags), "\n");
        Strings members;
        for (const auto& member : partition.members)
            members.push_back(cat(member.ports, "=", name_of(member.membership)));
        text += cat("    ", members.empty() ? "NONE" : join(members, ",\n    "), ";\n");
    }
    return text;
}

bool alters_existing_groups(const Partitions& before, const Partitions& after) {
    const auto wanted = groups_by_partition(after);
    for (const auto& [partition, groups] : groups_by_partition(before)) {
        const auto stays = wanted.find(partition);
        if (stays != wanted.end() && !std::ranges::includes(stays->second, groups)) return true;
    }
    return false;
}

}  // namespace ibkit::opensm
