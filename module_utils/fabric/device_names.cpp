#include "fabric/device_names.h"

#include <set>

#include "fabric/untrusted_text.h"
#include "system/error.h"
#include "system/host_range.h"

namespace ibkit::fabric {
namespace {

// The semicolon of a managed switch's description, "MF0;leaf01:MQM8700/U1", parts nothing.
Strings typed_names(std::string_view text) {
    Strings names;
    for (const auto& line : split_outside_brackets(text, ",\r\n")) {
        bool continues = false;
        for (const auto& part : split_outside_brackets(line, ";")) {
            if (continues) {
                names.back() += ";" + part;
            } else {
                names.push_back(part);
            }
            continues = lower(trim(names.back())) == "mf0";
        }
    }
    return names;
}

// Words that begin alike, as in "node[01-02] node07", are a list of hosts and not a host with its adapter.
Strings ranged_names(const std::string& typed) {
    if (!contains(typed, "[")) return {typed};
    Strings parts = split_outside_brackets(typed, " \t");
    std::erase(parts, "");
    const auto stem = [](const std::string& word) { return word.substr(0, word.find_first_of("[0123456789")); };
    const auto is_alike = [&](const std::string& word) { return stem(word) == stem(parts.front()); };
    return std::ranges::all_of(parts, is_alike) ? parts : Strings{typed};
}

// Only the brackets go to expand_host_ranges, since a device's name need not be a host name.
Strings expand_device_name(std::string_view name, size_t most) {
    constexpr size_t kLongestName = 253;
    Strings names{""};
    while (!name.empty()) {
        const bool is_range = name.front() == '[' || name.front() == ']';
        const size_t end = is_range ? std::min(name.find(']'), name.size() - 1) + 1 : name.find_first_of("[]");
        const std::string_view part = name.substr(0, end);
        const Strings endings = is_range ? expand_host_ranges(part) : Strings{std::string(part)};
        if (is_range && names.size() * endings.size() > most)
            throw Error("The ranges give more than ", kMostHostsInRange, " names.");
        if (std::max(names.size(), endings.size()) > 1 && names.back().size() + endings.back().size() > kLongestName)
            throw Error("The name is too long.");
        Strings longer;
        for (const auto& beginning : names) {
            for (const auto& ending : endings) longer.push_back(beginning + ending);
        }
        names = std::move(longer);
        name.remove_prefix(part.size());
    }
    return names;
}

}  // namespace

Strings read_device_names(const Json& given, std::string_view what) {
    Strings names;
    std::set<std::string> seen;
    size_t room = kMostHostsInRange;
    const auto add = [&](const std::string& typed) {
        try {
            const Strings expanded = expand_device_name(typed, room);
            if (contains(typed, "[")) room -= expanded.size();
            for (const auto& name : expanded) {
                if (!name.empty() && seen.insert(name).second) names.push_back(name);
            }
        } catch (const Error& error) {
            throw Error(what, " has ", excerpt(typed), ". ", error.what());
        }
    };
    for (const Json& item : as_list(given)) {
        if (item.is_null()) continue;
        // YAML reads a GUID without quotes as a whole number, which Names::keys_of knows.
        if (!item.is_string() && !item.is_number_integer()) {
            throw Error(what, " has ", to_text(item).substr(0, 200),
                        ", which is no name. Give a text or a list of texts, and put each in quotes.");
        }
        for (const auto& typed : typed_names(plain_text(item))) {
            for (const auto& name : ranged_names(trim(typed))) add(name);
        }
    }
    return names;
}

void KnownDevices::add(const Topology& topology, const Names& names) {
    for (uint32_t node = 0; node < topology.nodes.size(); ++node) {
        const auto guids = topology.nodes[node].is_switch() ? std::vector<Guid>() : guids_of(topology.nodes[node]);
        for (const auto& key : names.keys(node)) std::ranges::copy(guids, std::back_inserter(adapter_guids_[key]));
    }
}

void KnownDevices::add(const Strings& names) {
    for (const auto& name : names) {
        for (const auto& key : Names::keys_of(name)) adapter_guids_.try_emplace(key);
    }
}

bool KnownDevices::has(const std::string& name) const {
    return std::ranges::any_of(Names::keys_of(name),
                               [&](const std::string& key) { return adapter_guids_.contains(key); });
}

Strings KnownDevices::resolve(const Strings& names) const {
    Strings resolved;
    std::set<std::string> seen;
    for (const auto& name : names) {
        const Strings parts = words(name);
        const bool is_list = !has(name) && std::ranges::all_of(parts, [&](const auto& word) { return has(word); });
        for (const auto& one : is_list ? parts : Strings{name}) {
            if (seen.insert(one).second) resolved.push_back(one);
        }
    }
    return resolved;
}

Strings KnownDevices::unmatched(const Strings& names) const {
    Strings rest = resolve(names);
    std::erase_if(rest, [&](const std::string& name) { return has(name); });
    return rest;
}

std::vector<Guid> KnownDevices::adapter_guids(const std::string& name) const {
    std::set<Guid> guids;
    for (const auto& one : resolve({name})) {
        for (const auto& key : Names::keys_of(one)) {
            if (const auto found = adapter_guids_.find(key); found != adapter_guids_.end())
                guids.insert(found->second.begin(), found->second.end());
        }
    }
    return {guids.begin(), guids.end()};
}

NamedPorts::NamedPorts(const Strings& names) {
    for (const auto& name : names) {
        const size_t at = lower(name).rfind(" port ");
        const auto port = at == std::string::npos ? std::nullopt : parse_integer<int>(trim(name.substr(at + 6)));
        for (const auto& key : Names::keys_of(port ? name.substr(0, at) : name))
            keys_.insert(port ? cat(key, "#", *port) : key);
    }
}

bool NamedPorts::has(const Names& names, PortRef port) const {
    if (keys_.empty()) return false;
    return keys_.contains("all") || std::ranges::any_of(names.keys(port.node), [&](const std::string& key) {
               return keys_.contains(key) || keys_.contains(cat(key, "#", port.port));
           });
}

}  // namespace ibkit::fabric
