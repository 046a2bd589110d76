#include <algorithm>

#include "host_checks/host_check.h"
#include "system/error.h"

namespace ibkit::host_checks {
namespace {

struct Holder {
    const net::Link* link;
    net::Address address;
};

// IPoIB interfaces come first.
std::optional<Holder> find_holder(const std::vector<net::Link>& links, const net::Ip& ip) {
    std::optional<Holder> found;
    for (const auto& link : links) {
        for (const auto& address : link.addresses) {
            if (address.ip == ip && (!found || link.is_infiniband)) found = Holder{&link, address};
        }
    }
    return found;
}

std::string list_interfaces(const std::vector<net::Link>& links) {
    Strings names;
    for (const auto& link : links) {
        if (link.is_infiniband) names.push_back(cat(link.name, " (", listing(net::texts_of(link.addresses)), ")"));
    }
    return listing(names);
}

// Empty for a bond, which has several.
HostPort port_under(const net::Link& link, const std::vector<rdma::Device>& devices) {
    for (const auto& device : devices) {
        for (const auto& port : device.ports) {
            if (port.interface == link.name || port.interface == link.parent) return {"", device.name, port.number};
        }
    }
    return {};
}

// The packet's whole size is `bytes`. With -w, ping asks again until one answer has come.
// The source address alone would not keep the packet from leaving by another port in the same subnet.
Output ping(const Tools& tools, const net::Link& link, const net::Ip& source, const net::Ip& peer, int bytes,
            std::chrono::seconds timeout) {
    const int headers = peer.is_v6 ? 48 : 28;
    return tools.run({{"ping", "-n", "-q", "-c", "1", "-i", "0.5", "-w", cat(timeout.count()), "-M", "do", "-s",
                       cat(bytes - headers), "-I", link.name, "-I", source.text(), peer.text()},
                      timeout + std::chrono::seconds(30)});
}

void check_path(HostReport& report, const Tools& tools, const net::Link& link, const HostPort& port,
                const net::Ip& source, const net::Ip& peer, std::chrono::seconds timeout) {
    constexpr int kSmallBytes = 100;
    constexpr int kNoAnswer = 1;
    const auto full = [&] { return ping(tools, link, source, peer, link.mtu, timeout).ok(); };
    if (full()) return;
    const Output small = ping(tools, link, source, peer, kSmallBytes, timeout);
    if (small.ok()) {
        if (full()) return;  // The first may have waited for the path to be resolved.
        report.add("peer", Severity::error, peer, " answers small pings from ", link.name,
                   ", but not those of its full MTU, ", link.mtu,
                   " bytes. Give both ends the same mode and MTU, and check the partition's MTU in the subnet ",
                   "manager.");
    } else if (small.status == kNoAnswer && contains(small.out, "transmitted")) {
        report.add_at(
            port, "peer", Severity::error, peer, " does not answer a ping from ", source, " on ", link.name,
            ". Check that its port is active and has that address, that both ports are in the same partition, and ",
            "that no firewall drops pings.");
        report.findings.back().addresses = {peer.text()};
    } else {
        report.add("peer", Severity::warning, "ping could not try ", peer, " from ", link.name, ": ",
                   small.error_summary());
    }
}

}  // namespace

ExpectedAddress ExpectedAddress::from_option(std::string_view option, const std::string& text) {
    if (const auto ip = net::Ip::parse(text)) return {*ip, {}};
    if (const auto address = net::Address::parse(text)) return {address->ip, address->prefix};
    throw Error(option, " has '", text, "', which is not an IP address. Write it like 10.0.128.2 or 10.0.128.2/17.");
}

void check_addresses(HostReport& report, const std::vector<net::Link>& links,
                     const std::vector<ExpectedAddress>& expected, const std::vector<rdma::Device>& devices) {
    if (expected.empty()) {
        report.not_checked.push_back(
            {"address", "No addresses were given, so only those present were checked.", SkipCause::not_asked_for});
    }
    for (const auto& wanted : expected) {
        const auto holder = find_holder(links, wanted.ip);
        if (!holder) {
            report.add("address", Severity::error, "No interface has the address ", wanted,
                       ". It was not configured, or ",
                       "did not come back after a boot. IPoIB interfaces: ", list_interfaces(links), ".");
            report.findings.back().addresses = {wanted.ip.text()};
        } else if (!holder->link->is_infiniband) {
            report.add("address", Severity::error, wanted, " is on ", holder->link->name,
                       ", which is not an IPoIB interface. Move it to one.");
        } else if (wanted.prefix && wanted.prefix != holder->address.prefix) {
            report.add("address", Severity::error, holder->link->name, " has ", holder->address, " instead of ", wanted,
                       ". Correct the prefix length.");
        }
    }
    for (const auto& link : links) {
        if (link.is_infiniband && !link.duplicated.empty()) {
            report.add("address", Severity::error, link.name, " cannot use ", join(net::texts_of(link.duplicated)),
                       ", since another host has that address. Give each host its own.");
        }
        if (!link.is_infiniband || link.addresses.empty() || (link.up && link.carrier)) continue;
        report.add_at(link.up ? port_under(link, devices) : HostPort(), "address", Severity::error, link.name, " has ",
                      join(net::texts_of(link.addresses)),
                      link.up ? " but no carrier. Its port is not active, or the subnet manager keeps it out of the "
                                "partition or of its broadcast group."
                              : " but is set down. Bring it up.");
        for (const auto& address : link.addresses) report.findings.back().addresses.push_back(address.ip.text());
    }
}

void check_peers(HostReport& report, const Tools& tools, const std::vector<net::Link>& links,
                 const std::vector<ExpectedAddress>& peers, std::chrono::seconds timeout,
                 const std::vector<rdma::Device>& devices) {
    std::vector<net::Ip> others;
    for (const auto& peer : peers) {
        if (!find_holder(links, peer.ip) && !has_item(others, peer.ip)) others.push_back(peer.ip);
    }
    if (others.empty())
        return report.not_checked.push_back({"peer", "No other host's address was given.", SkipCause::not_asked_for});
    if (!tools.has("ping"))
        return report.add("peer", Severity::warning,
                          "No peer was tried, since ping is not installed. Install iputils' ping.");

    Strings elsewhere;
    for (const auto& peer : others) {
        bool is_near = false;
        for (const auto& link : links) {
            const auto own = std::find_if(link.addresses.begin(), link.addresses.end(),
                                          [&](const net::Address& address) { return address.holds(peer); });
            if (!link.is_infiniband || own == link.addresses.end()) continue;
            is_near = true;
            const HostPort port = link.up ? port_under(link, devices) : HostPort();
            if (link.up && link.carrier) {
                check_path(report, tools, link, port, own->ip, peer, timeout);
            } else {
                report.add_at(port, "peer", Severity::error, peer, " cannot be reached from ", link.name,
                              ", which has no link.");
            }
        }
        if (!is_near) elsewhere.push_back(peer.text());
    }
    if (elsewhere.size() == others.size()) {
        report.add("peer", Severity::warning,
                   "No peer was tried, since none is in an IPoIB subnet of this host. The first is ", elsewhere[0],
                   ". IPoIB interfaces: ", list_interfaces(links), ".");
    } else if (!elsewhere.empty()) {
        report.leave_out("peer", "Outside this host's IPoIB subnets: ", elsewhere[0],
                         elsewhere.size() > 1 ? cat(" and ", elsewhere.size() - 1, " more.") : ".");
    }
}

}  // namespace ibkit::host_checks
