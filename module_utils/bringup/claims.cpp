#include "bringup/claims.h"

#include "bringup/run_records.h"

namespace ibkit::bringup {
namespace {

Record as_record(const Claims& claims) { return {"", "check", claims.host, RecordStatus::ok, "", as_data(claims)}; }

Strings hosts_outside(const Job& job) {
    Strings names = job.cluster.names(Standing::outside_limit);
    for (const Standing standing : {Standing::maintenance, Standing::reference})
        std::ranges::copy(job.cluster.names(standing), std::back_inserter(names));
    return names;
}

// An address that the inventory spells out is the host's, whether it has it yet or not.
Strings planned_addresses(const Json& interfaces) {
    Strings addresses;
    for (const Json& item : as_list(interfaces)) {
        if (!item.is_object() || item.value("state", Json()) == "absent") continue;
        for (const Json& address : as_list(item.value("address", Json()))) {
            if (address.is_string()) addresses.push_back(trim(plain_text(address)));
        }
    }
    return addresses;
}

Claims claims_outside(Job& job, const ClusterHost& host) {
    Strings further = planned_addresses(job.host_variable(host.name, "infiniband_ipoib_interfaces"));
    // A remembered GUID does not count unless the host confirms it: the card of a dead host may have moved.
    if (const Record* remembered = host.was_read() ? nullptr : host.find("check"))
        std::ranges::copy(remembered->data.addresses, std::back_inserter(further));
    Claims claims = host.claims();
    for (const auto& address : further) {
        const auto is_same = [&](const std::string& known) { return split(known, '/')[0] == split(address, '/')[0]; };
        if (std::ranges::none_of(claims.addresses, is_same)) claims.addresses.push_back(address);
    }
    return claims;
}

std::vector<Claims> claims_in_run(Job& job) {
    std::vector<Claims> claims;
    for (const ClusterHost* host : job.cluster.in_run()) claims.push_back(host->claims());
    return claims;
}

// Gives the hosts outside the run what the manager host remembers of them.
void recall_outside_claims(Job& job) {
    for (const Record& record : remembered_claims(job)) {
        if (job.cluster.has(record.host) && !job.cluster.is(record.host, Standing::in_run))
            job.cluster.host(record.host).records["check"] = record;
    }
}

// Reading every host would make a run for one host cost as much as one for all. So only those are read that the manager
// host knows nothing of, or that seem to have what a host of the run has.
Strings hosts_to_read(Job& job) {
    const Strings outside = hosts_outside(job);
    // A burn in band spares these hosts by their GUIDs, since they may have no name on the fabric.
    const bool burns_in_band = job.settings.runs("firmware") && job.variables().is_on("infiniband_in_band_adapters");
    if (outside.empty() || !(compares_claims(job) || burns_in_band)) return {};
    recall_outside_claims(job);
    auto claims = claims_in_run(job);
    for (const auto& name : outside) {
        if (const Record* kept = job.cluster.host(name).find("check"))
            claims.push_back({name, kept->data.addresses, kept->data.port_guids, {}});
    }
    const Duplicates suspected = find_duplicates(claims);
    Strings names = job.cluster.names(Standing::outside_limit);
    std::erase_if(names, [&](const std::string& name) {
        return job.cluster.host(name).find("check") != nullptr && !suspected.faults.contains(name);
    });
    return names;
}

}  // namespace

RecordData as_data(const Claims& claims) {
    return {.addresses = claims.addresses, .port_guids = claims.port_guids, .vf_guids = claims.vf_guids};
}

bool compares_claims(Job& job) {
    const JobSettings& settings = job.settings;
    if (settings.starts_a_run()) return true;
    if (settings.is_nightly()) return settings.runs("host_checks");
    if (settings.in_workflow || !(settings.runs("configure") || settings.runs("upgrade"))) return false;
    return std::ranges::any_of(job.cluster.in_run(), [](const ClusterHost* host) {
        return host->was_read() && host->variables.is_on("infiniband_ipoib_interfaces");
    });
}

std::vector<Record> remembered_claims(Job& job) {
    if (!job.state.uses_manager) return {};
    return records_in(job.caller.on_host(job.state.manager, {"ib_record", {{"scope", "claims"}}}));
}

void order_outside_reads(Job& job) {
    Strings names = hosts_to_read(job);
    // A scan needs their ports, to tell them from strangers.
    for (const auto& name : job.settings.may_be_sliced() ? Strings() : job.settings.subnet_managers) {
        if (!job.cluster.has(name) || job.cluster.is(name, Standing::outside_limit)) add_once(names, name);
    }
    const std::set<std::string> resting(job.settings.maintenance.begin(), job.settings.maintenance.end());
    for (const auto& name : names) {
        if (resting.contains(name)) continue;
        const Json exclude = job.host_variable(name, "infiniband_exclude_devices");
        job.order(name, {{"read", {{{"ib_facts", {{"exclude", exclude}, {"counters", false}}}}}}});
        job.state.play.outside.push_back(name);
    }
}

void take_outside_read(Job& /*job*/, ClusterHost& host, const Replies& replies) {
    host.take_facts(replies["read"]["ib_facts"]);
}

void refuse_duplicates(Job& job) {
    if (!compares_claims(job)) return;
    auto claims = claims_in_run(job);
    std::vector<Claims> outside;
    for (const auto& name : hosts_outside(job)) outside.push_back(claims_outside(job, job.cluster.host(name)));
    // What only hosts outside the run share is not this run's fault.
    std::set<std::string> inside;
    for (const Claims& own : claims) {
        for (const auto& address : own.addresses) inside.insert(split(address, '/')[0]);
        inside.insert(own.port_guids.begin(), own.port_guids.end());
    }
    const auto is_elsewhere = [&](const std::string& value) { return !inside.contains(split(value, '/')[0]); };
    for (Claims& other : outside) {
        std::erase_if(other.addresses, is_elsewhere);
        std::erase_if(other.port_guids, is_elsewhere);
    }
    std::erase_if(outside, [](const Claims& other) { return other.addresses.empty() && other.port_guids.empty(); });
    claims.insert(claims.end(), outside.begin(), outside.end());
    if (Record* scope = job.cluster.fabric().find("scope")) scope->data.outside_claims = outside;

    const Duplicates duplicates = find_duplicates(claims);
    for (const Finding& finding : duplicates.findings) {
        if (finding.severity == Severity::warning) job.warn(finding.message);
    }
    std::vector<Record> confirmed;
    for (const auto& member : job.cluster.members()) {
        ClusterHost& host = job.cluster.host(member.name);
        const bool is_duplicate = duplicates.faults.contains(host.name);
        const bool is_in_run = member.standing == Standing::in_run;
        if (host.was_read() && !(is_in_run && is_duplicate)) confirmed.push_back(as_record(host.claims()));
        if (!is_in_run || !host.was_read()) continue;
        if (job.settings.is_nightly()) {  // its report finds them in these records, and the host is still checked
            (host.records["check"] = as_record(host.claims())).run = host.run;
        } else if (is_duplicate && host.objection.empty()) {
            host.objection = duplicates.faults.at(host.name);
        }
    }
    if (job.state.uses_manager && !job.settings.check_mode)
        job.on_manager({"ib_record", {{"scope", "claims"}, {"records", as_json(confirmed)}, {"read", false}}});
}

}  // namespace ibkit::bringup
