#include "fabric/formats/iblinkinfo.h"

#include <unordered_map>

#include "fabric/formats/line_cursor.h"
#include "fabric/formats/rate_text.h"

namespace ibkit::fabric {
namespace {

constexpr std::string_view kRunAgain =
    " If the file is cut short, save the output of iblinkinfo again, with no option but -l.";
constexpr std::string_view kLinkOpens = "==(";
constexpr std::string_view kLinkCloses = "==>";

struct LinkEnd {
    std::optional<Guid> guid;
    std::optional<std::string_view> description;
    uint16_t lid = 0;
    uint8_t port = 0;
};

//   0x0000000000100007 "h4"  9  1[  ] ==( 4X 2.5 Gbps Active/ LinkUp)==>  0x0000000000200003  6  1[  ] "s4" ( )
// Without -l, the near description and the far GUID are not there, and the near GUID only for an adapter.
struct LinkLine {
    LinkEnd own;
    std::optional<LinkEnd> far;
    Rate rate;
    std::optional<PortState> state;
    std::optional<PhysicalState> physical_state;
    size_t number = 0;
    uint32_t node = 0;
};

std::string_view without_blanks(std::string_view text) { return take_line(text); }

std::optional<LinkEnd> take_link_end(Cursor& line) {
    LinkEnd end;
    if (line.rest().starts_with("0x")) end.guid = Guid{line.number<uint64_t>(16).value_or(0)};
    end.description = line.description('"');
    const auto lid = line.number<uint16_t>();
    const auto port = line.number<uint8_t>();
    if (!lid || !port || *port == 0 || !line.between("[", ']')) return std::nullopt;
    end.lid = *lid;
    end.port = *port;
    if (!end.description) end.description = line.description('"');
    if (end.description) end.description = without_blanks(*end.description);
    return end;
}

// "4X 10.0 Gbps (FDR10) Active/ LinkUp) (HOQ:16 VL_Stall:7)", or "Down/ Polling)".
bool read_link_state(std::string_view text, LinkLine& link) {
    constexpr std::array kPhysical{"sleep",  "polling",           "disabled", "portconfigurationtraining",
                                   "linkup", "linkerrorrecovery", "phytest"};
    const size_t slash = text.substr(0, 100).find('/');
    if (slash == std::string_view::npos) return false;
    const Strings parts = words(lower(text.substr(0, slash)));
    if (parts.empty()) return false;
    link.state = parts.back() == "initialize" ? PortState::init : from_name<PortState>(parts.back());
    const std::string physical = lower(trim(text.substr(slash + 1, text.find(')', slash) - slash - 1)));
    if (const auto* found = std::ranges::find(kPhysical, physical); found != kPhysical.end())
        link.physical_state = static_cast<PhysicalState>(found - kPhysical.begin());
    if (parts.size() < 3) return link.state.has_value();
    link.rate.lanes = parse_lanes(parts[0]);
    link.rate.speed =
        has_item(parts, "(fdr10)") ? Speed::fdr10 : sheet::speed_of_lane(parse_decimal(parts[1]).value_or(0));
    return link.state.has_value();
}

std::optional<LinkLine> parse_link_line(std::string_view text) {
    const size_t opens = text.find(kLinkOpens);
    const size_t closes = text.find(kLinkCloses, opens);
    if (closes == std::string_view::npos) return std::nullopt;
    Cursor near(text.substr(0, opens));
    Cursor far(text.substr(closes + kLinkCloses.size()));
    const auto own = take_link_end(near);
    LinkLine link;
    if (!own || !read_link_state(text.substr(opens + kLinkOpens.size(), closes - opens), link)) return std::nullopt;
    link.own = *own;
    // A port without a link has `[  ] "" ( )` there, and one whose neighbour is silent "Port not available".
    if (far.rest().starts_with('[') || far.take("\"Port not available\"")) return link;
    link.far = take_link_end(far);
    return link.far && link.far->description && far.rest().ends_with(')') ? std::optional(link) : std::nullopt;
}

class LinkLineReader : FileReader {
  public:
    explicit LinkLineReader(const std::string& file) : FileReader(file) {}

    Topology read(std::string_view text) {
        while (!text.empty()) {
            ++line_;
            const std::string_view line = take_line(text);
            if (!read_heading(line)) read_link(line);
        }
        if (heading_ && (links_.empty() || links_.back().node != *heading_))
            refuse("the last node has no ports.", kRunAgain);
        for (const LinkLine& link : links_) {
            if (link.own.description && link.own.guid) ++lines_of_guid_[link.own.guid->value];
        }
        for (LinkLine& link : links_) add_port(link);
        connect_all();
        return std::move(topology_);
    }

  private:
    // "Switch: 0x0000000000200003 s4:" or "CA: h4:"
    bool read_heading(std::string_view text) {
        Cursor line(text);
        Node node;
        if (line.take("Switch: 0x") || line.take("Switch 0x")) {
            node.kind = NodeKind::switch_node;
            node.guid = Guid{line.number<uint64_t>(16).value_or(0)};
        } else if (line.take("Router:")) {
            node.kind = NodeKind::router;
        } else if (!line.take("CA:")) {
            return false;
        }
        if (!line.rest().ends_with(':')) refuse("cannot read ", excerpt(text), ".", kRunAgain);
        node.description = without_blanks(line.rest().substr(0, std::min<size_t>(line.rest().size() - 1, 256)));
        heading_ = add_node(std::move(node));
        return true;
    }

    void read_link(std::string_view text) {
        auto link = parse_link_line(text);
        Cursor start(text);
        const bool is_meant = contains(text, kLinkOpens) ||
                              (!links_.empty() && (start.take("0x") || (start.number<int>() && start.number<int>())));
        if (!link && !is_meant) return;
        if (!link) refuse("cannot read ", excerpt(text), ".", kRunAgain);
        if (link->own.description ? !link->own.guid : !heading_)
            refuse("this port belongs to no node: lines before it are missing.", kRunAgain);
        link->number = line_;
        link->node = heading_.value_or(0);
        links_.push_back(*link);
    }

    // With -l a switch shows by the lines that share its GUID. Those of an adapter's ports count up.
    uint32_t node_of_long_line(const LinkEnd& end) {
        const uint64_t guid = end.guid.value_or(Guid{}).value;
        const bool is_switch = lines_of_guid_[guid] > 1;
        const std::string description(end.description.value_or(""));
        const auto [found, added] =
            nodes_.emplace(is_switch ? cat(guid) : cat(guid - end.port, " ", description), topology_.nodes.size());
        if (!added) return found->second;
        Node node;
        node.kind = is_switch ? NodeKind::switch_node : NodeKind::adapter;
        node.guid = is_switch ? end.guid : std::nullopt;
        node.description = description;
        return add_node(std::move(node));
    }

    void add_port(LinkLine& link) {
        line_ = link.number;
        if (link.own.description) link.node = node_of_long_line(link.own);
        Node& node = topology_.nodes[link.node];
        if (node.find_port(link.own.port) != nullptr) refuse_twice(link);
        Port& addressed = node.ensure_port(node.is_switch() ? 0 : link.own.port);
        addressed.guid = node.is_switch() ? node.guid : link.own.guid;
        addressed.lid = link.own.lid;
        if (node.is_switch()) node.port_count = std::max(node.port_count.value_or(0), link.own.port);
        Port& port = node.ensure_port(link.own.port);
        port.state = link.state;
        port.physical_state = link.physical_state;
        port.peer_silent = !link.far && link.state != PortState::down;
    }

    [[noreturn]] void refuse_twice(const LinkLine& link) const {
        refuse(describe({link.node, link.own.port}),
               " cannot be told from a port further up. If the file holds two runs, keep one. ",
               "If no subnet manager had run, use iblinkinfo -l.");
    }

    // Both ends list a link. Without -l, a far end is known only by its LID and description.
    std::pair<std::string, std::string> keys_of(const LinkLine& link, const LinkEnd& far) const {
        const auto key = [&](const LinkEnd& end, std::string_view description) {
            return far.guid ? cat(end.guid.value_or(Guid{}), " ", end.port, "\n")
                            : cat(end.lid, " ", end.port, " ", description, "\n");
        };
        return {key(link.own, topology_.nodes[link.node].description), key(far, far.description.value_or(""))};
    }

    void connect_all() {
        std::unordered_map<std::string, PortRef> listed;
        for (const LinkLine& link : links_) {
            if (!link.far) continue;
            line_ = link.number;
            const auto [own, far] = keys_of(link, *link.far);
            if (!listed.emplace(own + far, PortRef{link.node, link.own.port}).second) refuse_twice(link);
        }
        if (listed.empty()) refuse("the file has no link.", kRunAgain);
        for (const LinkLine& link : links_) {
            if (!link.far) continue;
            line_ = link.number;
            const PortRef here{link.node, link.own.port};
            const auto [own, far] = keys_of(link, *link.far);
            const auto partner = listed.find(far + own);
            if (partner == listed.end() || partner->second == here) {
                refuse(describe(here), " leads to ", excerpt(link.far->description.value_or("")), " port ",
                       link.far->port, ", but no line leads back.", kRunAgain);
            }
            connect(here, partner->second, link.rate);
        }
    }

    std::vector<LinkLine> links_;
    std::optional<uint32_t> heading_;  // the node of the lines that follow
    std::unordered_map<uint64_t, size_t> lines_of_guid_;
    std::unordered_map<std::string, uint32_t> nodes_;
};

}  // namespace

bool has_link_lines(std::string_view text) {
    return contains(text, kLinkOpens) &&
           any_line(text, [](Cursor& line) { return parse_link_line(line.rest()).has_value(); });
}

Topology parse_link_lines(std::string_view text, const std::string& file) { return LinkLineReader(file).read(text); }

}  // namespace ibkit::fabric
