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
                                             {"-f", "--log_file", "log_file"},
                                             {"-P", "--Pconfig", "partition_config_file"}}) {
        if (const auto value = process.flag(letter, flag)) options[name] = *value;
    }
    options.try_emplace("log_file", "/var/log/opensm.log");
    if (!has_value(options, "partition_config_file"))
        options["partition_config_file"] = layout.folder + "/partitions.conf";
    return options;
}

// Another program's OpenSM, such as UFM's, may take its partitions from elsewhere too.
Json describe_partitions(const Files& files, const Instance& instance) {
    Json described{{"partitions_file", nullptr}, {"partitions_error", nullptr}};
    const std::string& path = instance.options.at("partition_config_file");
    if (!is_managed(files, instance.unit) || !path.starts_with('/')) return described;
    try {
        if (const auto text = files.read(path)) {
            described["partitions_file"] = path;
            parse_partitions(*text, path);
        }
    } catch (const Error& error) {
        described["partitions_error"] = error.what();
    }
    return described;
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
        all.back().update(describe_partitions(host.files, instance));
    }
    return all;
}

}  // namespace ibkit::opensm
