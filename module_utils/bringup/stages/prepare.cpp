#include "bringup/stages/prepare.h"

#include "bringup/batches.h"
#include "bringup/disruption.h"
#include "bringup/run_records.h"
#include "bringup/stage.h"
#include "bringup/stages/firmware_steps.h"
#include "results/module_results.h"
#include "system/version.h"

namespace ibkit::bringup {
namespace {

const Strings kBundles{"ib_bundle mft", "ib_bundle hpcx", "ib_bundle ufm_telemetry"};
const Strings kPreparedModules{"ib_repo",   "ib_ofed",  kBundles[0], kBundles[1], kBundles[2],
                               "ib_hca_fw", "ib_sriov", "ib_ipoib",  "ib_tuning"};

bool has_new_repository(const ClusterHost& host) { return host.dry_run["ib_repo"].changed(); }
bool leaves_cards(const Job& job, const ClusterHost& host) {
    return job.settings.leaves_adapters && host.dry_run.has("ib_hca_fw");
}
bool burns(const Job& job, const ClusterHost& host) {
    return !job.settings.leaves_adapters && host.dry_run.has("ib_hca_fw");
}

// Only a real run withdraws a request for a reboot that has become needless. IPoIB is left to the stage configure.
bool has_work(const ClusterHost& host) {
    return !host.reboot_reasons.empty() || std::ranges::any_of(kPreparedModules, [&](const std::string& label) {
        return label != "ib_ipoib" && host.dry_run.has(label) && !host.dry_run[label].is("settled");
    });
}

// Why a canary that an earlier run left unproven holds up all others; empty if it does not.
std::string fault_of_earlier_canary(Job& job, const std::string& name, const CanaryPorts& had) {
    const ClusterHost& canary = job.cluster.host(name);
    const Record* record = canary.find("prepare");
    const char* fault = nullptr;
    if (!job.cluster.is(name, Standing::in_run) || record == nullptr || !canary.objection.empty()) {
        fault = "cannot be reached, has failed, or is left out of this run";
    } else if (!record->ok()) {
        fault = "has failed";
    } else if (!has_work(canary) && !canary.lost_links(had).empty()) {
        fault = "still lacks a link that it had";
    }
    if (fault == nullptr) return "";
    return cat("The canary ", name, " was not seen healthy in an earlier run, and ", fault,
               ". Cure it, or set infiniband_replace_canary: true to try another host.");
}

void record_results(Job& job, ClusterHost& host, const ModuleResults& results) {
    RecordData data = prepared_data(host, results);
    data.adapters_left = leaves_cards(job, host);
    if (job.settings.playbook == "adapters") add_first_part(job.record(host).data, data);
    job.record(host).data = std::move(data);
}

// In the playbook adapters. Failing the hosts also keeps them from the stage reboot, which would burn their cards.
std::vector<ClusterHost*> hosts_to_prepare(Job& job) {
    auto hosts = job.hosts_in_stage();
    if (job.settings.playbook != "adapters") return hosts;
    const bool stopped = job.settings.in_workflow && hosts_have_stopped(job);
    std::erase_if(hosts, [&](ClusterHost* host) {
        if (stopped && host->dry_run.has("ib_hca_fw"))
            job.fail(
                *host,
                "This host's cards were left as they are, because the driver's rollout has stopped on another host.");
        return stopped || !host->dry_run.has("ib_hca_fw");
    });
    return hosts;
}

// The hosts that wait keep a note of their canaries, since a canary that never comes back cannot. It is written before
// the canaries change, so that it also holds for a run that is interrupted.
void note_canaries(Job& job, const Canaries& unproven) {
    const HostRollout& rollout = job.state.rollout;
    Canaries awaited;
    for (size_t number = 0; number < rollout.batches.size(); ++number) {
        for (const auto& name : rollout.batches[number]) {
            ClusterHost& host = job.cluster.host(name);
            // The note of a host that only has cards to burn is for the job that burns them.
            const bool is_risky = !rollout_entry_of(job, host).kinds.empty();
            if (!is_risky && leaves_cards(job, host)) continue;
            host.awaited = is_risky ? awaited : Canaries();
            if (host.awaited.empty()) continue;
            host.noted = host.awaited;
            job.order(name, {{"note", {{canary_note(host.awaited)}}}});
        }
        for (const auto& name : number < rollout.canaries.size() ? rollout.canaries[number] : Strings()) {
            job.state.canary_ports[name] =
                unproven.contains(name) ? unproven.at(name) : job.cluster.host(name).linked_ports();
            awaited[name] = job.state.canary_ports[name];
        }
    }
}

bool changes_driver_or_cards(const Job& job, const ClusterHost& host) {
    return changes_driver(host) || (burns(job, host) && host.dry_run["ib_hca_fw"].changed());
}

// Under jobs neither a driver is reloaded nor a card reset, so the run would end in a reboot that it must refuse.
std::string objection_to_change(const Job& job, const ClusterHost& host) {
    const bool reboot_follows =
        (job.settings.runs("reboot") || job.settings.in_workflow) && host.variables.is_on("infiniband_allow_reboot");
    return reboot_follows && has_work(host) && changes_driver_or_cards(job, host) ? objection_to_reboot(host) : "";
}

void plan_rollout(Job& job) {
    std::vector<RolloutEntry> entries;
    Canaries unproven;
    size_t burning = 0;
    const bool with_canaries = job.variables().is_on("infiniband_host_canary");
    for (ClusterHost* host : hosts_to_prepare(job)) {
        const Strings refusals = refusals_of(*host);
        burning += burns(job, *host) ? 1 : 0;
        if (!refusals.empty()) {
            job.fail(*host, join(refusals, " "));
        } else if (const std::string objection = objection_to_change(job, *host); !objection.empty()) {
            job.fail(*host, "Left as it is, because its new driver or firmware would take a reboot. " + objection);
        } else if (!has_work(*host)) {
            record_results(job, *host, {});
            if (!leaves_cards(job, *host)) host->awaited.clear();
        } else {
            entries.push_back(rollout_entry_of(job, *host));
            if (with_canaries && !entries.back().kinds.empty() && !host->variables.is_on("infiniband_replace_canary"))
                unproven.insert(host->awaited.begin(), host->awaited.end());
        }
    }
    Strings held, retried;
    for (const auto& [name, ports] : unproven) {
        const std::string fault = fault_of_earlier_canary(job, name, ports);
        if (!fault.empty()) held.push_back(fault);
        if (std::ranges::count(entries, name, &RolloutEntry::host) > 0) retried.push_back(name);
    }
    HostRollout& rollout = job.state.rollout;
    if (job.settings.check_mode) {  // one batch will do
        for (RolloutEntry& entry : entries) entry.kinds.clear();
        retried.clear();
    }
    rollout = plan_batches(entries, retried, with_canaries, job.state.manager);
    rollout.burning = burning;
    rollout.stop = join(held, " ");
    if (rollout.stop.empty() && !job.settings.check_mode) note_canaries(job, unproven);
}

void take_note(Job& job, ClusterHost& host, const Replies& replies) {
    const ModuleResult note = replies["note"]["ib_record canaries"];
    if (job.got_through(host, replies, "note") && note.failed()) job.fail(host, note);
}

bool is_canary(const Job& job, const std::string& host) { return job.state.canary_ports.contains(host); }

// Only the whole bring-up reboots a canary: the stage by itself never does, and slices would multiply the throttle.
bool may_reboot_canary(const Job& job, const ClusterHost& host) {
    const JobSettings& settings = job.settings;
    return (settings.runs("reboot") || (settings.in_workflow && !settings.leaves_adapters)) &&
           host.variables.is_on("infiniband_allow_reboot");
}

Order order_for(Job& job, const ClusterHost& host) {
    Order order = install_order(job, host);
    if (is_canary(job, host.name)) {
        if (may_reboot_canary(job, host)) order["reboot"];
        order["links"] = {{await_links(job, host, job.state.canary_ports.at(host.name))}};
    }
    if (changes_driver_or_cards(job, host) || order.contains("reboot")) add_drain(job, host, order);
    return order;
}

void start_prepare_batch(Job& job) {
    for (const auto& name : start_batch(job)) {
        ClusterHost& host = job.cluster.host(name);
        if (may_disturb(job, host) == Clearance::never) job.fail(host, "It could not be drained.");
        if (job.record(host).ok()) job.order(name, order_for(job, host));
    }
}

void check_canary(Job& job, ClusterHost& host, const Replies& replies) {
    host.take_facts(replies["links"]["ib_facts"]);
    const Strings lost = host.lost_links(job.state.canary_ports.at(host.name));
    if (!lost.empty())
        job.fail(host, cat("The canary did not come back healthy: ", join(lost, "; "),
                           ". Look at its kernel's log (dmesg), and at its cables."));
}

void take_prepared(Job& job, ClusterHost& host, const Replies& replies) {
    take_installed(job, host, replies);
    if (job.got_through(host, replies, "install") && is_canary(job, host.name)) check_canary(job, host, replies);
    if (replies["install"]["ib_hca_fw"].failed()) job.state.rollout.failed_burns.push_back(host.name);
}

void judge_batch(Job& job) {
    HostRollout& rollout = job.state.rollout;
    if (!rollout.stop.empty() || rollout.started == 0) return;
    Strings fallen = rollout.started <= rollout.canaries.size() ? rollout.canaries[rollout.started - 1] : Strings();
    std::erase_if(fallen, [&](const std::string& name) { return job.record(job.cluster.host(name)).ok(); });
    const size_t limit = fail_limit(job.variables()["pass_fail_criteria"], "hca_fw_update");
    if (!fallen.empty()) {
        rollout.stop =
            cat("The canary ", some_of(fallen, 5), " failed, which stops the flow. Cure the cause, and run again.");
    } else if (rollout.failed_burns.size() * 100 > limit * rollout.burning) {
        rollout.stop =
            cat("Adapter firmware failed on ", rollout.failed_burns.size(), " of ", rollout.burning, " hosts (",
                some_of(rollout.failed_burns, 5), "), which is more than the ", limit,
                "% that pass_fail_criteria allows hca_fw_update. Cure the cause or raise the limit, and run again.");
    }
    resume_batch(job);
}

void conclude_prepare(Job& job) {
    const HostRollout& rollout = job.state.rollout;
    // Failing them also keeps them from the stage reboot, which would burn their cards.
    for (ClusterHost* host : hosts_left_waiting(job)) {
        record_results(job, *host, {});
        job.fail(*host, "This host was left as it is. " + rollout.stop);
    }
    for (ClusterHost* host :
         has_item(job.settings.skipped_stages, "reboot") ? job.hosts_in_stage() : std::vector<ClusterHost*>()) {
        // The report must still say that the reboot is owed.
        host->records["reboot"] = {host->run,        "reboot", host->name,
                                   RecordStatus::ok, "",       {.reboot_reasons = host->reboot_reasons}};
    }
    // A canary is proven once it has got through. One whose turn did not come has not been changed.
    std::set<std::string> settled;
    for (size_t number = 0; number < rollout.canaries.size(); ++number) {
        for (const auto& name : rollout.canaries[number]) {
            if (number >= rollout.started || job.record(job.cluster.host(name)).ok()) settled.insert(name);
        }
    }
    for (const Strings& batch : rollout.batches) {
        for (const auto& name : batch) {
            ClusterHost& host = job.cluster.host(name);
            job.record(host).data.stopped = !rollout.stop.empty();
            if (rollout.started > 0)
                std::erase_if(host.awaited, [&](const auto& canary) { return settled.contains(canary.first); });
        }
    }
}

}  // namespace

const Strings& prepared_modules() { return kPreparedModules; }

Strings refusals_of(const ClusterHost& host) {
    Strings refusals;
    for (const auto& label : kPreparedModules) {
        // What the driver makes of the old repository says nothing of the new one.
        if (host.dry_run[label].is("refused") && !(label == "ib_ofed" && has_new_repository(host)))
            refusals.push_back(host.dry_run[label].message());
    }
    return refusals;
}

bool changes_driver(const ClusterHost& host) {
    const ModuleResult driver = host.dry_run["ib_ofed"];
    // A driver that is as asked takes nothing from a new repository, unless it is to be upgraded.
    if (has_new_repository(host) && (!driver.is("settled") || host.variables.is_on("infiniband_upgrade"))) return true;
    return driver.is("disrupts") || (!driver.has("disrupts") && !driver.is("settled"));
}

RolloutEntry rollout_entry_of(const Job& job, const ClusterHost& host) {
    RolloutEntry entry{host.name, {}, static_cast<size_t>(host.variables.number("infiniband_host_batch_size"))};
    if (changes_driver(host)) {
        const auto rows = read_versions(host.dry_run["ib_ofed"].json);
        entry.kinds[cat("driver ", rows.empty() ? "" : rows[0].target.value_or(""), " ", to_text(host.facts.at("os")))];
    }
    const ModuleResult firmware = host.dry_run["ib_hca_fw"];
    if (!burns(job, host) || firmware.is("settled")) return entry;
    for (const CardRow& card : read_card_rows(firmware.json)) {
        if (card.status == CardStatus::outdated) entry.kinds["adapter " + card.psid.value_or("")];
    }
    if (firmware.has("cards")) return entry;
    // The image cannot be read until mstflint is installed. The oldest firmware is then the likeliest to change.
    for (const AdapterFacts& adapter : host.adapters()) {
        const auto numbers = Version(adapter.firmware_version).numbers();
        const std::vector<int> rank(numbers.begin(), numbers.end());
        auto& lowest = entry.kinds.try_emplace("adapter " + adapter.psid, rank).first->second;
        lowest = std::min(lowest, rank);
    }
    if (host.adapters().empty()) entry.kinds["adapter"];
    return entry;
}

Order install_order(Job& job, const ClusterHost& host) {
    Order order{{"change", {}}, {"install", {}}};
    add_software_flags(job, host, order);
    for (const auto& label : kBundles) {
        if (host.dry_run.has(label)) order[label];
    }
    if (!leaves_cards(job, host)) order["cards"];
    return order;
}

void take_installed(Job& job, ClusterHost& host, const Replies& replies) {
    const ModuleResults installed = replies["install"];
    record_results(job, host, installed);
    RecordData& data = job.record(host).data;
    host.disturbed = !data.changes.empty() || !host.reboot_reasons.empty();
    if (replies.has("install")) host.reboot_reasons = reboot_reasons_in(installed);
    take_reboot(host, replies["change"], data);
    if (host.rebooted) activate_versions(host, replies["change"], data);
}

Call await_links(Job& job, const ClusterHost& host, const CanaryPorts& ports) {
    Call links = read_facts(host);
    links.options["wait_for_links"] = job.variables()["infiniband_link_timeout"];
    links.options["wait_for_ports"] = Json::array();
    for (const auto& port : ports)
        links.options["wait_for_ports"].push_back({{"pci_address", port.pci_address}, {"port", port.port}});
    return links;
}

void add_software_flags(Job& job, const ClusterHost& host, Order& order) {
    order["software"];
    // A slice that lacks the manager host sees its group empty, and must not take another host for it.
    if (host.name == job.state.manager &&
        (!job.settings.has_manager_group || has_item(job.settings.host_manager, host.name)))
        order["telemetry"];
    if (!asked_firmware_steps(job.variables()).empty()) order["fetches_images"];
}

Stage prepare_stage() {
    return {.name = "prepare",
            .steps = {{"prepare", plan_rollout, take_note},
                      {"prepare.rollout", play_batches},
                      {"prepare.batch", start_prepare_batch, take_prepared},
                      {"prepare.resume", judge_batch, take_resume}},
            .is_of_hosts = true,
            .dry_run = kPreparedModules,
            .conclude = conclude_prepare};
}

}  // namespace ibkit::bringup
