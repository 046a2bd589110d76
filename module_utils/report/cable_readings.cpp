#include "report/cable_readings.h"

#include "fabric/physical/inventory.h"
#include "fabric/physical/readings.h"

namespace ibkit::report {
namespace {

std::optional<float> weakest_of(const fabric::Light& light) {
    std::optional<float> weakest;
    for (const auto& lane : light.lanes) {
        if (lane && (!weakest || lane < weakest)) weakest = lane;
    }
    return weakest;
}

void add_plug_readings(Report& report, const fabric::Topology& topology, const std::vector<size_t>& positions) {
    std::map<PlugModel, size_t> models;
    for (const PlugModel& model : report.plug_models) models.emplace(model, models.size());
    for (const fabric::CableEnd& end : topology.physical->ends) {
        const fabric::PortRef peer = topology.port(end.port).peer.value_or(end.port);
        if (fabric::is_internal(topology, {end.port, peer})) continue;
        const PlugModel model{end.vendor, end.part_number, end.type ? std::optional(name_of(*end.type)) : std::nullopt,
                              end.length_m, end.firmware};
        const auto [known, is_new] = models.emplace(model, models.size());
        if (is_new) report.plug_models.push_back(model);
        report.plug_readings.push_back({positions[end.port.node], end.port.port, known->second, end.serial_number,
                                        end.temperature, weakest_of(end.received), end.raw_ber, end.effective_ber,
                                        end.symbol_ber, end.judged_ber, end.ber_limit});
    }
}

// A scan's record has room for only some of the plugs that the work sheet names.
void add_plug_labels(Report& report, const fabric::NamedFabric& fabric, int number) {
    std::set<std::pair<std::string, int>> named;
    for (const Fault& fault : report.findings) {
        for (const Place& place : fault.places()) {
            for (const FabricEnd& end : place) named.emplace(end.node, end.port);
        }
    }
    for (const fabric::CableEnd& end : fabric.topology.physical->ends) {
        const FabricEnd at{fabric.names.label(end.port.node), end.port.port};
        if (end.has_plug() && named.contains({at.node, at.port}))
            report.plugs[{number, at}] = {at, end.part_number.value_or(""), end.serial_number.value_or("")};
    }
}

Strings parts_read(const fabric::SwitchHealth& health) {
    Strings parts;
    if (health.slow_fans) parts.emplace_back("fans");
    if (!health.supplies.empty()) parts.emplace_back("supplies");
    if (health.temperature) parts.emplace_back("temperature");
    return parts;
}

}  // namespace

void add_cable_readings(Report& report, const fabric::NamedFabric& fabric, int number,
                        const std::vector<size_t>& positions) {
    const fabric::Topology& topology = fabric.topology;
    if (!topology.physical) return;
    ScanDetails& details = report.details[number];
    for (const fabric::SwitchHealth& health : topology.physical->switches)
        details.switch_health[fabric.names.label(health.node)] = parts_read(health);
    if (topology.physical->ends.empty()) return;
    details.inventory = fabric::render_cable_inventory(topology, fabric.names);
    add_plug_readings(report, topology, positions);
    add_plug_labels(report, fabric, number);
}

std::string inventory_file(int fabric) { return cat("cable-inventory", fabric > 1 ? cat("-", fabric) : "", ".csv"); }

}  // namespace ibkit::report
