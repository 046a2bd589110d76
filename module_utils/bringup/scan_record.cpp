// The record of a survey: its scans, and the findings that no one scan can make.
#include "bringup/fabrics.h"
#include "bringup/survey.h"
#include "fabric/device_names.h"
#include "report/wording.h"
#include "results/module_results.h"

namespace ibkit::bringup {
namespace {

std::string ports_in_words(const std::vector<ScanPort>& ports) {
    std::map<std::string, Strings> hosts;
    for (const ScanPort& port : ports) hosts[trim(HostPort{"", port.device, port.port}.text())].push_back(port.host);
    Strings groups;
    for (const auto& [device, names] : hosts) groups.push_back(cat(device, " of ", report::fold_names(names)));
    return some_of(groups, 4, "; ");
}

class ScanRecorder {
  public:
    ScanRecorder(Job& job, Survey& survey, Scan kind) : job_(job), survey_(survey), kind_(kind) {
        const Json& own = job.variables()["infiniband_fabric_options"];
        const Json& given =
            own.contains("acknowledged") ? own["acknowledged"] : job.variables()["infiniband_acknowledged"];
        if (!given.is_null()) acknowledged_ = as_list(given);
    }

    void fill(Record& record) {
        if (!names_own_port(job_)) {
            drop_cut_off_parts_of_plan();
            for (const Unreached& group : survey_.unreached) add_unreached(group);
            add_unscanned_fabrics();
            add_absent_managers();
            if (kind_ != Scan::master) add_missing_parts_of_plan();
            if (kind_ != Scan::master) warn_of_unused_acknowledgements();
        }
        add_unchecked_managers();
        if (!job_.state.absent_manager.empty() && kind_ == Scan::health)
            own_.skipped.push_back(cat("What only the manager host ", job_.state.absent_manager,
                                       " remembers. Its next check covers the time since its last one."));
        for (const Scanned& scan : survey_.scans) add_scan(record, scan);

        const bool has_own = !own_.findings.empty() || !own_.acknowledged.empty() || !own_.port_guids.empty();
        if (record.scans.size() == 1 && record.scans[0].fabric == 1 && !has_own) {
            record.data = std::move(record.scans[0].data);
            record.data.port_guids.clear();
            record.data.skipped = std::move(own_.skipped);
            return record.scans.clear();
        }
        sort_worst_first(own_.findings);
        own_.verdict = from_name<VerdictKind>(verdict_of(own_.findings));
        for (const FabricScan& scan : record.scans) own_.verdict = std::max(own_.verdict, scan.data.verdict);
        record.data = std::move(own_);
    }

  private:
    void add_scan(Record& record, const Scanned& scan) {
        RecordData data = read_module_result(scan.result.json);
        for (const char* key : {"reached_ports", "plan_parts", "unused_acknowledgements", "history"})
            data.details.erase(key);
        data.port_guids = scan.result.texts("reached_ports");
        job_.state.has_scanned |= !data.written.empty();
        if (scan.result.failed()) job_.warn(record.message = scan.result.message());
        record.scans.push_back({scan.fabric, {scan.from.host, scan.from.device, scan.from.port}, std::move(data)});
    }

    // Gives whether it counts. An acknowledgement must name the check, and may name `subject` as its node.
    bool add(Finding finding, const std::string& subject) {
        for (size_t index = 0; index < acknowledged_.size(); ++index) {
            const Json& item = acknowledged_[index];
            if (!item.is_object() || item.value("check", Json()) != finding.check) continue;
            if (plain_text(item.value("node", Json(subject))) != subject) continue;
            used_.insert(index);
            own_.acknowledged.push_back({std::move(finding), plain_text(item.value("reason", Json("acknowledged")))});
            return false;
        }
        own_.findings.push_back(std::move(finding));
        return true;
    }

    // `port_guids` keeps their hosts from being resumed.
    void add_for_ports(const char* check, const std::string& message, const std::vector<ScanPort>& ports) {
        Finding finding{check, Severity::error, message};
        for (const ScanPort& port : ports)
            finding.location.ends.push_back({cat(port.host, " ", port.device), port.port});
        if (!add(std::move(finding), "")) return;
        for (const ScanPort& port : ports) own_.port_guids.push_back(port.guid);
    }

    static Strings found_parts(const Scanned& scan) {
        Strings names;
        for (const Json& part : scan.result["plan_parts"]) {
            if (part.at("found") == true) names.push_back(part.at("name"));
        }
        return names;
    }

    // What the plan joins to a larger fabric is no fabric of its own. That one's scan has named the missing cables.
    void drop_cut_off_parts_of_plan() {
        for (size_t index = survey_.scans.size(); index-- > 0;) {
            const Scanned& scan = survey_.scans[index];
            const Strings parts = found_parts(scan);
            const auto whole = std::ranges::find_if(survey_.scans, [&](const Scanned& other) {
                return other.result.has("master") && found_parts(other) == parts;
            });
            if (parts.empty() || scan.result.has("master") || whole == survey_.scans.end()) continue;
            Unreached group{Unreached::Cause::cut_off, whole->fabric, "", linked_ports(job_)};
            const Strings guids = scan.result.texts("reached_ports");
            std::erase_if(group.ports, [&](const ScanPort& port) { return !has_item(guids, port.guid); });
            survey_.unreached.push_back(std::move(group));
            Fabric& cut_off = fabric_numbered(job_, scan.fabric);
            cut_off.way = {};
            for (auto& guid : std::exchange(cut_off.ports, {}))
                fabric_numbered(job_, whole->fabric).ports.push_back(std::move(guid));
            job_.state.has_unreached = true;
            survey_.scans.erase(survey_.scans.begin() + static_cast<long>(index));
        }
    }

    void add_unreached(const Unreached& group) {
        const std::string start = cat("No scan reached ", counted(group.ports.size(), "port"), " with a link (",
                                      ports_in_words(group.ports), ")");
        std::string rest;
        switch (group.cause) {
            case Unreached::Cause::scan_unfinished:
                rest = ", since a scan could not finish. Run it again.";
                if (std::ranges::none_of(survey_.scans, [](auto& scan) { return scan.result["verdict"] == "fail"; }))
                    break;
                // That scan's own finding is the error.
                for (const ScanPort& port : group.ports) own_.port_guids.push_back(port.guid);
                return own_.skipped.push_back(cat(ports_in_words(group.ports), " (a scan could not finish)."));
            case Unreached::Cause::scan_failed:
                rest = cat(". ", group.failure, " Mend that, or put devices that are not the cluster's in ",
                           "infiniband_exclude_devices.");
                break;
            case Unreached::Cause::cut_off:
                rest =
                    cat(": they are cut off from the rest of fabric ", group.fabric, ". Check the cables between its ",
                        "switches. If they are to be a fabric of their own, give it a subnet manager and run the ",
                        "playbook discover.");
                break;
            case Unreached::Cause::too_many:
                rest =
                    cat(": a run looks for at most ", kMostFabrics, " fabrics. Check the cables between the switches, ",
                        "or put devices that are not the cluster's in infiniband_exclude_devices.");
                break;
        }
        add_for_ports(group.cause == Unreached::Cause::cut_off ? "ports_cut_off" : "ports_unreached", start + rest,
                      group.ports);
    }

    std::vector<ScanPort> ports_in_run_on(const Fabric& fabric) {
        const std::set<std::string> guids(fabric.ports.begin(), fabric.ports.end());
        std::vector<ScanPort> ports;
        for (const ClusterHost* host : job_.cluster.in_run()) {
            for (const PortFacts& port : host->is_unreachable ? std::vector<PortFacts>() : host->ports()) {
                if (port.is_cluster_port && guids.contains(port.guid))
                    ports.push_back({host->name, port.place.device, port.place.port, port.guid});
            }
        }
        return ports;
    }

    void add_unscanned_fabrics() {
        for (Fabric& fabric : job_.state.fabrics) {
            if (fabric.ports.empty() || !fabric.way.host.empty()) continue;
            const auto is_its = [&](const Unreached& group) {
                return group.fabric == fabric.number || group.cause == Unreached::Cause::scan_unfinished;
            };
            if (std::ranges::any_of(survey_.unreached, is_its)) continue;
            const auto ports = ports_in_run_on(fabric);
            if (is_accepted_as_removed(fabric)) {
                fabric = {fabric.number};
            } else if (ports.empty() || job_.settings.is_partial) {
                own_.skipped.push_back(cat("Fabric ", fabric.number, " (no host of this run has a link to it)."));
            } else {
                add_for_ports("fabric_gone",
                              cat("No port of fabric ", fabric.number, " has a link any more (", ports_in_words(ports),
                                  "). Check its switches' power. If it was removed on purpose, name fabric-",
                                  fabric.number, " once in infiniband_accept_removed."),
                              ports);
            }
        }
    }

    bool is_accepted_as_removed(const Fabric& fabric) {
        const Strings names =
            fabric::read_device_names(job_.variables()["infiniband_accept_removed"], "infiniband_accept_removed");
        return has_item(names, "all") || has_item(names, cat("fabric-", fabric.number));
    }

    std::set<std::string> reached_ports() const {
        std::set<std::string> reached;
        for (const Scanned& scan : survey_.scans) {
            for (auto& guid : scan.result.texts("reached_ports")) reached.insert(std::move(guid));
        }
        return reached;
    }

    // A scan that expects no manager takes any master.
    void add_unchecked_managers() {
        if (job_.settings.subnet_managers.empty() || job_.variables()["infiniband_fabric_options"].contains("managers"))
            return;
        const auto reached = reached_ports();
        Strings unknown;
        bool expects_one = names_own_port(job_);
        for (const auto& name : job_.settings.subnet_managers) {
            const Strings guids = guids_of_manager(job_, name);
            if (guids.empty()) unknown.push_back(name);
            expects_one |= std::ranges::any_of(guids, [&](auto& guid) { return reached.contains(guid); });
        }
        if (!unknown.empty()) {
            own_.skipped.push_back(
                cat("Which subnet managers run (the ports of ", report::fold_names(unknown), " are not known)."));
        } else if (!expects_one) {
            own_.skipped.emplace_back(
                "Which subnet managers run (no host of `ib_subnet_managers` is on a scanned fabric).");
        }
    }

    // A scan leaves out the managers that are not on its fabric.
    void add_absent_managers() {
        const auto reached = reached_ports();
        Strings absent;
        for (const auto& name : job_.settings.subnet_managers) {
            const Strings guids = job_.cluster.host(name).infiniband_guids();
            if (guids.empty() || has_item(job_.settings.maintenance, name)) continue;
            if (std::ranges::none_of(guids, [&](auto& guid) { return reached.contains(guid); })) absent.push_back(name);
        }
        // One outside a partial run may serve a fabric that no host of the run is on.
        if (reached.empty() || !survey_.unreached.empty() || count_fabrics(job_) > survey_.scans.size()) return;
        const bool are_all = absent.size() == job_.settings.subnet_managers.size();
        for (const auto& name : absent) {
            add({"manager_missing",
                 are_all ? Severity::error : Severity::warning,
                 cat(name, " is in the group ib_subnet_managers, but on no fabric. Check its link."),
                 {{name}}},
                name);
        }
    }

    void add_missing_parts_of_plan() {
        Strings found;
        for (const Scanned& scan : survey_.scans) {
            for (auto& name : found_parts(scan)) found.push_back(std::move(name));
        }
        for (const Json& part : survey_.scans.front().result["plan_parts"]) {
            const std::string name = part.at("name");
            if (has_item(found, name)) continue;
            if (job_.settings.is_partial || has_item(job_.settings.maintenance, name)) {
                own_.skipped.push_back(cat("The part of the plan with ", name, " (no host of this run is on it)."));
                continue;
            }
            add({"plan_part_missing",
                 Severity::error,
                 cat("The plan has ", name, " and what is cabled to it, but no scan found any of that. Check those ",
                     "switches' power, and that a host of the cluster has a link to them."),
                 {{}, {{name}}}},
                name);
        }
    }

    void warn_of_unused_acknowledgements() {
        for (size_t index = 0; index < acknowledged_.size(); ++index) {
            const auto is_unused = [&](const Scanned& scan) {
                const Json& unused = scan.result["unused_acknowledgements"];
                return std::find(unused.begin(), unused.end(), index) != unused.end();
            };
            if (!used_.contains(index) && std::ranges::all_of(survey_.scans, is_unused))
                job_.warn(cat("acknowledged[", index, "] covers no finding. Remove it if the fault is mended."));
        }
    }

    Job& job_;
    Survey& survey_;  // it loses the scans of parts that are cut off
    Scan kind_;
    Json acknowledged_ = Json::array();
    std::set<size_t> used_;
    RecordData own_;
};

}  // namespace

void record_scan(Job& job, const std::string& stage, Scan kind) {
    if (!job.variables().is_on("infiniband_scan_fabric") || (kind != Scan::master && job.lacks_master())) return;
    Survey survey = survey_fabrics(job, kind);
    Record& record = job.new_fabric_record(stage);
    if (survey.scans.empty()) {
        record.status = RecordStatus::failed;
        return job.warn(record.message = survey.failure.message());
    }
    ScanRecorder(job, survey, kind).fill(record);
    // Without a master this is the run's last scan, and the cables can be checked all the same.
    if (kind != Scan::master || job.lacks_master()) leave_for_command(job, survey);
}

}  // namespace ibkit::bringup
