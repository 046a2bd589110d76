#include "fabric/mad/discovery.h"

#include <map>
#include <unordered_map>

#include "system/error.h"

namespace ibkit::fabric {
namespace {
using mad::Attribute;

// More than a subnet has LIDs for. Only a device that invents neighbours leads that far.
constexpr size_t kMostPorts = 500'000;

// A node is new when its GUID is. A GUID that is met again is either a loop or a second device, and a switch's cable
// shows which: it is a loop if the known switch, looking out of that port, sees the port that we came from.
class Discovery {
  public:
    explicit Discovery(MadWindow& window) : window_(window) {}

    Discovered run() && {
        window_.ask_unknown_node(mad::directed({}, Attribute::node_info), [this](const Reply& reply) {
            if (const auto info = reply ? mad::node_info(reply.payload) : std::nullopt) add_node(*info, std::nullopt);
        });
        bool more = true;
        while (more) {
            window_.run();
            join_cables_seen_from_both_ends();
            more = !window_.out_of_time() && (settle_other_sightings() || take_detours());
        }
        if (topology_.nodes.empty() && !window_.out_of_time()) {
            throw Error(
                "This host's own port does not answer management packets. If the fabric is protected by an M_Key, "
                "give it as m_key; else look in the kernel's log for a fault of the adapter.");
        }
        record_failures();
        return std::move(found_);
    }

  private:
    enum class Step : uint8_t { description, port_info, fdr10, neighbour };
    struct Task {
        PortRef port;
        Step step;
        auto operator<=>(const Task&) const = default;
    };
    // A known GUID, seen behind a port.
    struct Sighting {
        mad::NodeInfo info;
        std::optional<std::string> description;  // asked where no cable can tell
    };

    void start(Task task) {
        const auto [port, step] = task;
        auto path = path_of(task);
        if (!path) {
            failed_.insert(task);
            return;
        }
        auto handler = [this, task](const Reply& reply) {
            if (auto used = reply.losses > 0 ? path_of(task) : std::nullopt) found_.paths.note_loss(std::move(*used));
            if (!take(task, reply)) failed_.insert(task);
        };
        const auto ask = [&](Attribute attribute, uint32_t modifier) {
            window_.ask(task.port.node, mad::directed(std::move(*path), attribute, modifier), handler);
        };
        switch (step) {
            case Step::description:
                return ask(Attribute::node_description, 0);
            case Step::port_info:
                return ask(Attribute::port_info, port.port);
            case Step::fdr10:
                return ask(Attribute::mellanox_port_info, port.port);
            case Step::neighbour:
                return window_.ask_unknown_node(mad::directed(std::move(*path), Attribute::node_info), handler);
        }
    }

    std::optional<mad::Path> path_of(Task task) const {
        return task.step == Step::neighbour ? found_.paths.through(topology_, task.port)
                                            : found_.paths.to(topology_, task.port);
    }

    bool take(Task task, const Reply& reply) {
        if (!reply) return task.step == Step::fdr10 && reply.status == mad::Status::refused;
        switch (task.step) {
            case Step::description:
                topology_.nodes[task.port.node].description = mad::description(reply.payload);
                return true;
            case Step::port_info:
                return take_port_info(task.port, reply.payload);
            case Step::fdr10:
                mad::read_fdr10(reply.payload, topology_.port(task.port));
                return true;
            case Step::neighbour:
                return take_neighbour(task.port, reply.payload);
        }
        return false;
    }

    bool take_port_info(PortRef ref, mad::Payload info) {
        const Node& node = topology_.node(ref);
        Port& port = topology_.port(ref);
        if (!node.is_switch() || ref.port == 0) {
            capabilities_[ref.node] = mad::capabilities(info);
            mad::read_address(info, port);
            if (capabilities_[ref.node].runs_manager) found_.manager_ports.insert(ref);
        }
        mad::read_link(info, capabilities_[ref.node], port);

        if (ref.port == 0) {
            // Switches are cabled alike. If all began at port 1, they would all be asking the same neighbour.
            const size_t count = node.ports.size() - 1;
            for (size_t index = 0; index < count; ++index) {
                start({{ref.node, static_cast<uint8_t>((ref.node + index) % count + 1)}, Step::port_info});
            }
            return true;
        }
        if (mad::may_run_fdr10(node, port)) start({ref, Step::fdr10});
        const bool has_link = port.physical_state == PhysicalState::link_up || port.state > PortState::down;
        if (has_link && !port.peer) start({ref, Step::neighbour});
        return port.state && port.physical_state;
    }

    bool take_neighbour(PortRef from, mad::Payload payload) {
        const auto info = mad::node_info(payload);
        if (!info || info->entry_port == 0) return false;
        if (topology_.port(from).peer) return true;
        const auto alike = nodes_like(*info);
        if (alike.empty()) {
            add_node(*info, from);
            return true;
        }
        sightings_[from] = {*info, std::nullopt};
        const bool sees_itself = info->guid == topology_.node(from).guid && info->entry_port == from.port;
        const bool cable_can_tell = is_switch(*info) && alike.size() == 1 && !sees_itself;
        if (auto path = found_.paths.through(topology_, from); path && !cable_can_tell) {
            window_.ask(alike.front(), mad::directed(std::move(*path), Attribute::node_description),
                        [this, from](const Reply& reply) {
                            if (reply) sightings_.at(from).description = mad::description(reply.payload);
                        });
        }
        return true;
    }

    static bool is_switch(const mad::NodeInfo& info) { return info.kind == NodeKind::switch_node; }

    std::vector<uint32_t> nodes_like(const mad::NodeInfo& info) const {
        std::vector<uint32_t> alike;
        for (auto [entry, end] = by_guid_.equal_range(info.guid.value); entry != end; ++entry) {
            const Node& node = topology_.nodes[entry->second];
            if (node.kind == info.kind && node.port_count == info.port_count && node.device_id == info.device_id &&
                node.system_guid.value_or(Guid{}) == info.system_guid) {
                alike.push_back(entry->second);
            }
        }
        return alike;
    }

    void add_node(const mad::NodeInfo& info, std::optional<PortRef> from, std::string description = {}) {
        const size_t ports = is_switch(info) ? info.port_count + 1 : 1;
        if ((port_total_ += ports) > kMostPorts) return;

        const PortRef entry{static_cast<uint32_t>(topology_.nodes.size()), info.entry_port};
        Node& node = topology_.nodes.emplace_back();
        node.kind = info.kind;
        node.guid = info.guid;
        if (info.system_guid.value != 0) node.system_guid = info.system_guid;
        node.description = std::move(description);
        node.vendor_id = info.vendor_id;
        node.device_id = info.device_id;
        node.port_count = info.port_count;
        by_guid_.emplace(info.guid.value, entry.node);
        capabilities_.emplace_back();
        found_.pkey_slots.push_back(info.pkey_slots);
        if (is_switch(info)) {
            node.ports.resize(ports);
            for (size_t number = 0; number < ports; ++number) node.ports[number].number = number;
            if (auto path = from ? found_.paths.through(topology_, *from) : mad::Path()) {
                found_.paths.set(entry.node, std::move(*path));
            }
        }
        if (!from) topology_.origin = entry;
        add_end_port(entry, info, from);
        start({entry, Step::description});
    }

    void add_end_port(PortRef entry, const mad::NodeInfo& info, std::optional<PortRef> from) {
        const PortRef end{entry.node, is_switch(info) ? uint8_t{0} : entry.port};
        topology_.nodes[end.node].ensure_port(end.port).guid = info.port_guid;
        if (from) connect(*from, entry);
        start({end, Step::port_info});
    }

    void connect(PortRef one, PortRef other) {
        topology_.port(one).peer = other;
        topology_.port(other).peer = one;
    }

    void join_cables_seen_from_both_ends() {
        for (const auto& [from, sighting] : sightings_) {
            if (!is_switch(sighting.info)) continue;
            for (const uint32_t node : nodes_like(sighting.info)) {
                const PortRef other{node, sighting.info.entry_port};
                const auto back = sightings_.find(other);
                if (back == sightings_.end() || topology_.port(from).peer || topology_.port(other).peer) continue;
                if (back->second.info.guid == topology_.node(from).guid && back->second.info.entry_port == from.port &&
                    fits_description(node, sighting)) {
                    connect(from, other);
                }
            }
        }
        std::erase_if(sightings_, [&](const auto& entry) { return topology_.port(entry.first).peer.has_value(); });
    }

    bool fits_description(uint32_t node, const Sighting& sighting) const {
        const std::string& known = topology_.nodes[node].description;
        return !sighting.description || known.empty() || known == *sighting.description;
    }

    // Whether there were any.
    bool settle_other_sightings() {
        const auto open = std::exchange(sightings_, {});
        std::set<Guid> doubled;
        for (const auto& [from, sighting] : open) {
            if (topology_.port(from).peer) continue;
            if (!is_switch(sighting.info)) {
                settle_adapter(from, sighting);
            } else if (doubled.contains(sighting.info.guid)) {
                sightings_.emplace(from, sighting);  // may be another cable of the switch just added
            } else if (join_to_unheard_port(from, sighting.info)) {
                continue;
            } else if (looked_twice_.insert(from).second) {
                look_again(from, sighting.info);
            } else {
                doubled.insert(sighting.info.guid);
                add_node(sighting.info, from);
            }
        }
        return !open.empty();
    }

    void settle_adapter(PortRef from, const Sighting& sighting) {
        for (const uint32_t node : nodes_like(sighting.info)) {
            if (topology_.nodes[node].find_port(sighting.info.entry_port) != nullptr) continue;
            if (fits_description(node, sighting))
                return add_end_port({node, sighting.info.entry_port}, sighting.info, from);
        }
        add_node(sighting.info, from, sighting.description.value_or(""));
    }

    // Silence from the other end is no evidence of a second device.
    bool join_to_unheard_port(PortRef from, const mad::NodeInfo& info) {
        for (const uint32_t node : nodes_like(info)) {
            const PortRef other{node, info.entry_port};
            const Port& port = topology_.port(other);
            if (port.peer || (port.state && !failed_.contains({other, Step::neighbour}))) continue;
            connect(from, other);
            return true;
        }
        return false;
    }

    // A link that came up or went down between the two looks also makes its ends disagree.
    void look_again(PortRef from, const mad::NodeInfo& info) {
        start({from, Step::port_info});
        for (const uint32_t node : nodes_like(info)) {
            if (const PortRef other{node, info.entry_port}; !topology_.port(other).peer)
                start({other, Step::port_info});
        }
    }

    // Whether anything is asked again.
    bool take_detours() {
        std::erase_if(failed_,
                      [&](Task task) { return task.step == Step::neighbour && topology_.port(task.port).peer; });
        if ((failed_.empty() && !found_.paths.has_new_losses()) || detours_++ == Paths::kDetours) return false;
        std::map<Task, std::optional<mad::Path>> tried;
        for (const Task task : failed_) tried[task] = path_of(task);
        found_.paths.plan(topology_);
        bool asked = false;
        for (const auto& [task, path] : tried) {
            if (path_of(task) == path) continue;
            failed_.erase(task);
            start(task);
            asked = true;
        }
        return asked;
    }

    void record_failures() {
        size_t too_far = 0, unread = 0;
        for (const Task task : failed_) {
            Port& port = topology_.port(task.port);
            Strings& unanswered = topology_.nodes[task.port.node].unanswered;
            if (task.step == Step::description) {
                unanswered.emplace_back("NodeDescription");
            } else if (task.step == Step::fdr10) {
                port.speed.reset();
                unanswered.push_back(cat("ExtendedPortInfo of port ", port.number));
            } else if (task.step == Step::port_info) {
                unanswered.push_back(cat("PortInfo of port ", port.number));
                unread += port.peer ? 0 : 1;
            } else if (!port.peer && !path_of(task)) {
                ++too_far;
            } else {
                port.peer_silent = !port.peer;
            }
        }
        const auto note = [&](bool applies, const auto&... parts) {
            if (applies) topology_.unfinished.push_back(cat(parts...));
        };
        note(unread > 0, unread, " port(s) did not tell their state, so what is behind them was not scanned.");
        note(too_far > 0, too_far, " cable(s) lead beyond the ", mad::kMaxHops,
             " hops that a directed route can have. Scan from a host nearer the middle of the fabric.");
        note(port_total_ > kMostPorts, "The scan stopped at ", kMostPorts,
             " ports, which is more than a subnet can have. Some device gives false answers.");
        note(topology_.origin && topology_.port(*topology_.origin).peer_silent,
             "The device at the other end of this host's cable does not answer. If the fabric is protected by an "
             "M_Key, give it as m_key.");
        note(topology_.origin && topology_.port(*topology_.origin).state == PortState::down &&
                 topology_.nodes.size() == 1,
             "This host's own link went down.");
    }

    MadWindow& window_;
    Discovered found_;
    Topology& topology_ = found_.topology;
    std::unordered_multimap<uint64_t, uint32_t> by_guid_;
    std::vector<mad::Capabilities> capabilities_;  // by node
    std::map<PortRef, Sighting> sightings_;
    std::set<Task> failed_;
    std::set<PortRef> looked_twice_;
    size_t port_total_ = 0;
    int detours_ = 0;
};
}  // namespace

// Losses further on are explained by the first.
void Paths::suspect_first_lossy_cable(const Topology& topology, const mad::Path& path) {
    std::optional<PortRef> at = topology.origin;
    for (auto port = path.begin(); at && port != path.end(); ++port) {
        const PortRef exit{at->node, *port};
        at = topology.port(exit).peer;
        if (!lossy_paths_.contains({path.begin(), port + 1})) continue;
        suspect_.insert({exit, at.value_or(exit)});
        return;
    }
}

void Paths::plan(const Topology& topology) {
    for (const mad::Path& path : lossy_paths_) suspect_first_lossy_cable(topology, path);
    lossy_paths_.clear();

    using Cost = std::pair<size_t, size_t>;  // suspect exits, hops
    std::set<uint32_t> reached;
    std::multimap<Cost, std::pair<PortRef, mad::Path>> arrivals;
    if (topology.origin) arrivals.insert({{}, {*topology.origin, {}}});
    while (!arrivals.empty()) {
        const auto arrival = arrivals.extract(arrivals.begin());
        const auto& [entry, path] = arrival.mapped();
        const Node& node = topology.node(entry);
        if (node.is_switch()) {
            if (!reached.insert(entry.node).second) continue;
            set(entry.node, path);
        }
        for (const Port& port : node.ports) {
            const PortRef exit{entry.node, port.number};
            if (!port.peer || !topology.node(*port.peer).is_switch() || path.size() == mad::kMaxHops) continue;
            if (!node.is_switch() && exit != entry) continue;
            mad::Path longer = path;
            longer.push_back(port.number);
            arrivals.insert({{arrival.key().first + suspect_.count(exit), longer.size()}, {*port.peer, longer}});
        }
    }
}

void Paths::set(uint32_t switch_node, mad::Path path) {
    if (switch_node >= to_switches_.size()) to_switches_.resize(switch_node + 1);
    to_switches_[switch_node] = std::move(path);
}

std::optional<mad::Path> Paths::to(const Topology& topology, PortRef port) const {
    if (topology.node(port).is_switch())
        return port.node < to_switches_.size() ? to_switches_[port.node] : std::nullopt;
    if (port == topology.origin) return mad::Path();
    const auto peer = topology.port(port).peer;
    return peer ? through(topology, *peer) : std::nullopt;
}

std::optional<mad::Path> Paths::through(const Topology& topology, PortRef exit) const {
    if (!topology.node(exit).is_switch() && exit != topology.origin) return std::nullopt;
    auto path = to(topology, exit);
    if (!path || path->size() == mad::kMaxHops) return std::nullopt;
    path->push_back(exit.port);
    return path;
}

Discovered discover(MadWindow& window) { return Discovery(window).run(); }

}  // namespace ibkit::fabric
