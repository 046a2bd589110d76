#pragma once

#include <set>

#include "fabric/checks/plan_scope.h"
#include "fabric/graph.h"
#include "fabric/names.h"
#include "fabric/vocabulary.h"
#include "results/checks.h"
#include "results/finding.h"
#include "results/not_checked.h"

// What the checks of a fabric work on, and what they add to.
namespace ibkit::fabric {

struct NamedFabric {
    NamedFabric(Topology read, const NameMap& map) : topology(std::move(read)), names(topology, map) {}
    NamedFabric(const NamedFabric&) = delete;
    NamedFabric& operator=(const NamedFabric&) = delete;

    Topology topology;
    Names names;
};

// Of the fabric, or of the plan or an earlier scan where the fabric lacks it. Port 0 stands for the whole node.
struct End {
    const NamedFabric* fabric;
    PortRef port;
    std::optional<PortRef> belongs = {};  // where its plug is to go, if it is in the wrong port

    const Port* find() const { return fabric->topology.node(port).find_port(port.port); }
};
using Place = std::vector<End>;  // one cable, or one node

struct Fault {
    Finding finding;
    std::vector<Place> places = {};
    std::optional<std::string> acknowledged = {};  // the reason
    std::vector<Place> missing = {};  // of a switch that is not there: its cables, and those of what lay behind it
};

struct Acknowledgement {
    std::optional<std::string> node;
    std::optional<uint8_t> port;
    std::optional<std::string> check;
    std::string reason;
    bool used = false;
};

class Assessment {
  public:
    explicit Assessment(const NamedFabric& checked)
        : fabric(checked), topology(checked.topology), names(checked.names) {}

    const NamedFabric& fabric;
    const Topology& topology;
    const Names& names;
    std::vector<Fault> faults;
    Strings not_checked;
    Strings checked;      // what ran, such as "rails": by that the report tells mended from not looked at
    std::string history;  // the links' past as JSON, if there is a history
    std::map<std::string, SkipCause> skip_causes;  // of those lines that the report words for itself, or leaves out

    // What the comparisons with the plan and the earlier scan leave for the later checks.
    std::optional<PlanScope> plan_scope;    // if there is a plan
    PortSet explained;                      // ports whose trouble a finding has already put down to its cause
    PortSet misplaced;                      // by Cable::one: links that are to go, whatever their rate
    std::map<PortRef, Rate> planned_rates;  // by Cable::one
    std::set<std::string> hosts_with_losses;

    void add(std::string check, Severity severity, std::string message, std::vector<Place> places = {});
    // Adds a finding, and marks its ports as explained.
    void explain(std::string check, Severity severity, std::string message, std::vector<Place> places);
    void leave_out(std::string line, SkipCause cause);
    // Adds a finding whose message starts with the cable at `port`.
    void add_at(PortRef port, std::string check, Severity severity, std::string_view what);

    Place cable_at(PortRef port) const;
    std::string link_at(PortRef port) const;
    // The fabric's ports that a fault is about.
    std::vector<PortRef> ports_of(const Fault& fault) const;

    // Marks the faults that `known` covers, and puts the worst first.
    void conclude(std::vector<Acknowledgement>& known);
    // Without the acknowledged ones.
    Findings findings() const;
};

// Of equally common values, the greatest. `counts` must not be empty.
template <typename Value>
Value most_common(const std::map<Value, size_t>& counts) {
    return std::max_element(counts.rbegin(), counts.rend(),
                            [](const auto& a, const auto& b) { return a.second < b.second; })
        ->first;
}

}  // namespace ibkit::fabric
