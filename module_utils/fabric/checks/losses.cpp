#include "fabric/checks/losses.h"

#include "fabric/checks/absences.h"
#include "fabric/checks/plan_scope.h"
#include "fabric/device_names.h"

namespace ibkit::fabric {
namespace {

using CableSet = std::set<Cable>;

CableSet absent_cables(const NamedFabric& earlier, const NamedFabric& now, const Matching& matching) {
    // A cable that was moved at both ends still serves the same host, or joins the same switches.
    const auto purpose = [&](const NamedFabric& fabric, const Cable& cable, const auto& locate) {
        Strings nodes;
        for (const PortRef end : {cable.one, cable.other}) {
            const std::optional<PortRef> found = locate(end);
            const std::string& host = found ? now.names.host(found->node) : fabric.names.host(end.node);
            if (!host.empty()) return cat("host ", host);
            nodes.push_back(found ? cat(found->node) : "gone");
        }
        std::ranges::sort(nodes);
        return join(nodes);
    };
    CableSet absent;
    std::set<PortRef> taken;  // the ends of today's cables that stand for an earlier one
    for (const Cable& cable : earlier.topology.cables()) {
        bool plugged = is_internal(earlier.topology, cable);
        for (const PortRef end : {cable.one, cable.other}) {
            const auto found = matching.locate(end);
            const Port* port = found ? now.topology.node(*found).find_port(found->port) : nullptr;
            if (!found || port == nullptr || !port->peer) continue;
            plugged = true;
            taken.insert(*found);
        }
        if (!plugged) absent.insert(cable);
    }
    if (absent.empty()) return absent;
    std::map<std::string, size_t> added;
    for (const Cable& cable : now.topology.cables()) {
        if (!taken.contains(cable.one) && !taken.contains(cable.other))
            ++added[purpose(now, cable, [](PortRef end) { return end; })];
    }
    std::erase_if(absent, [&](const Cable& cable) {
        size_t& count = added[purpose(earlier, cable, [&](PortRef end) { return matching.locate(end); })];
        return count > 0 && count-- > 0;
    });
    return absent;
}

// What lay behind a node whose removal was accepted has gone with it.
void drop_unreachable(CableSet& cables, const Topology& earlier, const Matching& matching) {
    std::vector<bool> reached(earlier.nodes.size());
    for (uint32_t node = 0; node < reached.size(); ++node) reached[node] = matching.is_present(node);
    for (bool progress = true; progress;) {
        progress = false;
        for (const auto& [one, other] : cables) {
            if (reached[one.node] == reached[other.node]) continue;
            reached[one.node] = reached[other.node] = true;
            progress = true;
        }
    }
    std::erase_if(cables, [&](const Cable& cable) { return !reached[cable.one.node]; });
}

class CableLayer {
  public:
    explicit CableLayer(Topology& topology) : topology_(topology) {
        for (uint32_t node = 0; node < topology.nodes.size(); ++node)
            nodes_.emplace(std::pair(topology.nodes[node].guid, topology.nodes[node].description), node);
    }

    std::optional<Cable> lay(const LostCable& cable) {
        const PortRef one = port_for(cable.one);
        const PortRef other = port_for(cable.other);
        if (topology_.port(one).peer || topology_.port(other).peer) return std::nullopt;
        topology_.port(one).peer = other;
        topology_.port(other).peer = one;
        return Cable{one, other};
    }

  private:
    PortRef port_for(const RememberedEnd& end) {
        const auto [entry, added] = nodes_.emplace(std::pair(end.guid, end.description), topology_.nodes.size());
        Node& node = added ? topology_.nodes.emplace_back() : topology_.nodes[entry->second];
        node.kind = end.kind;
        node.guid = end.guid;
        node.description = end.description;
        Port& port = node.ensure_port(end.port);
        if (!port.guid) port.guid = end.port_guid;
        return {entry->second, end.port};
    }

    Topology& topology_;
    std::map<std::pair<std::optional<Guid>, std::string>, uint32_t> nodes_;
};

RememberedEnd remembered_end(const Topology& topology, PortRef end) {
    const Node& node = topology.node(end);
    const Port* port = node.find_port(end.port);
    return {node.kind, node.guid, port != nullptr ? port->guid : std::nullopt, node.description, end.port};
}

}  // namespace

Topology with_lost_cables(Topology earlier) {
    const std::vector<LostCable> lost = std::exchange(earlier.lost, {});
    CableLayer layer(earlier);
    for (const LostCable& cable : lost) layer.lay(cable);
    return earlier;
}

bool may_be_same_fabric(const Topology& earlier, const Topology& now) {
    const auto guids = [](const Topology& topology, bool of_switches) {
        std::set<Guid> all;
        for_each_port(topology, [&](PortRef ref, const Port& port) {
            const Node& node = topology.node(ref);
            const auto guid = node.is_switch() ? node.guid : port.guid;
            if (guid && port.peer && node.is_switch() == of_switches) all.insert(*guid);
        });
        return all;
    };
    const auto common = [](const std::set<Guid>& one, const std::set<Guid>& other) -> size_t {
        return std::ranges::count_if(one, [&](Guid guid) { return other.contains(guid); });
    };
    const auto switches = guids(now, true);
    if (common(guids(earlier, true), switches) > 0) return true;
    const auto before = guids(earlier, false);
    const auto today = guids(now, false);
    if (!now.unfinished.empty()) return switches.empty() || common(before, today) > 0;
    return 2 * common(before, today) > std::min(before.size(), today.size());
}

Losses::Losses(const NamedFabric& earlier, const NamedFabric& now, const NamedFabric* plan, const Strings& accepted,
               const NameMap& name_map) {
    const Matching matching(earlier, now);
    CableSet cables = absent_cables(earlier, now, matching);
    // The plan says what should be there, but of the cables that it leaves out only the earlier scan can tell.
    const auto scope = plan != nullptr ? std::optional(PlanScope(plan->topology, plan->names)) : std::nullopt;
    const bool fills_gaps = scope && !scope->divide(earlier.topology).left_out.empty();
    is_reported_ = !scope || fills_gaps;
    // After a scan that did not finish, most of these are only unseen.
    if (!cables.empty() && now.topology.unfinished.empty()) {
        const NamedPorts given_up(accepted);
        const auto planned = !is_reported_ ? std::optional(Matching(*plan, earlier)) : std::nullopt;
        const auto is_given_up = [&](PortRef end) {
            const auto found = matching.locate(end);
            return given_up.has(earlier.names, end) || (found && given_up.has(now.names, *found)) ||
                   (planned && !planned->is_planned(end.node));
        };
        std::erase_if(cables, [&](const Cable& cable) { return is_given_up(cable.one) || is_given_up(cable.other); });
        drop_unreachable(cables, earlier.topology, matching);
    }
    if (fills_gaps) std::erase_if(cables, [&](const Cable& cable) { return scope->covers(earlier.topology, cable); });
    Topology gone;
    CableLayer layer(gone);
    const auto end_of = [&](PortRef end) {
        const auto found = matching.locate(end);
        return found ? remembered_end(now.topology, *found) : remembered_end(earlier.topology, end);
    };
    for (const Cable& cable : cables) {
        const auto laid = layer.lay({end_of(cable.one), end_of(cable.other)});
        present_.resize(gone.nodes.size());
        if (!laid) continue;
        if (const auto found = matching.locate(cable.one)) present_[laid->one.node] = found->node;
        if (const auto found = matching.locate(cable.other)) present_[laid->other.node] = found->node;
    }
    gone_.emplace(std::move(gone), name_map);
}

void Losses::report(Assessment& assessment) const {
    if (!gone_ || !is_reported_) return;
    if (!assessment.topology.unfinished.empty())
        return assessment.not_checked.push_back("Nodes and cables that are gone: the scan did not get everywhere.");
    assessment.checked.emplace_back("earlier_scan");
    const Matching matching(*gone_, assessment.fabric, present_);
    Absences absences(assessment, *gone_, matching, Absences::Source::earlier_scan);
    for (const auto& [one, other] : gone_->topology.cables()) {
        if (present_[one.node] && present_[other.node])
            absences.report_cable({absences.end_for(one), absences.end_for(other)});
        for (const PortRef end : {one, other}) assessment.hosts_with_losses.insert(gone_->names.host(end.node));
    }
    absences.report_nodes();
}

std::vector<LostCable> Losses::to_remember() const {
    std::vector<LostCable> all;
    if (!gone_) return all;
    for (const auto& [one, other] : gone_->topology.cables())
        all.push_back({remembered_end(gone_->topology, one), remembered_end(gone_->topology, other)});
    return all;
}

}  // namespace ibkit::fabric
