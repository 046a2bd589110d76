#include "perftest/test_job.h"

#include <set>

#include "net/sockets.h"
#include "perftest/attended_job.h"
#include "perftest/rounds.h"
#include "rdma/numa.h"
#include "system/error.h"
#include "system/job.h"
#include "system/stored_format.h"
#include "system/wait.h"

namespace ibkit::perftest {
namespace {
using std::chrono::seconds;
using EndOptions = IbPerftestOptions::EndsItem;

constexpr int kStoredEndsVersion = 3;
constexpr seconds kLongestWait{172800};
constexpr long kLastRound = 1'000'000;

void read_place_in_timetable(End& end, const EndOptions& item) {
    constexpr size_t kLongestName = 64;
    end.round = item.within(item.round, 1, kLastRound);
    if (!end.round) {
        if (item.timetable || item.first_round || item.after || item.awaited_by)
            throw Error(end.place, " has a place in a timetable but no round. Give it a round.");
        return;
    }
    end.timetable = item.word(item.timetable).value_or("");
    if (end.timetable.size() > kLongestName)
        throw Error(end.place, ": timetable is longer than ", kLongestName, " characters. Shorten it.");
    end.first_round = item.within(item.first_round, 1, *end.round).value_or(1);
    end.awaited_by = item.within(item.awaited_by, 0, 1000).value_or(0);
    if (!item.after) return;
    for (const auto& earlier : *item.after) {
        end.after.push_back({earlier.word(earlier.peer, "._-:").value_or(""),
                             static_cast<int>(earlier.within(earlier.tcp_port, 1, 65535)),
                             earlier.within(earlier.round, 1, kLastRound)});
        if (end.after.back().round >= end.round)
            throw Error(earlier.place(), " is not of an earlier round, so the two tests could wait for each other.");
    }
}

End read_end(const EndOptions& item) {
    End end;
    end.place = item.place();
    end.test = item.test;
    end.peer = item.word(item.peer, "._-:");
    if (end.peer.has_value() != (item.role == "client")) {
        throw Error(end.place, ": a client needs a peer, the server's address, and a server takes none.");
    }
    end.device = item.word(item.device);
    end.port = item.within(item.port, 1, 254);
    end.tcp_port = static_cast<int>(item.within(item.tcp_port, 1, 65535));
    end.message_bytes = item.within(item.size, 1, (1L << 31) - 1);
    end.iterations = item.within(item.iterations, 5, 100'000'000);
    end.duration = item.within(item.duration, 1, 86400);
    end.queue_pairs = item.within(item.queue_pairs, 1, 16384);
    end.gid_index = item.within(item.gid_index, 0, 255);
    end.bidirectional = item.bidirectional;
    end.gpu = item.within(item.gpu, 0, 255);
    end.gpu_api = item.gpu_api;
    end.follows = item.follows;
    read_place_in_timetable(end, item);
    return with_defaults(end);
}

Output as_job_output(const std::vector<EndRun>& runs) {
    Json list = Json::array();
    for (const auto& [output, failure, error] : runs)
        list.push_back(Json::array({output.status, output.out, output.err, output.timed_out, failure, error}));
    return {.out = to_text(list)};
}

EndRun from_job_output(const Output& output, size_t index) {
    if (!output.ok()) return {output};
    const Json run = parse_json(output.out, "A test's output").at(index);
    return {{run.at(0), run.at(1), run.at(2), run.at(3)}, run.at(4), run.at(5)};
}

// The ends that one task started, kept on the host so that a later task needs only the job's name.
class TestJob {
  public:
    TestJob(Task& task, const IbPerftestOptions& options)
        : task_(task),
          options_(options),
          files_(task.host.files),
          name_("perftest-" + options.word(options.job).value_or("default")),
          path_(cat(task.host.run_folder, "/jobs/", name_, ".json")),
          all_started_path_(cat(task.host.run_folder, "/jobs/", name_, ".all-started")),
          outcomes_folder_(cat(task.host.run_folder, "/jobs/", name_, ".outcomes")) {}

    void start() {
        const SeriesTiming timing = read_timing();
        std::vector<Series> all = read_series(timing.limit);
        task_.result["commands"] = Json::array();
        const auto devices = rdma::read_devices(files_);
        for (Series& series : all) set_aside_if_unusable(series, [&] { choose_ports(series, devices); });
        if (task_.check_mode) return;

        cancel();  // what an interrupted play left under this name
        for (Series& series : all) set_aside_if_unusable(series, [&] { require_free_ports(series); });
        for (const Series& series : all) {
            if (!series.unusable) note_processors(series);
        }
        if (!all.empty() && all[0].ends[0].round) {
            store();
            job(0).start([&] {
                run_rounds(task_.host, all, timing, [&](const Series& series, const std::vector<EndRun>& runs) {
                    files_.replace(outcome_path(series), as_job_output(runs).out);
                });
                return Output();
            });
        } else {
            std::erase_if(all, [](const Series& series) { return series.unusable; });
            start_side_by_side(all, timing);
        }
    }

    void collect(bool all_started) {
        items_ = stored();
        if (items_.is_null())
            throw Error("No tests were started under the job name ", options_.job, ". Use state: started first.");
        if (all_started) files_.replace(all_started_path_, "");
        std::vector<End> ends;
        for (const Json& item : items_) ends.push_back(read_end(EndOptions(Options(item))));

        const auto since = std::chrono::steady_clock::now();
        const bool has_rounds = !ends.empty() && ends[0].round;
        const Output timetable = has_rounds ? await(job(0), since + kLongestWait) : Output();
        Strings errors;
        for (const Series& series : into_series(ends)) {
            const Json unusable = items_[series.first].value("unusable", Json());
            const Output output = !unusable.is_null() ? Output()
                                  : has_rounds        ? outcome_in_timetable(series, timetable)
                                                      : await(job(series.first), since + time_limit(series));
            for (size_t index = 0; index < series.ends.size(); ++index) {
                const End& end = series.ends[index];
                const auto outcome =
                    judge(end, unusable.is_null() ? from_job_output(output, index) : EndRun{{}, "unusable", unusable});
                task_.result["results"].push_back(describe(items_[series.first + index], end, outcome));
                if (!outcome.error.empty())
                    errors.push_back(cat("ends[", series.first + index, "]: ", outcome.error, "."));
            }
        }
        forget();
        if (!errors.empty() && options_.fail_on_error) throw Error(join(errors, " "));
    }

    void cancel() const {
        const size_t count = stored().size();
        for (size_t index = 0; index < count; ++index) job(index).cancel();
        forget();
    }

  private:
    Job job(size_t index) const { return {task_.host, cat(name_, ".", index)}; }

    std::string outcome_path(const Series& series) const { return cat(outcomes_folder_, "/", series.first); }

    void note_processors(const Series& series) {
        const rdma::NumaBinding binding(files_, series.ends[0].device.value_or(""));
        for (size_t index = 0; index < series.ends.size(); ++index)
            items_[series.first + index]["cpus"] = or_null(binding.cpus());
    }

    // Without rounds, each series is a job.
    void start_side_by_side(const std::vector<Series>& all, const SeriesTiming& timing) {
        for (const Series& series : all) {
            items_[series.first]["time_limit"] =
                (timing.wait.value_or(seconds(0)) + time_until_start(timing) + longest_run(series, timing)).count();
        }
        store();
        for (const Series& series : all) {
            const rdma::NumaBinding binding(files_, series.ends[0].device.value_or(""));
            job(series.first).start([&] { return as_job_output(run_series(task_.host, series.ends, timing)); });
        }
        for (const Series& series : all) {
            if (series.ends[0].peer || timing.wait) continue;
            wait_until(seconds(10), [&] {
                return net::is_listening(files_, series.ends[0].tcp_port) || !job(series.first).running();
            });
        }
    }

    void store() const { files_.replace(path_, to_text({{"version", kStoredEndsVersion}, {"ends", items_}})); }

    Json stored() const {
        const auto text = files_.read(path_);
        if (!text) return nullptr;
        const Json file = parse_json(*text, path_);
        refuse_later_format(path_, to_text(file.at("version")), "", kStoredEndsVersion);
        return file.at("ends");
    }

    void forget() const {
        files_.remove(outcomes_folder_);
        files_.remove(all_started_path_);
        files_.remove(path_);
    }

    // A program that is stuck in the driver outlasts even SIGKILL. It must not hold up the other hosts.
    Output await(const Job& running, std::chrono::steady_clock::time_point deadline) const {
        if (!attend(running, std::chrono::ceil<seconds>(deadline - std::chrono::steady_clock::now()))) {
            cancel();
            throw Error("The tests were stopped, since the connection was closed.");
        }
        return running.running() ? Output{.err = "it cannot be ended", .timed_out = true} : running.collect();
    }

    Output outcome_in_timetable(const Series& series, const Output& timetable) const {
        if (const auto text = files_.read(outcome_path(series))) return {.out = *text};
        return timetable.ok() ? Output{.err = "it cannot be ended", .timed_out = true} : timetable;
    }

    seconds time_limit(const Series& series) const {
        const Json& item = items_[series.first];
        const char* key = item.contains("patience") ? "patience" : "time_limit";  // the former in version 2
        return seconds(item.value(key, kLongestWait.count()));
    }

    SeriesTiming read_timing() const {
        using std::chrono::system_clock;
        const double delay = options_.start_in;
        if (delay > 3600) throw Error("start_in is ", fixed(delay, 0), ", but must be at most 3600.");
        const system_clock::time_point fixed_start(
            seconds(options_.within(options_.start_at, 0, std::time(nullptr) + 3600).value_or(0)));
        const auto relative_start =
            system_clock::now() + std::chrono::milliseconds(static_cast<long>(std::max(delay, 0.0) * 1000));
        const auto wait = options_.within(options_.wait, 1, kLongestWait.count());
        return {seconds(options_.within(options_.timeout, 1, kLongestWait.count())),
                delay > 0 ? std::max(fixed_start, relative_start) : fixed_start,
                wait ? std::optional(seconds(*wait)) : std::nullopt,
                [this] { return files_.exists(all_started_path_); }};
    }

    std::vector<Series> read_series(seconds limit) {
        if (!options_.ends) throw Error("ends is missing. List this host's ends of the tests.");
        std::vector<End> ends;
        for (const auto& item : *options_.ends) {
            const End& end = ends.emplace_back(read_end(item));
            if (end.duration >= limit.count())
                throw Error(end.place, ": duration must be below timeout, ", limit.count(), " s. Raise timeout.");
        }
        items_ = task_.options.raw("ends");  // as given, since the results repeat them
        return into_series(ends);
    }

    // Where errors are wanted as results, one port that has gone down does not cost the host's other tests.
    void set_aside_if_unusable(Series& series, const std::function<void()>& check) {
        try {
            check();
        } catch (const MissingTool&) {
            throw;
        } catch (const Error& error) {
            if (options_.fail_on_error) throw;
            items_[series.first].emplace("unusable", error.what());
            series.unusable = true;
        }
    }

    void choose_ports(Series& series, const std::vector<rdma::Device>& devices) {
        for (size_t index = 0; index < series.ends.size(); ++index) {
            const End& end = series.ends[index] = with_port(series.ends[index], devices);
            items_[series.first + index].update({{"device", or_null(end.device)}, {"port", or_null(end.port)}});
            const Strings argv = command_line(end);
            task_.result["commands"].push_back(argv);
            if (!task_.host.tools.has(argv[0]))
                throw MissingTool(argv[0], " is not installed. Install the package perftest.");
            const std::string gpu_use = cat(end.test, " ", end.gpu_api);
            if (!end.gpu || supported_gpu_uses_.contains(gpu_use)) continue;
            require_gpu_support(task_.host, end);
            supported_gpu_uses_.insert(gpu_use);
        }
    }

    void require_free_ports(const Series& series) {
        for (const End& end : series.ends) {
            if (end.peer || free_ports_.contains(end.tcp_port)) continue;
            if (net::is_listening(files_, end.tcp_port))
                throw Error(end.place, ": TCP port ", end.tcp_port, " is in use. Choose another tcp_port.");
            free_ports_.insert(end.tcp_port);
        }
    }

    static Json describe(Json item, const End& end, const Outcome& outcome) {
        const PerftestRow row = outcome.row.value_or(PerftestRow());
        for (const char* key :
             {"unusable", "time_limit", "patience", "timetable", "first_round", "after", "awaited_by"})
            item.erase(key);
        item.update({{"size", or_null(end.message_bytes)},
                     {"queue_pairs", or_null(end.queue_pairs)},
                     {"iterations", outcome.row ? Json(row.iterations) : or_null(end.iterations)},
                     {"cpus", item.value("cpus", Json())},
                     {"bandwidth_gbps", or_null(row.average_gbps)},
                     {"peak_gbps", or_null(row.peak_gbps)},
                     {"latency_us", or_null(row.typical_us ? row.typical_us : row.average_us)},
                     {"latency_average_us", or_null(row.average_us)},
                     {"latency_p99_us", or_null(row.p99_us)},
                     {"failure", outcome.error.empty() ? Json() : Json(outcome.failure)},
                     {"error", outcome.error.empty() ? Json() : Json(outcome.error)}});
        return item;
    }

    Task& task_;
    const IbPerftestOptions& options_;
    const Files& files_;
    std::string name_;
    std::string path_;
    std::string all_started_path_;
    std::string outcomes_folder_;
    Json items_;
    std::set<std::string> supported_gpu_uses_;
    std::set<int> free_ports_;
};

}  // namespace

void control_tests(Task& task, const IbPerftestOptions& options) {
    const std::string& state = options.state;
    task.result["results"] = Json::array();
    TestJob tests(task, options);
    if (state == "run" || state == "started") tests.start();
    if (task.check_mode) return;
    if (state == "run" || state == "collected") tests.collect(state == "collected");
    if (state == "cancelled") tests.cancel();
}

}  // namespace ibkit::perftest
