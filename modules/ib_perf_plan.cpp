#include <filesystem>

#include "ansible/task.h"
#include "fabric/formats/topology_file.h"
#include "performance/judgement.h"
#include "performance/schedule.h"
#include "perftest/perftest.h"

namespace ibkit {
namespace {
using performance::Journal;
using performance::Testbed;

Json end_at(const perftest::Endpoint& own, const perftest::Endpoint& server, Json end) {
    end.update({{"role", &own == &server ? "server" : "client"}, {"device", own.device}, {"port", own.port}});
    if (&own != &server) end["peer"] = server.address;
    return end;
}

performance::Limits read_limits(const Options& options) {
    return {options.decimal("floor_percent", 0, 100), options.decimal("peer_percent", 0, 100),
            options.decimal("latency_warning_us", 0, 1e9), options.decimal("latency_p99_us", 0, 1e9),
            options.decimal("latency_peer_factor", 1, 1e9)};
}

// What both ends of each bandwidth test get, with the defaults filled in.
Json read_settings(const Options& options) {
    Json settings = options.has("settings") ? options.raw("settings") : Json::object();
    const Options given(settings, "settings");
    perftest::End end;
    end.place = "settings";
    end.test = "write_bw";
    end.message_bytes = given.number("size", 1, (1L << 31) - 1);
    end.iterations = given.number("iterations", 5, 100'000'000);
    end.duration = given.number("duration", 1, 86400);
    end.queue_pairs = given.number("queue_pairs", 1, 16384);
    end.gid_index = given.number("gid_index", 0, 255);
    end = perftest::with_defaults(end);
    settings.update({{"size", or_null(end.message_bytes)}, {"queue_pairs", or_null(end.queue_pairs)}});
    return settings;
}

// One verification, from its first round to its verdict.
class Verification {
  public:
    Verification(Task& task, std::string path)
        : task_(task),
          path_(std::move(path)),
          journal_(open_journal()),
          options_(journal_.options),
          bed_(options_.raw("hosts")),
          limits_(read_limits(options_)),
          settings_(read_settings(options_)),
          schedule_(options_.text("schedule") == "full" ? performance::Schedule::full : performance::Schedule::quick),
          first_tcp_port_(options_.number("tcp_port", 1, 65000).value_or(0)) {
        learn_fabric();
        for (const auto& trial : journal_.trials) {
            if (std::max(trial.sender, trial.receiver) >= bed_.ports.size())
                throw Error(path_, " is damaged. Begin again, with hosts.");
        }
    }

    void advance() {
        const bool begins = task_.options.has("hosts");
        const bool goes_on = begins || journal_.awaits_results;
        if (journal_.awaits_results) {
            if (!task_.options.has("results"))
                throw Error("results is missing: round ", journal_.rounds, " of ", path_, " waits for them.");
            journal_.take_results(task_.options.raw("results"));
        }
        const performance::Analysis analysis(bed_, journal_.trials, limits_);
        const size_t fixed = performance::fixed_rounds(bed_, schedule_);
        std::vector<performance::Trial> next;
        if (goes_on) next = performance::plan_round(analysis, schedule_, journal_.rounds + 1);
        // A fixed round whose hosts have all dropped out stays empty, since callers count on their number.
        journal_.awaits_results = !next.empty() || journal_.rounds < fixed;
        task_.result.update(
            {{"finished", !journal_.awaits_results}, {"fixed_rounds", fixed}, {"ends", Json::object()}});
        if (journal_.awaits_results) {
            begin_round(next);
        } else {
            judge(analysis);
        }
        task_.result["round"] = journal_.rounds;
        if (!task_.check_mode && goes_on) task_.host.files.replace(path_, journal_.render());
    }

  private:
    Journal open_journal() const {
        const Options& options = task_.options;
        if (options.has("hosts")) {
            if (options.has("results")) throw Error("hosts begins anew, and results goes on. Give one of them.");
            Json kept = Json::object();
            for (const char* name :
                 {"hosts", "tcp_port", "schedule", "settings", "snapshot", "node_name_map", "start_delay", "skip_known",
                  "floor_percent", "peer_percent", "latency_warning_us", "latency_p99_us", "latency_peer_factor"}) {
                if (options.has(name)) kept[name] = options.raw(name);
            }
            return {kept};
        }
        const auto text = task_.host.files.read(path_);
        if (!text) throw Error("There is no journal ", path_, ". Begin one with hosts.");
        return Journal::parse(*text, path_);
    }

    void learn_fabric() {
        const auto snapshot = options_.optional_text("snapshot");
        if (!snapshot) return;
        const auto read = [&](const char* option, const std::string& file) {
            return fabric::read_saved_text(task_.host, option, std::filesystem::absolute(file));
        };
        const auto names = options_.optional_text("node_name_map");
        bed_.learn_fabric(read("snapshot", *snapshot), *snapshot,
                          names ? fabric::parse_name_map(read("node_name_map", *names), *names) : fabric::NameMap());
        try {
            for (const Json& finding : task_.options.raw("fabric_findings"))
                bed_.add_finding(fabric::read_saved_finding(finding));
        } catch (const Json::exception&) {
            throw Error("fabric_findings must be the findings that ib_fabric returned.");
        }
    }

    void begin_round(const std::vector<performance::Trial>& trials) {
        ++journal_.rounds;
        for (const auto& trial : trials) {
            journal_.trials.push_back(trial);
            const auto& server = bed_.ports[trial.receiver];
            Json latency{{"tcp_port", first_tcp_port_ + server.rail},
                         {"label", journal_.label(journal_.trials.size() - 1)}};
            Json bandwidth = latency;
            bandwidth.update(settings_);
            bandwidth["test"] = "write_bw";
            latency.update({{"test", "write_lat"}, {"follows", true}});
            if (settings_.contains("gid_index")) latency["gid_index"] = settings_["gid_index"];
            const auto& client = bed_.ports[trial.sender];
            for (const auto* own : {&server, &client}) {
                Json& ends = task_.result["ends"][own->endpoint.host];
                ends.push_back(end_at(own->endpoint, server.endpoint, bandwidth));
                if (own->gpu) ends.back()["gpu"] = or_null(own->gpu);
                ends.push_back(end_at(own->endpoint, server.endpoint, latency));
            }
        }
        constexpr size_t kLeastWait = 60;
        const long delay = options_.number("start_delay", 0, 3000).value_or(0);
        task_.result["wait"] = kLeastWait + task_.result["ends"].size();
        task_.result["start_at"] = delay > 0 ? std::time(nullptr) + delay : 0;
    }

    void judge(const performance::Analysis& analysis) {
        Json judgement =
            describe_judgement(analysis, performance::judge(analysis, first_tcp_port_), options_.flag("skip_known"));
        Json settings = settings_;
        settings["gpu"] = std::ranges::any_of(bed_.ports, [](const auto& port) { return port.gpu.has_value(); });
        judgement.update(
            {{"schedule", options_.text("schedule")}, {"rounds", journal_.rounds}, {"settings", settings}});
        task_.result["judgement"] = std::move(judgement);
        task_.result["wants_counters"] =
            options_.optional_text("snapshot") &&
            std::ranges::any_of(analysis.readings, [](auto& one) { return !one.open.empty(); });
    }

    Task& task_;
    std::string path_;
    Journal journal_;
    Options options_;
    Testbed bed_;
    performance::Limits limits_;
    Json settings_;
    performance::Schedule schedule_;
    long first_tcp_port_;
};

}  // namespace

void run_module(Task& task) { Verification(task, std::filesystem::absolute(task.options.text("journal"))).advance(); }

}  // namespace ibkit
