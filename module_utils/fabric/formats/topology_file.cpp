#include "fabric/formats/topology_file.h"

#include "fabric/formats/db_csv.h"
#include "fabric/formats/file_reader.h"
#include "fabric/formats/iblinkinfo.h"
#include "fabric/formats/ibnetdiscover.h"
#include "fabric/formats/sheets.h"
#include "fabric/formats/snapshot.h"
#include "fabric/formats/topo.h"

namespace ibkit::fabric {
namespace {

void refuse_many_lines(std::string_view text, const std::string& file) {
    constexpr long kMostLines = 2'000'000;
    if (std::ranges::count(text, '\n') <= kMostLines) return;
    throw Error(file, " has more than ", kMostLines, " lines, which no subnet needs. Check that it is the right one.");
}

// The formats that have the ports' numbers.
std::optional<TopologyFile> parse_dump(std::string_view text, const std::string& file) {
    TopologyFile read;
    const auto as = [&](const char* format, Topology topology) {
        for (Node& node : topology.nodes) node.ports.shrink_to_fit();
        read.topology = std::move(topology);
        read.read_as = {cat("Read as ", format, ".")};
        return std::move(read);
    };
    if (is_snapshot(text)) return as("a snapshot of ib_fabric", parse_snapshot(text, file));
    if (has_db_csv_sections(text)) return as("ibdiagnet's db_csv", parse_db_csv(text, file));
    refuse_many_lines(text, file);
    if (has_node_records(text)) return as("the output of ibnetdiscover", parse_node_records(text, file));
    if (has_port_lines(text)) return as("the output of ibnetdiscover -p", parse_port_lines(text, file, read.unread));
    if (has_link_lines(text)) return as("the output of iblinkinfo", parse_link_lines(text, file));
    return std::nullopt;
}

}  // namespace

TopologyFile parse_topology(std::string_view text, const std::string& file) {
    if (is_workbook_text(text)) {
        refuse_many_lines(text, file);
    } else if (auto dump = parse_dump(text, file)) {
        return std::move(*dump);
    }
    if (auto tables = parse_sheets(text, file)) return std::move(*tables);
    if (has_topo_cables(text)) return parse_topo(text, file);
    std::string_view first;
    while (first.empty() && !text.empty()) first = take_line(text);
    throw Error(
        file, first.empty() ? " is empty" : cat(" starts with ", excerpt(first)),
        ". It must be a snapshot of ib_fabric, the output of ibnetdiscover or iblinkinfo, ibdiagnet's db_csv, a "
        ".topo file, a table of NVIDIA's, UFM's or NetBox's with its English titles, or CSV with the columns "
        "node,port,peer,peer_port.");
}

}  // namespace ibkit::fabric
