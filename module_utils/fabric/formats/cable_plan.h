#pragma once

#include <map>

#include "fabric/vocabulary.h"

// A cabling plan in its own words. What a label means depends on the switch, so fabric/plan/ numbers the ports later.
namespace ibkit::fabric {

struct PlannedEnd {
    std::string node = {};  // a switch, a whole director or a host, as bytes. Empty only with a GUID
    // As written: "21", "Port 21", "P21", "1/17/1", "IB1/2", "sw1p1", "Blade 16_Port 2/20", or a label that a
    // spreadsheet has made a date of. Beside a device it is the number of that device's port, or empty for its first.
    std::string port = {};
    std::string device = {};  // a host's adapter or interface: "mlx5_0", "HCA-1", "ib0", "ibp24s0"
    std::optional<Guid> guid = {};
    std::optional<NodeKind> kind = {};  // only if the file tells
    std::string rack = {}, unit = {};
};

struct PlannedCable {
    std::array<PlannedEnd, 2> ends = {};
    Rate rate = {};
    std::optional<uint16_t> gbps = {};  // where the rate is only "200G", which tells neither width nor speed
    std::string id = {};
    uint32_t line = 0;
    uint32_t sheet = 0;  // index into CablePlan::sheets
};

struct CablePlan {
    std::string file = {};                  // for errors
    Strings sheets = {""};                  // the names of a workbook's. A plain file is one sheet without a name
    std::vector<PlannedCable> cables = {};  // each may be there once, or from both of its ends
    bool bare_ports_are_numbers = false;    // the format says so. Elsewhere "21" may be a split switch's cage
    bool host_ports_count_mlx5 = false;     // a host's port n, without a device, is mlx5_<n-1>
    bool has_other_cables = false;          // also power and Ethernet, with nothing to tell them apart
    // The file's own device for a host's port n. It goes before host_ports_count_mlx5.
    std::map<uint8_t, std::string> host_devices = {};

    // "line 12", or "sheet Links, row 12".
    std::string place_of(const PlannedCable& cable) const;
};

}  // namespace ibkit::fabric
