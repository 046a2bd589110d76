#include "ansible/task.h"
#include "net/sockets.h"
#include "performance/attended_job.h"
#include "perftest/series.h"
#include "rdma/numa.h"
#include "system/error.h"
#include "system/job.h"
#include "system/stored_format.h"
#include "system/wait.h"

namespace ibkit {
namespace {
using perftest::End;
using perftest::EndRun;
using std::chrono::seconds;

constexpr int kRoundVersion = 2;

End read_end(const Options& item) {
    End end;
    end.place = item.place();
    end.test = item.text("test");
    end.peer = item.word("peer", "._-:");
    if (end.peer.has_value() != (item.text("role") == "client")) {
        throw Error(end.place, ": a client needs a peer, the server's address, and a server takes none.");
    }
    end.device = item.word("device");
    end.port = item.number("port", 1, 254);
    end.tcp_port = static_cast<int>(item.number("tcp_port", 1, 65535).value_or(0));
    end.message_bytes = item.number("size", 1, (1L << 31) - 1);
    end.iterations = item.number("iterations", 5, 100'000'000);
    end.duration = item.number("duration", 1, 86400);
    end.queue_pairs = item.number("queue_pairs", 1, 16384);
    end.gid_index = item.number("gid_index", 0, 255);
    end.bidirectional = item.flag("bidirectional");
    end.gpu = item.number("gpu", 0, 255);
    end.gpu_api = item.text("gpu_api");
    end.follows = item.flag("follows");
    return perftest::with_defaults(end);
}

// Ends that run one after the other, as one job.
struct Series {
    size_t first = 0;  // its place in the list of all ends
    std::vector<End> ends;
};

std::vector<Series> into_series(const std::vector<End>& ends) {
    std::vector<Series> all;
    for (size_t index = 0; index < ends.size(); ++index) {
        if (all.empty() || !ends[index].follows) all.push_back({index, {}});
        all.back().ends.push_back(ends[index]);
    }
    return all;
}

void refuse_shared_ports(const std::vector<Series>& all) {
    std::map<int, const End*> listeners;
    for (const Series& series : all) {
        std::map<int, const End*> own;
        for (const End& end : series.ends) {
            if (end.peer) continue;
            if (const auto other = listeners.find(end.tcp_port); other != listeners.end()) {
                throw Error(end.place, " and ", other->second->place, " both listen on TCP port ", end.tcp_port,
                            ". Give each its own tcp_port.");
            }
            own.emplace(end.tcp_port, &end);
        }
        listeners.merge(own);
    }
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
class Round {
  public:
    explicit Round(Task& task)
        : task_(task),
          files_(task.host.files),
          name_("perftest-" + task.options.word("job").value_or("default")),
          path_(cat(task.host.run_folder, "/jobs/", name_, ".json")),
          all_started_path_(cat(task.host.run_folder, "/jobs/", name_, ".all-started")) {}

    void start() {
        const perftest::SeriesTiming timing = read_timing();
        std::vector<Series> all = read_series(timing.limit);
        task_.result["commands"] = Json::array();
        const auto devices = rdma::read_devices(files_);
        for (Series& series : all) set_aside_if_unusable(series, [&] { choose_ports(series, devices); });
        if (task_.check_mode) return;

        cancel();  // what an interrupted play left under this name
        for (const Series& series : all) set_aside_if_unusable(series, [&] { require_free_ports(series); });
        std::erase_if(all, [&](const Series& series) { return items_[series.first].contains("unusable"); });
        store();
        for (const Series& series : all) {
            const rdma::NumaBinding binding(files_, series.ends[0].device.value_or(""));
            for (size_t index = 0; index < series.ends.size(); ++index)
                items_[series.first + index]["cpus"] = or_null(binding.cpus());
            items_[series.first]["patience"] = patience(series, timing);
            job(series.first).start([&] {
                return as_job_output(perftest::run_series(task_.host, series.ends, timing));
            });
        }
        store();
        for (const Series& series : all) {
            if (series.ends[0].peer || timing.wait) continue;
            wait_until(seconds(10), [&] {
                return net::is_listening(files_, series.ends[0].tcp_port) || !job(series.first).running();
            });
        }
    }

    void collect(bool all_started) {
        items_ = stored();
        if (items_.is_null())
            throw Error("No tests were started under the job name ", task_.options.text("job"),
                        ". Use state: started first.");
        if (all_started) files_.replace(all_started_path_, "");
        std::vector<End> ends;
        for (const Json& item : items_) ends.push_back(read_end(Options(item)));

        const auto since = std::chrono::steady_clock::now();
        Strings errors;
        for (const Series& series : into_series(ends)) {
            const Json unusable = items_[series.first].value("unusable", Json());
            const Output output = unusable.is_null() ? await(series, since) : Output();
            for (size_t index = 0; index < series.ends.size(); ++index) {
                const End& end = series.ends[index];
                const auto outcome = perftest::judge(
                    end, unusable.is_null() ? from_job_output(output, index) : EndRun{{}, "unusable", unusable});
                task_.result["results"].push_back(describe(items_[series.first + index], end, outcome));
                if (!outcome.error.empty())
                    errors.push_back(cat("ends[", series.first + index, "]: ", outcome.error, "."));
            }
        }
        forget();
        if (!errors.empty() && task_.options.flag("fail_on_error")) throw Error(join(errors, " "));
    }

    void cancel() const {
        const size_t count = stored().size();
        for (size_t index = 0; index < count; ++index) job(index).cancel();
        forget();
    }

  private:
    Job job(size_t index) const { return {task_.host, cat(name_, ".", index)}; }

    void store() const { files_.replace(path_, to_text({{"version", kRoundVersion}, {"ends", items_}})); }

    Json stored() const {
        const auto text = files_.read(path_);
        if (!text) return nullptr;
        const Json round = parse_json(*text, path_);
        refuse_later_format(path_, to_text(round.at("version")), "", kRoundVersion);
        return round.at("ends");
    }

    void forget() const {
        files_.remove(all_started_path_);
        files_.remove(path_);
    }

    // A program that is stuck in the driver outlasts even SIGKILL. It must not hold up the other hosts.
    Output await(const Series& series, std::chrono::steady_clock::time_point since) const {
        const Job running = job(series.first);
        const auto deadline = since + seconds(items_[series.first].value("patience", 172800));
        if (!performance::attend(running, std::chrono::ceil<seconds>(deadline - std::chrono::steady_clock::now()))) {
            cancel();
            throw Error("The tests were stopped, since the connection was closed.");
        }
        return running.running() ? Output{.err = "it cannot be ended", .timed_out = true} : running.collect();
    }

    // The longest that a series can take.
    static long patience(const Series& series, const perftest::SeriesTiming& timing) {
        constexpr seconds kBetweenEnds{90};
        const seconds delay = std::chrono::ceil<seconds>(timing.start - std::chrono::system_clock::now());
        return (timing.wait.value_or(seconds(0)) + std::max(delay, seconds(0)) +
                (timing.limit + kBetweenEnds) * static_cast<long>(series.ends.size()))
            .count();
    }

    perftest::SeriesTiming read_timing() const {
        using std::chrono::system_clock;
        const Options& options = task_.options;
        const double delay = options.decimal("start_in");
        if (delay > 3600) throw Error("start_in is ", fixed(delay, 0), ", but must be at most 3600.");
        const system_clock::time_point fixed_start(
            seconds(options.number("start_at", 0, std::time(nullptr) + 3600).value_or(0)));
        const auto relative_start =
            system_clock::now() + std::chrono::milliseconds(static_cast<long>(std::max(delay, 0.0) * 1000));
        const auto wait = options.number("wait", 1, 172800);
        return {seconds(options.number("timeout", 1, 172800).value_or(0)),
                delay > 0 ? std::max(fixed_start, relative_start) : fixed_start,
                wait ? std::optional(seconds(*wait)) : std::nullopt,
                [this] { return files_.exists(all_started_path_); }};
    }

    std::vector<Series> read_series(seconds limit) {
        if (!task_.options.has("ends")) throw Error("ends is missing. List this host's ends of the tests.");
        std::vector<End> ends;
        for (const auto& item : task_.options.items("ends")) {
            const End& end = ends.emplace_back(read_end(item));
            if (end.duration >= limit.count())
                throw Error(end.place, ": duration must be below timeout, ", limit.count(), " s. Raise timeout.");
        }
        items_ = task_.options.raw("ends");
        auto all = into_series(ends);
        refuse_shared_ports(all);
        return all;
    }

    // Where errors are wanted as results, one port that has gone down does not cost the host's other tests.
    void set_aside_if_unusable(const Series& series, const std::function<void()>& check) {
        try {
            check();
        } catch (const MissingTool&) {
            throw;
        } catch (const Error& error) {
            if (task_.options.flag("fail_on_error")) throw;
            items_[series.first].emplace("unusable", error.what());
        }
    }

    void choose_ports(Series& series, const std::vector<rdma::Device>& devices) {
        for (size_t index = 0; index < series.ends.size(); ++index) {
            const End& end = series.ends[index] = perftest::with_port(series.ends[index], devices);
            items_[series.first + index].update({{"device", or_null(end.device)}, {"port", or_null(end.port)}});
            const Strings argv = perftest::command_line(end);
            task_.result["commands"].push_back(argv);
            if (!task_.host.tools.has(argv[0]))
                throw MissingTool(argv[0], " is not installed. Install the package perftest.");
            if (end.gpu) perftest::require_gpu_support(task_.host, end);
        }
    }

    void require_free_ports(const Series& series) const {
        for (const End& end : series.ends) {
            if (end.peer || !net::is_listening(files_, end.tcp_port)) continue;
            throw Error(end.place, ": TCP port ", end.tcp_port, " is in use. Choose another tcp_port.");
        }
    }

    static Json describe(Json item, const End& end, const perftest::Outcome& outcome) {
        const perftest::PerftestRow row = outcome.row.value_or(perftest::PerftestRow());
        item.erase("unusable");
        item.erase("patience");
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
    const Files& files_;
    std::string name_;
    std::string path_;
    std::string all_started_path_;
    Json items_;
};

}  // namespace

void run_module(Task& task) {
    const std::string state = task.options.text("state");
    task.result["results"] = Json::array();
    Round round(task);
    if (state == "run" || state == "started") round.start();
    if (task.check_mode) return;
    if (state == "run" || state == "collected") round.collect(state == "collected");
    if (state == "cancelled") round.cancel();
}

}  // namespace ibkit
