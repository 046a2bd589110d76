#include "opensm/request.h"

#include <algorithm>

#include "ansible/json.h"
#include "fabric/vocabulary.h"
#include "system/error.h"

namespace ibkit::opensm {
namespace {

std::string text_of(const Json& value) { return trim(plain_text(value)); }

// YAML makes a number of an unquoted 0x0c42..., and Ansible may then turn that into decimal text.
std::optional<Guid> guid_in(const Json& value) {
    const std::string text = text_of(value);
    auto guid = value.is_number() ? std::nullopt : fabric::parse_guid(text);
    if (const auto decimal = parse_integer<uint64_t>(text); decimal && !text.starts_with('0')) {
        if (guid) throw Error("The GUID ", text, " could be decimal or hexadecimal. Write it in quotes, with 0x.");
        if (*decimal >> 40 != 0) guid = Guid{*decimal};  // It starts with its maker's number.
    }
    return guid && guid->value != 0 ? guid : std::nullopt;
}

using PartitionOptions = IbOpensmOptions::PartitionsItem;

uint64_t number_in(std::string_view option, const std::string& text) {
    const auto number = parse_decimal_or_hex<uint64_t>(text);
    if (!number) throw Error(option, " is '", text, "', but must be a number, with 0x if it is hexadecimal.");
    return *number;
}

GroupFlag read_flag(std::string_view option, const char* name, const std::string& text) {
    GroupFlag flag{name, number_in(option, text)};
    check_flag(flag);
    return flag;
}

std::vector<GroupFlag> read_flags(const PartitionOptions& item) {
    std::vector<GroupFlag> flags;
    if (item.rate) flags.push_back({"rate", rate_code(*item.rate)});
    if (item.mtu) flags.push_back({"mtu", mtu_code(*item.mtu)});
    if (item.is_given(item.sl)) flags.push_back(read_flag("sl", "sl", item.sl.value_or("")));
    if (item.is_given(item.scope)) flags.push_back(read_flag("scope", "scope", item.scope.value_or("")));
    return flags;
}

std::vector<GroupFlag> read_group_flags(const Options& group) {
    std::vector<GroupFlag> flags;
    if (group.has("rate")) flags.push_back({"rate", rate_code(group.decimal("rate"))});
    if (group.has("mtu")) flags.push_back({"mtu", mtu_code(group.raw("mtu").get<long>())});
    for (const auto& [option, flag] : {std::pair{"sl", "sl"},
                                       {"scope", "scope"},
                                       {"q_key", "Q_Key"},
                                       {"tclass", "TClass"},
                                       {"flow_label", "FlowLabel"}}) {
        if (group.has(option)) flags.push_back(read_flag(option, flag, group.text(option)));
    }
    return flags;
}

Membership membership_in(const std::string& word) {
    for (const auto membership : {Membership::full, Membership::limited, Membership::both}) {
        if (lower(trim(word)) == ibkit::name_of(membership)) return membership;
    }
    throw Error("'", word, "' is not a membership. Write full, limited or both.");
}

Member read_member(const Json& given, Membership membership) {
    Json ports = given;
    if (given.is_object()) {
        const auto table = Json::parse(
            R"({"guid": {"type": "raw", "aliases": ["keyword", "name"], "required": true}, "membership": {}})");
        const Json valid = validate_options(table, given);
        ports = valid["guid"];
        if (valid.contains("membership")) membership = membership_in(valid["membership"]);
    } else if (const Strings parts = split(text_of(given), '='); parts.size() == 2) {
        ports = parts[0];
        membership = membership_in(parts[1]);
    }
    for (const auto& keyword : kMemberKeywords) {
        if (lower(keyword) == lower(text_of(ports))) return {keyword, membership};
    }
    if (const auto guid = guid_in(ports)) return {guid->text(), membership};
    throw Error("The member '", text_of(ports),
                "' is neither a port GUID nor one of ALL, ALL_CAS, ALL_SWITCHES, ALL_ROUTERS, ",
                "SELF. The role infiniband_opensm also takes hosts and groups of the inventory.");
}

MulticastGroup read_group(const Json& given) {
    const auto table = Json::parse(R"({"mgid": {"required": true}, "rate": {"type": "float"}, "mtu": {"type": "int"},
                                       "sl": {}, "scope": {}, "q_key": {}, "tclass": {}, "flow_label": {}})");
    const Json valid = validate_options(table, given.is_object() ? given : Json{{"mgid", given}});
    const Options group(valid);
    return {lower(group.text("mgid")), read_group_flags(group)};
}

Partition read_partition(const PartitionOptions& item) {
    const uint64_t key = number_in("pkey", item.pkey);
    if (key > UINT16_MAX || (key & kDefaultKey) == 0)
        throw Error("pkey is 0x", hex(key, 4), ", but must be from 0x0001 to 0x7fff, or that plus 0x8000.");
    Partition partition{"", static_cast<uint16_t>(key & kDefaultKey), item.ipoib, item.index0, read_flags(item)};
    partition.name =
        item.word(item.name).value_or(partition.key == kDefaultKey ? "Default" : "p" + hex(*partition.key, 4));
    for (const Json& group : item.multicast_groups) {
        partition.groups.push_back(read_group(group));
        check_group(partition, partition.groups.back());
    }
    const Membership usual = membership_in(item.membership);
    for (const Json& member : item.members) partition.members.push_back(read_member(member, usual));
    if (partition.key == kDefaultKey && partition.members.empty()) {
        throw Error("The default partition has no members, which would cut the hosts off from each other. Give it ",
                    "members: [ALL], or [NONE] if that is meant.");
    }
    return partition;
}

Partitions read_partitions(const std::vector<PartitionOptions>& items) {
    Partitions partitions;
    for (const auto& item : items) {
        try {
            const Partition partition = read_partition(item);
            if (const auto twin = std::ranges::find(partitions, partition.key, &Partition::key);
                twin != partitions.end()) {
                throw Error("Its key is that of ", twin->name, ", since only the low 15 bits count. Merge the two.");
            }
            partitions.push_back(partition);
        } catch (const Error& error) {
            throw Error(item.place(), ": ", error.what());
        }
    }
    parse_partitions(render_partitions(with_default_rule(partitions)), "The file made of partitions");
    return partitions;
}

OptionValues read_options(const Json& given) {
    // The value stays out of these messages: it may hold keys.
    if (!given.is_object()) throw Error("options must be a map of OpenSM's option names to their values.");
    OptionValues options;
    for (const auto& [name, value] : given.items()) {
        if (value.is_null()) continue;
        check_option_text(name, value.is_structured() ? "" : text_of(value));
        options[name] = text_of(value);
    }
    for (const char* name : {"partition_config_file", "root_guid_file"}) {
        if (has_value(options, name) && !options[name].starts_with('/'))
            throw Error("options.", name, " must be an absolute path, or (null) for none.");
    }
    return options;
}

void merge(OptionValues& options, const std::string& name, std::string_view our_name, const std::string& value) {
    if (!has_value(options, name)) options.erase(name);
    const auto [entry, is_new] = options.try_emplace(name, value);
    if (!is_new && entry->second != value) {
        throw Error(our_name, " is ", value, ", but options.", name, " is ", entry->second, ". Keep one of the two.");
    }
}

Strings read_ports(const IbOpensmOptions& options, OptionValues& values) {
    Strings ports;
    for (const Json& port : options.guid) {
        const auto guid = guid_in(port);
        ports.push_back(guid ? guid->text() : text_of(port));
    }
    const auto among_options = number_of(values, "guid");
    if (values.contains("guid") && among_options != 0U) {
        const std::string port = among_options ? Guid{*among_options}.text() : values["guid"];
        if (!ports.empty() && ports != Strings{port})
            throw Error("guid and options.guid name different ports. Keep one of the two.");
        ports = {port};
    }
    values.erase("guid");
    return ports;
}

std::vector<Guid> read_guids(const char* name, const std::vector<Json>& values) {
    std::vector<Guid> guids;
    for (const Json& value : values) {
        const auto guid = guid_in(value);
        if (!guid) throw Error(name, " has '", text_of(value), "', which is not a GUID such as '0x0c42a10300a1b2c4'.");
        guids.push_back(*guid);
    }
    return guids;
}

std::map<Guid, uint64_t> read_prefixes(const Json& given) {
    std::map<Guid, uint64_t> prefixes;
    for (const auto& [port, prefix] : given.items()) {
        const Guid guid = read_guids("subnet_prefixes", std::vector<Json>(1, Json(port))).front();
        prefixes[guid] = number_in(cat("The prefix of ", guid, " in subnet_prefixes"), text_of(prefix));
    }
    return prefixes;
}

}  // namespace

Settings read_settings(const IbOpensmOptions& options) {
    Settings settings;
    settings.options = read_options(options.options);
    settings.ports = read_ports(options, settings.options);
    // Naming a port is the plainer wish.
    if (settings.ports.empty()) settings.exclude = options.exclude;
    settings.agreed_prefixes = read_prefixes(options.subnet_prefixes);
    if (const auto priority = options.within(options.priority, 0, 15))
        merge(settings.options, "sm_priority", "priority", cat(*priority));
    if (const Strings& engines = options.routing_engine; !engines.empty()) {
        check_option_text("routing_engine", join(engines, ","));
        merge(settings.options, "routing_engine", "routing_engine", join(engines, ","));
    }
    settings.root_guids = read_guids("root_guids", options.root_guids);
    if (!settings.root_guids.empty() && has_value(settings.options, "root_guid_file")) {
        throw Error("root_guids and options.root_guid_file are both given. Keep one of the two.");
    }
    if (options.partitions && options.partitions_conf) {
        throw Error("partitions and partitions_conf are both given. Keep one of the two.");
    }
    if (options.partitions) settings.partitions = read_partitions(*options.partitions);
    if (options.partitions_conf) {
        if (!options.partitions_conf->is_string())
            throw Error("partitions_conf must be the text of a partitions.conf.");
        settings.partitions_conf = options.partitions_conf->get<std::string>();
        parse_partitions(*settings.partitions_conf, "partitions_conf");
    }
    settings.hosts_have_vfs = options.hosts_have_vfs;
    return settings;
}

Supervision read_supervision(const IbOpensmOptions& options) {
    Supervision supervision;
    if (options.verify != "strict") supervision.verify = options.verify == "never" ? Verify::never : Verify::report;
    if (options.peers) supervision.peers = read_guids("peers", *options.peers);
    supervision.allow_takeover = options.allow_takeover;
    supervision.timeout = std::chrono::seconds(options.within(options.timeout, 0, 3600));
    return supervision;
}

}  // namespace ibkit::opensm
