#include <algorithm>

#include "host_checks/host_check.h"
#include "packages/driver_facts.h"

namespace ibkit::host_checks {
namespace {
using rdma::PortState;

bool is_ethernet(const rdma::Port& port) { return port.link_layer == rdma::LinkLayer::ethernet; }

// A VF's port counts, and so does one whose link layer cannot be read.
bool may_be_on_cluster(const rdma::Device& device, const rdma::Port& port) {
    return device.is_on_cluster() && !is_ethernet(port);
}

bool is_named_by(const std::string& name, const rdma::Device& device, const rdma::Port& port) {
    if (!device.is_on_cluster() && !is_ethernet(port)) return false;
    const auto is_device = [&](const std::string& text) {
        return text == device.name || (device.pci_address && rdma::PciAddress::parse(text) == device.pci_address);
    };
    if (is_device(name))
        return !is_ethernet(port) || std::all_of(device.ports.begin(), device.ports.end(), is_ethernet);
    const std::string suffix = cat(":", port.number);
    return name == port.interface || (name.ends_with(suffix) && is_device(name.substr(0, name.size() - suffix.size())));
}

std::string list_ports(const std::vector<rdma::Device>& devices) {
    Strings names;
    for (const auto& device : devices) {
        for (const auto& port : device.ports) {
            const char* kind = is_ethernet(port)         ? " in Ethernet mode"
                               : device.is_nvlink_bridge ? " of the NVLink bridge"
                               : device.is_other_fabric  ? ", which is not InfiniBand"
                                                         : "";
            if (!device.is_virtual_function) names.push_back(cat(ChosenPort{&device, &port}, kind));
        }
    }
    return listing(names);
}

std::string why_inactive(const rdma::Port& port) {
    if (!port.state)
        return "has a state that cannot be read. Look for the driver's errors in the kernel's log (dmesg).";
    if (port.state == PortState::init) {
        return "is Initializing: the link is up, but no subnet manager has configured it. Start one on this fabric, or "
               "see why the running one does not reach the port.";
    }
    if (port.state == PortState::armed) {
        return "is Armed: a subnet manager began to configure it and has not finished. If it stays so, read that "
               "manager's log.";
    }
    if (port.physical_state == "linkup") {
        return "is down although its link is up (LinkUp), so the cable is sound. On a BlueField's host side, bring the "
               "port up on the DPU. For a VF, set its GUIDs and its policy. Both need a subnet manager that has "
               "virtual ports turned on.";
    }
    if (port.physical_state == "polling") {
        return "is down (Polling): it sees nothing at the other end. Check that the cable is seated at both ends, and "
               "that the switch and its port are on.";
    }
    if (port.physical_state == "disabled") {
        return "is down (Disabled): it was switched off, as by ibportstate, or the card has no cable that it accepts. "
               "Enable the port, and look for cable errors in the kernel's log (dmesg).";
    }
    return cat("is down (", port.physical_state.value_or("physical state unknown"),
               "): the link does not come up. Reseat or replace the cable.");
}

// Its own interface, or that of a partition.
bool is_in_use(const rdma::Port& port, const std::vector<net::Link>& links) {
    return port.interface && std::any_of(links.begin(), links.end(), [&](const net::Link& link) {
               return (link.name == port.interface || link.parent == port.interface) &&
                      (link.has_master || !link.addresses.empty());
           });
}

std::string describe(const rdma::LinkRate& rate) {
    return cat(short_number(rate.gbps), " Gb/s",
               rate.lanes ? cat(" (", *rate.lanes, "X", rate.speed ? " " + *rate.speed : "", ")") : "");
}

std::string why_slow(const rdma::LinkRate& rate, double wanted_gbps) {
    constexpr int kLanes = 4;
    if (rate.lanes && rate.lanes < kLanes && rate.gbps / *rate.lanes * kLanes >= wanted_gbps)
        return "Lanes are missing: reseat or replace the cable, and check that the switch's port is not split.";
    return "The cable, the switch's port or the card is made or set for a lower speed, or the cable is bad.";
}

}  // namespace

std::string short_number(double value) {
    const std::string text = fixed(value, 1);
    return text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
}

std::string ChosenPort::text() const {
    return cat(device->name, " port ", port->number, port->interface ? cat(" (", *port->interface, ")") : "");
}

std::vector<const rdma::Device*> PortChoice::devices() const {
    std::vector<const rdma::Device*> all;
    for (const auto& chosen : ports) {
        if (all.empty() || all.back() != chosen.device) all.push_back(chosen.device);
    }
    return all;
}

PortChoice choose_ports(const std::vector<rdma::Device>& devices, const Strings& names) {
    PortChoice choice{{}, names, !names.empty()};
    bool has_physical = false;
    for (const auto& device : devices) {
        for (const auto& port : device.ports) {
            const auto names_it = [&](const std::string& name) { return is_named_by(name, device, port); };
            if (choice.is_named ? std::none_of(names.begin(), names.end(), names_it) : !may_be_on_cluster(device, port))
                continue;
            std::erase_if(choice.unmatched, names_it);
            choice.ports.push_back({&device, &port});
            has_physical |= !device.is_virtual_function;
        }
    }
    if (has_physical && !choice.is_named)
        std::erase_if(choice.ports, [](const ChosenPort& chosen) { return chosen.device->is_virtual_function; });
    return choice;
}

void check_modules(HostReport& report, const Files& files, const std::vector<rdma::Device>& devices,
                   const Strings& modules, const Strings& exclude) {
    for (std::string module : modules) {
        std::replace(module.begin(), module.end(), '-', '_');  // as modprobe does
        if (rdma::is_module_loaded(files, module)) continue;
        report.add("modules", Severity::error, "The kernel module ", module, " is not loaded. Load it, and name it in ",
                   "/etc/modules-load.d. If it does not load, the kernel's log (dmesg) tells why.");
    }
    for (const auto& card : rdma::read_cards(files, devices)) {
        if (card.is_nvlink_bridge) continue;
        const std::string driver = card.needs_mlx4() ? "mlx4_ib" : "mlx5_ib";
        for (const auto& function : card.functions) {
            rdma::Device nameless;
            nameless.pci_address = function;
            const bool has_device = std::any_of(devices.begin(), devices.end(),
                                                [&](const auto& device) { return device.pci_address == function; });
            if (has_device || rdma::is_excluded(nameless, exclude) || !rdma::lacks_driver(files, function)) continue;
            report.add("modules", Severity::error, "The adapter ", function, " has no RDMA device: ", driver,
                       rdma::is_module_loaded(files, driver)
                           ? " is loaded, but did not take it. The kernel's log (dmesg) tells why."
                           : " is not loaded. Load it.");
        }
    }
}

void check_driver(HostReport& report, const Host& host, const std::vector<rdma::Device>& devices) {
    if (!host.tools.has("modinfo")) return report.leave_out("driver", "modinfo is not installed.");
    const Os os = read_os(host.files);
    const auto facts = packages::read_driver_facts(host, os, rdma::read_cards(host.files, devices));
    if (facts.needs() == "rebuild") {
        return report.add("driver", Severity::error,
                          "NVIDIA's driver is installed, but not built for the running kernel ", os.kernel,
                          ", which has only its own. Install that kernel's headers, and rebuild the driver.");
    }
    // Another maker's adapter can have loaded the kernel's ib_core beside NVIDIA's card driver.
    for (const std::string& module : Strings{facts.module, "ib_core"}) {
        const auto loaded = rdma::read_loaded_module(host.files, module);
        if (!loaded) {
            report.leave_out("driver", module, " is not loaded.");
            continue;
        }
        const auto installed =
            module == facts.module ? facts.on_disk : rdma::read_module_on_disk(host, module, os.kernel);
        if (!installed) {
            return report.add("driver", Severity::warning, module,
                              " is loaded, but no longer installed for the running ", "kernel ", os.kernel,
                              ". Was that kernel removed? Reboot into an installed one.");
        }
        if (loaded->out_of_tree == installed->out_of_tree && loaded->is_same_build_as(*installed)) continue;
        return report.add("driver", Severity::error, "The loaded ", module, " is ", *loaded, ", but ", installed->file,
                          " is ", loaded->text() == installed->text() ? "another build" : installed->text(),
                          ". Reload the driver or reboot. If that does not help, rebuild the initramfs.");
    }
}

void check_port_states(HostReport& report, const std::vector<rdma::Device>& devices, const PortChoice& choice,
                       const ReadLinks& read_links) {
    for (const auto& name : choice.unmatched) {
        report.add("port_state", Severity::error, "There is no port '", name,
                   "'. Ports on this host: ", list_ports(devices), ".");
    }
    if (choice.ports.empty() && !choice.is_named) {
        const bool can_switch = std::any_of(devices.begin(), devices.end(), [](const rdma::Device& device) {
            return std::any_of(device.ports.begin(), device.ports.end(), is_ethernet);
        });
        report.add("port_state", Severity::error, "There is no InfiniBand port. ",
                   devices.empty() ? "" : cat("Ports on this host: ", list_ports(devices), ". "),
                   can_switch ? "Switch one with ib_tuning."
                              : "Check that the card shows in lspci, and that its driver is loaded.");
    }
    const auto is_active = [](const ChosenPort& chosen) { return chosen.port->state == PortState::active; };
    const bool any_is_active = std::any_of(choice.ports.begin(), choice.ports.end(), is_active);
    for (const auto& chosen : choice.ports) {
        if (is_active(chosen) && !chosen.port->link_layer) {
            report.add_at(chosen.location(), "port_state", Severity::warning, chosen,
                          " has a link layer that cannot be read, so it may not be InfiniBand.");
        }
        if (is_active(chosen)) continue;
        const bool may_be_spare = !choice.is_named && any_is_active && chosen.port->state == PortState::down &&
                                  !is_in_use(*chosen.port, read_links());
        report.add_at(chosen.location(), "port_state", may_be_spare ? Severity::warning : Severity::error, chosen, " ",
                      why_inactive(*chosen.port), may_be_spare ? " If it is a spare, name the others in ports." : "");
    }
}

void check_port_rates(HostReport& report, const PortChoice& choice, std::optional<double> least_gbps) {
    if (!least_gbps) {
        report.not_checked.push_back({"port_rate",
                                      "No rate_gbps was given, so ports were only compared with each other.",
                                      SkipCause::no_expected_rate});
    }
    for (const auto& chosen : choice.ports) {
        const auto& rate = chosen.port->rate;
        if (chosen.port->state == PortState::down) continue;
        if (!rate) {
            report.add_at(chosen.location(), "port_rate", Severity::warning, chosen,
                          " has a rate that cannot be read. Look for the driver's ",
                          "errors in the kernel's log (dmesg).");
            continue;
        }
        double wanted = least_gbps.value_or(rate->lanes == 1 ? rate->gbps * 4 : 0);
        for (const auto& other : choice.ports) {
            const auto& other_rate = other.port->rate;
            if (!least_gbps && other_rate && other.device->psid == chosen.device->psid)
                wanted = std::max(wanted, other_rate->gbps);
        }
        if (rate->gbps >= wanted) continue;
        report.add_at(chosen.location(), "port_rate", least_gbps ? Severity::error : Severity::warning, chosen,
                      " runs at ", describe(*rate), " instead of ", short_number(wanted), " Gb/s. ",
                      why_slow(*rate, wanted));
    }
}

}  // namespace ibkit::host_checks
