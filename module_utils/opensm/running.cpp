#include "opensm/running.h"

#include <algorithm>

#include "opensm/status.h"

namespace ibkit::opensm {
namespace {

// The command line wins over the file.
OptionValues options_of(const Files& files, const Layout& layout, const Process& process) {
    const std::string path = process.flag("-F", "--config").value_or(layout.options_path());
    OptionValues options = parse_options_file(files.read(path).value_or(""));
    for (const auto& [letter, flag, name] : {std::tuple{"-g", "--guid", "guid"},
                                             {"-p", "--priority", "sm_priority"},
                                             {"-R", "--routing_engine", "routing_engine"},
                                             {"-f", "--log_file", "log_file"}}) {
        if (const auto value = process.flag(letter, flag)) options[name] = *value;
    }
    options.try_emplace("log_file", "/var/log/opensm.log");
    return options;
}

}  // namespace

Json describe_running(const Host& host, const Strings& exclude) {
    Json all = Json::array();
    const auto processes = read_processes(host.files);
    if (processes.empty()) return all;
    const Build build(host);
    const Layout layout = read_layout(host.files);
    const auto ports = cluster_ports(rdma::read_devices(host.files, exclude));
    for (const auto& process : processes) {
        const OptionValues options = options_of(host.files, layout, process);
        const Guid named{number_of(options, "guid").value_or(0)};
        const auto port = std::ranges::find_if(ports, [&](const LocalPort& candidate) {
            return named.value == 0 ? candidate.has_link() : candidate.guid == named;
        });
        if (port == ports.end()) continue;
        const Instance instance{*port, process.unit, "", options};
        const bool is_active = port->port.state == rdma::PortState::active;
        const bool is_master = is_active && port->port.lid == port->port.sm_lid;
        const auto logged = is_master ? Log(host.files, instance).routing_engine() : std::nullopt;
        all.push_back({{"guid", port->guid.text()},
                       {"device", port->device},
                       {"port", port->port.number},
                       {"unit", process.unit},
                       {"priority", instance.priority()},
                       {"state", is_master   ? "master"
                                 : is_active ? "standby"
                                             : "discovering"},
                       {"routing_engine", logged.value_or(build.routing_engine(options))}});
    }
    return all;
}

}  // namespace ibkit::opensm
