// Plans an upgrade: which hosts have work, and which must be left as they are.
#include "bringup/stages/upgrade.h"

#include <filesystem>

#include "bringup/stages/prepare.h"
#include "report/wording.h"
#include "system/error.h"

namespace ibkit::bringup {
namespace {

size_t out_of_service_limit(Job& job) {
    const std::string given = trim(job.variables().text("infiniband_max_out_of_service"));
    const bool is_share = given.ends_with('%');
    const Json number = compact_number(parse_decimal(is_share ? trim(given.substr(0, given.size() - 1)) : given));
    if (!number.is_number() || number <= 0 || (is_share ? number > 100 : !number.is_number_integer())) {
        throw Error("infiniband_max_out_of_service is '", given,
                    "', but must be a number of hosts from 1 up, or a share of the cluster such as 5%.");
    }
    const size_t hosts = job.cluster.members().size() - job.cluster.names(Standing::no_infiniband).size();
    if (!is_share) return std::min(number.get<size_t>(), hosts + 1);
    return std::max<size_t>(1, static_cast<size_t>(number.get<double>() * static_cast<double>(hosts) / 100));
}

void check_waiting_times(const Variables& variables) {
    constexpr long kMostMinutes = 30L * 24 * 60, kMostSeconds = 3600;
    for (const auto& [name, least, most] : {std::tuple{"infiniband_busy_wait_minutes", 0L, kMostMinutes},
                                            {"infiniband_busy_poll_seconds", 1L, kMostSeconds}}) {
        if (variables.number(name) < least || variables.number(name) > most)
            throw Error(name, " is ", variables.number(name), ", but must be from ", least, " to ", most, ".");
    }
}

void refuse_undrained(const std::vector<ClusterHost*>& hosts) {
    Strings undrained, unresumed;
    for (const ClusterHost* host : hosts) {
        if (!host->variables.is_on("infiniband_drain_tasks")) {
            if (!host->variables.is_on("infiniband_allow_undrained")) undrained.push_back(host->name);
        } else if (!host->variables.is_on("infiniband_resume_tasks")) {
            unresumed.push_back(host->name);
        }
        const std::string path = host->variables.text("infiniband_busy_tasks");
        if (path.starts_with('/') && !std::filesystem::is_regular_file(path))
            throw Error("infiniband_busy_tasks is ", path, ", but the controller has no such file. Correct the path.");
    }
    if (!undrained.empty()) {
        throw Error("Without infiniband_drain_tasks, the upgrade cannot know that ", report::fold_names(undrained),
                    " would be free of jobs. Set it and infiniband_resume_tasks, or set infiniband_allow_undrained: ",
                    "true to change and reboot hosts whatever runs on them.");
    }
    if (!unresumed.empty()) {
        throw Error("Without infiniband_resume_tasks, the upgrade would drain ", report::fold_names(unresumed),
                    " for good. Set it: a host must go back into service before the next can be drained.");
    }
}

void ask_for_notes(Job& job) {
    for (const ClusterHost* host : job.cluster.in_run()) {
        if (!host->was_read() || host->is_unreachable) continue;
        Json status = host->variables.as_options({{"exclude", "infiniband_exclude_devices"}});
        status["state"] = "status";
        job.order(host->name, {{"read", {{read_upgrade_note(), {"ib_opensm", status}}}}});
    }
}

void take_notes(Job& job, ClusterHost& host, const Replies& replies) {
    job.got_through(host, replies, "read");
    if (!replies.has("read")) return;
    const ModuleResult note = replies["read"][read_upgrade_note().label], status = replies["read"]["ib_opensm"];
    if (note.failed() || status.failed()) return job.fail(host, note.failed() ? note : status);
    take_upgrade_note(host, note);
    for (const Json& instance : status["instances"]) {
        add_once(before_upgrade(host).port_guids, plain_text(instance.at("guid")));
        if (instance.value("state", Json()) == "master") job.state.upgrade.masters.insert(host.name);
    }
}

bool is_unsettled(const ClusterHost& host, const std::string& label) {
    return host.dry_run.has(label) && !host.dry_run[label].is("settled");
}

// A driver can be reloaded, but only a dry run that saw the new packages can tell that it will be.
bool may_need_reboot(const ClusterHost& host) {
    const auto asks = [&](const std::string& label) { return host.dry_run[label].is("reboot_required"); };
    if (!host.reboot_reasons.empty() || is_unsettled(host, "ib_hca_fw") ||
        std::ranges::any_of(prepared_modules(), asks))
        return true;
    return changes_driver(host) && (!host.variables.is_on("infiniband_allow_driver_reload") ||
                                    host.dry_run["ib_ofed"].lacks_prerequisite() || host.dry_run["ib_repo"].changed());
}

// Why a host that has an upgrade does not get it; empty if it does.
std::string objection_to_upgrade(Job& job, ClusterHost& host) {
    if (const Strings refusals = refusals_of(host); !refusals.empty()) return join(refusals, " ");
    if (!host.awaited.empty() && !host.variables.is_on("infiniband_replace_canary")) {
        return cat("It waits for the bring-up's canary ", host.awaited.begin()->first,
                   ". Run the stage prepare, or set infiniband_replace_canary: true.");
    }
    if (!host.variables.is_on("infiniband_allow_reboot") && may_need_reboot(host))
        return "Its upgrade may take a reboot, but infiniband_allow_reboot is false. Set that to true.";
    return job.state.upgrade.unfinished.contains(host.name) ? "" : manager_objection(job, host);
}

void plan_host_upgrade(Job& job, ClusterHost& host) {
    UpgradeState& upgrade = job.state.upgrade;
    Record& record = job.record(host);
    const bool is_behind = has_upgrade(job, host);
    const bool has_work = is_behind || upgrade.unfinished.contains(host.name);
    // Such a host may be faulty, so it would prove nothing as a canary, and its check would stop the rollout.
    const bool is_blamed = std::ranges::any_of(host.drained_for, [](auto& stage) { return stage != "upgrade"; });
    std::string objection = is_behind ? objection_to_upgrade(job, host) : "";
    if (has_work && is_blamed) objection = "Another run has left it drained. Run return_to_service for it.";
    record.data = prepared_data(host, {});
    if (!objection.empty()) return job.fail(host, "Left as it is. " + objection);
    if (!has_work && (is_blamed || !host.has_drain_note)) {
        record.data.verdict = VerdictKind::pass;
    } else if (!before_upgrade(host).port_guids.empty() || has_item(job.settings.subnet_managers, host.name)) {
        upgrade.managers.insert(host.name);
    } else {
        for (const auto& kind : rollout_entry_of(job, host).kinds) ++upgrade.candidates[kind.first];
    }
}

// What broke one host may break the next, so no other goes before those that an earlier run left unfinished.
void hold_for_unfinished(Job& job, const std::vector<ClusterHost*>& hosts) {
    UpgradeState& upgrade = job.state.upgrade;
    if (std::ranges::all_of(hosts, [](auto* host) { return host->variables.is_on("infiniband_replace_canary"); }))
        upgrade.set_aside = upgrade.unfinished;
    for (const auto& name : upgrade.unfinished) {
        const bool goes_on = job.cluster.is(name, Standing::in_run) && job.record(job.cluster.host(name)).ok();
        if (goes_on || upgrade.set_aside.contains(name)) continue;
        stop_upgrade(job, cat("An earlier run began to upgrade ", name, ", which has not passed its check, and ",
                              "cannot be reached, has failed, or is left out of this run. Cure it, or set ",
                              "infiniband_replace_canary: true to go on without it."));
    }
}

void plan_upgrade(Job& job) {
    UpgradeState& upgrade = job.state.upgrade;
    try {
        upgrade.limit = out_of_service_limit(job);
        check_waiting_times(job.variables());
        recall_held_hosts(job);
        for (ClusterHost* host : job.hosts_in_stage()) plan_host_upgrade(job, *host);
        std::erase_if(upgrade.masters, [&](const std::string& name) { return !upgrade.managers.contains(name); });
        const auto hosts = hosts_to_upgrade(job);
        refuse_undrained(hosts);
        hold_for_unfinished(job, hosts);
    } catch (const Error& error) {
        job.state.refusal = error.what();
    }
}

}  // namespace

bool has_upgrade(const Job& job, const ClusterHost& host) {
    if (!host.wants_infiniband()) return false;
    return is_unsettled(host, "ib_hca_fw") || !rollout_entry_of(job, host).kinds.empty() ||
           !host.reboot_reasons.empty() || host.dry_run["ib_ofed"].is("reboot_required");
}

// A run may have been killed between the reboot and the configuration.
bool needs_change(const Job& job, const ClusterHost& host) {
    const auto is_open = [&](const std::string& label) { return is_unsettled(host, label); };
    return has_upgrade(job, host) ||
           (job.state.upgrade.unfinished.contains(host.name) && std::ranges::any_of(prepared_modules(), is_open));
}

std::vector<ClusterHost*> hosts_to_upgrade(Job& job) {
    auto hosts = job.hosts_in_stage();
    std::erase_if(hosts, [&](ClusterHost* host) { return job.record(*host).data.verdict.has_value(); });
    return hosts;
}

Stage upgrade_stage() {
    std::vector<Step> steps = upgrade_turns();
    steps.insert(steps.begin(), {{"upgrade", ask_for_notes, take_notes}, {"upgrade.plan", plan_upgrade}});
    steps.push_back({"upgrade.summary", sum_up_upgrade});
    return {
        .name = "upgrade", .steps = steps, .is_of_hosts = true, .dry_run = prepared_modules(), .is_of_bringup = false};
}

}  // namespace ibkit::bringup
