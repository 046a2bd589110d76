#include "fabric/formats/ibnetdiscover.h"

#include <memory_resource>
#include <set>
#include <unordered_map>

#include "fabric/formats/line_cursor.h"
#include "fabric/graph.h"

namespace ibkit::fabric {
namespace {

constexpr std::string_view kSaveAgain = " If the file is cut short, save the output of ibnetdiscover again.";

std::string unreadable(std::string_view line) {
    const bool was_typeset = contains(line, "\xe2\x80");  // how Unicode's dashes and quotes start
    return cat("cannot read ", excerpt(line), ".",
               was_typeset
                   ? " A word processor has changed its dashes or quotes. Save the output of ibnetdiscover again."
                   : kSaveAgain);
}

std::optional<Guid> guid_from(std::optional<std::string_view> digits) {
    return digits ? parse_guid(cat("0x", *digits)) : std::nullopt;
}

// Moves past `Switch 41`, if a quote follows.
std::optional<std::pair<NodeKind, uint8_t>> take_node_start(Cursor& line) {
    const bool adapter = line.take("Ca") || line.take("Hca");
    const bool router = !adapter && line.take("Rt");
    if (!adapter && !router && !line.take("Switch")) return std::nullopt;
    const auto ports = line.number<uint8_t>();
    if (!ports || !line.rest().starts_with('"')) return std::nullopt;
    return std::pair(adapter ? NodeKind::adapter : router ? NodeKind::router : NodeKind::switch_node, *ports);
}

class NodeRecordReader : FileReader {
  public:
    explicit NodeRecordReader(const std::string& file) : FileReader(file) {}

    Topology read(std::string_view text) {
        while (!text.empty()) {
            ++line_;
            whole_line_ = take_line(text);
            Cursor line(whole_line_);
            if (whole_line_.starts_with('[')) {
                read_port(line);
            } else if (const auto start = take_node_start(line)) {
                read_node(line, start->first, start->second);
            } else {
                read_setting(Cursor(whole_line_));
            }
        }
        if (next_line_ != 0) {
            line_ = next_line_;
            refuse("a node begins here, but its description is missing.", kSaveAgain);
        }
        connect_all();
        return std::move(topology_);
    }

  private:
    struct Claim {
        PortRef port;
        std::string_view peer_id;
        uint8_t peer_port;
        Rate rate;
        size_t line;
    };

    [[noreturn]] void refuse_line() const { refuse(unreadable(whole_line_)); }

    void read_setting(Cursor line) {
        const auto value = [&] {
            const auto number = line.number<uint64_t>(16);
            if (!number) refuse_line();
            if (next_line_ == 0) next_line_ = line_;
            return *number;
        };
        if (line.take("vendid=")) {
            next_.vendor_id = static_cast<uint32_t>(value());
        } else if (line.take("devid=")) {
            next_.device_id = static_cast<uint16_t>(value());
        } else if (line.take("sysimgguid=")) {
            next_.system_guid = Guid{value()};
        } else if (line.take("switchguid=") || line.take("caguid=") || line.take("rtguid=")) {
            next_.guid = Guid{value()};
            if (const auto own = guid_from(line.between("(", ')'))) next_.ensure_port(0).guid = own;
        }
    }

    static void read_address(Cursor& line, Port& port) {
        if (line.take("lid")) port.lid = line.number<uint16_t>();
        if (line.take("lmc")) port.lmc = line.number<uint8_t>();
    }

    void read_node(Cursor line, NodeKind kind, uint8_t port_count) {
        const auto id = line.between("\"", '"');
        const auto description = line.take("#") ? line.description('"') : id;
        if (!id || !description) refuse_line();
        Node node = std::exchange(next_, {});
        next_line_ = 0;
        node.kind = kind;
        node.port_count = port_count;
        node.description = *description;
        if (node.vendor_id == 0) node.vendor_id.reset();
        if (node.device_id == 0) node.device_id.reset();
        if (node.system_guid == Guid{}) node.system_guid.reset();
        if (const auto in_id = id->size() == 18 && (*id)[1] == '-' ? Guid::parse(id->substr(2)) : std::nullopt) {
            if (node.guid.value_or(*in_id) != *in_id) {
                refuse("the node ", excerpt(*id), " follows the GUID ", *node.guid, ". Lines are missing or mixed up.");
            }
            node.guid = in_id;
        }
        if (line.take("enhanced port 0") || line.take("base port 0")) read_address(line, node.ensure_port(0));
        const auto [known, added] = nodes_.emplace(*id, std::pair(add_node(std::move(node)), line_));
        if (!added) {
            refuse("the node ", excerpt(*id), " is already described in line ", known->second.second,
                   ". If the file holds two runs of ibnetdiscover, keep one.");
        }
    }

    void read_port(Cursor line) {
        line.take("[");
        const auto number = line.number<uint8_t>();
        // Prompts, time stamps and the shell's job notices start with a bracket too.
        if (!number || !line.take("]") || line.rest().find_first_of("\"([") != 0) return;
        if (topology_.nodes.empty() || next_line_ != 0) {
            refuse("this port belongs to no node: lines before it are missing.", kSaveAgain);
        }
        const PortRef here{static_cast<uint32_t>(topology_.nodes.size() - 1), *number};
        if (*number == 0 || *number > topology_.node(here).port_count) {
            refuse("there is no ", describe(here), ": the node has ", topology_.node(here).port_count.value_or(0),
                   " ports. Lines are missing or mixed up.");
        }
        line.between("[ext", ']');
        Port& port = port_at(here);
        port.guid = guid_from(line.between("(", ')'));
        const auto peer_id = line.between("\"", '"');
        const auto peer_port = parse_integer<uint8_t>(line.between("[", ']').value_or(""));
        if (!peer_id || !peer_port) refuse_line();
        line.between("[ext", ']');
        line.between("(", ')');

        // Net files that are written for ibsim have no comments.
        std::optional<Rate> rate;
        if (line.take("#")) {
            read_address(line, port);
            if (line.description('"') && line.take("lid") && line.number<uint16_t>()) {
                rate = line.rest().empty() && !rates_seen_ ? Rate{} : line.rate();
                if (!rate) refuse_line();
            }
        }
        if (!rate && rates_seen_) refuse_line();
        rates_seen_ = rates_seen_ || (rate && rate->lanes);
        claims_.push_back({here, *peer_id, *peer_port, rate.value_or(Rate{}), line_});
    }

    // Each link is listed from both ends, so a file that lacks any part shows here.
    void connect_all() {
        PortSet listed;
        for (const Claim& claim : claims_) listed.insert(claim.port);
        for (const Claim& claim : claims_) {
            line_ = claim.line;
            const auto found = nodes_.find(std::pmr::string(claim.peer_id));
            if (found == nodes_.end()) {
                refuse(describe(claim.port), " leads to ", excerpt(claim.peer_id),
                       ", which the file does not describe.", kSaveAgain);
            }
            const PortRef peer{found->second.first, claim.peer_port};
            if (!listed.contains(peer)) {
                refuse(describe(claim.port), " leads to ", describe(peer), ", but the node in line ",
                       found->second.second, " does not list that port.", kSaveAgain);
            }
            const Port& own = topology_.port(claim.port);
            const bool is_repeated = own.peer == peer && Rate::of(own) == claim.rate;
            if (!is_repeated) connect(claim.port, peer, claim.rate);
        }
        if (claims_.empty()) refuse("the file ends before its first link.", kSaveAgain);
    }

    std::string_view whole_line_;
    Node next_;             // from the settings before a node's own line
    size_t next_line_ = 0;  // of the first of those
    bool rates_seen_ = false;
    std::pmr::monotonic_buffer_resource memory_;  // between the nodes, the entries would leave holes in the heap
    // Index and line by id. The ids are copied, so that a look-up does not wait for a far part of the text.
    std::pmr::unordered_map<std::pmr::string, std::pair<uint32_t, size_t>> nodes_{&memory_};
    std::vector<Claim> claims_;
};

// "SW  1719 10 0x7cfe9003009ce5b0"
struct ListedEnd {
    NodeKind kind;
    uint16_t lid;
    uint8_t port;
    Guid guid;  // of the port
};

std::optional<NodeKind> take_kind(Cursor& line) {
    if (line.take("SW ")) return NodeKind::switch_node;
    if (line.take("CA ")) return NodeKind::adapter;
    return line.take("RT ") ? std::optional(NodeKind::router) : std::nullopt;
}

std::optional<ListedEnd> take_end(Cursor& line) {
    const auto kind = take_kind(line);
    const auto lid = line.number<uint16_t>();
    const auto port = line.number<uint8_t>();
    const auto guid = Guid::parse(line.word());
    if (!kind || !lid || !port || *port == 0 || !guid) return std::nullopt;
    return ListedEnd{*kind, *lid, *port, *guid};
}

class PortLineReader : FileReader {
  public:
    explicit PortLineReader(const std::string& file) : FileReader(file) {}

    Topology read(std::string_view text, Strings& unread) {
        while (!text.empty()) {
            ++line_;
            const std::string_view line = take_line(text);
            Cursor start(line);
            if (take_kind(start) && start.number<int>() && !read_line(Cursor(line))) {
                refuse(unreadable(line));
            }
        }
        check_both_ends(unread);
        return std::move(topology_);
    }

  private:
    bool read_line(Cursor line) {
        const auto own = take_end(line);
        if (!own) return false;
        const auto rate = line.rate();
        if (line.rest().ends_with('\'') && !line.rest().starts_with('-')) {
            const auto description = Cursor(line.rest().substr(line.rest().find('\''))).description('\'');
            if (description) unlinked_.emplace(add_end(*own, *description, true), line_);
            return description.has_value();
        }
        const auto peer = line.take("-") ? take_end(line) : std::nullopt;
        const auto both = line.take("(") ? line.description('\'') : std::nullopt;
        constexpr std::string_view kBetween = "' - '";
        if (!rate || !peer || !both || !line.take(")") || !contains(*both, kBetween)) return false;
        const size_t middle = both->find(kBetween);
        const PortRef here = add_end(*own, both->substr(0, middle), true);
        const PortRef there = add_end(*peer, both->substr(middle + kBetween.size()), false);
        connect(here, there, *rate);
        listed_.emplace(here, line_);
        return true;
    }

    PortRef add_end(const ListedEnd& end, std::string_view description, bool own_line) {
        const bool is_switch = end.kind == NodeKind::switch_node;
        // Only ports' GUIDs are listed. Those of one adapter count up with the port's number.
        const std::pair family(is_switch ? end.guid.value : end.guid.value - end.port,
                               is_switch ? "" : cat("adapter ", description));
        const auto [found, added] = nodes_.emplace(family, topology_.nodes.size());
        if (added) add_node({});
        Node& node = topology_.nodes[found->second];
        node.kind = end.kind;
        if (added || own_line) node.description = description;
        if (is_switch) node.guid = end.guid;
        Port& addressed = node.ensure_port(is_switch ? 0 : end.port);
        addressed.guid = end.guid;
        addressed.lid = end.lid;
        node.ensure_port(end.port);
        return {found->second, end.port};
    }

    // The format has no last line. A cut shows as nodes that are cabled to, but have no lines of their own.
    void check_both_ends(Strings& unread) {
        std::set<uint32_t> lacking;
        for (const auto& [here, line] : listed_) {
            line_ = line;
            const PortRef there = topology_.port(here).peer.value_or(here);
            if (const auto denied = unlinked_.find(there); denied != unlinked_.end()) {
                refuse(describe(here), " leads to ", describe(there), ", which has no link in line ", denied->second,
                       ". Correct one of these lines.");
            }
            if (listed_.contains(there) || !lacking.insert(there.node).second) continue;
            const std::string sign = cat(describe(here), " leads to ", describe(there), ", which has no line itself");
            if (lacking.size() > 1) refuse(sign, ".", kSaveAgain);
            unread.push_back(cat(file(), " may be cut short: in line ", line, ", ", sign, ". Save it again."));
        }
    }

    std::map<std::pair<uint64_t, std::string>, uint32_t> nodes_;
    std::map<PortRef, size_t> listed_, unlinked_;  // with their lines
};

}  // namespace

bool has_node_records(std::string_view text) {
    return any_line(text, [](Cursor& line) { return line.take("vendid=0x") || take_node_start(line); });
}

Topology parse_node_records(std::string_view text, const std::string& file) {
    return NodeRecordReader(file).read(text);
}

bool has_port_lines(std::string_view text) {
    return any_line(text, [](Cursor& line) { return take_end(line).has_value(); });
}

Topology parse_port_lines(std::string_view text, const std::string& file, Strings& unread) {
    return PortLineReader(file).read(text, unread);
}

}  // namespace ibkit::fabric
