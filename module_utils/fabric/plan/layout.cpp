#include "fabric/plan/layout.h"

#include "fabric/plan/devices.h"
#include "fabric/plan/host_ends.h"
#include "fabric/plan/other_cables.h"
#include "fabric/untrusted_text.h"
#include "system/error.h"

namespace ibkit::fabric {
namespace {

// "Port 1/17/1" is 1/17/1. A plain number and a date say nothing that the panel does not.
PlanWord label_worth_keeping(const std::string& text) {
    const PortLabel label = parse_port_label(text).value_or(PortLabel{});
    if (label.is_number() || label.was_date) return nullptr;
    return plan_word(lower(text).starts_with("port") ? trim(text.substr(4)) : text);
}

class Layout {
  public:
    Layout(const CablePlan& plan, const Site& site) : plan_(plan), site_(site), ports_(plan.cables.size()) {}

    Topology run(const std::function<bool(const std::string&)>& counts_mlx5) {
        const auto devices = devices_of(plan_, site_);
        const auto readings = number_switch_ports(plan_, switches_of(devices, plan_, site_));
        auto reading = readings.begin();
        for (const PlannedDevice& device : devices) {
            nodes_.clear();
            if (device.kind == NodeKind::switch_node) {
                add_switch(device, *reading++);
            } else {
                add_host(device, counts_mlx5);
            }
        }
        for (uint32_t cable = 0; cable < ports_.size(); ++cable) connect(cable);
        return std::move(topology_);
    }

  private:
    template <typename... Parts>
    [[noreturn]] void refuse(uint32_t cable, const Parts&... parts) const {
        throw Error(plan_.file, ", ", plan_.place_of(plan_.cables[cable]), ": ", parts...);
    }

    // `part` tells the device's nodes apart: a director's chip, or a host's adapter.
    Port& add_port(const PlannedDevice& device, EndRef ref, const std::string& part, uint8_t number) {
        const PlannedEnd& end = ref.in(plan_);
        const auto [entry, is_new] = nodes_.emplace(lower(part), topology_.nodes.size());
        if (is_new) {
            if (entry->second == kMostNodes) refuse(ref.cable, "more than ", kMostNodes, " nodes are not one subnet.");
            Node& node = topology_.nodes.emplace_back();
            node.kind = device.kind;
            node.guid = device.guid;
            node.description = end.node.empty() ? "" : end.node + part;
            if (node.is_switch() && part.empty()) node.ports.reserve(std::min<size_t>(device.ends.size(), UINT8_MAX));
        }
        Node& node = topology_.nodes[entry->second];
        if (!node.rack) node.rack = plan_word(end.rack);
        const size_t mark = lower(end.unit).starts_with("ru") ? 2 : lower(end.unit).starts_with('u') ? 1 : 0;
        if (!node.unit) node.unit = plan_word(trim(end.unit.substr(mark)));
        ports_[ref.cable].at(ref.side) = {entry->second, number};
        return node.ensure_port(number);
    }

    void add_switch(const PlannedDevice& device, const Reading& reading) {
        for (size_t index = 0; index < reading.size(); ++index) {
            const auto [number, blade, chip] = reading[index];
            // As Names has it.
            const std::string module =
                blade == 0 ? "" : cat(blade < 10 ? "/L0" : "/L", blade, chip == 1 ? "" : cat("/U", chip));
            add_port(device, device.ends[index], module, number).label =
                label_worth_keeping(device.ends[index].in(plan_).port);
        }
    }

    // What is no number is the site's own name for an adapter, such as rail-a.
    HostEnd host_end(EndRef ref) const {
        const PlannedEnd& end = ref.in(plan_);
        const auto label = parse_port_label(end.port);
        std::string device = join(words(end.device), "_");
        if (end.port.empty()) return {device};
        if (end.device.empty() && !(label && label->is_number())) return {join(words(end.port), "_")};
        if (!label || !label->is_number() || label->parts[0] < 1 || label->parts[0] > 254) {
            refuse(ref.cable, "the port of ", excerpt(end.node), " is ", excerpt(end.port),
                   ", but must be its number from 1 to 254, as ibnetdiscover shows it, or a device such as mlx5_0.");
        }
        const auto number = static_cast<uint8_t>(label->parts[0]);
        if (end.device.empty() && plan_.host_devices.contains(number)) return {plan_.host_devices.at(number)};
        return {device, number};
    }

    void add_host(const PlannedDevice& device, const std::function<bool(const std::string&)>& counts_mlx5) {
        const std::string& name = device.ends.front().in(plan_).node;
        std::vector<HostEnd> written;
        for (const EndRef ref : device.ends) written.push_back(host_end(ref));
        // The name may have the device in it: "gpu-041 mlx5_2".
        const Strings parts = words(name);
        const bool has_device = parts.size() == 2 && written[0].device.empty();
        std::vector<HostEnd> ends = written;
        for (HostEnd& end : ends) end.device = has_device && end.device.empty() ? parts[1] : end.device;
        if (!device.guid && (parts.size() == 1 || has_device))
            identify_host_ends(site_, parts[0], ends, counts_mlx5(parts[0]));
        for (size_t index = 0; index < ends.size(); ++index) {
            const HostEnd& end = ends[index];
            const std::string& word = written[index].device;
            const bool is_named = !end.device.empty() && !(has_device && word.empty());
            Port& port = add_port(device, device.ends[index], is_named ? " " + end.device : "", end.port);
            port.guid = end.port_guid;
            if (is_named) port.label = plan_word(word.empty() ? cat(written[index].port) : word);
        }
    }

    std::string describe(PortRef ref) const {
        const auto& label = topology_.port(ref).label;
        return cat(excerpt(topology_.node(ref).description), " port ", ref.port,
                   label && topology_.node(ref).is_switch() ? cat(" (label ", printable(*label), ")") : "");
    }

    std::string first_place_of(PortRef port) const {
        const auto first = std::ranges::find_if(ports_, [&](auto& ends) { return ends[0] == port || ends[1] == port; });
        return plan_.place_of(plan_.cables[first - ports_.begin()]);
    }

    // A cable may be given from each of its ends, as long as they agree.
    void connect(uint32_t index) {
        const PlannedCable& cable = plan_.cables[index];
        const auto [one, other] = ports_[index];
        const PlanWord id = plan_word(cable.id);
        if (one == other) refuse(index, describe(one), " is cabled to itself. Correct one end.");
        for (const auto& [here, there] : {std::pair(one, other), std::pair(other, one)}) {
            Port& port = topology_.port(here);
            if (port.peer && port.peer != there) {
                refuse(index, describe(here), " leads to ", describe(there), ", but in ", first_place_of(here), " to ",
                       describe(*port.peer), ". A port has one cable: correct one of these lines.");
            }
            const auto text = [](Rate rate, auto gbps) { return gbps ? cat(*gbps, "G") : rate.text(); };
            const Rate known = Rate::of(port);
            if (known.falls_short_of(cable.rate) || cable.rate.falls_short_of(known) ||
                (port.gbps && cable.gbps && port.gbps != cable.gbps)) {
                refuse(index, "the link of ", describe(here), " is ", text(cable.rate, cable.gbps), ", but in ",
                       first_place_of(here), " it is ", text(known, port.gbps), ". Correct one of these lines.");
            }
            port.peer = there;
            if (cable.rate.lanes) port.lanes = cable.rate.lanes;
            if (cable.rate.speed) port.speed = cable.rate.speed;
            if (cable.gbps) port.gbps = cable.gbps;
            if (!port.cable_id) port.cable_id = id;
        }
    }

    const CablePlan& plan_;
    const Site& site_;
    Topology topology_;
    std::vector<std::array<PortRef, 2>> ports_;  // by cable and side
    std::map<std::string, uint32_t> nodes_;      // of the device at hand, by part
};

}  // namespace

Topology lay_out(const CablePlan& plan, const Site& site, const std::function<bool(const std::string&)>& counts_mlx5) {
    return Layout(plan, site).run(counts_mlx5);
}

Topology topology_of(TopologyFile file) {
    if (!file.cables) return std::move(file.topology);
    const Topology none;
    const Names names(none, {});
    const KnownHosts hosts;
    const Site site(none, names, hosts);
    if (file.cables->has_other_cables) drop_other_cables(*file.cables, site);
    return lay_out(*file.cables, site, [&](const std::string& /*host*/) { return file.cables->host_ports_count_mlx5; });
}

}  // namespace ibkit::fabric
