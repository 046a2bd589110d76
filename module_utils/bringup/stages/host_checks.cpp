#include "bringup/drift.h"
#include "bringup/references.h"
#include "bringup/stage.h"
#include "net/address.h"
#include "results/module_results.h"

namespace ibkit::bringup {
namespace {

bool holds_address(const ClusterHost& host, const net::Address& address) {
    return std::ranges::any_of(host.facts.at("interfaces"), [&](const Json& interface) {
        return std::ranges::count(interface.at("addresses"), Json(address.text())) > 0;
    });
}

// In each IPoIB subnet, a host gets the addresses of the next host, and the last gets the first's. An interface without
// a link takes no part, so that its fault is not also found on its neighbour. Nor does an address that is known to be
// missing.
std::map<std::string, Strings> ring_peers(const std::vector<ClusterHost*>& hosts, bool are_facts_fresh) {
    std::map<net::Address, std::vector<std::pair<std::string, Strings>>> subnets;
    for (const ClusterHost* host : hosts) {
        for (const InterfaceRow& interface : host->interfaces()) {
            for (const auto& text : interface.waiting ? Strings() : interface.addresses) {
                const auto address = net::Address::parse(text);
                if (!address || (are_facts_fresh && !holds_address(*host, *address))) continue;
                auto& members = subnets[address->subnet()];
                if (members.empty() || members.back().first != host->name) members.emplace_back(host->name, Strings());
                members.back().second.push_back(address->ip.text());
            }
        }
    }
    std::map<std::string, Strings> peers;
    for (const auto& [subnet, members] : subnets) {
        for (size_t index = 0; members.size() > 1 && index < members.size(); ++index)
            std::ranges::copy(members[(index + 1) % members.size()].second,
                              std::back_inserter(peers[members[index].first]));
    }
    return peers;
}

void plan_checks(Job& job) {
    const auto hosts = job.hosts_in_stage();
    prepare_comparisons(hosts);
    auto peers = ring_peers(hosts, job.settings.is_nightly());
    for (const ClusterHost* host : hosts) {
        Json options = host_check_options(*host);
        if (job.settings.is_return()) peers[host->name] = references_to_ping(job, *host);
        const Json& named = host->variables["infiniband_ping_peers"];
        options["peers"] = named.is_null() ? Json(peers[host->name]) : named;
        for (const InterfaceRow& interface : host->interfaces()) {
            for (const auto& address : interface.addresses) options["addresses"].push_back(address);
        }
        // The measurements need the ports as they are now.
        job.order(host->name, {{"check", {{{"ib_host_check", options}, read_facts(*host)}}}});
    }
}

void take_checks(Job& job, ClusterHost& host, const Replies& replies) {
    if (!job.got_through(host, replies, "check")) return;
    const ModuleResult checked = replies["check"]["ib_host_check"];
    if (checked.failed()) return job.fail(host, checked);
    job.record(host).data = read_module_result(checked.json);
    if (compares_with_inventory(job)) add_drift(host, job.record(host).data);
    host.take_facts(replies["check"]["ib_facts"]);
}

}  // namespace

Stage host_checks_stage() {
    return {.name = "host_checks",
            .steps = {{"host_checks", plan_checks, take_checks}},
            .is_of_hosts = true,
            .needs_fabric = true};
}

}  // namespace ibkit::bringup
