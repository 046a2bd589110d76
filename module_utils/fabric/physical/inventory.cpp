#include "fabric/physical/inventory.h"

#include <cstdio>
#include <cstring>

#include "fabric/formats/cable_list.h"
#include "fabric/panel.h"
#include "fabric/physical/readings.h"
#include "fabric/untrusted_text.h"
#include "fabric/vocabulary.h"

namespace ibkit::fabric {
namespace {

std::string text_cell(const std::optional<std::string>& shown) { return as_cell(from_printable(shown.value_or(""))); }
std::string number_cell(std::optional<float> number, int decimals) { return number ? fixed(*number, decimals) : ""; }
std::string rate_cell(std::optional<double> rate) { return rate ? scientific(*rate) : ""; }

// One number, since a spreadsheet would take "-1.2 -0.8" for a formula.
std::string weakest_lane(const Light& light) {
    std::optional<float> weakest;
    for (const auto& lane : light.lanes) {
        if (lane && (!weakest || lane < weakest)) weakest = lane;
    }
    return number_cell(weakest, 2);
}

std::string inventory_row(const Topology& topology, const Names& names, const CableEnd& end) {
    const Port& port = topology.port(end.port);
    const auto cells_of = [&](PortRef ref) { return cat(text_cell(names.label(ref.node)), ",", ref.port); };
    return join({cells_of(end.port), port.peer ? cells_of(*port.peer) : ",", Rate::of(port).text(),
                 text_cell(end.vendor), text_cell(end.part_number), text_cell(end.serial_number),
                 end.type ? name_of(*end.type) : "", number_cell(end.length_m, 1), text_cell(end.firmware),
                 number_cell(end.temperature, 1), weakest_lane(end.received), weakest_lane(end.sent),
                 rate_cell(end.raw_ber), rate_cell(end.effective_ber), rate_cell(end.symbol_ber),
                 rate_cell(end.judged_ber), rate_cell(end.ber_limit)},
                ",") +
           "\n";
}

}  // namespace

std::string scientific(double number) {
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(), "%.2g", number);
    return text.data();
}

std::string render_cable_inventory(const Topology& topology, const Names& names) {
    const PhysicalLayer none;
    Strings rows;
    for (const CableEnd& end : topology.physical ? topology.physical->ends : none.ends) {
        const auto peer = topology.port(end.port).peer;
        if (!peer || !is_backplane(topology, {end.port, *peer})) rows.push_back(inventory_row(topology, names, end));
    }
    std::ranges::sort(rows, [](const auto& a, const auto& b) { return ::strverscmp(a.c_str(), b.c_str()) < 0; });
    return "node,port,peer,peer_port,rate,vendor,part_number,serial_number,type,length_m,firmware,temperature,"
           "lowest_rx_power_dbm,lowest_tx_power_dbm,raw_ber,effective_ber,symbol_ber,judged_ber,ber_limit\n" +
           join(rows, "");
}

}  // namespace ibkit::fabric
