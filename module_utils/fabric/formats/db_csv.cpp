#include "fabric/formats/db_csv.h"

#include <bit>
#include <unordered_map>

#include "fabric/formats/line_cursor.h"
#include "fabric/formats/sheet_layout.h"

namespace ibkit::fabric {
namespace {

constexpr std::string_view kDumpAgain = " If the file is cut short, copy it again once ibdiagnet has finished.";

// ibdiagnet's bits: those of PortInfo, and in the higher bytes the extended and the vendor's speeds.
constexpr std::array<uint32_t, 9> kSpeedBits{1, 2, 4, 1 << 16, 1 << 8, 2 << 8, 4 << 8, 8 << 8, 1 << 24};  // by Speed
constexpr std::array<uint8_t, 5> kLanesOfBits{1, 4, 8, 12, 2};

Abilities abilities_of_bits(uint32_t widths, uint32_t speeds) {
    Abilities found;
    for (size_t bit = 0; bit < kLanesOfBits.size(); ++bit) {
        if ((widths >> bit & 1) != 0) found.lanes |= 1 << kLanesOfBits[bit];
    }
    for (size_t speed = 0; speed < kSpeedBits.size(); ++speed) {
        if ((speeds & kSpeedBits[speed]) != 0) found.speeds |= 1 << speed;
    }
    return found;
}

// The name after START_ or END_, which a spreadsheet may have quoted and padded with separators.
std::optional<std::string> section_after(std::string_view line, std::string_view mark) {
    if (line.starts_with('"')) line.remove_prefix(1);
    if (lower(line.substr(0, mark.size())) != mark) return std::nullopt;
    const size_t end = std::min(line.find_first_of("\",;\t| "), line.size());
    if (line.find_first_not_of("\",;\t| ", end) != std::string_view::npos) return std::nullopt;
    return lower(line.substr(mark.size(), end - mark.size()));
}

class DbCsvReader : FileReader {
  public:
    explicit DbCsvReader(const std::string& file) : FileReader(file) {}

    Topology read(std::string_view text) {
        find_sections(text);
        for_each_row("nodes", [&] { read_node(); });
        for_each_row("ports", [&] { read_port(); });
        for_each_row("links", [&] { read_link(); });
        if (links_ == 0) refuse("the section LINKS has no link.", kDumpAgain);
        for (Node& node : topology_.nodes) {
            for (Port& port : node.ports)
                port.peer_silent = port.number != 0 && !port.peer && port.state > PortState::down;
        }
        return std::move(topology_);
    }

  private:
    struct Section {
        std::string_view rows;
        size_t line;  // of its START
    };

    void find_sections(std::string_view text) {
        std::optional<std::string> open;
        Section section{};
        while (!text.empty()) {
            ++line_;
            const std::string_view from_here = text;
            const std::string_view line = take_line(text);
            if (!open) {
                open = section_after(line, "start_");
                section = {text, line_};
            } else if (section_after(line, "end_") == open) {
                section.rows.remove_suffix(from_here.size());
                if (sheet::is_one_of(*open, {"nodes", "ports", "links"}) && !sections_.emplace(*open, section).second) {
                    refuse(excerpt(line), " ends a second such section. If the file holds two runs, keep one.");
                }
                open.reset();
            }
        }
        if (open) refuse("the section that starts in line ", section.line, " has no end.", kDumpAgain);
        if (sections_.size() < 3)
            refuse("the file ends without one of the sections NODES, PORTS and LINKS.", kDumpAgain);
    }

    void for_each_row(const char* name, const std::function<void()>& read_row) {
        constexpr long kMostRows = 2'000'000;
        auto [rows, start] = sections_.at(name);
        line_ = start;
        if (std::ranges::count(rows, '\n') > kMostRows)
            refuse("this section has more than ", kMostRows, " lines, which no subnet needs.");
        std::optional<char> separator;
        while (!rows.empty()) {
            ++line_;
            std::string_view line = take_line(rows);
            if (line.find_first_not_of("\",;\t| ") == std::string_view::npos || line.starts_with('#')) continue;
            const bool first = !separator;
            if (first) separator = line[std::min(line.find_first_of(sheet::kSeparators), line.size() - 1)];
            row_ = cells_of(line, separator.value_or(','));
            if (first) {
                titles_ = sheet::Titles(row_);
            } else {
                read_row();
            }
        }
    }

    // ibdiagnet puts a description in quotes, but does not escape those within it.
    static Strings cells_of(std::string_view line, char separator) {
        std::string_view rest = line;
        const size_t last = line.rfind('"');
        const bool only_first_quoted =
            line.starts_with('"') && last != 0 && last + 1 < line.size() && line[last + 1] == separator;
        if (!only_first_quoted) return sheet::take_row(rest, separator).value_or(Strings());
        rest.remove_prefix(last + 1);
        Strings cells = sheet::take_row(rest, separator).value_or(Strings(1));
        cells[0] = line.substr(1, last - 1);
        return cells;
    }

    const std::string& text(std::string_view key) const { return sheet::cell_at(row_, titles_.find({key})); }

    // Empty for N/A.
    template <typename Number>
    std::optional<Number> number(std::string_view key) const {
        return parse_decimal_or_hex<Number>(text(key));
    }

    template <typename Number>
    Number required(std::string_view title) const {
        const auto found = number<Number>(lower(title));
        if (!found) refuse(title, " is ", excerpt(text(lower(title))), ", but must be a number.", kDumpAgain);
        return *found;
    }

    void read_node() {
        const auto type = required<uint8_t>("NodeType");
        if (type < 1 || type > 3) refuse("NodeType is ", type, ", but must be 1, 2 or 3.");
        Node node;
        node.kind = static_cast<NodeKind>(type - 1);
        const Guid guid{required<uint64_t>("NodeGUID")};
        node.guid = guid;
        node.description = text("nodedesc");
        node.port_count = required<uint8_t>("NumPorts");
        if (const auto system = number<uint64_t>("systemimageguid").value_or(0); system != 0)
            node.system_guid = Guid{system};
        node.device_id = number<uint16_t>("deviceid");
        node.vendor_id = number<uint32_t>("vendorid");
        if (!nodes_.emplace(guid.value, add_node(std::move(node))).second) {
            refuse("two nodes have the GUID ", guid, ", so their links cannot be told apart. Scan the fabric instead.");
        }
    }

    PortRef port_named(std::string_view guid_title, std::string_view port_title) const {
        const Guid guid{required<uint64_t>(guid_title)};
        const auto found = nodes_.find(guid.value);
        if (found == nodes_.end()) refuse("the section NODES has no node ", guid, ". Lines are missing or mixed up.");
        const PortRef port{found->second, required<uint8_t>(port_title)};
        if (port.port > topology_.node(port).port_count)
            refuse("there is no ", describe(port), ". Lines are missing or mixed up.");
        return port;
    }

    void read_port() {
        const PortRef ref = port_named("NodeGuid", "PortNum");
        Port& port = port_at(ref);
        if (!topology_.node(ref).is_switch() || ref.port == 0) {
            if (const auto guid = number<uint64_t>("portguid")) port.guid = Guid{*guid};
            port.lid = number<uint16_t>("lid");
            port.lmc = number<uint8_t>("lmc");
        }
        if (ref.port == 0) return;
        const auto bits = [&](std::string_view key) { return number<uint32_t>(key).value_or(0); };
        if (const auto state = bits("portstate"); state >= 1 && state <= 4)
            port.state = static_cast<PortState>(state - 1);
        if (const auto state = bits("portphystate"); state >= 1 && state <= 7)
            port.physical_state = static_cast<PhysicalState>(state - 1);
        if (port.state == PortState::down) return;  // whose other fields are not valid
        const Abilities active = abilities_of_bits(bits("linkwidthactv"), bits("linkspeedactv"));
        if (std::has_single_bit(active.lanes)) port.lanes = std::countr_zero(active.lanes);
        if (std::has_single_bit(bits("linkspeedactv")) && active.speeds != 0)
            port.speed = static_cast<Speed>(std::countr_zero(active.speeds));
        port.supported = abilities_of_bits(bits("linkwidthsup"), bits("linkspeedsup"));
        port.enabled = abilities_of_bits(bits("linkwidthen"), bits("linkspeeden"));
    }

    void read_link() {
        const PortRef one = port_named("NodeGuid1", "PortNum1");
        const PortRef other = port_named("NodeGuid2", "PortNum2");
        if (one.port == 0 || other.port == 0 || one == other)
            refuse("no cable can join ", describe(one), " and ", describe(other), ".");
        connect(one, other, {});
        ++links_;
    }

    std::map<std::string, Section> sections_;
    sheet::Titles titles_{Strings()};
    Strings row_;
    std::unordered_map<uint64_t, uint32_t> nodes_;
    size_t links_ = 0;
};

}  // namespace

bool has_db_csv_sections(std::string_view text) {
    return (contains(text, "START_NODES") || contains(text, "start_nodes")) &&
           any_line(text, [](Cursor& line) { return section_after(line.rest(), "start_") == "nodes"; });
}

Topology parse_db_csv(std::string_view text, const std::string& file) { return DbCsvReader(file).read(text); }

}  // namespace ibkit::fabric
