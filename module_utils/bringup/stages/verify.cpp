#include "bringup/stages/verify.h"

#include "ansible/results.h"
#include "bringup/disruption.h"
#include "bringup/fabrics.h"
#include "bringup/returns.h"
#include "bringup/stage.h"
#include "bringup/stages/soak.h"
#include "results/module_results.h"

namespace ibkit::bringup {
namespace {

// The result passes through no task, so it needs no cap for AWX.
constexpr int kMostRecordedFindings = 20'000;

std::string journal_of(const Job& job) { return job.settings.report_folder + "/performance/journal.json"; }

std::string routes_of(Job& job, int fabric) { return controllers_folder(job, fabric, "/performance") + "/routes.json"; }

Json host_ports(const ClusterHost& host) {
    Json entry = host.variables.as_options({{"address", "infiniband_perftest_address"},
                                            {"only_devices", "infiniband_perftest_devices"},
                                            {"gpus", "infiniband_perftest_gpus"}});
    entry["name"] = host.name;
    if (const Json& route = host.facts.at("default_ipv4"); !route.is_null())
        entry.emplace("address", route.at("address"));
    entry["devices"] = Json::array();
    for (const Json& device : host.facts.at("devices")) {
        if (device.at("virtual_function") != true || entry.contains("only_devices")) entry["devices"].push_back(device);
    }
    if (const Record* checks = host.find("host_checks")) entry["findings"] = returned_list(checks->data.findings);
    return entry;
}

ModuleResult plan_first_timetable(Job& job, const std::vector<ClusterHost*>& hosts, bool dry) {
    Json options = pairing_options(job, hosts);
    options.update(job.variables().as_options({{"schedule", "infiniband_perftest_schedule"},
                                               {"floor_percent", "infiniband_floor_percent"},
                                               {"peer_percent", "infiniband_peer_percent"},
                                               {"latency_warning_us", "infiniband_latency_warning_us"},
                                               {"latency_p99_us", "infiniband_latency_p99_us"},
                                               {"latency_peer_factor", "infiniband_latency_peer_factor"}}));
    options.update(
        {{"journal", journal_of(job)}, {"skip_known", job.settings.report_follows() || job.settings.is_nightly()}});
    if (!job.state.routes.empty()) options["fabrics"] = job.state.routes;
    if (job.settings.is_return()) options.erase("schedule");
    return job.caller.on_controller({"ib_perf_plan", options, dry});
}

void fail_measurements(Job& job, const ModuleResult& failure) {
    Record& record = job.new_fabric_record("performance");
    record.status = RecordStatus::failed;
    record.message = failure.message();
}

std::vector<ClusterHost*> hosts_to_measure(Job& job) {
    return job.settings.is_return() ? hosts_to_measure_for_return(job) : job.hosts_in_stage();
}

// Bad settings, or a lack of pairs, show before a host is drained for nothing.
std::vector<ClusterHost*> hosts_to_drain(Job& job) {
    auto hosts = hosts_to_measure(job);
    const bool drains =
        std::ranges::any_of(hosts, [&](auto* host) { return may_disturb(job, *host) == Clearance::drain_first; });
    if (hosts.empty() || (!drains && !job.settings.check_mode)) return {};
    const ModuleResult trial = plan_first_timetable(job, hosts, true);
    if (trial.failed()) fail_measurements(job, trial);
    job.state.lacks_pairs = trial.is("finished");
    if (trial.failed() || job.state.lacks_pairs) hosts.clear();
    return hosts;
}

void plan_drains(Job& job) {
    job.cluster.fabric().records.erase("performance");
    auto hosts = hosts_to_drain(job);
    // Only its drain tasks can tell that a reference is still out for the sake of a run that was killed.
    for (const auto& name : job.state.references) {
        ClusterHost* host = &job.cluster.host(name);
        if (host->drain == Drain::left_earlier && !has_item(hosts, host)) hosts.push_back(host);
    }
    order_drains(job, hosts);
}

void order_timetable(Job& job, const ModuleResult& plan) {
    if (plan.failed()) return fail_measurements(job, plan);
    if (plan.is("finished")) {
        job.new_fabric_record("performance").data = read_module_result(plan["judgement"]);
        job.state.wants_counters = plan.is("wants_counters");
        return;
    }
    order_tests(job, plan);
}

// Null if it is not known.
Json routing_engine_of(Job& job, const ModuleResult& scan) {
    const Json guid = scan.has("master") ? scan["master"].at("guid") : Json();
    Strings ours = job.cluster.names(Standing::in_run);
    for (const auto& name : job.settings.subnet_managers) ours.push_back(name);
    const auto master = std::ranges::find_if(ours, [&](const std::string& name) {
        return !has_item(job.settings.maintenance, name) &&
               has_item(job.cluster.host(name).infiniband_guids(), plain_text(guid));
    });
    if (master != ours.end()) {
        Json options{{"state", "status"}};
        options.update(job.exclusions_of(*master, "exclude"));
        const ModuleResult status = job.caller.on_host(*master, {"ib_opensm", options, true});
        for (const Json& instance : status["instances"]) {
            if (instance.at("guid") == guid) return instance.at("routing_engine");
        }
    }
    return job.variables()["infiniband_other_routing_engine"];
}

// A scan of its own, since routes change with every link that comes or goes. Without one, only hosts can be blamed.
void learn_routes(Job& job) {
    const Survey survey = survey_fabrics(job, Scan::before_load);
    for (const Scanned& scan : survey.scans) {
        if (scan.result.is("is_fetched")) job.state.routes.push_back(as_routes(job, scan, routes_of(job, scan.fabric)));
    }
}

void start_measuring(Job& job) {
    if (job.settings.check_mode || job.cluster.fabric().find("performance") != nullptr) return;
    auto hosts = hosts_to_measure(job);
    if (job.cluster.fabric().find("performance") != nullptr) return;
    std::erase_if(hosts,
                  [&](auto* host) { return !job.state.lacks_pairs && may_disturb(job, *host) != Clearance::go; });
    if (job.variables().is_on("infiniband_scan_fabric")) learn_routes(job);
    const ModuleResult plan = plan_first_timetable(job, hosts, false);
    order_timetable(job, plan);
    play_timetables(job, plan.has("timetables") ? std::max<size_t>(plan["timetables"].get<size_t>(), 1) : 1);
}

// A reference that no play has, so that the planner calls it itself.
bool is_called_by_planner(const Job& job, const std::string& host) {
    return job.cluster.is(host, Standing::outside_limit);
}

Call perftest_call(const char* state, Json options = Json::object()) {
    options.update({{"state", state}, {"job", "bringup"}, {"fail_on_error", false}});
    return {"ib_perftest", std::move(options)};
}

ModuleResult call_reference(Job& job, const std::string& host, const Call& call) {
    ModuleResult result = job.caller.on_host(host, call);
    if (result.failed()) job.fail(job.cluster.host(host), result);
    return result;
}

void take_tests(Job& job, ClusterHost& host, const Replies& replies) {
    if (is_called_by_planner(job, host.name) || !job.got_through(host, replies, "collect")) return;
    for (const char* task : {"start", "collect"}) {
        if (replies[task]["ib_perftest"].failed()) job.fail(host, replies[task]["ib_perftest"]);
    }
}

void plan_next_timetable(Job& job) {
    if (!std::exchange(job.state.awaits_pairs, false)) return;
    Json results = Json::array();
    for (const auto& [name, replies] : job.replies) {
        const ModuleResult collected = is_called_by_planner(job, name)
                                           ? call_reference(job, name, perftest_call("collected"))
                                           : replies["collect"]["ib_perftest"];
        for (const Json& result : collected["results"]) results.push_back(result);
    }
    if (job.state.soak.has_begun) return continue_soak(job, results);
    const ModuleResult plan =
        job.caller.on_controller({"ib_perf_plan", {{"journal", journal_of(job)}, {"results", results}}});
    order_timetable(job, plan);
    if (--job.state.timetables == 0) play_timetables(job, 1);
}

void judge_measurements(Job& job) {
    if (std::exchange(job.state.awaits_pairs, false))
        return fail_measurements(job, {{{"msg", "The pair tests did not come to their end."}}});
    if (!job.state.wants_counters) return;
    const Survey growth = survey_fabrics(job, Scan::after_load);  // the verdict stands without it
    Json findings = Json::array();
    for (const Scanned& scan : growth.scans) {
        for (const Json& finding : scan.result["findings"])
            findings.emplace_back(finding)["snapshot"] = routes_of(job, scan.fabric);
    }
    if (growth.scans.empty()) return;
    const ModuleResult again =
        job.caller.on_controller({"ib_perf_plan", {{"journal", journal_of(job)}, {"fabric_findings", findings}}});
    if (again.has("judgement")) job.new_fabric_record("performance").data = read_module_result(again["judgement"]);
}

}  // namespace

Json pairing_options(Job& job, const std::vector<ClusterHost*>& hosts) {
    Json options = job.variables().as_options({{"settings", "infiniband_perftest_settings"},
                                               {"tcp_port", "infiniband_perftest_tcp_port"},
                                               {"start_delay", "infiniband_perftest_start_delay"}});
    options.update({{"hosts", Json::array()},
                    {"most_findings", kMostRecordedFindings},
                    {"node_name_map", job.local_path(job.variables().text("infiniband_node_name_map"))}});
    for (const ClusterHost* host : hosts) {
        Json& entry = options["hosts"].emplace_back(host_ports(*host));
        if (has_item(job.state.references, host->name)) entry["reference"] = true;
    }
    return options;
}

Json as_routes(Job& job, const Scanned& scan, const std::string& snapshot) {
    Json fabric{{"snapshot", snapshot}};
    if (const Json engine = routing_engine_of(job, scan.result); !engine.is_null()) fabric["routing_engine"] = engine;
    return fabric;
}

void order_tests(Job& job, const ModuleResult& plan) {
    constexpr long kUsualTimeout = 120;
    job.state.awaits_pairs = true;
    // The first of the play shows it, since that one need not wait for a fork.
    std::string progress = plan.has("progress") ? plain_text(plan["progress"]) : "";
    Strings names;
    if (plan["ends"].contains(job.state.manager)) names.push_back(job.state.manager);
    for (const auto& member : job.cluster.members()) {
        if (member.name != job.state.manager && plan["ends"].contains(member.name)) names.push_back(member.name);
    }
    for (const auto& name : names) {
        ClusterHost& host = job.cluster.host(name);
        if (!job.record(host).ok() || may_disturb(job, host) != Clearance::go) continue;
        Call start = perftest_call("started", host.variables.as_options({{"timeout", "infiniband_perftest_timeout"}}));
        if (plan.has("duration"))
            start.options["timeout"] = plan["duration"].get<long>() + start.options.value("timeout", kUsualTimeout);
        start.options.update({{"ends", plan["ends"][name]}, {"wait", plan["wait"]}, {"start_at", plan["start_at"]}});
        if (!is_called_by_planner(job, name)) {
            const Visit collect{{perftest_call("collected")}, {}, std::exchange(progress, "")};
            job.order(name, {{"start", {{start}}}, {"collect", collect}});
        } else if (!call_reference(job, name, start).failed()) {
            job.order(name, {});
        }
    }
}

void play_timetables(Job& job, size_t count) {
    Play& play = job.state.play;
    play.step = "verify.next";
    job.state.timetables = count;
    play.hosts = job.state.ordered;
    std::erase_if(play.hosts, [&](const std::string& name) { return is_called_by_planner(job, name); });
    if (count > 1 || (play.hosts.empty() && job.state.awaits_pairs)) {
        play.hosts.clear();
        for (const ClusterHost* host : job.hosts_in_stage()) play.hosts.push_back(host->name);
    }
    for (const auto& name : play.hosts) job.set_loop(name, 0, count);
}

Stage verify_stage() {
    return {.name = "verify",
            .steps = {{"verify", plan_drains, fail_unless_drained},
                      {"verify.timetable", start_measuring, take_tests},
                      {"verify.next", plan_next_timetable, take_tests},
                      {"verify.judge", judge_measurements},
                      {"verify.soak", start_soak, take_tests},
                      {"verify.judge_soak", finish_soak}},
            .is_of_hosts = true,
            .needs_fabric = true};
}

}  // namespace ibkit::bringup
