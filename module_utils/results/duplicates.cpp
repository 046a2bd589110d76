#include "results/duplicates.h"

#include <set>

namespace ibkit {
namespace {

constexpr size_t kHostsShown = 5;

std::map<std::string, Strings> shared(const std::vector<Claims>& hosts, Strings Claims::*kind) {
    std::map<std::string, Strings> owners;
    for (const auto& host : hosts) {
        for (const auto& value : host.*kind) owners[split(value, '/')[0]].push_back(host.host);
    }
    std::erase_if(owners, [](const auto& entry) { return entry.second.size() < 2; });
    return owners;
}

}  // namespace

Duplicates find_duplicates(const std::vector<Claims>& hosts) {
    Duplicates result;
    const auto refuse = [&](const char* check, const Strings& owners, const std::string& message) {
        result.findings.push_back({check, Severity::error, message});
        for (const auto& host : owners) result.faults.emplace(host, message);
    };
    for (const auto& [address, owners] : shared(hosts, &Claims::addresses)) {
        refuse("duplicate_address", owners,
               cat(some_of(owners, kHostsShown), " would all get the address ", address, ". Give each its own."));
    }
    for (const auto& [guid, owners] : shared(hosts, &Claims::port_guids)) {
        refuse("duplicate_guid", owners,
               cat(some_of(owners, kHostsShown), " have the same port GUID ", guid,
                   ". List each host once, or replace the cloned card."));
    }
    // Only a warning: sites share these on purpose, so that a guest keeps its GUID when it moves.
    std::set<Strings> groups;
    for (const auto& [guid, owners] : shared(hosts, &Claims::vf_guids)) {
        if (!groups.insert(owners).second) continue;
        result.findings.push_back({"shared_vf_guids", Severity::warning,
                                   cat(some_of(owners, kHostsShown), " give their VFs the same GUIDs, such as ", guid,
                                       ". Unless guests move ", "between them, set infiniband_guid_scheme: unique.")});
    }
    return result;
}

}  // namespace ibkit
