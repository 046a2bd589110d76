#include "opensm/partitions.h"

#include <algorithm>

#include "system/error.h"
#include "system/plan.h"

namespace ibkit::opensm {
namespace {

constexpr uint64_t kLinkLocalScope = 2, kIpoibQKey = 0xb1b;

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
            members.push_back(cat(member.ports, "=", ibkit::name_of(member.membership)));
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
