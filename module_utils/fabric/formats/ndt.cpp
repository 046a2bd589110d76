// The CSV of UFM's NDT plugin.
#include "fabric/formats/port_cell.h"
#include "fabric/formats/sheet_layout.h"

namespace ibkit::fabric::sheet {
namespace {

// A host's port is its adapter's description: "gpu01 ibp11s0f0".
void split_description(EndCells& end) {
    const Strings parts = words(end[kPort]);
    if (parts.size() != 2 || (lower(parts[0]) != lower(end[kName]) && !is_device_name(parts[1]))) return;
    end[kName] = parts[0];
    end[kDevice] = parts[1];
    end[kPort].clear();
    end[kKind] = "host";
}

// Before hosts have names, each rack has its "Server 1 IB Port 3", whose port is "IB Port 3".
void name_by_place(EndCells& end) {
    const std::string port = lower(end[kPort]);
    if (!port.starts_with("ib port ") || !lower(end[kName]).ends_with(" " + port)) return;
    const std::string server = end[kName].substr(0, end[kName].size() - port.size());
    end[kName] = join(words(cat(end[kRack], " ", server)), "-");
    end[kPort] = port.substr(3);
    end[kKind] = "host";
}

}  // namespace

std::optional<Layout> ndt_layout(const Titles& titles) {
    Layout layout{.format = "UFM's NDT"};
    layout.ends[0] = {titles.find({"startdevice", "fieldsstartdevice"}), titles.find({"startport"})};
    layout.ends[1] = {titles.find({"enddevice"}), titles.find({"endport"})};
    if (!layout.has_names_and_ports()) return std::nullopt;
    layout.bare_ports_are_numbers = true;  // UFM compares them with the chip's
    const Column rack = titles.find({"rack"});
    layout.ends[0][kRack] = titles.find({"startdevicelocation", "rack"});
    layout.ends[1][kRack] = titles.find({"enddevicelocation"});
    // This title is there twice, in the order of the ends.
    size_t side = layout.ends[0][kName] < layout.ends[1][kName] ? 0 : 1;
    for (size_t column = 0; column < titles.keys.size(); ++column) {
        if (titles.keys[column] == "uheight") layout.ends[std::exchange(side, 1 - side)][kUnit] = column;
    }
    layout.revise = [rack](const Strings& row, CableCells& cells) {
        if (cells[0][kRack] == cells[0][kUnit]) cells[0][kRack] = cell_at(row, rack);
        for (EndCells& end : cells) {
            if (lower(end[kPort]).starts_with("blade")) end[kKind] = "switch";
            name_by_place(end);
            split_description(end);
        }
        return std::optional<Omission>();
    };
    return layout;
}

}  // namespace ibkit::fabric::sheet
