#include "fabric/task/history_check.h"

#include "fabric/port_options.h"
#include "fabric/task/memory.h"
#include "fabric/task/paths.h"

namespace ibkit::fabric {
namespace {

constexpr size_t kPastsInSnapshot = 1000, kPastsInResult = 20;

uint64_t time_of_scan(const Topology& topology) {
    return topology.scanned_at.value_or(std::chrono::sys_seconds()).time_since_epoch().count();
}

Strings nodes_in(const Strings& ports) {
    Strings nodes;
    for (const auto& port : ports) {
        if (lower(port) != "all") nodes.push_back(port.substr(0, lower(port).rfind(" port ")));
    }
    return nodes;
}

}  // namespace

HistoryCheck::HistoryCheck(Task& task, const IbFabricOptions& options) : task_(task), options_(options) {
    const auto path = absolute_path(options.history);
    if (!path) return;
    known_.restarted = restarted_on_purpose(options);
    for (const auto& host : options.host_boots) {
        for (const auto& guid : host.guids)
            known_.boots[read_guid(host.place_of(host.guids), guid)] = std::max<uint32_t>(digest_of(host.boot_id), 1);
    }
    file_.emplace(task, *path);
}

std::string HistoryCheck::why_not_recorded(const Topology& topology) const {
    if (!history_) return file_ ? file_->trouble() : "";
    if (!topology.unfinished.empty()) return "the scan did not get everywhere, so the history stays as it is.";
    bool has_counters = false;
    for_each_port(topology, [&](PortRef, const Port& port) { has_counters |= port.counters != nullptr; });
    if (!has_counters || !topology.scanned_at) return "the history takes a scan that reads the error counters.";
    if (!may_be_history_of(*history_, topology)) return "the history is of another fabric. Give each its own file.";
    // A live scan has waited for its turn, so it is the later one whatever the clock says.
    if (options_.source && time_of_scan(topology) < history_->scanned_at)
        return "source is older than the history's last scan.";
    return "";
}

LinkPasts HistoryCheck::record(Assessment& assessment, const Request& request) {
    if (!file_) return {};
    const Topology& topology = assessment.topology;
    history_ = file_->read();
    if (const std::string why = why_not_recorded(topology); !history_ || !why.empty()) {
        assessment.not_checked.push_back(cat("Repeated flaps: ", why));
        return {};
    }
    if (history_->scanned_at == 0) {
        assessment.not_checked.push_back(cat(
            "Repeated flaps: ", file_->trouble().empty() ? "the history starts with this scan." : file_->trouble()));
    } else {
        assessment.checked.emplace_back("history");
    }

    KnownDevices devices;
    if (!request.accept_mended.empty() || !request.maintenance.empty()) devices.add(topology, assessment.names);
    known_.maintenance = NamedPorts(devices.resolve(request.maintenance));
    known_.mended = NamedPorts(devices.resolve(request.accept_mended));
    if (const Strings unknown = devices.unmatched(nodes_in(request.accept_mended));
        !unknown.empty() && options_.one_of_several != true)
        task_.warn(cat("accept_mended names ", some_of(unknown), ", which the fabric lacks. Correct it."));
    if (!known_.mended.empty()) {
        assessment.not_checked.push_back(
            cat("Flaps so far at ", some_of(request.accept_mended), ": accept_mended is set. Give it only once."));
    }
    is_recorded_ = !options_.source || time_of_scan(topology) > history_->scanned_at || !known_.mended.empty();
    links_ = is_recorded_ ? record_scan(*history_, assessment.fabric, known_) : followed_links(*history_, topology);
    describe(assessment);
    return judge_pasts(links_, topology, history_->scanned_at);
}

void HistoryCheck::describe(Assessment& assessment) {
    if (!history_) return;
    Json pasts = describe_pasts(*history_, links_, assessment.names, kPastsInSnapshot);
    assessment.history = to_text(pasts);
    auto& links = pasts["links"].get_ref<Json::array_t&>();
    links.resize(std::min(links.size(), kPastsInResult));
    task_.result["history"] = std::move(pasts);
}

void HistoryCheck::write(const Topology& topology) {
    if (!is_recorded_ || !file_ || !history_) return;
    take_readings(links_, topology);
    file_->write(*history_);
}

}  // namespace ibkit::fabric
