#include "fabric/task/physical_check.h"

#include "fabric/checks/cable_details.h"
#include "fabric/panel.h"
#include "fabric/physical/down_reasons.h"
#include "fabric/physical/switch_health.h"
#include "fabric/tool_keys.h"

namespace ibkit::fabric {
namespace {

std::string why_in_words(std::optional<Unread> why, bool mstlink_tried_all) {
    const char* other_way = mstlink_tried_all ? "" : " With cable_details set to all, mstlink tries each.";
    if (!why) return "the snapshot has none.";
    switch (*why) {
        case Unread::out_of_time:
            return "the time was up. Raise cable_details_seconds, and if need be scan_seconds.";
        case Unread::no_lid:
            return "there is no LID of its own to ask. That takes a subnet manager.";
        case Unread::other_vendor:
            return "only NVIDIA's devices tell them.";
        case Unread::silent:
            return cat("no answer to NVIDIA's management packets, as with a vendor key.", other_way);
        case Unread::refused:
            break;
    }
    return cat("the firmware refuses to tell them.", other_way);
}

struct UnreadLinks {
    size_t count = 0;
    std::set<std::string> devices;

    std::string text() const {
        return cat(counted(count, "link"), " (", some_of({devices.begin(), devices.end()}, 2), ")");
    }
};

}  // namespace

PhysicalCheck::PhysicalCheck(Request& request, bool is_live) : request_(request) {
    if (!is_live || !request.cables.wanted) return;
    PhysicalReader& reader = reader_.emplace(request.scan, request.cables.time_limit,
                                             Transport::Clock::now() + request.master_timeout + request.scan.deadline);
    request.scan.at_first_sample = [&reader](MadWindow& window, const Topology& found) {
        reader.sample(window, found);
    };
}

void PhysicalCheck::read(Topology& topology) {
    if (reader_) topology.physical = std::make_shared<PhysicalLayer>(reader_->read(topology));
    if (!request_.cables.wanted) topology.physical.reset();
}

void PhysicalCheck::judge(Assessment& assessment, const Host& host, const Memory& memory) {
    const Topology& topology = assessment.topology;
    if (!topology.physical) {
        return assessment.not_checked.push_back(
            cat("Bit error rates: ", request_.cables.wanted ? "they take a scan." : "cable_details is never."));
    }
    PhysicalLayer& layer = *topology.physical;
    if (reader_) {
        PhysicalReader& reader = *reader_;
        add_down_reasons(assessment, reader);
        read_with_mstlink(
            assessment, host.tools,
            {request_.cables.all, reader.time_left(), request_.scan.m_key != 0 ? why_tools_lack_m_key(host) : "",
             [&](PortRef port) { return reader.answers(topology, port); }},
            layer);
    }
    note_unread(assessment, layer);
    const Baseline* since = memory.counters();
    check_cables(assessment, layer, request_.cables.max_ber, since != nullptr ? &since->error_counts() : nullptr);
    check_switch_health(assessment, layer.switches);
}

void PhysicalCheck::note_unread(Assessment& out, const PhysicalLayer& layer) const {
    std::map<std::optional<Unread>, UnreadLinks> without_rates;
    UnreadLinks without_plug;
    for (const Cable& cable : out.topology.cables()) {
        if (is_internal(out.topology, cable)) continue;
        std::set<UnreadLinks*> lists;
        for (const PortRef port : {cable.one, cable.other}) {
            const CableEnd* end = layer.find(port);
            UnreadLinks* list = &without_plug;
            if (end == nullptr || !end->has_rates()) {
                list = &without_rates[reader_ ? std::optional(reader_->why_unread(out.topology, port)) : std::nullopt];
            } else if (end->has_plug() || is_backplane(out.topology, cable)) {
                continue;
            }
            list->devices.insert(out.names.label(port.node));
            if (lists.insert(list).second) ++list->count;
        }
    }
    for (const auto& [why, links] : without_rates)
        out.not_checked.push_back(cat("Bit error rates on ", links, ": ", why_in_words(why, request_.cables.all)));
    if (without_plug.count == 0) return;
    out.not_checked.push_back(cat("The plugs' temperature and optical power on ", without_plug,
                                  ": the device did not tell them within cable_details_seconds."));
}

}  // namespace ibkit::fabric
