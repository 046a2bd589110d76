#include "bringup/references.h"

#include "bringup/disruption.h"
#include "bringup/fabrics.h"
#include "bringup/host_index.h"
#include "fabric/device_names.h"
#include "net/address.h"
#include "report/wording.h"
#include "system/error.h"

namespace ibkit::bringup {
namespace {

constexpr const char* kReferenceHosts = "infiniband_reference_hosts";
constexpr size_t kEnoughReferences = 3;        // two can clear each other, also if the third is slow
constexpr size_t kMostHostsOfAReference = 32;  // they take turns at it, within one timetable

Strings first_references(Strings names) {
    names.resize(std::min(names.size(), kEnoughReferences));
    return names;
}

Strings named_references(Job& job, const Json& groups) {
    HostIndex inventory;
    for (const std::string host : groups.at("all")) inventory.add(host, host);
    std::set<std::string> named;
    for (const auto& text : fabric::read_device_names(job.variables()[kReferenceHosts], kReferenceHosts)) {
        for (const auto& name : words(text)) {
            auto hosts = inventory.find(name);
            if (hosts.empty()) hosts = groups.value(name, hosts);
            std::erase_if(hosts, [&](const std::string& host) { return !job.cluster.has(host); });
            if (hosts.empty())
                throw Error(kReferenceHosts, " names ", name, ", but no host of the cluster goes by that. Correct it.");
            named.merge(hosts);
        }
    }
    Strings names;
    for (const auto& member : job.cluster.members()) {
        if (named.contains(member.name)) names.push_back(member.name);
    }
    return names;
}

// Those that the limit has, whatever else has set them aside.
Strings hosts_to_return(const Job& job) {
    const std::set<std::string> references(job.state.references.begin(), job.state.references.end());
    Strings names;
    for (const auto& member : job.cluster.members()) {
        if (member.standing != Standing::outside_limit && !references.contains(member.name))
            names.push_back(member.name);
    }
    return names;
}

std::set<std::string> names_in_limit(Job& job) {
    const Json limit = job.host_variable("", "ansible_limit");
    std::string text = limit.is_null() ? "" : plain_text(limit);
    std::ranges::replace_if(
        text, [](char letter) { return letter == ',' || letter == ':'; }, ' ');
    const Strings names = words(text);
    return {names.begin(), names.end()};
}

// One that only a group has brought into the limit is left alone, as in any run.
void refuse_hosts_in_maintenance(Job& job) {
    const auto spelt_out = names_in_limit(job);
    Strings resting = hosts_to_return(job);
    const bool are_all =
        std::erase_if(resting, [&](auto& name) { return !job.cluster.is(name, Standing::maintenance); }) == 0;
    if (!are_all) std::erase_if(resting, [&](const std::string& name) { return !spelt_out.contains(name); });
    if (resting.empty()) return;
    throw Error(
        "infiniband_maintenance still has ", report::fold_names(resting),
        ", and a host in maintenance is never changed or resumed. Take it out of that variable, and run again.");
}

constexpr const char* kNeedsDrain = "outside --limit, where Ansible cannot run the drain tasks";

// The user's tasks go by inventory_hostname and the host's own variables, so they cannot be delegated.
void read_outside_reference(Job& job, ClusterHost& host) {
    const Call read{"variables", {{"host", host.name}, {"names", job.state.host_table.names()}}};
    try {
        host.variables = job.state.host_table.check(job.caller.on_controller(read).json);
    } catch (const Error& error) {
        host.objection = error.what();
        return;
    }
    // A playbook's own variables are not among those of a host that it does not run on.
    const Variables own{{{"drain", job.host_variable("", "infiniband_drain_tasks")}}};
    if (host.variables.is_on("infiniband_drain_tasks") || own.is_on("drain")) {
        host.objection = kNeedsDrain;
        return;
    }
    const ModuleResult facts = job.caller.on_host(host.name, read_facts(host));
    host.take_facts(facts);
    host.is_unreachable = facts.connection_lost();
    if (facts.failed()) host.objection = facts.message();
}

// Empty if it can serve.
std::string hindrance_of_reference(Job& job, ClusterHost& host) {
    if (has_item(job.settings.maintenance, host.name)) return "in infiniband_maintenance";
    if (job.cluster.is(host.name, Standing::outside_limit)) read_outside_reference(job, host);
    if (host.is_unreachable) return "unreachable";
    if (!host.objection.empty()) return without_trailing(host.objection, ".");
    if (!is_drained_only_as_reference(host)) return "an earlier run has left it drained";
    const auto is_active = [](const PortFacts& port) { return port.is_cluster_port && port.state == "active"; };
    const bool has_port = std::ranges::any_of(host.ports(), is_active);
    return has_port || host.variables.is_on("infiniband_perftest_devices") ? "" : "no active InfiniBand port";
}

[[noreturn]] void refuse_references(const Job& job, const std::map<std::string, Strings>& hindered) {
    Strings causes;
    for (const auto& [cause, names] : hindered) causes.push_back(cat(report::fold_names(names), " (", cause, ")"));
    const std::string start = cat("No host of ", kReferenceHosts, " can serve: ", join(causes, "; "), ". ");
    if (!hindered.contains(kNeedsDrain)) throw Error(start, "Mend that, or name others.");
    Strings limit = job.cluster.names(Standing::in_run);
    for (const auto& name : first_references(hindered.at(kNeedsDrain))) limit.push_back(name);
    throw Error(start, "A reference is only drained, loaded and resumed. Repeat the command with --limit ",
                join(limit, ","));
}

// The fabric and the card of each port that has a link. The fabric is 0 where no scan has told it.
using Likeness = std::multiset<std::pair<int, std::string>>;

Likeness likeness_of_ports(Job& job, const ClusterHost& host) {
    std::map<std::string, std::string> models;
    for (const AdapterFacts& adapter : host.adapters()) models[adapter.name] = adapter.psid;
    Likeness all;
    for (const PortFacts& port : host.ports()) {
        const Fabric* fabric = fabric_with_port(job, port.guid);
        if (port.has_link()) all.emplace(fabric != nullptr ? fabric->number : 0, models[port.place.device]);
    }
    return all;
}

}  // namespace

void name_references(Job& job, const Json& groups) {
    if (!job.settings.is_return()) return;
    job.state.references = named_references(job, groups);
    if (job.state.references.empty()) {
        throw Error(kReferenceHosts, " is not set, so there is nothing to measure against. Name two or three sound ",
                    "hosts in it, which are loaded but not changed, as in -e ", kReferenceHosts, "=node01,node02");
    }
    const Strings hosts = hosts_to_return(job);
    if (hosts.empty()) {
        throw Error("--limit has only hosts of ", kReferenceHosts, " (", report::fold_names(job.state.references),
                    "), and a host cannot be its own reference. Add the hosts to return to --limit, or name other ",
                    "references with -e ", kReferenceHosts, "=HOST,HOST");
    }
    const auto spelt_out = names_in_limit(job);
    if (job.cluster.names(Standing::outside_limit).empty() &&
        !std::ranges::all_of(hosts, [&](const std::string& name) { return spelt_out.contains(name); })) {
        throw Error("This run is for the whole cluster, and would resume every host that somebody has drained. Name ",
                    "the hosts to return, and the references, as in --limit HOST,",
                    join(first_references(job.state.references), ","));
    }
}

void choose_references(Job& job) {
    if (!job.settings.is_return()) return;
    refuse_hosts_in_maintenance(job);
    std::map<std::string, Strings> hindered;
    for (const auto& name : std::exchange(job.state.references, {})) {
        ClusterHost& host = job.cluster.host(name);
        if (job.cluster.is(name, Standing::in_run)) job.cluster.member(name).standing = Standing::reference;
        host.records.clear();  // of other runs
        const std::string hindrance = hindrance_of_reference(job, host);
        (hindrance.empty() ? job.state.references : hindered[hindrance]).push_back(name);
    }
    if (job.state.references.empty()) refuse_references(job, hindered);
    if (const size_t hosts = job.cluster.names(Standing::in_run).size();
        hosts > kMostHostsOfAReference * job.state.references.size()) {
        throw Error(cat(hosts), " hosts are too many for ", counted(job.state.references.size(), "reference"),
                    ": each serves ", kMostHostsOfAReference, ". Name more in ", kReferenceHosts,
                    ", or return fewer hosts at a time.");
    }
    Strings& skipped = job.new_fabric_record("references").data.skipped;
    for (const auto& [cause, names] : hindered)
        skipped.push_back(cat("Bandwidth against ", report::fold_names(names), " (", cause, ")."));
}

std::vector<ClusterHost*> references_for(Job& job, const std::vector<ClusterHost*>& hosts) {
    std::set<int> fabrics;
    for (const ClusterHost* host : hosts) {
        for (const auto& port : likeness_of_ports(job, *host)) fabrics.insert(port.first);
    }
    const auto may_be_shared = [&](const auto& port) {
        return port.first == 0 || fabrics.contains(0) || fabrics.contains(port.first);
    };
    std::vector<ClusterHost*> chosen;
    std::map<Likeness, size_t> counts;
    for (const auto& name : job.state.references) {
        ClusterHost& reference = job.cluster.host(name);
        const Likeness ports = likeness_of_ports(job, reference);
        if (!ports.empty() && !fabrics.empty() && std::ranges::none_of(ports, may_be_shared)) continue;
        if (++counts[ports] <= std::max(kEnoughReferences, hosts.size() / 4)) chosen.push_back(&reference);
    }
    return chosen;
}

Strings references_to_ping(Job& job, const ClusterHost& host) {
    std::set<net::Address> subnets;
    for (const InterfaceRow& interface : host.interfaces()) {
        for (const auto& text : interface.waiting ? Strings() : interface.addresses) {
            if (const auto address = net::Address::parse(text)) subnets.insert(address->subnet());
        }
    }
    Strings peers;
    for (const auto& name : job.state.references) {
        for (const auto& text : job.cluster.host(name).claims().addresses) {
            const auto address = net::Address::parse(text);
            if (address && subnets.erase(address->subnet()) > 0) peers.push_back(address->ip.text());
        }
    }
    return peers;
}

}  // namespace ibkit::bringup
