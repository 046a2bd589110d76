#include "fabric/formats/cable_list.h"

#include <cstring>
#include <unordered_map>

#include "fabric/formats/file_reader.h"
#include "fabric/formats/sheet_layout.h"

namespace ibkit::fabric {
namespace {

constexpr std::string_view kSeparators = ",;\t|";
constexpr std::string_view kHeader = "node,port,peer,peer_port,rate";

// Gives the next row and moves `text` past it. Empty if a quote is never closed.
std::optional<Strings> take_row(std::string_view& text, char separator) {
    Strings cells(1);
    bool quoted = false;
    while (!text.empty()) {
        const char letter = text.front();
        text.remove_prefix(1);
        if (letter == '"' && quoted && text.starts_with('"')) {
            cells.back() += letter;
            text.remove_prefix(1);
        } else if (letter == '"' && (quoted || trim(cells.back()).empty())) {
            quoted = !quoted;
        } else if (letter == separator && !quoted) {
            cells.emplace_back();
        } else if (letter == '\n' && !quoted) {
            break;
        } else {
            cells.back() += letter;
        }
    }
    for (auto& cell : cells) cell = trim(cell);
    return quoted ? std::nullopt : std::optional(cells);
}

class CableListReader : FileReader {
  public:
    explicit CableListReader(const std::string& file) : FileReader(file) {}

    std::optional<Topology> read(std::string_view text) {
        if (!find_layout(text)) return std::nullopt;
        if (!layout_.ambiguity.empty()) {
            refuse("it is not clear which end the column ", excerpt(layout_.ambiguity), " is about. Title the columns ",
                   kHeader, ".");
        }
        for (size_t next = line_ + 1; !text.empty();) {
            line_ = next;
            const std::string_view before = text;
            const auto row = take_row(text, layout_.separator);
            const std::string_view raw = before.substr(0, before.size() - text.size());
            if (!row) refuse("a quote opens here and is never closed. The file may be cut short.");
            next += static_cast<size_t>(std::ranges::count(raw, '\n'));
            read_row(*row, raw.ends_with('\n'));
        }
        if (topology_.nodes.empty()) refuse("the list ends before its first cable. The file may be cut short.");
        guess_kinds();
        return std::move(topology_);
    }

  private:
    // Leaves `text` at the first row after the header.
    bool find_layout(std::string_view& text) {
        constexpr size_t kMostTitleLines = 200;
        for (; !text.empty() && line_ < kMostTitleLines; ++line_) {
            const std::string_view line = text.substr(0, text.find('\n'));
            for (const char separator : kSeparators) {
                std::string_view rest = line;
                const Strings cells = take_row(rest, separator).value_or(Strings());
                auto layout = layout_from_header(cells, separator);
                if (layout) {
                    take_line(text);
                    ++line_;
                } else {
                    layout = layout_from_row(cells, separator);
                }
                if (!layout) continue;
                layout_ = *layout;
                return true;
            }
            take_line(text);
        }
        return false;
    }

    static std::string cell(const Strings& row, Column column) {
        return column && *column < row.size() ? row[*column] : "";
    }

    void read_row(const Strings& row, bool whole_line) {
        const auto filled = std::ranges::count_if(row, [](const auto& one) { return !one.empty(); });
        if (filled == 0 || row == layout_.header || row[0].starts_with('#')) return;
        const bool prompt = row.size() == 1 && row[0].find_first_of("$#>%") != std::string::npos;
        const size_t least = whole_line ? 0 : std::max<size_t>(layout_.header.size(), 4);
        const auto stops_after_first_port = [&](const auto& end, const auto& other) {
            return parse_integer<int>(cell(row, end[kPort])) && other[kPort] >= row.size();
        };
        if (!prompt && (row.size() < least || stops_after_first_port(layout_.ends[0], layout_.ends[1]))) {
            refuse("the row ", excerpt(join(row, ",")), " lacks columns. The file may be cut short.");
        }
        if (filled == 1) return;  // a heading, a note or a prompt
        const auto is_blank = [&](const auto& end) {
            return std::ranges::all_of(end, [&](Column column) { return cell(row, column).empty(); });
        };
        if (is_blank(layout_.ends[0]) || is_blank(layout_.ends[1])) return;  // a spare port
        const PortRef one = read_end(row, layout_.ends[0]);
        const PortRef other = read_end(row, layout_.ends[1]);
        if (one == other) refuse(describe(one), " is cabled to itself. Correct one end.");
        connect(one, other, read_rate(row));
    }

    PortRef read_end(const Strings& row, const std::array<Column, kFieldCount>& columns) {
        std::string name = from_printable(cell(row, columns[kName]));
        std::string port = cell(row, columns[kPort]);
        std::string device = cell(row, columns[kDevice]);
        if (is_device_name(port)) device = std::exchange(port, "");
        if (!columns[kPort] && parse_integer<int>(device)) port = std::exchange(device, "");
        if (const size_t mark = device.find_first_of(":/"); mark != std::string::npos && port.empty()) {
            port = device.substr(mark + 1);
            device.resize(mark);
        }
        const std::string guid_text = cell(row, columns[kGuid]);
        if (name.empty() && guid_text.empty()) {
            refuse("an end of this cable has no name. Fill it in on every row, also where cells were merged.");
        }
        auto guid = parse_guid(guid_text.empty() && name.starts_with("0x") ? name : guid_text);
        if (!guid && !guid_text.empty()) {
            refuse(excerpt(guid_text), " is not a GUID. Write it as 0x0002c90400000010, so that it stays text.");
        }
        if (guid && parse_guid(name) == guid) name.clear();
        if (!device.empty() && !name.empty()) name += " " + device;
        const bool only_port = port.empty() && (!device.empty() || !columns[kPort]);
        const PortRef end{find_node(name, guid), only_port ? uint8_t{1} : read_port(port, name)};

        const std::string kind = lower(cell(row, columns[kKind]));
        if (const auto known = from_name<NodeKind>(kind)) kinds_[end.node] = known;
        if (!device.empty()) kinds_[end.node] = NodeKind::adapter;
        return end;
    }

    uint8_t read_port(const std::string& text, const std::string& node) const {
        std::string digits = lower(text);
        digits = trim(digits.substr(digits.starts_with("port") ? 4 : digits.starts_with('p') ? 1 : 0));
        if (digits.ends_with(".0") || digits.ends_with(",0")) digits.resize(digits.size() - 2);
        const auto number = parse_integer<uint8_t>(digits);
        if (!number || *number == 0 || *number == 255) {
            refuse("the port of ", excerpt(node), " is ", excerpt(text),
                   ", but must be its number from 1 to 254, as ibnetdiscover shows it, or a device such as mlx5_0.");
        }
        return *number;
    }

    Rate read_rate(const Strings& row) const {
        Rate rate;
        for (const size_t column : layout_.rate) {
            const std::string text = join(words(lower(cell(row, column))), "");
            // Gb/s do not tell width from speed.
            if (text.empty() || text == "-" || text == "n/a" || is_gigabits(text)) continue;
            const size_t after = std::isdigit(static_cast<unsigned char>(text[0])) != 0 ? text.find('x') + 1 : 0;
            const bool is_width = column < layout_.header.size() && contains(lower(layout_.header[column]), "width");
            Rate part{parse_lanes(text.substr(0, after)), from_name<Speed>(text.substr(after))};
            if (is_width) part = {parse_lanes(text.ends_with('x') ? text : text + "x"), {}};
            if (text == "hdr100" || text == "ndr200") part = {2, from_name<Speed>(text.substr(0, 3))};
            if (is_width ? !part.lanes : !part.speed || (after != 0 && !part.lanes)) {
                refuse("the rate is ", excerpt(cell(row, column)), ", but must be one such as 4xHDR or HDR, or empty.");
            }
            if (part.lanes) rate.lanes = part.lanes;
            if (part.speed) rate.speed = part.speed;
        }
        return rate;
    }

    static bool is_gigabits(const std::string& text) {
        const size_t unit = std::min(text.find('g'), text.size());
        return parse_decimal(text.substr(0, unit)).value_or(0) > 12;
    }

    uint32_t find_node(const std::string& name, std::optional<Guid> guid) {
        const std::string folded = join(words(lower(name)), " ");
        const std::string key = cat(guid.value_or(Guid{}), folded);
        if (const auto found = nodes_.find(key); found != nodes_.end()) return found->second;
        // A GUID need not be repeated on each row of its node.
        const auto namesake = folded.empty() ? nodes_.end() : nodes_.find(cat(Guid{}, folded));
        const bool same = namesake != nodes_.end() && !topology_.nodes[namesake->second].guid;
        const uint32_t index = same ? namesake->second : add_node({});
        if (!same) topology_.nodes[index].description = name;
        topology_.nodes[index].guid = guid;
        kinds_.resize(topology_.nodes.size());
        nodes_.emplace(key, index);
        nodes_.emplace(cat(Guid{}, folded), index);
        return index;
    }

    // Where the list does not say. A host that has several adapters may be listed as one node with several ports.
    void guess_kinds() {
        const auto has_word = [](const Node& node, std::initializer_list<std::string_view> parts) {
            return std::ranges::any_of(parts, [&](auto part) { return contains(lower(node.description), part); });
        };
        const auto leads_to_adapter = [&](const Port& port) {
            return port.peer && port.peer->port <= 2 && topology_.node(*port.peer).ports.size() == 1;
        };
        for (uint32_t index = 0; index < topology_.nodes.size(); ++index) {
            Node& node = topology_.nodes[index];
            const bool by_name =
                !has_word(node, {" mlx", " hca"}) && has_word(node, {"mf0;", "leaf", "spine", "core", "sw"});
            const bool host_by_name = node.ports.back().number <= 16 && has_word(node, {"node", "host", "gpu", "dgx"});
            const bool by_ports = (node.ports.back().number > 8 && !host_by_name) ||
                                  (node.ports.size() > 1 && std::ranges::any_of(node.ports, leads_to_adapter));
            const bool is_switch = by_ports || (by_name && node.ports.back().number > 1);
            node.kind = kinds_[index].value_or(is_switch ? NodeKind::switch_node : NodeKind::adapter);
        }
    }

    SheetLayout layout_;
    std::unordered_map<std::string, uint32_t> nodes_;  // by GUID and name
    std::vector<std::optional<NodeKind>> kinds_;
};

// Without separators and quotes a cell stays one, whichever separator a spreadsheet expects.
std::string as_cell(const std::string& name) {
    const size_t plain = std::min(name.find_first_not_of("=+-@# "), name.size());
    return printable(name.substr(0, plain), "=+-@# ") + printable(name.substr(plain), cat(kSeparators, "\""));
}

}  // namespace

std::optional<Topology> parse_cable_list(std::string_view text, const std::string& file) {
    return CableListReader(file).read(text);
}

std::string render_cable_list(const Topology& topology, const Names& names) {
    const auto guid_of = [&](PortRef end) {
        const auto guids = guids_of(topology.node(end));
        return guids.empty() ? "" : guids.front().text();
    };
    const auto node_of = [&](PortRef end) {
        return names.name(end.node).empty() ? guid_of(end) : as_cell(names.name(end.node));
    };
    const auto end_of = [&](PortRef end) { return cat(node_of(end), ",", end.port); };
    Strings rows;
    for (auto [one, other] : topology.cables()) {
        if (is_internal(topology, {one, other})) continue;
        const auto rank = [&](PortRef end) { return std::pair(!topology.node(end).is_switch(), end_of(end)); };
        if (rank(other) < rank(one)) std::swap(one, other);
        Rate rate = Rate::of(topology.port(one));
        if (topology.port(one).planes) rate.lanes.reset();  // a lost plane is not to become the plan
        rows.push_back(cat(end_of(one), ",", end_of(other), ",", rate.speed ? rate.text() : "", ",", guid_of(one), ",",
                           guid_of(other), ",", name_of(topology.node(one).kind), ",",
                           name_of(topology.node(other).kind), "\n"));
    }
    std::ranges::sort(rows, [](const auto& a, const auto& b) { return ::strverscmp(a.c_str(), b.c_str()) < 0; });
    return cat(kHeader, ",node_guid,peer_guid,node_type,peer_type\n", join(rows, ""));
}

}  // namespace ibkit::fabric
