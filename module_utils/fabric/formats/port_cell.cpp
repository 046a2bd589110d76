#include "fabric/formats/port_cell.h"

#include <cmath>

#include "fabric/formats/cells.h"

namespace ibkit::fabric::sheet {
namespace {

// The letters before the first digit.
std::string stem_of(std::string_view cell) { return key_of(cell.substr(0, cell.find_first_of("0123456789"))); }

}  // namespace

bool is_device_name(std::string_view cell) {
    const std::string stem = stem_of(cell);
    if (stem == "ib") return has_digit(cell) && (!contains(cell, "/") || lower(cell).starts_with("ib0/"));
    return stem.starts_with("mlx") || (has_digit(cell) && is_one_of(stem, {"hca", "ibp", "ibs", "ibo", "mthca"}));
}

bool is_port_label(std::string_view cell) {
    if (!has_digit(cell)) return false;
    const std::string stem = stem_of(cell);
    if (is_one_of(stem, {"ib", "l", "eth", "ethernet"})) return contains(cell, "/") && !is_device_name(cell);
    return is_one_of(stem, {"",    "p",   "port", "ibport", "sw",  "swa", "swb", "fnm", "blade", "jan", "feb",
                            "mar", "apr", "may",  "jun",    "jul", "aug", "sep", "oct", "nov",   "dec"});
}

std::string as_typed(std::string cell) {
    if (cell.size() > 12 || cell.find_first_of(".,+") == std::string::npos) return cell;
    const bool thousands = cell.ends_with(",000");
    const auto number = parse_decimal(replaced(cell, ",", thousands ? "" : "."));
    const bool is_whole = number && *number >= 0 && *number < 1e9 && *number == std::floor(*number);
    return is_whole && !cell.ends_with(".000") ? cat(std::lround(*number)) : cell;
}

std::optional<NodeKind> kind_of_type(std::string_view cell) {
    const std::string type = key_of(cell);
    if (is_one_of(type, {"host", "server", "hca", "ca"})) return NodeKind::adapter;
    if (is_one_of(type, {"sw", "leaf", "spine", "core"}) || lower(cell).ends_with("-sw")) return NodeKind::switch_node;
    return from_name<NodeKind>(type);
}

void set_port(PlannedEnd& end, std::string port, std::string device) {
    if (is_device_name(port)) device = std::exchange(port, "");
    if (port.empty() && is_port_label(device)) port = std::exchange(device, "");
    // A switch's interface may be called ib1.
    if (port.empty() && end.kind == NodeKind::switch_node) port = std::exchange(device, "");
    if (const size_t mark = device.find_last_of(":/ "); mark != std::string::npos && port.empty()) {
        const std::string before = trim(device.substr(0, mark));
        if (has_digit(before) && is_port_label(device.substr(mark + 1))) {
            port = device.substr(device.find_first_of("0123456789", mark));
            device = lower(before).ends_with(" port") ? before.substr(0, before.size() - 5) : before;
        }
    }
    end.port = as_typed(std::move(port));
    end.device = std::move(device);
}

}  // namespace ibkit::fabric::sheet
