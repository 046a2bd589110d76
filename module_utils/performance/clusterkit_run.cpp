#include "performance/clusterkit_run.h"

#include "ansible/results.h"
#include "performance/clusterkit.h"
#include "perftest/attended_job.h"
#include "perftest/port_facts.h"
#include "system/error.h"
#include "system/host_range.h"

namespace ibkit::performance {
namespace {

// HPC-X can only be loaded by bash. Everything that varies is an argument.
constexpr const char* kWithHpcx = R"(cd "$1" && hpcx=$2 && shift 2 && words=("$@") && set -- &&
    . "$hpcx/hpcx-init.sh" && hpcx_load && exec "${words[@]}")";

Strings read_kit_hosts(const IbClusterkitOptions& options) {
    Strings hosts = expand_host_ranges(join(options.hosts, ","));
    for (const auto& host : hosts) {
        if (!is_plain_word(host, "._-:")) throw Error("hosts has '", host, "', which is not a host name.");
    }
    if (hosts.empty() || hosts.size() % 2 != 0) {
        throw Error("hosts has ", hosts.size(),
                    " names, but ClusterKit pairs them and needs an even number. Add or drop one.");
    }
    return hosts;
}

Strings kit_command(const Files& files, const IbClusterkitOptions& options, const std::string& hostfile) {
    const std::string& home = options.home;
    Strings argv{options.path.value_or(home + "/clusterkit/bin/clusterkit.sh"), "--hostfile", hostfile};
    Strings devices = options.devices;
    for (auto& device : devices) {
        if (!is_plain_word(device, "._-:"))
            throw Error("devices has '", device, "'. Write it like mlx5_0 or mlx5_0:1.");
        if (!contains(device, ":")) device += ":1";
    }
    if (!devices.empty()) argv.insert(argv.end(), {"--hca_list", join(devices, ",")});
    Strings own = options.options;
    // As typed on a command line: '--traffic 1'.
    if (own.size() == 1 && own[0].find_first_of("\"'") == std::string::npos) own = words(own[0]);
    for (const auto& word : own) {
        if (word == "-f" || word == "--hostfile")
            throw Error("options has ", word, ". Name the hosts in hosts instead.");
        argv.push_back(word);
    }
    for (const std::string& file : {home + "/hpcx-init.sh", argv[0]}) {
        if (!file.starts_with('/')) throw Error(file, " is not an absolute path. Correct home or path.");
        if (!files.exists(file))
            throw MissingPrerequisite("There is no ", file,
                                      ". Install HPC-X, as hpcx_version does, or say where it is.");
    }
    return argv;
}

std::optional<double> local_floor(const Files& files, double floor_percent) {
    std::optional<double> least;
    for (const auto& device : rdma::read_devices(files)) {
        for (const auto& port : device.ports) {
            perftest::PortFacts facts{{}, port.rate, device.pcie.value_or(rdma::PcieLink())};
            for (const auto& bridge : device.pci_address ? rdma::read_bridges_above(files, *device.pci_address)
                                                         : std::vector<rdma::Bridge>())
                facts.bridges.push_back(bridge.link);
            const auto gbps = facts.ceiling_gbps();
            if (port.is_cluster_port && port.state == rdma::PortState::active && gbps && (!least || gbps < least))
                least = gbps;
        }
    }
    return least ? std::optional(*least * floor_percent / 100) : std::nullopt;
}

Output run_kit(const Host& host, const IbClusterkitOptions& options, const Strings& argv, const std::string& folder) {
    Command command{{"bash", "-c", kWithHpcx, "bash", folder, options.home},
                    std::chrono::seconds(options.within(options.timeout, 1, 172800))};
    command.argv.insert(command.argv.end(), argv.begin(), argv.end());
    command.environment = {{"OMPI_ALLOW_RUN_AS_ROOT", "1"}, {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"}};
    command.ends_with_parent = true;
    const Job job(host, "clusterkit");
    job.start([&] { return host.tools.run(command); });
    if (perftest::attend(job, command.time_limit + std::chrono::minutes(1)) && !job.running()) return job.collect();
    job.cancel();
    throw Error("ClusterKit was stopped, since it did not end or the connection was closed.");
}

// ClusterKit names a new folder after the time, and prints it.
std::string results_folder(const Files& files, const std::string& folder, const Output& output) {
    constexpr std::string_view kMark = "Output directory:";
    for (const auto& line : lines(output.out)) {
        const size_t at = line.find(kMark);
        const std::string named = at == std::string::npos ? "" : trim(line.substr(at + kMark.size()));
        std::string path = without_trailing(named.starts_with('/') ? named : cat(folder, "/", named), "/");
        if (!named.empty() && files.exists(path)) return path;
    }
    for (const auto& name : files.list(folder)) {
        if (name.find_first_not_of("0123456789_") == std::string::npos) return cat(folder, "/", name);
    }
    return folder;
}

void describe_kit_verdict(Task& task, const KitVerdict& verdict) {
    constexpr size_t kMostKitPairs = 20'000;
    Json& findings = task.result["findings"] = Json::array();
    for (const auto& finding : cut_findings(verdict.findings)) {
        findings.push_back(as_json(finding));
        if (!finding.host.empty()) findings.back()["host"] = finding.host;
    }
    Json& pairs = task.result["pairs"] = Json::array();
    for (const bool ok : {false, true}) {
        for (const auto& [hosts, pair] : verdict.pairs) {
            if (pair.ok != ok || pairs.size() == kMostKitPairs) continue;
            pairs.push_back({{"server", {{"host", hosts.first}}},
                             {"client", {{"host", hosts.second}}},
                             {"gbps", or_null(pair.gbps)},
                             {"latency_us", or_null(pair.latency_us)},
                             {"ok", pair.ok}});
        }
    }
    task.result.update({{"verdict", verdict_of(Findings(verdict.findings.begin(), verdict.findings.end()))},
                        {"finding_count", verdict.findings.size()},
                        {"pair_count", verdict.pairs.size()}});
}

}  // namespace

void run_clusterkit(Task& task, const IbClusterkitOptions& options) {
    const Files& files = task.host.files;
    const Strings hosts = read_kit_hosts(options);
    const std::string folder = task.host.state_folder + "/clusterkit";
    const Strings argv = kit_command(files, options, folder + "/hostfile");
    task.result["command"] = argv;
    if (task.check_mode) return;

    task.lock("clusterkit");
    files.remove(folder);  // an earlier run's results must not be taken for this one's
    files.replace(folder + "/hostfile", join(hosts, "\n") + "\n");
    const Output output = run_kit(task.host, options, argv, folder);
    files.replace(folder + "/output.txt", output.out + output.err);
    const std::string results = results_folder(files, folder, output);
    task.result["folder"] = results;

    const auto read = [&](const char* name) {
        const std::string file = cat(results, "/", name);
        const auto text = files.read(file);
        return text ? parse_kit_matrix(*text, file, hosts) : KitMatrix();
    };
    const auto bandwidth = read("bandwidth.json");
    const auto latency = read("latency.json");
    const std::string failure =
        cat("ClusterKit failed (", output.error_summary(), "). All of its output is in ", folder, "/output.txt.");
    KitVerdict verdict;
    if (!bandwidth.figures.empty() || !latency.figures.empty()) {
        const KitLimits limits{options.peer_percent, options.latency_peer_factor,
                               local_floor(files, options.floor_percent)};
        verdict = judge_kit(bandwidth, latency, hosts, limits);
        task.result["limits"] = {{"peer_percent", limits.peer_percent},
                                 {"latency_peer_factor", limits.latency_peer_factor},
                                 {"floor_gbps", or_null(limits.floor_gbps)}};
        if (!output.ok())
            verdict.findings.insert(verdict.findings.begin(), KitFinding{{"test_failed", Severity::error, failure}});
    } else if (!output.ok()) {
        throw Error(failure, " The hosts need ssh among themselves without a password, and HPC-X in the same folder.");
    } else {
        const bool ran_others = results != folder && !files.list(results).empty();
        verdict.findings.push_back(
            {{"not_measured", ran_others ? Severity::warning : Severity::error,
              cat("ClusterKit left no figures for pairs' bandwidth or latency, so nothing was judged. See ", results,
                  ".")}});
    }
    describe_kit_verdict(task, verdict);
    if (task.result["verdict"] == "fail" && options.fail_on_error) throw Error(verdict.findings[0].message);
}

}  // namespace ibkit::performance
