#include "opensm/ports.h"

#include <algorithm>

#include "system/error.h"

namespace ibkit::opensm {
namespace {

std::string list_ports(const std::vector<rdma::Device>& devices) {
    Strings all;
    for (const auto& device : devices) {
        if (device.is_virtual_function) continue;
        for (const auto& port : device.ports) {
            const std::string kind = device.is_nvlink_bridge ? "NVLink bridge"
                                     : port.link_layer       ? name_of(*port.link_layer)
                                                             : "unreadable";
            all.push_back(cat(device.name, ":", port.number, " (", kind, port.state ? ", " + name_of(*port.state) : "",
                              port.is_infiniband() && port.guid ? cat(", ", *port.guid) : "", ")"));
        }
    }
    return cat("Ports of this host: ", listing(all), ".");
}

bool answers_to(const LocalPort& port, const std::string& name) {
    return name == port.guid.text() || name == port.device || name == cat(port.device, ":", port.port.number);
}

bool can_never_manage(const LocalPort& port) { return !port.can_manage() && !port.lacks_smi_device; }

std::vector<LocalPort> named_ports(const std::vector<rdma::Device>& devices, const Strings& named) {
    const auto ports = cluster_ports(devices);
    std::vector<LocalPort> chosen;
    for (const auto& name : named) {
        const auto found = std::ranges::find_if(ports, [&](const LocalPort& port) { return answers_to(port, name); });
        if (found == ports.end())
            throw Error("guid names ", name, ", which is no InfiniBand port of the cluster. ", list_ports(devices));
        if (can_never_manage(*found))
            throw Error("guid names ", *found, ", which may not send subnet MADs (IsSMdisabled). Name another port.");
        if (std::ranges::count(chosen, found->guid, &LocalPort::guid) > 0)
            throw Error("guid names ", *found, " twice.");
        chosen.push_back(*found);
    }
    return chosen;
}

std::string smi_file(const std::string& unit, const char* ending) {
    return cat("/etc/systemd/system/", unit, ".d/ibkit-smi", ending);
}

}  // namespace

std::vector<LocalPort> cluster_ports(const std::vector<rdma::Device>& devices) {
    std::vector<LocalPort> ports;
    for (const auto& device : devices) {
        for (const auto& port : device.ports) {
            if (!port.is_cluster_port || !port.guid) continue;
            const bool has_planes = !port.may_send_smps && device.smi_device;
            const bool lacks_smi_device = !port.may_send_smps && !has_planes && device.may_have_planes;
            ports.push_back({device.name, port, *port.guid, has_planes, lacks_smi_device});
        }
    }
    return ports;
}

std::vector<LocalPort> eligible_ports(const std::vector<rdma::Device>& devices, const Strings& named) {
    auto ports = cluster_ports(devices);
    if (ports.empty()) {
        throw MissingPrerequisite("OpenSM needs an InfiniBand port, and this host has none. ", list_ports(devices),
                                  " Load the driver, or set a port to InfiniBand.");
    }
    if (!named.empty()) return named_ports(devices, named);
    std::erase_if(ports, can_never_manage);
    if (ports.empty()) {
        throw Error("No InfiniBand port may send subnet MADs (IsSMdisabled), as on a BlueField's host side. ",
                    list_ports(devices), " Run OpenSM on another host, or on the DPU.");
    }
    std::vector<LocalPort> linked;
    for (const auto& port : ports) {
        if (port.has_link()) linked.push_back(port);
    }
    if (!linked.empty()) return linked;
    for (const auto& port : ports) {
        if (port.port.physical_state != "linkup") continue;
        throw Error(port.text(), " is Down although its cable works (LinkUp), so a DPU or the owner of the physical ",
                    "port has not brought it up. Have that done, or run OpenSM on another host.");
    }
    throw Error("No InfiniBand port has a link. ", list_ports(devices), " Check the cable and the switch.");
}

void plan_smi_at_start(Plan& plan, const Files& files, const std::string& unit, const LocalPort& port) {
    const std::string arguments = smi_file(unit, ".json"), drop_in = smi_file(unit, ".conf");
    if (!port.has_planes) {
        plan.remove_file(files, drop_in);
        plan.remove_file(files, arguments);
        return;
    }
    plan.write_file(files, arguments, cat(R"({"state": "prepared", "guid": ")", port.guid, "\"}\n"));
    plan.write_file(files, drop_in, cat(kManagedHeader, "[Service]\nExecStartPre=-", kOwnCopy, " ", arguments, "\n"));
}

void forget_smi_at_start(const Files& files, const std::string& unit) {
    for (const char* ending : {".conf", ".json"}) files.remove(smi_file(unit, ending));
}

}  // namespace ibkit::opensm
