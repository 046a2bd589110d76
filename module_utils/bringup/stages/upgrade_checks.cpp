#include "bringup/scan.h"
#include "bringup/stages/prepare.h"
#include "bringup/stages/upgrade.h"
#include "results/module_results.h"

namespace ibkit::bringup {
namespace {

std::string rate_key(const std::string& pci_address, int port) { return cat(pci_address, " ", port); }

std::map<std::string, double> port_rates(const ClusterHost& host) {
    std::map<std::string, double> rates;
    for (const Json& device : host.facts.at("devices")) {
        for (const Json& port : device.at("ports")) {
            const Json rate = port.value("rate_gbps", Json());
            if (rate.is_number() && port.at("cluster_port") == true)
                rates[rate_key(plain_text(device.at("pci_address")), port.at("number"))] = rate;
        }
    }
    return rates;
}

Strings link_faults(ClusterHost& host) {
    RecordData& before = before_upgrade(host);
    const CanaryPorts& had = before.awaited_canaries[host.name];
    Strings faults;
    for (const auto& lost : host.lost_links(had))
        faults.push_back(lost + ". Look at the kernel's log (dmesg), and at its cable.");
    const auto rates = port_rates(host);
    for (const auto& link : had) {
        const std::string key = rate_key(link.pci_address, link.port);
        if (!rates.contains(key) || rates.at(key) >= before.limits[key]) continue;
        faults.push_back(cat(link.device, " port ", link.port, " ran at ", to_text(compact_number(before.limits[key])),
                             " Gb/s, and runs at ", to_text(compact_number(rates.at(key))),
                             " Gb/s now. Reseat its cable, or go back to the old version."));
    }
    return faults;
}

// Only the fabric knows of a switch's or UFM's manager, and whether a standby really stands by.
ModuleResult ask_for_managers(Job& job, const ClusterHost& host, const std::string& guid) {
    Json options = fabric_access(job, {host.name});
    for (const char* name : {"device", "port", "maintenance"}) options.erase(name);
    options.update({{"guid", guid}, {"managers_only", true}, {"fail_on", "never"}});
    return job.caller.on_host(host.name, {"ib_fabric", options, true});
}

Strings serving_managers(const ModuleResult& scan) {
    Strings guids;
    for (const Json& manager : scan["managers"]) {
        if (has_item({"master", "standby"}, plain_text(manager.value("state", Json()))))
            guids.push_back(plain_text(manager.at("guid")));
    }
    return guids;
}

Strings addresses_expected(ClusterHost& host) {
    if (!host.dry_run["ib_ipoib"].has("interfaces")) return before_upgrade(host).addresses;
    Strings addresses;
    for (const InterfaceRow& interface : read_interface_rows(host.dry_run["ib_ipoib"].json)) {
        if (!interface.waiting) std::ranges::copy(interface.addresses, std::back_inserter(addresses));
    }
    return addresses;
}

// The last host that passed, or one that is in service. Each check takes another, since one may have gone off.
Strings addresses_to_ping(Job& job, size_t earlier_checks) {
    const UpgradeState& upgrade = job.state.upgrade;
    std::vector<Strings> peers{upgrade.peer};
    for (const UpgradeHost& other : upgrade.window) {
        const ClusterHost& host = job.cluster.host(other.name);
        const bool serves =
            !upgrade.held.contains(other.name) && host.drain == Drain::none && host.find("upgrade")->ok();
        if (serves && linked_addresses(host) != upgrade.peer) peers.push_back(linked_addresses(host));
    }
    std::erase(peers, Strings());
    Strings addresses = peers.empty() ? Strings() : peers[earlier_checks % peers.size()];
    for (auto& address : addresses) address = split(address, '/')[0];
    return addresses;
}

}  // namespace

Strings linked_addresses(const ClusterHost& host) {
    Strings addresses;
    for (const Json& interface : host.facts.at("interfaces")) {
        for (const std::string address : interface.at("addresses")) {
            if (interface.value("carrier", Json()) == true && !address.starts_with("fe80:"))
                addresses.push_back(address);
        }
    }
    return addresses;
}

void remember_links(ClusterHost& host) {
    RecordData& before = before_upgrade(host);
    before.awaited_canaries = {{host.name, host.linked_ports()}};
    before.limits = port_rates(host);
    before.addresses = linked_addresses(host);
}

std::string manager_objection(Job& job, ClusterHost& host) {
    if (job.variables().is_on("infiniband_allow_manager_outage")) return "";
    for (const auto& guid : before_upgrade(host).port_guids) {
        const ModuleResult scan = ask_for_managers(job, host, guid);
        Strings others = serving_managers(scan);
        std::erase_if(others, [&](const std::string& other) { return has_item(host.infiniband_guids(), other); });
        if (!others.empty()) continue;
        return cat(scan.failed() ? cat("It runs a subnet manager, and cannot tell whether another stands by (",
                                       scan.message(), ").")
                                 : "It runs the only subnet manager of its fabric.",
                   " Add a standby, or set infiniband_allow_manager_outage: true to do without one while it restarts.");
    }
    return "";
}

Strings missed_targets(const ClusterHost& host, const ModuleResults& results) {
    Strings missed;
    for (const auto& reason : reboot_reasons_in(results))
        missed.push_back(cat("It still needs a reboot: ", reason, "."));
    if (!missed.empty()) return missed;
    const auto planned = read_card_rows(host.dry_run["ib_hca_fw"].json);
    for (const CardRow& card : read_card_rows(results["ib_hca_fw"].json)) {
        const auto then = std::ranges::find(planned, card.pci_address, &CardRow::pci_address);
        const auto is_behind = [](CardStatus one) { return one == CardStatus::outdated || one == CardStatus::pending; };
        const bool was_behind = then != planned.end() && is_behind(then->status);
        if (is_behind(card.status) || (was_behind && card.status != CardStatus::up_to_date)) {
            missed.push_back(cat("The card ", card.pci_address, " is not seen to run its new firmware: it is ",
                                 name_of(card.status), ". Look at it with mstflint."));
        }
    }
    return missed;
}

Visit upgrade_check(Job& job, ClusterHost& host, size_t earlier_checks) {
    const CanaryPorts& had = before_upgrade(host).awaited_canaries[host.name];
    Call links = await_links(job, host, had), active = await_links(job, host, {});
    links.label += " links";
    active.options.erase("wait_for_ports");
    Json options = host_check_options(host);
    const Json& named = host.variables["infiniband_ping_peers"];
    options["peers"] = named.is_null() ? Json(addresses_to_ping(job, earlier_checks)) : named;
    options["addresses"] = addresses_expected(host);
    return {{links, active, {"ib_host_check", options}}};
}

Strings faults_after_upgrade(Job& job, ClusterHost& host, const ModuleResults& results) {
    for (const char* label : {"ib_facts", "ib_host_check"}) {
        if (results[label].failed()) return {results[label].message()};
    }
    host.take_facts(results["ib_facts"]);
    // A lost link is also why the host's checks and its subnet manager fail.
    Strings faults = link_faults(host);
    if (!faults.empty()) return faults;
    Findings& findings = job.record(host).data.findings = read_findings(results["ib_host_check"].json);
    for (const Finding& finding : findings) {
        if (finding.severity == Severity::error) faults.push_back(finding.message);
    }
    // infiniband_skip_host_checks cannot waive the upgrade's very purpose.
    if (faults.empty() && !host.facts.value("/driver/needs"_json_pointer, Json()).is_null())
        faults.emplace_back("It does not run the driver that is installed. Look at the kernel's log (dmesg).");
    for (const auto& guid : faults.empty() ? before_upgrade(host).port_guids : Strings()) {
        if (!has_item(serving_managers(ask_for_managers(job, host, guid)), guid)) {
            faults.push_back(cat("Its subnet manager on port ", guid, " is not back as master or standby. ",
                                 "Look at OpenSM's log, and see that its unit starts at boot."));
        }
    }
    return faults;
}

}  // namespace ibkit::bringup
