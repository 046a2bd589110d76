#include "report/work_sheet.h"

#include "report/pulled_cables.h"
#include "report/todo.h"
#include "report/wording.h"

namespace ibkit::report {
namespace {

const Strings kSheetTitles = words(
    "item severity area check node port peer peer_port part_number serial_number host device finding "
    "cable_id panel_label rack rack_u peer_panel_label peer_rack peer_rack_u "
    "recabling move_to_node move_to_port move_to_panel_label move_to_rack move_to_rack_u "
    "planned_link further_findings");

struct SheetRow {
    Place ends;
    std::vector<size_t> findings = {};  // indexes into the report's. The cause comes first
    bool is_surplus = false;            // the plan has no use for this cable
};

bool must_move(const FabricEnd& end) { return !end.belongs.empty(); }

std::string port_cell(int port) { return port > 0 ? cat(port) : ""; }

// The ports of a surplus cable have the IDs of those that the plan has there.
std::string own_cable_id(const SheetRow& row) {
    for (const FabricEnd& end : row.is_surplus ? Place() : row.ends) {
        const std::string& id = must_move(end) ? end.belongs[0].cable_id : end.cable_id;
        if (!id.empty()) return id;
    }
    return "";
}

std::string recabling_of(const SheetRow& row) {
    if (row.is_surplus) return "Remove this cable.";
    Strings moves;
    for (const FabricEnd& end : row.ends) {
        if (!must_move(end)) continue;
        moves.push_back(
            cat("Move the plug from ", in_technicians_words(end), " to ", in_technicians_words(end.belongs[0]), "."));
    }
    return join(moves, " ");
}

class WorkSheet {
  public:
    explicit WorkSheet(const Report& report) : report_(report), items_(report.findings.size()) {
        for (const MapNode& node : report.nodes) {
            if (node.tier > 0) switches_.insert(node.name);
        }
        const std::map<size_t, ToldAt> repeats = find_repeats(report);
        size_t number = 0;
        for (const Todo& job : todo_list(report)) {
            ++number;
            for (const size_t index : job.findings) {
                items_[index] = number;
                if (!repeats.contains(index)) add_places(index);
            }
        }
        for (const auto& [index, first] : repeats)
            rows_[rows_of_.at(first.finding).at(first.place)].findings.push_back(index);
    }

    std::string render() const {
        std::string text = render_csv({kSheetTitles});
        for (const SheetRow& row : rows_) text += csv_line(cells_of(row));
        return text;
    }

  private:
    void add_places(size_t index) {
        const Fault& fault = report_.findings[index];
        // Release 0.1.0 did not tell where plugs belong, so its findings must not read as cables to remove.
        const bool tells_moves = std::ranges::any_of(fault.location.ends, must_move);
        auto places = fault.places();
        // Its last end is the planned node, which is not there.
        if (const auto& ends = fault.location.ends; fault.check == "node_replaced" && ends.size() > 1)
            places = {Place(ends.begin(), ends.end() - 1)};
        if (places.empty()) places.emplace_back();
        for (const Place& place : places) {
            const size_t position = row_for(fault, place);
            rows_of_[index].push_back(position);
            SheetRow& row = rows_[position];
            if (tells_moves) {
                row.ends = place;
                row.is_surplus = std::ranges::none_of(place, must_move);
            }
            if (!row.findings.empty() && row.findings.back() == index) continue;
            row.findings.push_back(index);
            if (!comes_before(index, row.findings[0])) continue;
            std::swap(row.findings.front(), row.findings.back());
            if (!row.is_surplus && std::ranges::none_of(row.ends, must_move)) row.ends = place;
        }
    }

    size_t row_for(const Fault& fault, const Place& place) {
        if (place.size() == 2) {
            const auto [one, other] = std::minmax(place[0], place[1]);
            const int fabric = report_.scans.size() > 1 ? fault.fabric : 1;
            const auto [known, is_new] = cables_.emplace(cat(fabric, "\n", one, "\n", other), rows_.size());
            if (!is_new) return known->second;
        }
        rows_.push_back({place});
        return rows_.size() - 1;
    }

    // The table of checks has causes before their effects.
    bool comes_before(size_t one, size_t other) const {
        return one != other && items_[one] == items_[other] &&
               rank_of_check(report_.findings[one].check) < rank_of_check(report_.findings[other].check);
    }

    // Either end's plug tells which cable it is.
    PlugLabel plug_at(int fabric, const Place& place) const {
        for (const FabricEnd& end : place) {
            if (const auto found = report_.plugs.find({std::max(fabric, 1), end}); found != report_.plugs.end())
                return found->second;
        }
        return {};
    }

    // The cable as it is to be, with a switch first.
    std::string planned_link(Place ends) const {
        if (ends.size() != 2 || std::ranges::none_of(ends, must_move)) return "";
        for (FabricEnd& end : ends) {
            if (must_move(end)) end = FabricEnd(end.belongs[0]);
        }
        if (!switches_.contains(ends[0].node) && switches_.contains(ends[1].node)) std::swap(ends[0], ends[1]);
        return cat(in_technicians_words(ends[0]), " <-> ", in_technicians_words(ends[1]));
    }

    std::string further_findings(const SheetRow& row) const {
        constexpr size_t kMostMessages = 20;  // a spreadsheet's cell holds 32,767 characters
        Strings messages;
        for (size_t at = 1; at < row.findings.size(); ++at) {
            const size_t index = row.findings[at];
            const bool is_of_another = items_[index] != items_[row.findings[0]];
            messages.push_back(
                cat(is_of_another ? cat("Item ", items_[index], ": ") : "", report_.findings[index].message));
        }
        return messages.empty() ? "" : some_of(messages, kMostMessages, " ");
    }

    // A neighbour's failed ping is among a cable's findings too, but is not of the cable's host.
    HostPort host_of(const SheetRow& row) const {
        HostPort at;
        for (const size_t index : row.findings) {
            const Fault& fault = report_.findings[index];
            if (fault.check == "peer" && index != row.findings[0]) continue;
            if (at.device.empty() && !fault.location.host.empty()) at = {fault.location.host, fault.location.device};
        }
        return at;
    }

    Strings cells_of(const SheetRow& row) const {
        const Fault& cause = report_.findings[row.findings[0]];
        Severity worst = cause.severity;
        for (const size_t index : row.findings) worst = std::min(worst, report_.findings[index].severity);
        const PlugLabel plug = plug_at(cause.fabric, row.ends);
        const HostPort at = host_of(row);
        const FabricEnd none;
        const FabricEnd& one = row.ends.empty() ? none : row.ends[0];
        const FabricEnd& peer = row.ends.size() < 2 ? none : row.ends[1];
        const FabricEnd& target = must_move(one) ? one.belongs[0] : must_move(peer) ? peer.belongs[0] : none;

        Strings cells{cat(items_[row.findings[0]]), name_of(worst), name_of(cause.area), cause.check};
        const auto add = [&](const Strings& more) { cells.insert(cells.end(), more.begin(), more.end()); };
        const auto add_words = [&](const FabricEnd& end) {
            add({kept_as_text(end.label), kept_as_text(end.rack), kept_as_text(end.unit)});
        };
        add({one.node, port_cell(one.port), peer.node, port_cell(peer.port), plug.part_number, plug.serial_number});
        add({at.host, at.device, cause.message, kept_as_text(own_cable_id(row))});
        add_words(one);
        add_words(peer);
        add({recabling_of(row), target.node, port_cell(target.port)});
        add_words(target);
        add({planned_link(row.ends), further_findings(row)});
        return cells;
    }

    const Report& report_;
    std::vector<size_t> items_;  // by finding: its number on the to-do list
    std::set<std::string_view> switches_;
    std::vector<SheetRow> rows_;
    std::map<std::string, size_t> cables_;           // their rows
    std::map<size_t, std::vector<size_t>> rows_of_;  // by finding: that of each of its places
};

}  // namespace

std::string render_work_sheet(const Report& report) { return WorkSheet(report).render(); }

}  // namespace ibkit::report
