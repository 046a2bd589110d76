#include "performance/soak.h"

#include <cmath>

#include "performance/setup.h"
#include "performance/soak_judgement.h"
#include "performance/soak_sets.h"
#include "results/soak_figures.h"

namespace ibkit::performance {
namespace {

// perftest warms up and winds down for a quarter of its time each, in whole seconds.
constexpr double kLeastSoakSeconds = 4;

// A short timetable ends soon after a run is killed, and loses little when a flow fails. But each costs two tasks on
// every host, and the hosts that Ansible starts first and last must still have most of it in common.
double longest_timetable(double seconds, size_t hosts) {
    constexpr double kMostTimetables = 96;
    return std::max(std::clamp(static_cast<double>(hosts), 300.0, 1800.0), seconds / kMostTimetables);
}

class Soak {
  public:
    Soak(Task& task, const IbPerfPlanOptions& call)
        : task_(task),
          call_(call),
          minutes_(call.within(call.soak_minutes, 0, kMostSoakMinutes)),
          file_(task, call),
          journal_(file_.open()),
          options_(read_kept_options(journal_.options, file_.path())),
          bed_(options_.hosts.value_or(HostList()), read_networks(task.host, options_)),
          routes_(bed_, {}) {
        if (bed_.networks.empty()) throw Error("A soak takes its flows from a scan. Give snapshot or fabrics.");
        if (bed_.has_references()) throw Error("A soak loads all cables, so it does not go with references. Drop one.");
        if (!journal_.fits(bed_.ports.size())) throw Error(file_.path(), " is damaged. Begin again, with hosts.");
    }

    void advance() {
        const bool goes_on = call_.hosts || !journal_.due.empty();
        if (call_.hosts) {
            divide_time();
        } else if (goes_on) {
            take_timetable();
        }
        task_.result.update({{"finished", journal_.due.empty()},
                             {"fixed_rounds", 0},
                             {"timetables", journal_.due.empty() ? 0 : journal_.timetables - journal_.rounds},
                             {"ends", Json::object()}});
        if (journal_.due.empty()) {
            task_.result["judgement"] = judge_soak(routes_, journal_, read_later_scans(), options_.skip_known,
                                                   options_.within(options_.most_findings, 1, 1'000'000));
            task_.result["wants_counters"] = false;
        } else {
            hand_out();
        }
        task_.result["round"] = journal_.rounds;
        if (goes_on) file_.save(journal_);
    }

  private:
    std::vector<bool> all_cables() const {
        std::vector<bool> all(bed_.part_count(), true);
        return all;
    }

    // Each set gets the same time.
    void divide_time() {
        journal_.due = plan_sets(routes_, all_cables(), {});
        if (journal_.due.empty()) return;
        const auto sets = static_cast<double>(journal_.due.size());
        const double seconds = std::max(1.0, std::round(minutes_ * 60));
        const double timetables = sets * std::ceil(seconds / sets / longest_timetable(seconds, bed_.hosts.size()));
        journal_.timetables = static_cast<size_t>(timetables);
        journal_.seconds = static_cast<long>(std::max(kLeastSoakSeconds, std::ceil(seconds / timetables)));
    }

    void take_timetable() {
        const bool was_smooth = journal_.take_results(file_.results(journal_.rounds));
        if (!was_smooth || journal_.rounds == journal_.timetables) journal_.due.clear();
        if (!journal_.due.empty() || journal_.rounds == journal_.timetables) return;

        // The partners of what has failed get others. The cables that went without a load come first.
        const SoakRoutes left(bed_, journal_.left_out);
        std::set<Flow> banned;
        for (const auto& failure : journal_.failures) banned.insert(failure.first);
        if (!was_smooth) {
            std::vector<bool> idle = SoakCoverage(routes_, journal_, {}).is_loaded;
            idle.flip();
            journal_.due = plan_sets(left, std::move(idle), banned);
        }
        if (journal_.due.empty()) journal_.due = plan_sets(left, all_cables(), banned);
    }

    void hand_out() {
        Json common = read_settings(options_);
        common.erase("iterations");
        common.update({{"test", "write_bw"}, {"duration", journal_.seconds}});
        common.update(new_timetable(++journal_.rounds));
        const std::vector<Trial> trials = journal_.running_trials();
        for (size_t index = 0; index < trials.size(); ++index) {
            for (const bool sends : {false, true}) {
                const TestPort& own = bed_.ports[sends ? trials[index].sender : trials[index].receiver];
                Json& end = task_.result["ends"][own.endpoint.host].emplace_back(common);
                end.update(plain_end(bed_, options_, trials[index], index, sends));
                if (own.gpu) end["gpu"] = *own.gpu;
            }
        }
        add_timing(task_.result, options_);
        task_.result.update({{"duration", journal_.seconds}, {"progress", describe_progress(routes_, journal_)}});
    }

    LaterScans read_later_scans() const {
        LaterScans later(bed_.networks.size());
        for (const auto& item : call_.later_snapshots.items()) {
            const auto is_its = [&](const auto& network) { return network->file == item.key(); };
            const auto earlier = std::ranges::find_if(bed_.networks, is_its);
            if (earlier == bed_.networks.end())
                throw Error("later_snapshots has the key ", item.key(), ", but the soak began with no such snapshot.");
            later[earlier - bed_.networks.begin()] =
                read_network(task_.host, options_, plain_text(item.value()), (*earlier)->routing);
        }
        return later;
    }

    Task& task_;
    const IbPerfPlanOptions& call_;
    double minutes_;
    JournalFile<SoakJournal> file_;
    SoakJournal journal_;
    IbPerfPlanOptions options_;  // of the first call
    Testbed bed_;
    SoakRoutes routes_;  // between all ports that the soak began with
};

}  // namespace

void advance_soak(Task& task, const IbPerfPlanOptions& call) { Soak(task, call).advance(); }

}  // namespace ibkit::performance
