#include "bringup/survey.h"

#include "bringup/fabrics.h"
#include "results/module_results.h"

namespace ibkit::bringup {
namespace {

constexpr size_t kMostProbes = 48;
constexpr size_t kMostFailures = 3;  // from like ports, each of another host

bool has_seen_all(const ModuleResult& scan) {
    const Findings findings = read_findings(scan.json);
    return scan.has("reached_ports") && std::ranges::count(findings, "scan_unfinished", &Finding::check) == 0;
}

class Surveyor {
  public:
    Surveyor(Job& job, Scan kind, const Strings& names) : job_(job), kind_(kind), names_(names) {}

    Survey run() {
        if (kind_ != Scan::names) recall_fabrics_from_snapshots(job_);
        list_ports();
        if (!is_second()) choose_first_ways();
        // The scan after a load needs the first one's snapshot, so it takes the same ways.
        do {
            scan_placed_fabrics();
        } while (!is_over() && !is_second() && place_further_fabrics());

        if (lost_manager_) survey_.scans.clear();
        if (survey_.scans.empty()) return std::move(survey_);
        if (!retried_.empty() && std::ranges::all_of(ports_, [&](auto& port) { return is_reached(port); }))
            job_.warn(retried_ + " The fabric was scanned from another port.");
        std::sort(survey_.scans.begin(), survey_.scans.end(), [](auto& a, auto& b) { return a.fabric < b.fabric; });
        if (!is_second()) list_unreached();
        return std::move(survey_);
    }

  private:
    struct Probe {
        ScanPort from;
        Strings ports;
        bool has_master = false;
    };
    struct Failures {
        std::set<std::string> hosts;
        std::string first;
    };

    bool is_second() const { return kind_ == Scan::after_load || kind_ == Scan::after_soak; }
    bool is_over() const { return lost_manager_ || is_unfinished_; }
    // The second half of a Socket Direct card is a virtual port, which no scan shows.
    bool is_reached(const ScanPort& port) const {
        const auto [first, last] = twins_.equal_range(port.guid);
        return reached_.contains(port.guid) ||
               std::any_of(first, last, [&](const auto& twin) { return reached_.contains(twin.second); });
    }
    int known_fabric_of(const std::string& guid) const { return known_.contains(guid) ? known_.at(guid) : 0; }

    void list_ports() {
        ports_ = linked_ports(job_);
        std::set<std::string> hosts;
        for (const ScanPort& port : ports_) {
            if (hosts.insert(port.host).second) list_twins(job_.cluster.host(port.host).ports());
        }
        for (const Fabric& fabric : job_.state.fabrics) {
            for (const auto& guid : fabric.ports) known_[guid] = fabric.number;
        }
        // The manager host chooses a port itself where we do not know its ports as they are now.
        const ClusterHost& manager = job_.cluster.host(job_.state.manager);
        const bool is_unknown = !manager.was_read() || manager.disturbed || manager.rebooted;
        const bool has_port = std::ranges::count(ports_, manager.name, &ScanPort::host) > 0;
        if (!has_port && (is_unknown || ports_.empty()))
            ports_.insert(ports_.begin(), {manager.name, "", 0, job_.state.scan_guid});
    }

    void list_twins(const std::vector<PortFacts>& ports) {
        for (const PortFacts& one : ports) {
            for (const PortFacts& other : ports) {
                if (one.guid != other.guid && !one.physical_port.empty() && one.physical_port == other.physical_port)
                    twins_.emplace(one.guid, other.guid);
            }
        }
    }

    // Where no other fabric can be mistaken for the first, its scan needs no probe.
    void choose_first_ways() {
        for (Fabric& fabric : job_.state.fabrics) {
            if (std::ranges::count(ports_, fabric.way.guid, &ScanPort::guid) == 0 || fabric.way.guid.empty())
                fabric.way = {};
        }
        if (count_fabrics(job_) > 1) return;
        if (std::ranges::any_of(job_.state.fabrics, [](auto& fabric) { return !fabric.way.host.empty(); })) return;
        const ScanPort& first = ports_.front();
        std::set<std::string> hosts;
        const bool has_one_port_each =
            std::ranges::all_of(ports_, [&](const ScanPort& port) { return hosts.insert(port.host).second; });
        if (const int known = known_fabric_of(first.guid); known != 0) {
            fabric_numbered(job_, known).way = first;
        } else if (known_.empty() && job_.state.fabrics.size() <= 1 && (has_one_port_each || kind_ == Scan::names)) {
            fabric_numbered(job_, 1).way = first;
        }
    }

    void scan_placed_fabrics() {
        for (size_t index = 0; index < job_.state.fabrics.size() && !lost_manager_; ++index) {
            const int number = job_.state.fabrics[index].number;
            job_.state.fabrics[index].way.is_keyless &= !has_our_key(number);
            const ScanPort from = job_.state.fabrics[index].way;
            if (from.host.empty() || std::ranges::count(survey_.scans, number, &Scanned::fabric) > 0) continue;
            // Two fabrics may have been joined since they were told apart.
            const bool is_joined = reached_.contains(from.guid) && reached_.at(from.guid) != number;
            ModuleResult scan = is_joined ? ModuleResult() : scan_once(number, from);
            if (may_be_of_an_island(number, scan)) {
                set_aside_[number] = std::move(scan);
                fabric_numbered(job_, number).way = {};
                continue;
            }
            if (!is_joined && (!scan.failed() || scan.has("verdict"))) {
                is_unfinished_ |= !has_seen_all(scan);
                take_ports(number, from, scan.texts("reached_ports"));
                take_managers(scan);
                survey_.scans.push_back({number, from, std::move(scan)});
                continue;
            }
            fabric_numbered(job_, number).way = {};
            std::erase_if(reached_, [&](const auto& entry) { return entry.second == number; });
            if (!is_joined) take_failure(from, scan);
        }
    }

    // Then probes must tell which part keeps the fabric's number.
    bool may_be_of_an_island(int number, const ModuleResult& scan) {
        return probed_ == 0 && !is_second() && has_seen_all(scan) &&
               2 * scan["reached_ports"].size() < fabric_numbered(job_, number).ports.size();
    }

    // A second scan of the same part would not see the counters' growth again.
    ModuleResult scan_once(int number, const ScanPort& from) {
        auto earlier = set_aside_.extract(number);
        if (earlier && has_item(earlier.mapped().texts("reached_ports"), from.guid)) return std::move(earlier.mapped());
        return scan_fabric(job_, kind_, number, from, names_);
    }

    bool has_our_key(int number) const {
        const auto is_on_it = [&](const std::string& guid) { return known_fabric_of(guid) == number; };
        return number == 1 || (number != 0 && std::ranges::any_of(job_.state.managers_ports, is_on_it));
    }

    // Our key goes onto a fabric that may be a stranger's only if that does not answer without one.
    ModuleResult probe_from(ScanPort& port) {
        const bool is_first = known_.empty() && probed_ == 0;
        ++probed_;
        if (!is_first && !has_our_key(known_fabric_of(port.guid)) && fabric_access(job_, port).contains("m_key")) {
            port.is_keyless = true;
            ModuleResult scan = scan_fabric(job_, Scan::extent, 0, port);
            if (has_seen_all(scan) || scan.connection_lost()) return scan;
            port.is_keyless = false;
        }
        return scan_fabric(job_, Scan::extent, 0, port);
    }

    void take_ports(int number, const ScanPort& from, const Strings& ports) {
        reached_[from.guid] = number;
        for (const auto& guid : ports) reached_[guid] = known_[guid] = number;
        for (Fabric& fabric : job_.state.fabrics) fabric.ports.clear();
        for (const auto& [guid, owner] : known_) fabric_numbered(job_, owner).ports.push_back(guid);
    }

    void take_managers(const ModuleResult& scan) {
        for (const Json& manager : scan["managers"]) {
            const std::string guid = plain_text(manager.at("guid"));
            for (const auto& name : job_.settings.subnet_managers) {
                if (has_item(job_.cluster.host(name).infiniband_guids(), guid))
                    add_once(job_.state.managers_ports, guid);
            }
        }
    }

    // Ports from which a scan is likely to fail for the same reason.
    std::string likeness_of(const ScanPort& port) {
        std::string model;
        for (const AdapterFacts& adapter : job_.cluster.host(port.host).adapters()) {
            if (adapter.name == port.device) model = adapter.psid;
        }
        const int known = known_fabric_of(port.guid);
        return cat(model, " ", known != 0 ? cat(known) : cat(port.device, " ", port.port));
    }

    void take_failure(const ScanPort& from, const ModuleResult& scan) {
        if (!survey_.failure.failed()) survey_.failure = scan;
        lost_manager_ |= scan.connection_lost() && from.host == job_.state.manager;
        if (lost_manager_) survey_.failure = scan;
        if (from.device.empty() || lost_manager_ || has_lost_its_link(from, scan)) {
            gone_.insert(from.guid);
            return;
        }
        const std::string message = cat("The scan from ", from.text(), " failed: ", scan.message());
        Failures& failures = failures_[likeness_of(from)];
        failures.hosts.insert(from.host);
        if (failures.first.empty()) failures.first = message;
        if (retried_.empty()) retried_ = message;
    }

    bool has_lost_its_link(const ScanPort& from, const ModuleResult& scan) {
        ClusterHost& host = job_.cluster.host(from.host);
        if (scan.connection_lost() || host.variables.values.empty()) return false;
        host.take_facts(job_.caller.on_host(host.name, read_facts(host)));
        return std::ranges::none_of(host.ports(),
                                    [&](auto& port) { return port.guid == from.guid && port.has_link(); });
    }

    bool may_try(const ScanPort& port) {
        if (is_reached(port) || gone_.contains(port.guid)) return false;
        const auto failures = failures_.find(likeness_of(port));
        return failures == failures_.end() ||
               (!failures->second.hosts.contains(port.host) && failures->second.hosts.size() < kMostFailures);
    }

    bool place_further_fabrics() {
        std::vector<Probe> probes;
        bool is_cut_short = false;
        for (ScanPort port : ports_) {
            if (is_over() || is_cut_short || probed_ == kMostProbes) break;
            if (!may_try(port)) continue;
            const ModuleResult scan = probe_from(port);
            if (scan.failed()) {
                take_failure(port, scan);
                continue;
            }
            // What a scan that could not finish has missed would pass for further fabrics, so the real scan comes
            // first.
            is_cut_short = !has_seen_all(scan);
            take_managers(scan);
            const Strings ports = scan.texts("reached_ports");
            const auto shared = std::ranges::find_if(ports, [&](auto& guid) { return reached_.contains(guid); });
            const int owner = shared == ports.end() ? 0 : reached_.at(*shared);
            if (shared == ports.end()) probes.push_back({port, ports, scan.has("master")});
            reached_[port.guid] = owner;
            for (const auto& guid : ports) reached_.emplace(guid, owner);
        }
        number_fabrics(probes);
        return is_cut_short || !probes.empty();
    }

    // A fabric that has come apart lives on in the part that has most of its ports.
    void number_fabrics(const std::vector<Probe>& probes) {
        std::vector<std::tuple<long, size_t, int>> claims;  // the shared ports' count, negated; the probe; the fabric
        for (size_t index = 0; index < probes.size(); ++index) {
            std::map<int, long> shared;
            for (const auto& guid : probes[index].ports) ++shared[known_fabric_of(guid)];
            shared.erase(0);
            for (const auto& [number, count] : shared) claims.emplace_back(-count, index, number);
        }
        std::sort(claims.begin(), claims.end());
        std::map<size_t, int> numbers, were_on;
        for (const auto& [count, index, number] : claims) {
            were_on.emplace(index, number);
            Fabric& fabric = fabric_numbered(job_, number);
            if (fabric.way.host.empty() && numbers.emplace(index, number).second) fabric.way = probes[index].from;
        }
        for (size_t index = 0; index < probes.size(); ++index) {
            const Probe& probe = probes[index];
            // The nightly check cannot know that a split is meant.
            const bool is_cut_off = were_on.contains(index) && (job_.settings.is_nightly() || !probe.has_master);
            if (numbers.contains(index)) {
                take_ports(numbers[index], probe.from, probe.ports);
            } else if (is_cut_off) {
                leave_out(probe, Unreached::Cause::cut_off, were_on[index]);
            } else if (count_fabrics(job_) >= kMostFabrics) {
                leave_out(probe, Unreached::Cause::too_many, 0);
            } else {
                // A number is never given twice, since its files stay.
                const int number =
                    known_.empty() && job_.state.fabrics.size() <= 1 && fabric_numbered(job_, 1).way.host.empty()
                        ? 1
                        : job_.state.fabrics.back().number + 1;
                fabric_numbered(job_, number).way = probe.from;
                take_ports(number, probe.from, probe.ports);
            }
        }
    }

    void leave_out(const Probe& probe, Unreached::Cause cause, int fabric) {
        const std::set<std::string> guids(probe.ports.begin(), probe.ports.end());
        for (const ScanPort& port : ports_) {
            if (guids.contains(port.guid)) unreached_by(cause, fabric).ports.push_back(port);
        }
    }

    Unreached& unreached_by(Unreached::Cause cause, int fabric) {
        for (Unreached& group : survey_.unreached) {
            if (group.cause == cause && group.fabric == fabric) return group;
        }
        return survey_.unreached.emplace_back(Unreached{cause, fabric, "", {}});
    }

    void list_unreached() {
        for (const ScanPort& port : ports_) {
            if (is_reached(port) || gone_.contains(port.guid) || port.device.empty()) continue;
            const auto failures = failures_.find(likeness_of(port));
            Unreached& group =
                failures != failures_.end()
                    ? unreached_by(Unreached::Cause::scan_failed, known_fabric_of(port.guid))
                    : unreached_by(is_unfinished_ ? Unreached::Cause::scan_unfinished : Unreached::Cause::too_many, 0);
            if (group.failure.empty() && failures != failures_.end()) group.failure = failures->second.first;
            group.ports.push_back(port);
        }
        job_.state.has_unreached = !survey_.unreached.empty();
    }

    Job& job_;
    Scan kind_;
    const Strings& names_;
    std::vector<ScanPort> ports_;
    std::map<std::string, int> known_;               // by GUID: the fabric that it was last found on
    std::map<std::string, int> reached_;             // the same, in this survey; 0 if that has no number
    std::set<std::string> gone_;                     // ports that turned out to have no link
    std::multimap<std::string, std::string> twins_;  // by GUID: the others of the same physical port
    std::map<int, ModuleResult> set_aside_;          // by fabric: a scan that may be of an island
    std::map<std::string, Failures> failures_;
    std::string retried_;
    size_t probed_ = 0;
    bool lost_manager_ = false, is_unfinished_ = false;
    Survey survey_;
};

}  // namespace

Survey survey_fabrics(Job& job, Scan kind, const Strings& names) {
    if (!job.state.uses_manager) return {{}, {}, {{{"failed", true}, {"msg", "No host of this run can scan it."}}}};
    if (!names_own_port(job)) return Surveyor(job, kind, names).run();
    const ScanPort from{job.state.manager};
    ModuleResult scan = scan_fabric(job, kind, 1, from, names);
    if (scan.failed() && !scan.has("verdict")) return {{}, {}, std::move(scan)};
    return {{{1, from, std::move(scan)}}, {}, {}};
}

}  // namespace ibkit::bringup
