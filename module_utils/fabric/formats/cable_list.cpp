#include "fabric/formats/cable_list.h"

#include <cstring>

#include "fabric/formats/cells.h"
#include "fabric/untrusted_text.h"
#include "fabric/vocabulary.h"

namespace ibkit::fabric {

std::string as_cell(const std::string& name) {
    const size_t plain = std::min(name.find_first_not_of("=+-@#' "), name.size());
    return printable(name.substr(0, plain), "=+-@#' ") + printable(name.substr(plain), cat(sheet::kSeparators, "\""));
}

std::string render_cable_list(const Topology& topology, const Names& names) {
    const auto guid_of = [&](PortRef end) {
        const auto guids = guids_of(topology.node(end));
        return guids.empty() ? "" : guids.front().text();
    };
    const auto node_of = [&](PortRef end) {
        return names.name(end.node).empty() ? guid_of(end) : as_cell(names.name(end.node));
    };
    const auto end_of = [&](PortRef end) { return cat(node_of(end), ",", end.port); };
    Strings rows;
    for (auto [one, other] : topology.cables()) {
        if (is_internal(topology, {one, other})) continue;
        const auto rank = [&](PortRef end) { return std::pair(!topology.node(end).is_switch(), end_of(end)); };
        if (rank(other) < rank(one)) std::swap(one, other);
        Rate rate = Rate::of(topology.port(one));
        if (topology.port(one).planes) rate.lanes.reset();  // a lost plane is not to become the plan
        rows.push_back(cat(end_of(one), ",", end_of(other), ",", rate.speed ? rate.text() : "", ",", guid_of(one), ",",
                           guid_of(other), ",", name_of(topology.node(one).kind), ",",
                           name_of(topology.node(other).kind), "\n"));
    }
    std::ranges::sort(rows, [](const auto& a, const auto& b) { return ::strverscmp(a.c_str(), b.c_str()) < 0; });
    return cat("node,port,peer,peer_port,rate,node_guid,peer_guid,node_type,peer_type\n", join(rows, ""));
}

}  // namespace ibkit::fabric
