#include "performance/setup.h"

#include <filesystem>

#include "fabric/formats/name_map.h"
#include "fabric/formats/topology_file.h"
#include "perftest/perftest.h"

namespace ibkit::performance {

Json options_to_keep(const Task& task, const IbPerfPlanOptions& call) {
    if (call.results) throw Error("hosts begins anew, and results goes on. Give one of them.");
    Json kept = Json::object();
    for (const char* name : {"hosts", "tcp_port", "schedule", "settings", "snapshot", "fabrics", "most_findings",
                             "node_name_map", "start_delay", "skip_known", "floor_percent", "peer_percent",
                             "latency_warning_us", "latency_p99_us", "latency_peer_factor"}) {
        if (task.options.has(name)) kept[name] = task.options.raw(name);
    }
    return kept;
}

IbPerfPlanOptions read_kept_options(Json kept, const std::string& journal) {
    if (!kept.contains("hosts")) throw Error(journal, " is damaged. Begin again, with hosts.");
    kept["journal"] = journal;
    return parse_options<IbPerfPlanOptions>(kept);
}

Json read_settings(const IbPerfPlanOptions& options) {
    const Json none = Json::object();
    const auto given = options.settings.value_or(IbPerfPlanOptions::Settings(Options(none)));
    perftest::End end;
    end.place = "settings";
    end.test = "write_bw";
    end.message_bytes = given.within(given.size, 1, (1L << 31) - 1);
    end.iterations = given.within(given.iterations, 5, 100'000'000);
    end.duration = given.within(given.duration, 1, 86400);
    end.queue_pairs = given.within(given.queue_pairs, 1, 16384);
    end.gid_index = given.within(given.gid_index, 0, 255);
    end = perftest::with_defaults(end);
    Json settings{{"size", or_null(end.message_bytes)}, {"queue_pairs", or_null(end.queue_pairs)}};
    if (end.iterations) settings["iterations"] = *end.iterations;
    if (end.duration) settings["duration"] = *end.duration;
    if (end.gid_index) settings["gid_index"] = *end.gid_index;
    if (given.gpu_api) settings["gpu_api"] = *given.gpu_api;
    return settings;
}

std::unique_ptr<Network> read_network(const Host& host, const IbPerfPlanOptions& options, const std::string& snapshot,
                                      Routing routing) {
    const auto read = [&](const char* option, const std::string& file) {
        return fabric::read_saved_text(host, option, std::filesystem::absolute(file));
    };
    const auto& map = options.node_name_map;
    const auto names = map ? fabric::parse_name_map(read("node_name_map", *map), *map) : fabric::NameMap();
    return std::make_unique<Network>(read("snapshot", snapshot), snapshot, names, routing);
}

Networks read_networks(const Host& host, const IbPerfPlanOptions& options) {
    if (options.snapshot && !options.fabrics.empty())
        throw Error("snapshot and fabrics do not go together. Make the snapshot one of the fabrics.");
    Networks networks;
    if (options.snapshot) networks.push_back(read_network(host, options, *options.snapshot, Routing::unknown));
    for (const auto& one : options.fabrics)
        networks.push_back(read_network(host, options, one.snapshot, routing_of(one.routing_engine)));
    return networks;
}

long tcp_port_of(const Testbed& bed, const IbPerfPlanOptions& options, const Trial& trial) {
    return options.within(options.tcp_port, 1, 65000) + static_cast<long>(bed.ports[trial.receiver].place);
}

Json plain_end(const Testbed& bed, const IbPerfPlanOptions& options, const Trial& trial, size_t index, bool sends) {
    const perftest::Endpoint& own = bed.ports[sends ? trial.sender : trial.receiver].endpoint;
    Json end{{"role", sends ? "client" : "server"},
             {"device", own.device},
             {"port", own.port},
             {"tcp_port", tcp_port_of(bed, options, trial)},
             {"round", trial.round},
             {"label", {{"round", trial.round}, {"trial", index}}}};
    if (sends) end["peer"] = bed.ports[trial.receiver].endpoint.address;
    return end;
}

Json new_timetable(size_t first_round) {
    // The time keeps the hosts from taking what an interrupted run left for this timetable.
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return {{"timetable", cat(std::chrono::duration_cast<std::chrono::milliseconds>(now).count())},
            {"first_round", first_round}};
}

void add_timing(Json& result, const IbPerfPlanOptions& options) {
    constexpr size_t kLeastWait = 60;
    const long delay = options.within(options.start_delay, 0, 3000);
    result["wait"] = kLeastWait + result["ends"].size();
    result["start_at"] = delay > 0 ? std::time(nullptr) + delay : 0;
}

}  // namespace ibkit::performance
