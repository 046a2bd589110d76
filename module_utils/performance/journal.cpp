#include "performance/journal.h"

#include "system/error.h"
#include "system/stored_format.h"

namespace ibkit::performance {
namespace {
constexpr int kJournalVersion = 2;
constexpr const char* kJournalFormat = "ibkit.infiniband performance journal";

std::optional<double> figure(const Json& value) {
    return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

void take_result(Trial& trial, const Json& result) {
    const bool sends = result.at("role") == "client";
    Ending& ending = sends ? trial.sender_end : trial.receiver_end;
    if (ending != Ending::lost && ending != Ending::done) return;  // the first failure is the cause
    const bool is_first = result.at("test") == "write_bw";
    const Json failure = result.value("failure", Json());
    if (failure.is_null()) {
        ending = Ending::done;
    } else {
        ending = failure == "unusable"                ? Ending::unusable
                 : failure == "handshake" && is_first ? Ending::no_handshake
                 : failure == "skipped" && is_first   ? Ending::skipped
                                                      : Ending::failed;
        (sends ? trial.sender_error : trial.receiver_error) = result.at("error");
    }
    if (!sends) return;
    if (is_first) {
        trial.gbps = figure(result.value("bandwidth_gbps", Json()));
    } else {
        trial.latency_us = figure(result.value("latency_us", Json()));
        trial.p99_us = figure(result.value("latency_p99_us", Json()));
    }
}

Trial read_trial(const Json& row) {
    Trial trial{row.at(0),         row.at(1),         row.at(2),         row.at(3), row.at(4),
                figure(row.at(5)), figure(row.at(6)), figure(row.at(7)), row.at(8), row.at(9)};
    if (row.size() == 10) return trial;  // version 1
    trial.first_round = row.at(10);
    trial.last_round = row.at(11);
    if (!row.at(12).is_null()) trial.sharing = row[12].get<Sharing>();
    return trial;
}

Json as_row(const Trial& trial) {
    return Json::array({trial.round, trial.sender, trial.receiver, trial.sender_end, trial.receiver_end,
                        or_null(trial.gbps), or_null(trial.latency_us), or_null(trial.p99_us), trial.sender_error,
                        trial.receiver_error, trial.first_round, trial.last_round, or_null(trial.sharing)});
}

}  // namespace

Journal Journal::parse(const std::string& text, const std::string& file) {
    const Json stored = parse_json(text, file);
    try {
        if (stored.at("format") != kJournalFormat) throw Error(file, " is not a journal. Begin again, with hosts.");
        refuse_later_format(file, to_text(stored.at("version")), "", kJournalVersion);
        Journal journal{.options = stored.at("options"),
                        .rounds = stored.at("rounds"),
                        .awaits_results = stored.at("awaits_results")};
        for (const Json& row : stored.at("trials")) journal.trials.push_back(read_trial(row));
        if (stored["version"] == 1) return journal;
        journal.first_timetable_rounds = stored.at("first_timetable_rounds");
        const Json& summary = stored.at("summary");
        journal.summary = {summary.at("trials"), summary.at("unknown_routes"), summary.at("unexplained")};
        summary.at("gbps").get_to(journal.summary.gbps);
        summary.at("latency_us").get_to(journal.summary.latency_us);
        return journal;
    } catch (const Json::exception&) {
        throw Error(file, " is not a journal as ib_perf_plan wrote it. Begin again, with hosts.");
    }
}

std::string Journal::render() const {
    Json stored{{"format", kJournalFormat},
                {"version", kJournalVersion},
                {"options", options},
                {"rounds", rounds},
                {"first_timetable_rounds", first_timetable_rounds},
                {"awaits_results", awaits_results},
                {"summary",
                 {{"trials", summary.trials},
                  {"unknown_routes", summary.unknown_routes},
                  {"unexplained", summary.unexplained},
                  {"gbps", summary.gbps},
                  {"latency_us", summary.latency_us}}}};
    Json& rows = stored["trials"] = Json::array();
    for (const Trial& trial : trials) rows.push_back(as_row(trial));
    return to_text(stored) + "\n";
}

void take_results(std::vector<Trial>& trials, const std::vector<Json>& results, size_t last_round) {
    try {
        for (const Json& result : results) {
            const size_t index = result.at("label").at("trial");
            const size_t round = result["label"].at("round");
            if (index < trials.size() && trials[index].round == round && trials[index].last_round == last_round)
                take_result(trials[index], result);
        }
    } catch (const Json::exception&) {
        throw Error("results must be what ib_perftest returned for the planned ends, with their labels.");
    }
}

}  // namespace ibkit::performance
