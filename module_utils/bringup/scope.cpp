#include "bringup/scope.h"

#include "bringup/disruption.h"
#include "bringup/scan.h"
#include "bringup/stage.h"
#include "report/wording.h"
#include "system/error.h"

namespace ibkit::bringup {
namespace {

const Strings kStagesOfReturn{"check",    "prepare",     "reboot", "subnet_managers", "configure",
                              "discover", "host_checks", "verify", "health"};

Strings stages_of_playbook(Job& job) {
    const std::string& playbook = job.settings.playbook;
    if (playbook == "adapters") return {"prepare"};
    Strings stages;
    if (job.settings.is_nightly()) {
        if (job.variables().is_on("infiniband_health_check_hosts")) stages.emplace_back("host_checks");
        if (job.variables().is_on("infiniband_health_measure")) stages.emplace_back("verify");
    }
    for (const Stage& stage : all_stages()) {
        const bool is_of_return = job.settings.is_return() && has_item(kStagesOfReturn, stage.name);
        if ((playbook == "bringup" && stage.is_of_bringup) || playbook == stage.name || is_of_return)
            stages.push_back(stage.name);
    }
    return stages;
}

// As Ansible decides it for a task that has these tags.
bool is_wanted(Strings own, const Json& tags) {
    for (const Json& inherited : tags.at("own")) {
        if (inherited != "always") own.push_back(plain_text(inherited));
    }
    own.insert(own.end(), {"all", "tagged"});
    const auto names_it = [&](const Json& tag) { return has_item(own, plain_text(tag)); };
    return std::ranges::any_of(tags.at("wanted"), names_it) && std::ranges::none_of(tags.at("unwanted"), names_it);
}

// What expects InfiniBand of a host. A card in Ethernet mode is taken to be so on purpose.
std::string expectation_of(const Job& job, const ClusterHost& host, const std::set<std::string>& infiniband_group) {
    if (job.settings.is_return() && !has_item(job.state.references, host.name)) return "it is to return to service";
    const auto names_a_port = [](const Json& item) {
        return !item.is_object() || item.value("first_linked", Json()) != true;
    };
    if (std::ranges::any_of(host.variables["infiniband_ipoib_interfaces"], names_a_port))
        return "it has infiniband_ipoib_interfaces";
    for (const char* name : {"infiniband_expected_ports", "infiniband_expected_rate_gbps"}) {
        if (host.variables.is_on(name)) return cat("it has ", name);
    }
    const Record* checked = host.find("check");
    if (host.has_drain_note || (checked != nullptr && !checked->data.port_guids.empty()))
        return "it had one in the last bring-up";
    if (has_item(job.settings.subnet_managers, host.name)) return "it is in the group ib_subnet_managers";
    return infiniband_group.contains(host.name) && host.facts.at("cards").empty() ? "it is in the group infiniband"
                                                                                  : "";
}

}  // namespace

void choose_hosts(Job& job, const Json& inventory) {
    JobSettings& settings = job.settings;
    const std::set<std::string> in_play = inventory.at("in_play");
    const std::set<std::string> lost = inventory.at("lost");
    for (const std::string name : inventory.at("cluster"))
        job.cluster.add(
            {name, in_play.contains(name) ? Standing::in_run : Standing::outside_limit, lost.contains(name)});
    const Json& groups = inventory.at("groups");
    settings.subnet_managers = groups.value("ib_subnet_managers", Strings());
    settings.host_manager = groups.value("ib_host_manager", Strings());
    settings.infiniband_group = groups.value("infiniband", Strings());
    settings.has_manager_group = groups.contains("ib_host_manager");
    settings.inventory_size = groups.at("all").size();
    settings.is_partial = settings.is_return() || !job.cluster.names(Standing::outside_limit).empty();
    settings.is_narrowed = settings.is_partial || job.cluster.members().size() < settings.inventory_size;
    settings.is_subset = !std::ranges::all_of(groups.at(groups.contains("infiniband") ? "infiniband" : "all"),
                                              [&](const Json& name) { return job.cluster.has(plain_text(name)); });
}

void choose_stages(Job& job, const Json& tags) {
    JobSettings& settings = job.settings;
    for (const auto& stage : stages_of_playbook(job)) {
        const bool runs = is_wanted({stage, settings.playbook == "adapters" ? "adapters" : stage}, tags);
        (runs ? settings.stages : settings.skipped_stages).push_back(stage);
    }
    // A return to service has no other verdict than its report.
    settings.skips_report = !settings.is_return() && std::ranges::count(tags.at("unwanted"), "report") > 0;
}

void refuse_part_of_cluster(const Job& job, size_t began_with) {
    const JobSettings& settings = job.settings;
    if (settings.may_be_sliced()) return;
    if (settings.has_manager_group && settings.host_manager.size() != 1) {
        throw Error("The group ib_host_manager has ", settings.host_manager.size(),
                    " hosts. Put exactly one host in it, ", "or remove the group. In AWX, do not slice this stage.");
    }
    // No variable tells a job that it is a slice, but a slice has half of the hosts at most.
    if (settings.inventory_size < began_with && settings.inventory_size <= (began_with + 1) / 2) {
        throw Error("The run began with ", began_with, " hosts, but this job sees ", settings.inventory_size,
                    ". This stage needs the whole cluster: give it 1 slice.");
    }
}

void leave_out_hosts_without_infiniband(Job& job) {
    const std::set<std::string> group(job.settings.infiniband_group.begin(), job.settings.infiniband_group.end());
    const auto hosts = job.cluster.in_run();
    const bool may_be_roce = std::ranges::none_of(hosts, &ClusterHost::has_infiniband);
    for (ClusterHost* host : hosts) {
        if (!host->objection.empty() || !host->was_read() || host->wants_infiniband()) continue;
        host->reboot_reasons.clear();
        if (may_be_roce && host->variables.is_on("infiniband_perftest_devices")) continue;  // to be measured
        if (const std::string expectation = expectation_of(job, *host, group); !expectation.empty()) {
            host->objection =
                cat("It has no InfiniBand port, but ", expectation, ". Check its card, switch a port with ",
                    "infiniband_port_protocols, or correct the inventory.");
        } else {
            job.cluster.member(host->name).standing = Standing::no_infiniband;
        }
    }
    job.settings.infiniband_group.clear();
}

bool is_appointed_manager(const Job& job, const std::string& host) {
    return has_item(job.settings.host_manager, host) || has_item(job.settings.subnet_managers, host);
}

std::string manager_in_maintenance(const Job& job) {
    const JobSettings& settings = job.settings;
    Strings usual = settings.host_manager.empty() ? settings.subnet_managers : settings.host_manager;
    if (!job.cluster.members().empty()) usual.push_back(job.cluster.members().front().name);
    return !usual.empty() && has_item(settings.maintenance, usual.front()) ? usual.front() : "";
}

void choose_manager(Job& job) {
    Strings candidates = job.settings.host_manager;
    for (const auto& name : job.settings.subnet_managers) candidates.push_back(name);
    std::erase_if(candidates, [&](const auto& name) { return has_item(job.settings.maintenance, name); });
    const Strings in_run = job.cluster.names(Standing::in_run);
    const auto able =
        std::ranges::find_if(in_run, [&](const auto& name) { return job.cluster.host(name).has_infiniband(); });
    if (able != in_run.end()) candidates.push_back(*able);
    if (!in_run.empty()) candidates.push_back(in_run.front());
    job.state.manager = candidates.empty() ? "" : candidates.front();

    // The nightly check needs no record of the manager host's, so another can stand in. A port's name means the same
    // fabric only on the host that it was given for.
    const auto is_down = [&](const std::string& name) { return job.cluster.host(name).is_unreachable; };
    job.state.absent_manager.clear();
    if (!job.settings.is_nightly() || candidates.empty()) return;
    // Without a group, the inventory's first host may never have been the manager host, so the history goes on.
    if (const std::string resting = manager_in_maintenance(job);
        is_appointed_manager(job, resting) && !names_own_port(job))
        job.state.absent_manager = resting;
    const bool is_appointed = is_appointed_manager(job, candidates.front());
    const std::string first = is_appointed || in_run.empty() ? candidates.front() : in_run.front();
    if (!is_down(first) || names_own_port(job)) return;
    const auto stand_in = std::ranges::find_if(
        candidates, [&](const auto& name) { return job.cluster.is(name, Standing::in_run) && !is_down(name); });
    if (stand_in == candidates.end()) return;
    job.state.manager = *stand_in;
    job.state.absent_manager = first;
}

void update_scope_record(Job& job) {
    Record& record =
        job.cluster.fabric().records.try_emplace("scope", Record{job.state.run, "scope", ""}).first->second;
    RecordData& scope = record.data;
    scope.partial = job.settings.is_partial;
    scope.read_as = job.state.plan_read_as;
    scope.skipped.clear();
    const auto list = [&](const char* what, const Strings& names) {
        if (!names.empty()) scope.skipped.push_back(cat(what, ": ", report::fold_names(names, names.size()), "."));
    };
    scope.maintenance = job.cluster.names(Standing::maintenance);
    list("The hosts in maintenance", scope.maintenance);
    list("The hosts that are left out, since they have no InfiniBand port", job.cluster.names(Standing::no_infiniband));
    if (const Strings outside = job.cluster.names(Standing::outside_limit);
        !outside.empty() && !job.settings.is_return())
        scope.skipped.push_back(
            cat("The rest of the cluster (", counted(outside.size(), "host"), " outside `--limit`)."));

    // A host that could not be read has not shown its note, so the last run's word stands.
    std::erase_if(scope.left_drained, [&](const std::string& name) {
        return !job.cluster.is(name, Standing::in_run) || job.cluster.host(name).was_read();
    });
    for (const auto& name : left_drained(job)) scope.left_drained.push_back(name);
}

}  // namespace ibkit::bringup
