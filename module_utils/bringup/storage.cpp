// Keeps a job's state in the mailbox between the planner's calls. No other release ever reads it.
#include "bringup/job.h"

namespace ibkit {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordData::CanaryPort, device, pci_address, port)
inline void to_json(Json& json, const Record& record) { json = as_json(record); }
inline void from_json(const Json& json, Record& record) { record = read_record(json); }

}  // namespace ibkit

namespace ibkit::bringup {

// A wrapper of JSON gets no conversion of its own: other files have already asked the compiler whether it has one.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClusterHost, name, variables.values, facts, dry_run.json, records, run, objection,
                                   is_unreachable, drain, has_drain_note, drained_for, drained_by, awaited, noted,
                                   reboot_reasons, disturbed, rebooted)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cluster::Member, name, standing, is_lost)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobSettings, playbook, stages, skipped_stages, check_mode, in_workflow,
                                   leaves_adapters, is_partial, is_narrowed, is_subset, skips_report, working_folder,
                                   report_folder, subnet_managers, host_manager, infiniband_group, has_manager_group,
                                   inventory_size, maintenance, process)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostRollout, batches, canaries, started, burning, failed_burns, stop)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Play, step, hosts, serial, outside)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ScanPort, host, device, port, guid, is_keyless)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fabric, number, ports, burner, way)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RolloutWay, fabric, from, has_master, names, is_ours, is_begun)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SoakState::Before, findings, unlisted)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SoakState, has_begun, before)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UpgradeHost, name, phase, kinds, needs_change, is_busy, has_had_its_try, tries,
                                   asked_at, drained_at, checks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UpgradeState, limit, held, unfinished, set_aside, managers, masters, proven,
                                   candidates, window, passes, turns, waited, pauses, peer, owes_scan, listed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobState, settings, run_table.options, host_table.options, run, refusal, manager,
                                   uses_manager, unplaced_maintenance, plan_read_as, stage, ordering_step, ordered,
                                   play, rollout, canary_ports, scan_guid, uploads, has_scanned, tried_steps,
                                   firmware_trials, drops_links, routes, absent_manager, fabrics, managers_ports,
                                   has_recalled, has_unreached, rollout_ways, lacks_pairs, awaits_pairs, timetables,
                                   wants_counters, soak, upgrade, summary, fails, references, recalled_guids)

ClusterHost& Cluster::host(const std::string& name) {
    const auto [place, is_new] = loaded_.try_emplace(name, ClusterHost{name});
    if (!is_new) return place->second;
    if (const Json stored = mailbox_.read(Mailbox::file_of("hosts", name)); !stored.is_null())
        stored.get_to(place->second);
    return place->second;
}

void Cluster::save() const {
    for (const auto& [name, host] : loaded_) mailbox_.write(Mailbox::file_of("hosts", name), host);
}

Job::Job(const Mailbox& mailbox, Caller& caller) : Job(mailbox, caller, mailbox.read("job.json")) {}

Job::Job(const Mailbox& mailbox, Caller& caller, const Json& stored)
    : state(stored.is_null() ? JobState() : stored.at("state").get<JobState>()),
      cluster(mailbox, stored.is_null() ? std::vector<Cluster::Member>()
                                        : stored.at("members").get<std::vector<Cluster::Member>>()),
      caller(caller),
      mailbox_(mailbox) {}

void Job::save() {
    cluster.save();
    mailbox_.write("job.json", {{"state", state}, {"members", cluster.members()}});

    // The planner's tasks count for the manager host where they can, and never for a host that Ansible has dropped.
    std::string planner;
    for (const auto& member : cluster.members()) {
        if (member.is_lost || member.standing == Standing::outside_limit) continue;
        const bool is_better = member.standing == Standing::in_run && !cluster.is(planner, Standing::in_run);
        if (planner.empty() || (is_better && planner != state.manager) || member.name == state.manager)
            planner = member.name;
    }
    Json play = state.play;
    if (state.play.serial.empty())
        std::stable_partition(play["hosts"].begin(), play["hosts"].end(), [&](auto& one) { return one == planner; });
    play.update({{"planner", planner}, {"manager", state.uses_manager ? state.manager : planner}});
    mailbox_.write("play.json", play);
}

}  // namespace ibkit::bringup
