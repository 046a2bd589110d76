#include "fabric/mad/scanner.h"

#include <numeric>

#include "fabric/mad/counter_reader.h"
#include "fabric/mad/discovery.h"
#include "fabric/mad/prober.h"
#include "system/error.h"

namespace ibkit::fabric {
namespace {
using mad::Attribute;

// What is asked of the end ports once they are all found.
class EndPortReader {
  public:
    EndPortReader(MadWindow& window, Discovered& found) : window_(window), found_(found), topology_(found.topology) {}

    void read_managers() {
        window_.begin("Asking the subnet managers");
        std::vector<Manager> managers;
        for (const PortRef port : found_.manager_ports) {
            questions_.ask(port, Attribute::sm_info, 0, [this, port, &managers](const Reply& reply) {
                if (const auto manager = reply ? mad::manager(reply.payload, port) : std::nullopt) {
                    managers.push_back(*manager);
                } else {
                    note_unanswered(port, "SMInfo");
                }
            });
        }
        questions_.run();
        std::ranges::sort(managers, {}, &Manager::guid);
        if (!window_.out_of_time()) topology_.managers = managers;
    }

    void read_pkeys() {
        window_.begin("Reading the partitions");
        for (uint32_t node = 0; node < topology_.nodes.size(); ++node) {
            for (const Port& port : topology_.nodes[node].ports) {
                if (port.guid && port.state) read_pkey_block({node, port.number}, 0, {});
            }
        }
        questions_.run();
    }

    // A model that ignores the question would cost a time-out for each of its devices, so a few are asked first.
    void read_firmware() {
        window_.begin("Reading the firmware versions");
        constexpr size_t kFew = 8;
        struct Model {
            std::vector<PortRef> devices;
            bool replies = false;
        };
        std::map<std::optional<uint16_t>, Model> models;
        for (uint32_t index = 0; index < topology_.nodes.size(); ++index) {
            const Node& node = topology_.nodes[index];
            if (mad::may_tell_firmware(node)) models[node.device_id].devices.push_back({index, node.ports[0].number});
        }
        const auto ask_firmware = [this](Model& model, PortRef port) {
            window_.ask_briefly(port.node, request(port, Attribute::mellanox_general_info, mad::kFirmwareSection),
                                [this, &model, port](const Reply& reply) {
                                    model.replies |= reply.status != mad::Status::lost;
                                    if (reply) topology_.nodes[port.node].firmware = mad::firmware(reply.payload);
                                });
        };
        for (auto& [id, model] : models) {
            // What a device does not know may go on to a subnet manager behind it, which has better things to do.
            std::stable_partition(model.devices.begin(), model.devices.end(),
                                  [&](PortRef port) { return !found_.manager_ports.contains(port); });
            for (size_t index = 0; index < std::min(kFew, model.devices.size()); ++index)
                ask_firmware(model, model.devices[index]);
        }
        window_.run();
        for (auto& [id, model] : models) {
            for (size_t index = kFew; model.replies && index < model.devices.size(); ++index)
                ask_firmware(model, model.devices[index]);
        }
        window_.run();
    }

  private:
    mad::Request request(PortRef port, Attribute attribute, uint32_t modifier = 0) const {
        auto path = found_.paths.to(topology_, port);
        if (!path) throw Error("The fabric is too deep for directed routes. Scan from a host nearer its middle.");
        return mad::directed(std::move(*path), attribute, modifier);
    }

    void read_pkey_block(PortRef port, uint32_t block, std::vector<uint16_t> keys) {
        if (block > 0 && block * mad::kPkeysPerBlock >= found_.pkey_slots[port.node]) {
            topology_.port(port).pkeys = std::move(keys);
            return;
        }
        questions_.ask(port, Attribute::pkey_table, block,
                       [this, port, block, keys = std::move(keys)](const Reply& reply) mutable {
                           if (reply.status == mad::Status::lost) note_unanswered(port, "P_KeyTable");
                           if (!reply) return;
                           for (const uint16_t key : mad::pkeys(reply.payload)) keys.push_back(key);
                           read_pkey_block(port, block + 1, std::move(keys));
                       });
    }

    void note_unanswered(PortRef port, std::string_view attribute) {
        topology_.nodes[port.node].unanswered.push_back(cat(attribute, " of port ", port.port));
    }

    MadWindow& window_;
    Discovered& found_;
    Topology& topology_;
    DirectedQuestions questions_{window_, found_.paths, topology_};
};

void read_counters(MadWindow& window, Topology& topology, const ScanSettings& settings) {
    CounterReader reader(window, topology);
    const auto sample = [&] {
        window.begin("Reading the counters");
        const auto start = window.now();
        reader.sample(topology);
        return start + (window.now() - start) / 2;
    };
    const auto first = sample();
    if (settings.second_sample_after.count() <= 0 || window.out_of_time()) return;

    bool any = false;
    for (Node& node : topology.nodes) {
        for (Port& port : node.ports) {
            any |= port.counters != nullptr;
            port.earlier_counters = std::exchange(port.counters, nullptr);
        }
    }
    if (!any) return;
    if (settings.at_first_sample) settings.at_first_sample(window, topology);
    window.pause(settings.second_sample_after);
    topology.sample_seconds = std::chrono::duration<double>(sample() - first).count();
}

// Replies come in any order. Two scans of one fabric should still read alike.
void sort_nodes(Topology& topology) {
    std::vector<uint32_t> order(topology.nodes.size()), new_index(order.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](uint32_t index) {
        const Node& node = topology.nodes[index];
        return std::tuple(!node.is_switch(), node.guid, std::string_view(node.description));
    });
    std::vector<Node> sorted;
    sorted.reserve(order.size());
    for (const uint32_t index : order) {
        new_index[index] = sorted.size();
        sorted.push_back(std::move(topology.nodes[index]));
    }
    topology.nodes = std::move(sorted);

    const auto renumber = [&](PortRef& port) { port.node = new_index[port.node]; };
    for (Node& node : topology.nodes) {
        for (Port& port : node.ports) {
            if (port.peer) renumber(*port.peer);
        }
    }
    if (topology.origin) renumber(*topology.origin);
    if (topology.managers) {
        for (Manager& manager : *topology.managers) renumber(manager.port);
    }
}

class RouteTracer {
  public:
    RouteTracer(MadWindow& window, const Topology& topology) : window_(window), topology_(topology) {
        paths_.plan(topology);
    }

    Route trace(PortRef from, PortRef to) {
        Route route;
        route.broken = follow(from, to, route.exits);
        return route;
    }

  private:
    std::optional<std::string> follow(PortRef at, PortRef to, std::vector<PortRef>& exits) {
        const Port* destination = topology_.addressed_port(to);
        if (destination == nullptr || !destination->lid) return "the destination has no LID";
        const uint16_t lid = *destination->lid;
        while (topology_.addressed_port(at) != destination) {
            if (std::ranges::count(exits, at.node, &PortRef::node) > 0) return "the forwarding tables lead in a circle";
            if (topology_.node(at).is_switch()) {
                const auto port = look_up(at, lid);
                if (!port) return "the next switch does not tell its forwarding table";
                if (*port == 0 || topology_.node(at).find_port(*port) == nullptr) {
                    return cat("the next switch has no route to LID ", lid);
                }
                at.port = *port;
            } else if (!exits.empty()) {
                return "the forwarding tables lead to another host";
            }
            exits.push_back(at);
            const Port& exit = topology_.port(at);
            if (!exit.peer) return exit.peer_silent ? "the next node does not answer" : "the last port has no link";
            if (exit.state != PortState::active || topology_.port(*exit.peer).state != PortState::active) {
                return "the last link is not active";
            }
            at = *exit.peer;
        }
        return std::nullopt;
    }

    // kAllPorts stands for "no route", as in the table itself.
    std::optional<uint8_t> look_up(PortRef at, uint16_t lid) {
        const auto path = paths_.to(topology_, at);
        if (!path) return std::nullopt;
        std::optional<uint8_t> port;
        window_.ask(at.node, mad::directed(*path, Attribute::switch_info), [&](const Reply& info) {
            if (!info) return;
            if (lid > mad::highest_forwarded_lid(info.payload)) {
                port = mad::kAllPorts;
                return;
            }
            window_.ask(at.node, mad::directed(*path, Attribute::forwarding_table, lid / mad::kLidsPerBlock),
                        [&](const Reply& block) {
                            if (block) port = block.payload[lid % mad::kLidsPerBlock];
                        });
        });
        window_.run();
        return port;
    }

    MadWindow& window_;
    const Topology& topology_;
    Paths paths_;
};

}  // namespace

Topology scan(Transport& transport, const ScanSettings& settings) {
    const auto started = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    MadWindow window(transport, settings);
    window.begin("Finding the nodes and cables");
    Discovered found = discover(window);
    Topology& topology = found.topology;
    topology.scanned_at = started;

    EndPortReader end_ports(window, found);
    end_ports.read_managers();
    if (settings.pkeys) end_ports.read_pkeys();
    if (settings.firmware) end_ports.read_firmware();
    if (settings.counters) read_counters(window, topology, settings);
    if (window.out_of_time()) {
        topology.unfinished.push_back(cat("The scan reached its time limit of ", settings.deadline.count(), " s."));
    }
    sort_nodes(topology);
    return std::move(topology);
}

Topology scan(const ScanSettings& settings) {
    const LocalPort port = choose_port(local_ports(settings.from), settings.from);
    Topology topology = scan(*open_port(port, settings.from), settings);
    topology.origin_device = port.device;
    return topology;
}

Topology scan_for_managers(const ScanSettings& settings) {
    ScanSettings least = settings;
    least.counters = least.pkeys = least.firmware = false;
    return scan(least);
}

std::vector<PortRef> clear_counters(Transport& transport, const ScanSettings& settings, const Topology& topology,
                                    const std::vector<PortRef>& ports) {
    MadWindow window(transport, settings);
    return CounterReader(window, topology).clear(ports);
}

std::vector<PortRef> clear_counters(const ScanSettings& settings, const Topology& topology,
                                    const std::vector<PortRef>& ports) {
    return clear_counters(*open_origin(settings, topology), settings, topology, ports);
}

Route trace_route(Transport& transport, const ScanSettings& settings, const Topology& topology, PortRef from,
                  PortRef to) {
    MadWindow window(transport, settings);
    return RouteTracer(window, topology).trace(from, to);
}

Route trace_route(const ScanSettings& settings, const Topology& topology, PortRef from, PortRef to) {
    return trace_route(*open_origin(settings, topology), settings, topology, from, to);
}

}  // namespace ibkit::fabric
