#include "performance/soak_journal.h"

#include "system/stored_format.h"

namespace ibkit::performance {

inline void to_json(Json& json, const Flow& flow) { json = Json::array({flow.sender, flow.receiver}); }
inline void from_json(const Json& json, Flow& flow) { flow = {json.at(0), json.at(1)}; }
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Load, flows, gigabits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SoakJournal, options, timetables, seconds, rounds, loaded_rounds, due, loads,
                                   failures, lost, left_out)

namespace {
constexpr int kSoakJournalVersion = 1;
constexpr const char* kSoakJournalFormat = "ibkit.infiniband soak journal";
// A port that fails with so many partners is the cause, and must not keep further ones idle.
constexpr size_t kMostFailedPartners = 3;

void add_load(std::vector<Load>& loads, Load load) {
    const auto same = std::ranges::find(loads, load.flows, &Load::flows);
    if (same == loads.end()) return loads.push_back(std::move(load));
    for (size_t index = 0; index < load.flows.size(); ++index) same->gigabits[index] += load.gigabits[index];
}

void leave_out_failing_ports(SoakJournal& journal) {
    std::map<size_t, std::set<size_t>> partners;
    for (const auto& [flow, error] : journal.failures) {
        if (journal.left_out.contains(flow.sender) || journal.left_out.contains(flow.receiver)) continue;
        partners[flow.sender].insert(flow.receiver);
        partners[flow.receiver].insert(flow.sender);
    }
    for (const auto& [port, own] : partners) {
        if (own.size() >= kMostFailedPartners) journal.left_out.insert(port);
    }
}

}  // namespace

SoakJournal SoakJournal::parse(const std::string& text, const std::string& file) {
    const Json stored = parse_json(text, file);
    try {
        if (stored.at("format") != kSoakJournalFormat)
            throw Error(file, " is not the journal of a soak. Begin again, with hosts.");
        refuse_later_format(file, to_text(stored.at("version")), "", kSoakJournalVersion);
        return stored.get<SoakJournal>();
    } catch (const Json::exception&) {
        throw Error(file, " is not a journal as ib_perf_plan wrote it. Begin again, with hosts.");
    }
}

std::string SoakJournal::render() const {
    Json stored = *this;
    stored.update({{"format", kSoakJournalFormat}, {"version", kSoakJournalVersion}});
    return to_text(stored) + "\n";
}

bool SoakJournal::fits(size_t port_count) const {
    const auto is_known = [&](const Flow& flow) { return std::max(flow.sender, flow.receiver) < port_count; };
    const auto are_known = [&](const Flows& flows) { return std::ranges::all_of(flows, is_known); };
    const auto is_sound = [&](const Load& load) {
        return are_known(load.flows) && load.gigabits.size() == load.flows.size();
    };
    return std::ranges::all_of(due, are_known) && std::ranges::all_of(loads, is_sound) &&
           std::ranges::all_of(failures, [&](const auto& failure) { return is_known(failure.first); }) &&
           (lost.empty() || *lost.rbegin() < port_count) && rounds <= timetables;
}

std::vector<Trial> SoakJournal::running_trials() const {
    std::vector<Trial> trials;
    for (const Flow& flow : due.front()) trials.push_back({rounds, flow.sender, flow.receiver});
    return trials;
}

bool SoakJournal::take_results(const std::vector<Json>& results) {
    std::vector<Trial> trials = running_trials();
    performance::take_results(trials, results, rounds);
    due.erase(due.begin());
    Load load;
    bool is_smooth = true;
    const auto take_ending = [&](size_t port, Ending ending) {
        if (ending == Ending::lost) lost.insert(port);
        if (ending == Ending::lost || ending == Ending::unusable) left_out.insert(port);
        is_smooth &= ending != Ending::lost;
    };
    for (const Trial& trial : trials) {
        take_ending(trial.sender, trial.sender_end);
        take_ending(trial.receiver, trial.receiver_end);
        // The sender counts only the writes that the receiver has acknowledged.
        if (const double gbps = trial.gbps.value_or(0); trial.sender_end == Ending::done && gbps > 0) {
            load.flows.push_back({trial.sender, trial.receiver});
            load.gigabits.push_back(gbps * static_cast<double>(seconds));
            continue;
        }
        is_smooth = false;
        const std::string& error = trial.receiver_end == Ending::unusable ? trial.receiver_error : trial.error();
        failures.emplace(Flow{trial.sender, trial.receiver}, error.empty() ? "it moved no data" : error);
    }
    leave_out_failing_ports(*this);
    if (load.flows.empty()) return is_smooth;
    ++loaded_rounds;
    add_load(loads, std::move(load));
    return is_smooth;
}

}  // namespace ibkit::performance
