#include "fabric/plan/host_ends.h"

#include <cstring>

namespace ibkit::fabric {
namespace {

// A host's start script counts its RDMA devices in the order of their names. Empty where that may go two ways, as with
// mlx5_10, or where the facts lack a device.
std::string device_counted_as(const KnownHost& host, size_t number) {
    Strings by_letters;
    for (const KnownPort& port : host.ports) add_once(by_letters, port.device);
    std::ranges::sort(by_letters);
    Strings by_numbers = by_letters;
    std::ranges::sort(by_numbers, [](auto& a, auto& b) { return ::strverscmp(a.c_str(), b.c_str()) < 0; });
    if (number < 1 || number > by_letters.size() || by_letters[number - 1] != by_numbers[number - 1]) return "";
    const std::string& device = by_letters[number - 1];
    return !device.starts_with("mlx5_") || device == cat("mlx5_", number - 1) ? device : "";
}

// The device that an end stands for by a rule rather than by its name; empty if the rule gives none.
std::optional<HostEnd> counted_end(const Site& site, const std::string& host, const HostEnd& end, bool count_mlx5) {
    if (end.device.empty()) return count_mlx5 ? std::optional(HostEnd{cat("mlx5_", end.port - 1)}) : std::nullopt;
    const KnownHost* known = site.hosts.find(host);
    if (known == nullptr || !lower(end.device).starts_with("hca-")) return std::nullopt;
    return HostEnd{device_counted_as(*known, parse_integer<size_t>(end.device.substr(4)).value_or(0)), end.port};
}

void take_facts(const Site& site, const std::string& host, HostEnd& end) {
    if (const KnownPort* port = end.device.empty() ? nullptr : site.find_port(host, end.device, end.port))
        end = {port->device, port->number, port->guid};
}

}  // namespace

void identify_host_ends(const Site& site, const std::string& host, std::vector<HostEnd>& ends, bool count_mlx5) {
    for (HostEnd& end : ends) take_facts(site, host, end);
    const auto is_on_fabric = [&](const HostEnd& end) {
        return (end.port_guid && site.owner_of(*end.port_guid)) || site.has_adapter(host, end.device);
    };
    std::vector<HostEnd> counted = ends;
    bool has_rule = false;
    for (HostEnd& end : counted) {
        auto device = counted_end(site, host, end, count_mlx5);
        if (!device) continue;
        // Where the host itself says HCA-1, there is nothing to work out.
        if (device->device.empty() || (!end.device.empty() && site.has_adapter(host, end.device))) return;
        end = std::move(*device);
        take_facts(site, host, end);
        has_rule = true;
    }
    // A rule that leads to absent adapters, while the host has others on the fabric, is not this host's.
    const size_t present = has_rule ? std::ranges::count_if(counted, is_on_fabric) : 0;
    if (has_rule && present >= std::min(ends.size(), site.adapters_of(host).size())) ends = std::move(counted);
}

}  // namespace ibkit::fabric
