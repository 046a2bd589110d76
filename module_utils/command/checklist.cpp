#include "command/checklist.h"

namespace ibkit::command {
namespace {

using Ends = std::vector<FabricEnd>;

const Strings kNotMendedAtTheRack{"counter_total",   "counter_saturated",  "counters_unread",
                                  "firmware_mixed",  "nodes_unnamed",      "duplicate_description",
                                  "manager_missing", "manager_unexpected", "source_incomplete"};
// Pulling the cable ends these findings too, and mends nothing.
const Strings kOfALink{"link_not_active", "link_degraded", "counter_growth", "cable_errors",
                       "cable_hot",       "route_broken",  "node_silent"};
// These may be mended by taking a node off the fabric.
const Strings kOfAStranger{"node_extra", "node_replaced", "duplicate_guid", "duplicate_lid"};
// The advice is to pull the cable, whatever else is wrong with it.
const Strings kUnplanned{"node_extra", "link_extra"};

// Each cable of a finding. One about anything else is a single place.
std::vector<Ends> places_of(const Finding& finding) {
    const Ends& ends = finding.location.ends;
    if (!check_named(finding.check).is(Check::ends_are_cables) || ends.size() < 2) return {ends};
    std::vector<Ends> places;
    for (const FabricEnd& end : ends) {
        if (places.empty() || places.back().size() == 2) places.emplace_back();
        places.back().push_back(end);
    }
    return places;
}

const FabricEnd& as_planned(const FabricEnd& end) { return end.belongs.empty() ? end : end.belongs[0]; }

// A cable is known by the ports where it belongs, so that it is ticked off while others of its finding are still wrong.
Ends keys_of_place(const Finding& finding, const Ends& place) {
    const bool is_cable = check_named(finding.check).is(Check::ends_are_cables);
    Ends keys;
    for (const FabricEnd& end : place) {
        // No label starts with a NUL.
        keys.push_back(is_cable ? as_planned(end)
                                : FabricEnd{cat(std::string(1, '\0'), finding.check, " ", end.node), end.port});
    }
    if (keys.empty()) keys.push_back({cat(std::string(1, '\0'), finding.check)});
    return keys;
}

std::string title_of(const Finding& finding, const Ends& place) {
    const Check check = check_named(finding.check);
    Strings ends;
    for (const FabricEnd& found : place) {
        const FabricEnd& end = as_planned(found);
        ends.push_back(end.label.empty() ? end.text() : cat(end.node, " port ", end.label));
    }
    const auto named = std::ranges::find_if(place, [](const FabricEnd& end) { return !end.cable_id.empty(); });
    if (check.is(Check::ends_are_cables) && place.size() == 2)
        return cat(join(ends, " <-> "), named == place.end() ? "" : cat(" (cable ", named->cable_id, ")"));
    return cat(check.title, ends.empty() ? "" : ": " + some_of(ends));
}

}  // namespace

Sighting::Sighting(const fabric::Assessment& assessment)
    : is_whole(assessment.topology.unfinished.empty()), has_plan(assessment.plan_scope.has_value()) {
    for (uint32_t index = 0; index < assessment.topology.nodes.size(); ++index) {
        const fabric::Node& node = assessment.topology.nodes[index];
        const std::string& label = assessment.names.label(index);
        SeenNode& seen = nodes_[label] = {node.guid, node.is_switch(), node.unanswered.empty(), {}};
        if (node.guid) labels_[*node.guid] = label;
        if (node.is_switch()) ++switches;
        for (const fabric::Port& port : node.ports) {
            const bool is_active = port.state.value_or(fabric::PortState::active) == fabric::PortState::active;
            if (port.peer) seen.ports[port.number] = {is_active, port.counters != nullptr};
        }
    }
}

const Sighting::SeenNode* Sighting::find(const std::string& label, const std::optional<fabric::Guid>& guid) const {
    auto found = nodes_.find(label);
    if (found == nodes_.end() && guid && labels_.contains(*guid)) found = nodes_.find(labels_.at(*guid));
    return found == nodes_.end() ? nullptr : &found->second;
}

bool is_awaited(const Finding& finding) {
    return finding.severity == Severity::error || !has_item(kNotMendedAtTheRack, finding.check);
}

void Checklist::note(Item& item, const Finding& finding, const Ends& place, const Sighting& sighting) {
    if (!std::exchange(item.has_finding, true)) {
        item.witnesses.clear();
        item.needs_link = item.may_lose_a_node = item.is_unplanned = false;
    }
    item.switches = sighting.switches;
    item.needs_link |= has_item(kOfALink, finding.check) && !place.empty() && place[0].port > 0;
    // These two findings also go when the subnet manager does.
    item.needs_active_link |= finding.check == "link_not_active";
    item.needs_counters |= finding.check == "counter_growth";
    item.may_lose_a_node |= has_item(kOfAStranger, finding.check);
    item.is_unplanned |= has_item(kUnplanned, finding.check);
    for (const FabricEnd& end : place) {
        if (const auto* node = sighting.find(end.node)) {
            item.witnesses.push_back({end, node->guid});
        } else if (finding.check == "node_replaced") {
            item.witnesses.push_back({end, std::nullopt});  // the planned node, which is yet to come
        }
    }
}

bool Checklist::is_shown_mended(const Item& item, const Sighting& sighting) {
    if (!sighting.is_whole) return false;
    // Nothing marks its place, so any switch that has dropped out may hide it.
    if (item.witnesses.empty()) return sighting.switches >= item.switches;
    size_t seen = 0, linked = 0;
    for (const auto& [end, guid] : item.witnesses) {
        const auto* node = sighting.find(end.node, guid);
        if (node == nullptr || !node->has_answered) continue;
        ++seen;
        const auto port = node->ports.find(end.port);
        if (port == node->ports.end()) continue;
        const auto [is_active, has_counters] = port->second;
        if ((is_active || !item.needs_active_link) && (has_counters || !item.needs_counters)) ++linked;
    }
    if (item.is_unplanned) return seen > 0;
    if (item.needs_link) return linked > 0;
    // The node that has come in a stranger's place may have any name.
    if (item.may_lose_a_node) return seen > 0 || sighting.switches >= item.switches;
    return seen == item.witnesses.size();
}

Checklist::Changes Checklist::update(const Findings& findings, const Sighting& sighting) {
    std::map<FabricEnd, size_t> positions;
    for (size_t index = 0; index < items_.size(); ++index) {
        items_[index].has_finding = false;
        for (const FabricEnd& key : items_[index].keys) positions.emplace(key, index);
    }
    Changes changes;
    for (const Finding& finding : findings) {
        if (!is_awaited(finding) || finding.check == "scan_unfinished") continue;
        bool is_news = false;
        for (const Ends& place : places_of(finding)) {
            const Ends keys = keys_of_place(finding, place);
            std::set<size_t> known;
            for (const FabricEnd& key : keys) {
                if (positions.contains(key)) known.insert(positions[key]);
            }
            if (known.empty()) {
                known.insert(items_.size());
                for (const FabricEnd& key : keys) positions.emplace(key, items_.size());
                items_.push_back({title_of(finding, place), {keys.begin(), keys.end()}});
            }
            for (const size_t index : known) {
                note(items_[index], finding, place, sighting);
                is_news |= items_[index].checks.insert(finding.check).second;
            }
        }
        if (is_news) changes.added.push_back(finding);
    }
    std::erase_if(items_, [&](const Item& item) {
        const bool is_mended = !item.has_finding && is_shown_mended(item, sighting);
        if (is_mended) changes.mended.push_back(item.title);
        return is_mended;
    });
    return changes;
}

Strings Checklist::unconfirmed() const {
    Strings titles;
    for (const Item& item : items_) {
        if (!item.has_finding) titles.push_back(item.title);
    }
    return titles;
}

}  // namespace ibkit::command
