#include "bringup/disruption.h"

#include "bringup/stage.h"

namespace ibkit::bringup {
namespace {

bool is_ours(Drain drain) { return drain != Drain::none && drain != Drain::found_drained; }

// The stages that the host must have got through.
Strings stages_due(Job& job) {
    const Record* scope = job.cluster.fabric().find("scope");
    Strings due;
    for (const Stage& stage : all_stages()) {
        const bool is_skipped = scope != nullptr && has_item(scope->data.skipped_stages, stage.name);
        if (stage.is_of_hosts && !is_skipped && (job.settings.in_workflow || job.settings.runs(stage.name)))
            due.push_back(stage.name);
    }
    return due;
}

bool is_at(const ClusterHost& host, const Location& location) {
    return location.host == host.name ||
           std::ranges::any_of(location.ends, [&](const FabricEnd& end) { return host.goes_by(end.node); });
}

// What the fabric's records say against hosts, looked up once for all of them.
class FabricEvidence {
  public:
    explicit FabricEvidence(Job& job) {
        const auto& records = job.cluster.fabric().records;
        for (const auto& [stage, record] : records) {
            // The last scan has all that the earlier ones found and that still holds.
            const bool is_outdated = stage == "master" || (stage == "discover" && records.contains("health"));
            for (const Finding& finding : record.data.findings) {
                if (finding.severity == Severity::error && !is_outdated) errors_.push_back(&finding.location);
            }
            for (const VersionRow& row : record.data.versions) {
                if (row.status == VersionStatus::failed) cut_off_.insert(row.cuts.begin(), row.cuts.end());
            }
            for (const MeasuredPort& port : record.data.ports) {
                bool& is_good = measured_.try_emplace(port.port.host, true).first->second;
                is_good &= port.status == MeasuredStatus::good;
            }
            broke_off_ |= record.data.stopped && record.data.disturbed;
        }
    }

    bool clears(const ClusterHost& host, bool must_be_measured) const {
        const auto measured = measured_.find(host.name);
        return !broke_off_ && (measured == measured_.end() ? !must_be_measured : measured->second) &&
               !cut_off_.contains(lower(host.name.substr(0, host.name.find('.')))) &&
               std::ranges::none_of(errors_, [&](const Location* location) { return is_at(host, *location); });
    }

  private:
    std::vector<const Location*> errors_;
    std::set<std::string> cut_off_;
    std::map<std::string, bool> measured_;  // whether all of the host's ports are good
    bool broke_off_ = false;
};

bool passed_its_stages(const ClusterHost& host, const Strings& due) {
    return host.objection.empty() && std::ranges::all_of(due, [&](const std::string& stage) {
               const Record* record = host.find(stage);
               return record != nullptr && record->ok() && !has_error(record->data.findings);
           });
}

}  // namespace

Clearance may_disturb(Job& job, const ClusterHost& host) {
    if (!job.cluster.is(host.name, Standing::in_run) || host.variables.values.empty()) return Clearance::never;
    if (job.settings.check_mode || !host.variables.is_on("infiniband_drain_tasks")) return Clearance::go;
    if (host.drain == Drain::drained || host.drain == Drain::found_drained) return Clearance::go;
    const bool cannot_be_drained = host.drain == Drain::attempted || job.cluster.member(host.name).is_lost;
    return cannot_be_drained ? Clearance::never : Clearance::drain_first;
}

Call drain_note(const Job& job, const ClusterHost& host, Drain drain) {
    std::vector<Record> note;
    if (is_ours(drain)) {
        note.push_back({drain == Drain::left_earlier ? "" : job.state.run, "drain", host.name,
                        drain == Drain::drained ? RecordStatus::ok : RecordStatus::failed});
    }
    return {"ib_record drain", {{"scope", "drain"}, {"records", as_json(note)}, {"replace", true}, {"read", false}}};
}

void add_drain(Job& job, const ClusterHost& host, Order& order) {
    if (may_disturb(job, host) != Clearance::drain_first) return;
    order["drain"] = {{drain_note(job, host, Drain::attempted)}};
    order["drained"] = {};
    order["found_drained"] = {{drain_note(job, host, Drain::found_drained)}};
}

void order_drains(Job& job, const std::vector<ClusterHost*>& hosts) {
    for (const ClusterHost* host : hosts) {
        Order order;
        add_drain(job, *host, order);
        if (!order.empty()) job.order(host->name, order);
    }
    add_idle_host(job);
}

void take_drain_replies(ClusterHost& host, const Replies& replies) {
    if (!replies.has("drain") || replies["drain"]["ib_record drain"].failed()) return;
    host.has_drain_note = true;
    host.drain = replies.has("drained")         ? Drain::drained
                 : replies.has("found_drained") ? Drain::found_drained
                                                : Drain::attempted;
}

void fail_unless_drained(Job& job, ClusterHost& host, const Replies& replies) {
    if (may_disturb(job, host) == Clearance::go) return;
    const ModuleResult failure = replies.failure.value_or(ModuleResult());
    job.fail(host, {{{"connection_lost", failure.connection_lost()},
                     {"msg", "It could not be drained: " + failure.message()}}});
}

void order_resumes(Job& job, const Strings& hosts) {
    if (job.settings.check_mode || (job.settings.report_follows() && job.is_halted())) return;
    const Strings due = stages_due(job);
    const FabricEvidence evidence(job);
    for (const auto& name : hosts) {
        const ClusterHost& host = job.cluster.host(name);
        if (host.drain != Drain::drained || may_disturb(job, host) != Clearance::go) continue;
        if (!host.variables.is_on("infiniband_resume_tasks") || !passed_its_stages(host, due)) continue;
        if (evidence.clears(host, has_item(due, "verify")))
            job.order(name, {{"resume", {{drain_note(job, host, Drain::none)}}}});
    }
}

void take_resume(Job& job, ClusterHost& host, const Replies& replies) {
    if (replies.has("resume")) {
        host.drain = Drain::none;
        host.has_drain_note = replies["resume"]["ib_record drain"].failed();
        return;
    }
    host.drain = Drain::attempted;  // so that it is not tried twice
    host.records["resume"] = {host.run, "resume", host.name, RecordStatus::failed,
                              "It could not be resumed: " + replies.failure.value_or(ModuleResult()).message()};
    job.warn(cat(host.name, ": ", host.records["resume"].message));
}

Strings left_drained(Job& job) {
    Strings names;
    for (const ClusterHost* host : job.cluster.in_run()) {
        if (is_ours(host->drain)) names.push_back(host->name);
    }
    return names;
}

void add_idle_host(Job& job) {
    Strings& hosts = job.state.play.hosts;
    if (hosts.empty()) hosts = job.state.ordered;
    const std::set<std::string> busy(hosts.begin(), hosts.end());
    const auto idle = std::ranges::find_if(job.cluster.members(), [&](const Cluster::Member& member) {
        return member.standing != Standing::outside_limit && !member.is_lost && !busy.contains(member.name);
    });
    if (!hosts.empty() && idle != job.cluster.members().end()) hosts.push_back(idle->name);
}

}  // namespace ibkit::bringup
