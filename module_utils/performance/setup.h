#pragma once

#include <filesystem>

#include "ansible/task.h"
#include "performance/journal.h"
#include "performance/testbed.h"

// What the measurements and the soak have in common: ib_perf_plan's options, and the ends that it hands out.
namespace ibkit::performance {

// The options that count only in the first call, for the journal to keep.
Json options_to_keep(const Task& task, const IbPerfPlanOptions& call);
IbPerfPlanOptions read_kept_options(Json kept, const std::string& journal);

// The measurements' journal or the soak's, in the file that a call names.
template <typename Kind>
class JournalFile {
  public:
    JournalFile(const Task& task, const IbPerfPlanOptions& call) : task_(task), call_(call) {}

    std::string path() const { return std::filesystem::absolute(call_.journal); }
    // A call with `hosts` begins a new one.
    Kind open() const {
        if (call_.hosts) return {.options = options_to_keep(task_, call_)};
        const auto text = task_.host.files.read(path());
        if (!text) throw Error("There is no journal ", path(), ". Begin one with hosts.");
        return Kind::parse(*text, path());
    }
    // The call's, for the timetable that ends with `round`.
    const std::vector<Json>& results(size_t round) const {
        if (!call_.results) throw Error("results is missing: round ", round, " of ", path(), " waits for them.");
        return *call_.results;
    }
    void save(const Kind& journal) const {
        if (!task_.check_mode) task_.host.files.replace(path(), journal.render());
    }

  private:
    const Task& task_;
    const IbPerfPlanOptions& call_;
};

// What both ends of each bandwidth test get, with the defaults filled in.
Json read_settings(const IbPerfPlanOptions& options);

std::unique_ptr<Network> read_network(const Host& host, const IbPerfPlanOptions& options, const std::string& snapshot,
                                      Routing routing);
Networks read_networks(const Host& host, const IbPerfPlanOptions& options);

long tcp_port_of(const Testbed& bed, const IbPerfPlanOptions& options, const Trial& trial);
// What every test of a trial tells one of its two hosts. `index` comes back in the result's label.
Json plain_end(const Testbed& bed, const IbPerfPlanOptions& options, const Trial& trial, size_t index, bool sends);
// The part of an end that names a new timetable.
Json new_timetable(size_t first_round);
// Adds `wait` and `start_at` to a result that has its `ends`.
void add_timing(Json& result, const IbPerfPlanOptions& options);

}  // namespace ibkit::performance
