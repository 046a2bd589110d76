#include "fabric/task/inputs.h"

#include "fabric/checks/losses.h"
#include "fabric/formats/name_map.h"
#include "fabric/formats/topology_file.h"
#include "fabric/partitions/partition_check.h"
#include "fabric/plan/layout.h"
#include "fabric/planes.h"
#include "fabric/port_options.h"
#include "fabric/task/paths.h"
#include "system/error.h"

namespace ibkit::fabric {
namespace {

// Any file may be overwritten, so one that cannot be read is no error.
std::optional<Topology> watched_snapshot(const Host& host, const std::string& path) {
    try {
        const std::string text = read_saved_text(host, "snapshot", path);
        if (contains(text, "\"watched\"")) return parse_topology(text, path).topology;
    } catch (const Error&) {
        return std::nullopt;
    }
    return std::nullopt;
}

KnownHosts read_host_ports(const IbFabricOptions& options) {
    KnownHosts hosts;
    for (const auto& item : options.host_ports) {
        KnownHost known{item.host, {}};
        for (const auto& port : item.ports) {
            const auto guid = port.guid ? std::optional(read_guid(port.place_of(port.guid), *port.guid)) : std::nullopt;
            known.ports.push_back(
                {port.device, port.interface.value_or(""), static_cast<uint8_t>(port.within(port.port, 1, 254)), guid});
        }
        hosts.add(std::move(known), item.hostname.value_or(item.host));
    }
    return hosts;
}

}  // namespace

EarlierScan::EarlierScan(Topology snapshot, const NameMap& names)
    : counters(snapshot), fabric(with_lost_cables(std::move(snapshot)), names) {
    // These are large, and `counters` has the little that is needed of them.
    fabric.topology.physical.reset();
    fabric.topology.routes.reset();
}

Inputs::Inputs(const Host& host, const IbFabricOptions& options,
               const std::function<void(std::string_view)>& source_read)
    : hosts(read_host_ports(options)) {
    const auto load = [&](const std::optional<std::string>& member) -> std::optional<TopologyFile> {
        const auto path = absolute_path(member);
        if (!path) return std::nullopt;
        const std::string option = options.place_of(member);
        const std::string text = read_saved_text(host, option, *path);
        if (source_read && &member == &options.source) source_read(text);
        auto file = parse_topology(text, cat(option, " ", *path));
        std::ranges::copy(file.unread, std::back_inserter(unread));
        for (const auto& sentence : &member == &options.since ? Strings() : file.read_as)
            read_as.push_back(cat(option, ": ", sentence));
        std::ranges::copy(file.warnings, std::back_inserter(warnings));
        return file;
    };
    if (const auto path = absolute_path(options.node_name_map)) {
        name_map = parse_name_map(read_saved_text(host, "node_name_map", *path), cat("node_name_map ", *path));
    }
    if (const auto path = absolute_path(options.since); path && host.files.exists(*path)) {
        Topology since = load(options.since).value_or(TopologyFile{}).topology;
        if (!since.scanned_at) throw Error("since is ", *path, ", which is not the snapshot of a scan. Name one.");
        fold_planes(since);
        earlier.emplace(std::move(since), name_map);
    } else if (const auto replaced = absolute_path(options.snapshot); replaced && !options.since) {
        if (auto old = watched_snapshot(host, *replaced); old && old->watched)
            earlier.emplace(std::move(*old), name_map);
    }
    if (auto planned = load(options.expected); planned && planned->cables) {
        cables = std::move(planned->cables);
    } else if (planned) {
        if (!planned->topology.unfinished.empty()) {
            throw Error("expected is the snapshot of a scan that could not finish. Take a new one.");
        }
        planned->topology.physical.reset();
        planned->topology.routes.reset();
        fold_planes(planned->topology);
        plan.emplace(std::move(planned->topology), name_map);
    }
    if (const auto path = absolute_path(options.partition_config)) wanted_keys = read_partition_config(host, *path);
    if (auto file = load(options.source)) {
        unused_sheets = file->unused_sheets;
        source = topology_of(std::move(*file));
    }
}

}  // namespace ibkit::fabric
