#include "fabric/physical/reader.h"

#include "fabric/mad/counter_reader.h"
#include "fabric/names.h"
#include "fabric/panel.h"

namespace ibkit::fabric {
namespace {
using registers::Page;
using DeviceList = std::vector<RegisterDevice*>;

// A switch's link to its own aggregation node has no signal to go wrong.
bool is_outer_port(const Topology& topology, const Port& port) {
    if (port.number == 0 || !port.state) return false;
    return !port.peer || !is_aggregation_node(topology.node(*port.peer));
}

std::vector<PortRef> outer_ports(const Topology& topology, const RegisterDevice& device, bool only_links) {
    std::vector<PortRef> ports;
    for (const Port& port : topology.node(device.agent).ports) {
        const bool is_own = device.agent.port == 0 || device.agent.port == port.number;
        if (is_own && is_outer_port(topology, port) && (!only_links || has_link(port)))
            ports.push_back({device.agent.node, port.number});
    }
    return ports;
}

void ask_capabilities(DeviceQueue& queue) {
    queue.ask(Page::capabilities, [&device = queue.device()](const mad::Packet& reply) {
        device.has_registers = registers::has_registers(reply);
        if (!device.has_registers) device.unread = Unread::refused;
    });
}

// A few of each model, from all over the fabric.
DeviceList few_of_each_model(const DeviceList& devices, const std::set<PortRef>& spared) {
    constexpr size_t kFew = 8;
    std::map<uint32_t, DeviceList> models;
    for (RegisterDevice* device : devices) {
        if (!spared.contains(device->agent)) models[device->model].push_back(device);
    }
    DeviceList few;
    for (const auto& [model, all] : models) {
        const size_t count = std::min(kFew, all.size());
        for (size_t index = 0; index < count; ++index) few.push_back(all[index * all.size() / count]);
    }
    return few;
}

// A fabric that ignores these packets would cost time-outs at each device, so a few are asked first. They get the
// whole time-out, so that a slow answer counts.
void greet(MadWindow& window, Transport::Clock::time_point deadline, const Topology& topology,
           const DeviceList& devices) {
    // What a device does not know may go on to a subnet manager behind it, which has better things to do.
    std::set<PortRef> managers;
    for (const Manager& manager : topology.managers.value_or(std::vector<Manager>())) managers.insert(manager.port);
    const DeviceList few = few_of_each_model(devices, managers);
    DeviceRound(window, deadline, 2).run(few, ask_capabilities);

    const auto replied = [](const RegisterDevice* device) {
        return device->has_registers || device->unread == Unread::refused;
    };
    std::map<uint32_t, bool> model_replies;
    for (const RegisterDevice* device : few) model_replies[device->model] |= replied(device);
    const bool any_replies = few.empty() || std::ranges::any_of(few, replied);
    if (window.now() >= deadline) return;
    DeviceList rest;
    for (RegisterDevice* device : devices) {
        if (replied(device)) continue;
        const bool is_worth_asking = model_replies.try_emplace(device->model, any_replies).first->second;
        device->unread = is_worth_asking ? Unread::out_of_time : Unread::silent;
        if (is_worth_asking) rest.push_back(device);
    }
    DeviceRound(window, deadline, 3).run(rest, ask_capabilities);
}

void ask_error_counts(DeviceQueue& queue, CableEnd& end, bool judges_symbols) {
    queue.ask(Page::error_counts, end.port.port, [&queue, &end, judges_symbols](const mad::Packet& reply) {
        registers::read_error_counts(reply, end);
        const ErrorCounts counts = end.counts.value_or(ErrorCounts{});
        if (counts.symbol_errors == 0 && (judges_symbols || counts.effective_errors == 0)) return;
        // Resetting the standard counters leaves these errors, but hides that a plugging may have caused them.
        queue.ask(Page::link_downs, end.port.port,
                  [&end](const mad::Packet& downs) { end.link_downs = registers::link_downs(downs); });
    });
}

void ask_plug(DeviceQueue& queue, CableEnd& end, uint8_t active_lanes) {
    queue.ask(Page::plug, end.port.port, [&queue, &end, active_lanes](const mad::Packet& reply) {
        registers::read_plug(reply, end);
        // Two ports may share a module, and until its lanes are told apart none is this port's.
        Light received = std::exchange(end.received, {});
        Light sent = std::exchange(end.sent, {});
        if (active_lanes == 0 || (received.lanes.empty() && sent.lanes.empty())) return;
        queue.ask(Page::lanes, end.port.port, [=, &end](const mad::Packet& lanes) {
            end.received = received;
            end.sent = sent;
            registers::keep_own_lanes(lanes, active_lanes, end.received, end.sent);
        });
    });
}

void ask_health(DeviceQueue& queue, SwitchHealth& health) {
    queue.ask(Page::temperature, [&health](const mad::Packet& reply) { registers::read_temperature(reply, health); });
    queue.ask(Page::fans, [&queue, &health](const mad::Packet& reply) {
        queue.ask(Page::fan_alarms, [&health, fans = registers::fans(reply)](const mad::Packet& alarms) {
            if (fans != 0) registers::read_fan_alarms(alarms, fans, health);
        });
    });
    queue.ask(Page::supplies, [&health](const mad::Packet& reply) { health.supplies = registers::supplies(reply); });
}

std::vector<SwitchHealth> find_unmanaged_switches(Prober& prober, const Topology& topology) {
    std::vector<bool> unmanaged(topology.nodes.size());
    for (uint32_t node = 0; node < topology.nodes.size(); ++node) {
        const Node& found = topology.nodes[node];
        if (!found.is_switch() || director_chip(found) || !found.unanswered.empty()) continue;
        prober.ask({node, 0}, mad::Attribute::switch_info, 0, [&unmanaged, node](const Reply& reply) {
            unmanaged[node] = reply && !mad::has_enhanced_port_0(reply.payload);
        });
    }
    prober.run();
    std::vector<SwitchHealth> switches;
    for (uint32_t node = 0; node < unmanaged.size(); ++node) {
        if (unmanaged[node]) switches.emplace_back().node = node;
    }
    return switches;
}

std::vector<CableEnd> blank_ends(const Topology& topology, const DeviceList& devices) {
    std::set<PortRef> ports;
    for (const RegisterDevice* device : devices) {
        for (const PortRef port : outer_ports(topology, *device, false)) ports.insert(port);
    }
    std::vector<CableEnd> ends(ports.size());
    auto end = ends.begin();
    for (const PortRef port : ports) (end++)->port = port;
    return ends;
}

void read_switches(DeviceRound round, const DeviceList& devices, std::vector<SwitchHealth>& switches) {
    round.run(devices, [&](DeviceQueue& queue) {
        const auto found = std::ranges::lower_bound(switches, queue.device().agent.node, {}, &SwitchHealth::node);
        if (found != switches.end() && found->node == queue.device().agent.node) ask_health(queue, *found);
    });
}

void read_all_plugs(DeviceRound round, const DeviceList& devices, const Topology& topology, PhysicalLayer& layer) {
    round.run(devices, [&](DeviceQueue& queue) {
        for (const PortRef ref : outer_ports(topology, queue.device(), false)) {
            const Port& port = topology.port(ref);
            if (port.peer && is_backplane(topology, {ref, *port.peer})) continue;
            ask_plug(queue, *layer.find(ref), has_link(port) ? port.lanes.value_or(0) : 0);
        }
    });
}

}  // namespace

void PhysicalReader::take_turn(int percent_of_time, const std::function<void(Clock::time_point)>& work) {
    const auto start = Clock::now();
    work(start + std::min(time_left_ * percent_of_time / 100, (scan_must_end_ - start) / 2));
    time_left_ -= Clock::now() - start;
}

void PhysicalReader::probe(const Topology& topology, int percent_of_time,
                           const std::function<void(Prober&, Clock::time_point)>& work) {
    take_turn(percent_of_time, [&](Clock::time_point deadline) {
        ScanSettings settings = settings_;
        settings.deadline = std::chrono::ceil<std::chrono::seconds>(deadline - Clock::now());
        Prober prober(settings, topology);
        work(prober, deadline);
    });
}

DeviceList PhysicalReader::find_devices(MadWindow& window, Clock::time_point deadline, const Topology& topology) {
    std::map<std::string, uint32_t> models;
    DeviceList found;
    for (const auto& [agent, lid] : reachable_lids(topology)) {
        const Node& node = topology.node(agent);
        if (is_aggregation_node(node)) continue;
        RegisterDevice& device = devices_[lid];
        device.lid = lid;
        device.agent = agent;
        device.port_count = node.is_switch() ? node.port_count.value_or(0) : 0;
        device.model =
            models.try_emplace(cat(node.device_id.value_or(0), " ", node.firmware.value_or("")), models.size())
                .first->second;
        if (registers::may_have_registers(node)) {
            found.push_back(&device);
        } else {
            device.unread = Unread::other_vendor;
        }
    }
    window.begin("Reading the error rates");
    if (!std::exchange(has_greeted_, true)) greet(window, deadline, topology, found);
    std::erase_if(found, [](const RegisterDevice* device) { return !device->has_registers; });
    return found;
}

void PhysicalReader::sample(MadWindow& window, const Topology& topology) {
    take_turn(30, [&](Clock::time_point deadline) {
        const Devices devices = find_devices(window, deadline, topology);
        DeviceRound(window, deadline).run(devices, [&](DeviceQueue& queue) {
            for (const PortRef port : outer_ports(topology, queue.device(), true)) {
                queue.ask(Page::error_counts, port.port,
                          [this, key = std::pair(queue.device().lid, port.port)](const mad::Packet& reply) {
                              CableEnd end;
                              registers::read_error_counts(reply, end);
                              if (end.counts) first_sample_[key] = *end.counts;
                          });
            }
        });
        has_greeted_ = window.now() < deadline;
    });
}

// What finds most comes first, and some time is left for the links that have findings.
PhysicalLayer PhysicalReader::read(const Topology& topology) {
    PhysicalLayer layer;
    if (!topology.origin || !topology.port(*topology.origin).guid) return layer;
    probe(topology, 80, [&](Prober& prober, Clock::time_point deadline) {
        MadWindow& window = prober.window();
        const Devices devices = find_devices(window, deadline, topology);
        layer.switches = find_unmanaged_switches(prober, topology);
        layer.ends = blank_ends(topology, devices);
        DeviceRound(window, deadline).run(devices, [&](DeviceQueue& queue) {
            for (const PortRef port : outer_ports(topology, queue.device(), true)) {
                CableEnd& end = *layer.find(port);
                const auto first = first_sample_.find({queue.device().lid, port.port});
                if (first != first_sample_.end()) end.earlier_counts = first->second;
                ask_error_counts(queue, end, topology.port(port).speed >= Speed::hdr);
            }
        });
        first_sample_.clear();
        // Firmware that answers with zeros has as good as refused.
        const bool was_cut_short = window.now() >= deadline;
        for (auto& [lid, device] : devices_) {
            const bool gave_zeros = device.unread == Unread::out_of_time && !was_cut_short;
            device.unread_rates = gave_zeros ? Unread::refused : device.unread;
        }
        window.begin("Reading the cables and the switches' sensors");
        read_switches({window, deadline}, devices, layer.switches);
        read_all_plugs({window, deadline}, devices, topology, layer);
    });
    std::erase_if(layer.ends, [](const CableEnd& end) { return !end.has_plug() && !end.has_rates(); });
    return layer;
}

void PhysicalReader::read_down_reasons(const Topology& topology, std::map<PortRef, DownReasons>& ports) {
    std::map<uint16_t, std::vector<PortRef>> by_lid;
    for (const auto& [port, reasons] : ports) {
        if (const RegisterDevice* device = device_at(topology, port); device != nullptr && device->has_registers)
            by_lid[device->lid].push_back(port);
    }
    if (by_lid.empty()) return;
    Devices devices;
    for (const auto& [lid, own] : by_lid) devices.push_back(&devices_.at(lid));
    const auto plan = [&](DeviceQueue& queue) {
        for (const PortRef port : by_lid[queue.device().lid]) {
            DownReasons& reasons = ports[port];
            if (!has_link(topology.port(port)))
                queue.ask(Page::why_down, port.port, [&](const auto& it) { reasons.now = registers::why_down(it); });
            queue.ask(Page::why_last_down, port.port,
                      [&](const auto& it) { reasons.last = registers::why_last_down(it); });
        }
    };
    probe(topology, 50, [&](Prober& prober, Clock::time_point deadline) {
        prober.window().begin("Asking why links went down");
        DeviceRound(prober.window(), deadline).run(devices, plan);
    });
}

const RegisterDevice* PhysicalReader::device_at(const Topology& topology, PortRef port) const {
    const Port* addressed = topology.addressed_port(port);
    const auto found = addressed != nullptr && addressed->lid ? devices_.find(*addressed->lid) : devices_.end();
    return found == devices_.end() ? nullptr : &found->second;
}

bool PhysicalReader::answers(const Topology& topology, PortRef port) const {
    const RegisterDevice* device = device_at(topology, port);
    return device != nullptr && device->has_registers;
}

Unread PhysicalReader::why_unread(const Topology& topology, PortRef port) const {
    const RegisterDevice* device = device_at(topology, port);
    return device != nullptr ? device->unread_rates : Unread::no_lid;
}

}  // namespace ibkit::fabric
