#include "report/work_sheet.h"

#include "report/todo.h"
#include "report/wording.h"

namespace ibkit::report {
namespace {

// Either end's plug tells which cable it is.
PlugLabel plug_at(const Report& report, int fabric, const Place& place) {
    for (const FabricEnd& end : place) {
        if (const auto found = report.plugs.find({std::max(fabric, 1), end}); found != report.plugs.end())
            return found->second;
    }
    return {};
}

std::string port_cell(int port) { return port > 0 ? cat(port) : ""; }

}  // namespace

std::string render_work_sheet(const Report& report) {
    Table table{{"item", "severity", "area", "check", "node", "port", "peer", "peer_port", "part_number",
                 "serial_number", "host", "device", "finding"}};
    size_t number = 0;
    for (const Todo& job : todo_list(report)) {
        ++number;
        for (const size_t index : job.findings) {
            const Fault& fault = report.findings[index];
            auto places = fault.places();
            if (places.empty()) places.emplace_back();
            for (Place& place : places) {
                const PlugLabel plug = plug_at(report, fault.fabric, place);
                place.resize(2);
                table.push_back({cat(number), name_of(fault.severity), name_of(fault.area), fault.check, place[0].node,
                                 port_cell(place[0].port), place[1].node, port_cell(place[1].port), plug.part_number,
                                 plug.serial_number, fault.location.host, fault.location.device, fault.message});
            }
        }
    }
    return render_csv(table);
}

}  // namespace ibkit::report
