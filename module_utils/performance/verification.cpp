#include "performance/verification.h"

#include "performance/judgement.h"
#include "performance/setup.h"
#include "performance/summary.h"
#include "performance/timetable.h"

namespace ibkit::performance {
namespace {

Limits read_limits(const IbPerfPlanOptions& options) {
    return {options.within(options.floor_percent, 0, 100), options.within(options.peer_percent, 0, 100),
            options.within(options.latency_warning_us, 0, 1e9), options.within(options.latency_p99_us, 0, 1e9),
            options.within(options.latency_peer_factor, 1, 1e9)};
}

// One verification, from its first round to its verdict.
class Verification {
  public:
    Verification(Task& task, const IbPerfPlanOptions& call)
        : task_(task),
          call_(call),
          file_(task, call),
          journal_(file_.open()),
          options_(read_kept_options(journal_.options, file_.path())),
          bed_(options_.hosts.value_or(HostList()), read_networks(task.host, options_)),
          limits_(read_limits(options_)),
          settings_(read_settings(options_)),
          schedule_(options_.schedule == "full" ? Schedule::full : Schedule::quick),
          first_tcp_port_(options_.within(options_.tcp_port, 1, 65000)),
          most_findings_(options_.within(options_.most_findings, 1, 1'000'000)) {
        if (bed_.has_references() && schedule_ == Schedule::full)
            throw Error("The schedule full pairs all hosts, so it does not go with references. Drop one.");
        take_fabric_findings();
        for (const auto& trial : journal_.trials) {
            if (std::max(trial.sender, trial.receiver) >= bed_.ports.size())
                throw Error(file_.path(), " is damaged. Begin again, with hosts.");
        }
    }

    void advance() {
        const bool goes_on = call_.hosts || journal_.awaits_results;
        const size_t fixed = fixed_rounds(bed_, schedule_);
        if (journal_.awaits_results) {
            take_results(journal_.trials, file_.results(journal_.rounds), journal_.rounds);
            if (journal_.rounds <= fixed) summarise(journal_, bed_, limits_);
        }
        const Analysis analysis(bed_, journal_.trials, journal_.summary, limits_);
        const Timetable next =
            goes_on ? plan_timetable(analysis, journal_, schedule_, settings_.value("duration", 0L)) : Timetable();
        journal_.awaits_results = next.rounds > 0;
        task_.result.update({{"finished", !journal_.awaits_results},
                             {"fixed_rounds", fixed},
                             {"timetables", next.certain},
                             {"ends", Json::object()}});
        if (journal_.awaits_results) {
            hand_out(next, fixed);
        } else {
            describe_verdict(analysis);
        }
        task_.result["round"] = journal_.rounds;
        if (goes_on) file_.save(journal_);
    }

  private:
    void take_fabric_findings() {
        try {
            for (const Json& finding : call_.fabric_findings) {
                const Json snapshot = finding.value("snapshot", Json());
                for (const auto& network : bed_.networks) {
                    if (snapshot.is_null() || snapshot == network->file)
                        network->add_finding(fabric::read_saved_finding(finding));
                }
            }
        } catch (const Json::exception&) {
            throw Error("fabric_findings must be the findings that ib_fabric returned.");
        }
    }

    // `order` is what the bandwidth test's end needs in order to keep its place in the timetable.
    void add_ends(size_t index, bool sends, Json order) {
        const Trial& trial = journal_.trials[index];
        const TestPort& own = bed_.ports[sends ? trial.sender : trial.receiver];
        Json end = plain_end(bed_, options_, trial, index, sends);
        Json& ends = task_.result["ends"][own.endpoint.host];

        Json& bandwidth = ends.emplace_back(std::move(order));
        bandwidth.update(end);
        bandwidth.update(settings_);
        bandwidth["test"] = "write_bw";
        if (own.gpu) bandwidth["gpu"] = *own.gpu;

        Json& latency = ends.emplace_back(std::move(end));
        latency["test"] = "write_lat";
        latency["follows"] = true;
        if (settings_.contains("gid_index")) latency["gid_index"] = settings_["gid_index"];
    }

    void hand_out(const Timetable& timetable, size_t fixed) {
        const Json place = new_timetable(journal_.rounds + 1);
        const auto predecessors = find_predecessors(bed_, timetable.trials, fixed);
        std::vector<size_t> successors(predecessors.size());
        for (const auto& own : predecessors) {
            for (const size_t earlier : own) ++successors[earlier];
        }
        for (size_t index = 0; index < timetable.trials.size(); ++index) {
            Json server = place;
            Json client = place;
            if (successors[index] > 0) server["awaited_by"] = successors[index];
            for (const size_t earlier : predecessors[index]) {
                const Trial& trial = timetable.trials[earlier];
                client["after"].push_back({{"peer", bed_.ports[trial.receiver].endpoint.address},
                                           {"tcp_port", tcp_port_of(bed_, options_, trial)},
                                           {"round", trial.round}});
            }
            journal_.trials.push_back(timetable.trials[index]);
            add_ends(journal_.trials.size() - 1, false, std::move(server));
            add_ends(journal_.trials.size() - 1, true, std::move(client));
        }
        if (journal_.rounds == 0) journal_.first_timetable_rounds = timetable.rounds;
        journal_.rounds += timetable.rounds;
        add_timing(task_.result, options_);
    }

    void describe_verdict(const Analysis& analysis) {
        Json judgement =
            describe_judgement(analysis, judge(analysis, first_tcp_port_), options_.skip_known, most_findings_);
        Json settings = settings_;
        settings["gpu"] = std::ranges::any_of(bed_.ports, [](const auto& port) { return port.gpu.has_value(); });
        judgement.update({{"schedule", options_.schedule}, {"rounds", journal_.rounds}, {"settings", settings}});
        task_.result["judgement"] = std::move(judgement);
        task_.result["wants_counters"] =
            !bed_.networks.empty() && std::ranges::any_of(analysis.readings, [](auto& one) {
                return !one.open.empty() && (one.is_far_behind() || one.explained);
            });
    }

    Task& task_;
    const IbPerfPlanOptions& call_;
    JournalFile<Journal> file_;
    Journal journal_;
    IbPerfPlanOptions options_;  // of the first call
    Testbed bed_;
    Limits limits_;
    Json settings_;
    Schedule schedule_;
    long first_tcp_port_;
    size_t most_findings_;
};

}  // namespace

void advance_verification(Task& task, const IbPerfPlanOptions& call) { Verification(task, call).advance(); }

}  // namespace ibkit::performance
