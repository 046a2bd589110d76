#include "fabric/formats/topo.h"

#include "fabric/formats/cells.h"
#include "fabric/formats/line_cursor.h"
#include "fabric/formats/plan_draft.h"
#include "fabric/formats/port_cell.h"
#include "fabric/formats/rate_text.h"

namespace ibkit::fabric {
namespace {

bool is_arrow(std::string_view word) { return word.starts_with('-') && word.ends_with("->"); }

// "->", "-4x->", "-50G->" or "-4x-50G->", with the rate of a lane.
std::optional<Rate> rate_of_arrow(std::string_view arrow) {
    Rate rate;
    for (const auto& part : split(lower(arrow.substr(0, arrow.size() - 1)), '-')) {
        if (part.empty()) continue;
        if (part.ends_with('x')) {
            rate.lanes = parse_lanes(part);
            if (!rate.lanes) return std::nullopt;
            continue;
        }
        const std::string speed = without_trailing(part, "g");
        const auto gbps = parse_decimal(speed);
        rate.speed = gbps ? sheet::speed_of_lane(*gbps) : from_name<Speed>(speed);
        if (!rate.speed) return std::nullopt;
    }
    return rate;
}

std::optional<NodeKind> kind_of_system(const std::string& type) {
    const std::string stem = lower(type.substr(0, type.find_first_of("0123456789_-")));
    if (stem == "hca") return NodeKind::adapter;
    const bool is_switch =
        sheet::is_one_of(stem, {"mqm", "qm", "q", "msb", "sb", "msx", "sx", "mcs", "cs", "mts", "sw"});
    return is_switch ? std::optional(NodeKind::switch_node) : std::nullopt;
}

class TopoReader {
  public:
    explicit TopoReader(const std::string& file) : draft_{.plan = {.file = file, .bare_ports_are_numbers = true}} {}

    TopologyFile read(std::string_view text) {
        while (!text.empty()) {
            ++draft_.line;
            const bool indented = text.starts_with(' ') || text.starts_with('\t');
            const std::string_view line = take_line(text);
            if (!line.empty() && !line.starts_with('#')) read_line(line, indented);
        }
        draft_.tell("a .topo file, with ", counted(draft_.plan.cables.size(), "line"), " of cables.");
        return draft_.finish();
    }

  private:
    void read_line(std::string_view line, bool indented) {
        const Strings parts = words(line.substr(0, std::min(line.find(" #"), 6 * sheet::kLongestCell)));
        const bool has_arrow = contains(line, "->") || (parts.size() > 1 && parts[1].starts_with('-'));
        if (parts.size() == 5 && is_arrow(parts[1])) return read_cable(parts);
        if (!has_arrow && (parts.size() == 2 || (parts.size() > 2 && lower(parts[2]).starts_with("cfg:")))) {
            system_ = parts;
        } else if (contains(line, "->") || (indented && !system_.empty())) {
            draft_.refuse("cannot read ", excerpt(line), ". A cable is written as: P1 -4x-50G-> TYPE NAME PORT. ",
                          "The file may be cut short.");
        } else {
            system_.clear();  // a title or a prompt
        }
    }

    void read_cable(const Strings& parts) {
        if (system_.empty())
            draft_.refuse("this cable belongs to no system. Put a line with its type and name above it.");
        const auto rate = rate_of_arrow(parts[1]);
        if (!rate)
            draft_.refuse("the arrow is ", excerpt(parts[1]),
                          ", but must be -> or have the width and a lane's rate, as -4x-50G-> has.");
        draft_.add({.ends = {read_end(system_[0], system_[1], parts[0]), read_end(parts[2], parts[3], parts[4])},
                    .rate = *rate});
    }

    PlannedEnd read_end(const std::string& type, const std::string& name, const std::string& port) const {
        for (const auto* word : {&type, &name, &port}) {
            if (word->size() > sheet::kLongestCell)
                draft_.refuse(excerpt(*word), " is longer than ", sheet::kLongestCell,
                              " bytes, which no name or port is.");
            if (!is_utf8(*word)) draft_.refuse(excerpt(*word), " is not UTF-8. Save the file as UTF-8.");
        }
        if (!sheet::has_digit(port.substr(port.rfind('/') + 1))) {
            draft_.refuse("the port of ", excerpt(name), " is ", excerpt(port),
                          ", which has no number. The file may be cut short.");
        }
        PlannedEnd end{.node = name, .kind = kind_of_system(type)};
        // "U2/P1" is a port of the system's second chip: on a host, of the adapter that calls itself HCA-2.
        const size_t slash = port.find('/');
        const auto chip = lower(port).starts_with('u') && slash != std::string::npos
                              ? parse_integer<uint8_t>(port.substr(1, slash - 1))
                              : std::nullopt;
        if (chip && end.kind != NodeKind::switch_node) {
            sheet::set_port(end, cat("HCA-", *chip, port.substr(slash)));
        } else {
            sheet::set_port(end, chip == 1 ? port.substr(slash + 1) : port);
        }
        return end;
    }

    sheet::PlanDraft draft_;
    Strings system_;  // its type and name
};

}  // namespace

bool has_topo_cables(std::string_view text) {
    return any_line(text, [](Cursor& line) {
        return !line.word().starts_with('#') && is_arrow(line.word()) && !line.word().empty() && !line.word().empty() &&
               sheet::has_digit(line.word());
    });
}

TopologyFile parse_topo(std::string_view text, const std::string& file) { return TopoReader(file).read(text); }

}  // namespace ibkit::fabric
