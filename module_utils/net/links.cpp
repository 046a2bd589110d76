#include "net/links.h"

#include <arpa/inet.h>
#include <linux/fib_rules.h>
#include <linux/if.h>
#include <linux/if_arp.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <array>

#include "rdma/netlink.h"
#include "system/error.h"

namespace ibkit::net {
namespace {
using netlink::Payload;
using netlink::Request;
using rdma::VfPolicy;

// From linux/if_link.h and fib_rules.h. The headers that go with glibc 2.17 lack them.
constexpr uint16_t kVfLinkState = 5;
constexpr uint16_t kVfNodeGuid = 10;
constexpr uint16_t kVfPortGuid = 11;
constexpr uint16_t kIpoibMode = 2;
constexpr uint16_t kPropertyList = 52;
constexpr uint16_t kAlternativeName = 53;
constexpr uint16_t kRuleProtocol = 21;
constexpr uint32_t kFilterVfs = 1;
constexpr uint32_t kSkipStatistics = 8;  // with them, many VFs outgrow the 64 KiB that an attribute holds
constexpr std::array kPolicyByLinkState{VfPolicy::follow, VfPolicy::up, VfPolicy::down};
struct VfGuid {
    uint32_t index, padding;
    uint64_t guid;
};
struct VfLinkState {
    uint32_t index, state;
};

ifinfomsg header_of(const Link& link) {
    ifinfomsg header{};
    header.ifi_index = link.index;
    return header;
}

Link parse_link(Payload reply) {
    const auto header = reply.as<ifinfomsg>();
    const auto attribute = [&](int type) { return reply.first(type, sizeof header); };
    Link link;
    link.index = header.ifi_index;
    link.is_infiniband = header.ifi_type == ARPHRD_INFINIBAND;
    link.up = (header.ifi_flags & IFF_UP) != 0;
    link.carrier = (header.ifi_flags & IFF_LOWER_UP) != 0;
    link.has_master = attribute(IFLA_MASTER).has_value();
    if (const auto name = attribute(IFLA_IFNAME)) link.name = name->text();
    if (const auto mtu = attribute(IFLA_MTU)) link.mtu = mtu->as<int>();
    if (const auto list = attribute(kPropertyList)) {
        for (const auto& name : list->all(kAlternativeName)) link.altnames.push_back(name.text());
    }
    if (const auto info = attribute(IFLA_LINKINFO)) {
        link.kind = info->first(IFLA_INFO_KIND).value_or(Payload{}).text();
        const auto data = link.kind == "ipoib" ? info->first(IFLA_INFO_DATA) : std::nullopt;
        if (const auto mode = data ? data->first(kIpoibMode) : std::nullopt) {
            link.mode = mode->as<uint16_t>() == 0 ? rdma::IpoibMode::datagram : rdma::IpoibMode::connected;
        }
    }
    return link;
}

uint8_t family_of(const Ip& ip) { return ip.is_v6 ? AF_INET6 : AF_INET; }

Request address_request(uint16_t type, uint16_t flags, const Link& link, const Address& address) {
    Request request(type, flags,
                    ifaddrmsg{family_of(address.ip), static_cast<uint8_t>(address.prefix), 0, 0,
                              static_cast<uint32_t>(link.index)});
    request.put_bytes(IFA_LOCAL, address.ip.raw()).put_bytes(IFA_ADDRESS, address.ip.raw());
    return request;
}

void add_address_to(Link& link, Payload reply) {
    const auto header = reply.as<ifaddrmsg>();
    auto local = reply.first(IFA_LOCAL, sizeof header);
    if (!local) local = reply.first(IFA_ADDRESS, sizeof header);
    if (!local || (header.ifa_family != AF_INET && header.ifa_family != AF_INET6)) return;
    const Address address{Ip::from_bytes(local->bytes), header.ifa_prefixlen};
    if (address.ip.is_link_local_v6()) return;
    link.has_ipv6_address |= address.ip.is_v6;
    link.addresses.push_back(address);
    if ((header.ifa_flags & IFA_F_PERMANENT) == 0) link.leased.push_back(address);
    if ((header.ifa_flags & IFA_F_DADFAILED) != 0) link.duplicated.push_back(address);
}

Request route_request(uint16_t type, uint16_t flags, const Link& link, const Route& route) {
    rtmsg header{};
    header.rtm_family = family_of(route.to.ip);
    header.rtm_dst_len = route.to.prefix;
    header.rtm_type = RTN_UNICAST;
    header.rtm_scope = type == RTM_DELROUTE ? RT_SCOPE_NOWHERE : route.via ? RT_SCOPE_UNIVERSE : RT_SCOPE_LINK;
    if (type == RTM_NEWROUTE) header.rtm_protocol = RTPROT_STATIC;
    Request request(type, flags, header);
    request.put_bytes(RTA_DST, route.to.ip.raw()).put(RTA_OIF, link.index).put(RTA_TABLE, route.table);
    if (route.via) request.put_bytes(RTA_GATEWAY, route.via->raw());
    if (route.metric) request.put(RTA_PRIORITY, *route.metric);
    return request;
}

// Calls `visit` with each route's interface. IPv6 joins equal routes of several interfaces into one message.
void for_each_route(const std::function<void(int, const Route&)>& visit) {
    Request(RTM_GETROUTE, NLM_F_DUMP, rtmsg{}).check("list", "routes", [&](Payload reply) {
        const auto header = reply.as<rtmsg>();
        const auto attribute = [&](int type) { return reply.first(type, sizeof header).value_or(Payload{}); };
        if ((header.rtm_family != AF_INET && header.rtm_family != AF_INET6) || header.rtm_type != RTN_UNICAST ||
            header.rtm_protocol == RTPROT_KERNEL || (header.rtm_flags & RTM_F_CLONED) != 0) {
            return;
        }
        Route route{{Ip{header.rtm_family == AF_INET6}, header.rtm_dst_len}};
        if (header.rtm_dst_len > 0) route.to.ip = Ip::from_bytes(attribute(RTA_DST).bytes);
        route.metric = attribute(RTA_PRIORITY).as<uint32_t>();
        route.table = attribute(RTA_TABLE).as<uint32_t>();
        const auto visit_hop = [&](int index, std::optional<Payload> gateway) {
            route.via = gateway ? std::optional(Ip::from_bytes(gateway->bytes)) : std::nullopt;
            visit(index, route);
        };
        std::string_view hops = attribute(RTA_MULTIPATH).bytes;
        if (hops.empty()) visit_hop(attribute(RTA_OIF).as<int>(), reply.first(RTA_GATEWAY, sizeof header));
        while (hops.size() >= sizeof(rtnexthop)) {
            const auto hop = Payload{hops}.as<rtnexthop>();
            const size_t size = std::clamp<size_t>(hop.rtnh_len, sizeof hop, hops.size());
            visit_hop(hop.rtnh_ifindex, Payload{hops.substr(0, size)}.first(RTA_GATEWAY, sizeof hop));
            hops.remove_prefix(size);
        }
    });
}

Request rule_request(uint16_t type, uint16_t flags, const Rule& rule) {
    fib_rule_hdr header{};
    header.family = family_of(rule.from);
    header.src_len = rule.from.bits();
    header.action = FR_ACT_TO_TBL;
    Request request(type, flags, header);
    request.put_bytes(FRA_SRC, rule.from.raw()).put(FRA_TABLE, rule.table).put(FRA_PRIORITY, rule.table);
    return request;
}

// Calls `visit` with each rule's table, and with the rule if it has the shape of ours.
void for_each_rule(const std::function<void(uint32_t, std::optional<Rule>)>& visit) {
    Request(RTM_GETRULE, NLM_F_DUMP, fib_rule_hdr{}).check("list", "routing rules", [&](Payload reply) {
        const auto header = reply.as<fib_rule_hdr>();
        const auto attribute = [&](int type) { return reply.first(type, sizeof header).value_or(Payload{}); };
        const Rule rule{header.src_len > 0 ? Ip::from_bytes(attribute(FRA_SRC).bytes) : Ip(),
                        attribute(FRA_TABLE).as<uint32_t>()};
        const bool is_plain = header.src_len == rule.from.bits() && header.dst_len == 0 &&
                              attribute(FRA_PRIORITY).as<uint32_t>() == rule.table;
        visit(rule.table, is_plain ? std::optional(rule) : std::nullopt);
    });
}

class KernelLinks final : public Links {
  public:
    std::vector<Link> list() override {
        std::vector<Link> links;
        std::map<int, std::string> names;
        std::map<int, std::pair<int, int>> masters_and_parents;
        Request(RTM_GETLINK, NLM_F_DUMP, ifinfomsg{}).check("list", "network interfaces", [&](Payload reply) {
            const auto index = [&](int type) {
                return reply.first(type, sizeof(ifinfomsg)).value_or(Payload{}).as<int>();
            };
            const Link& link = links.emplace_back(parse_link(reply));
            names[link.index] = link.name;
            masters_and_parents[link.index] = {index(IFLA_MASTER), index(IFLA_LINK)};
        });
        for (auto& link : links) {
            const auto [master, parent] = masters_and_parents[link.index];
            link.master = names[master];
            if (link.is_infiniband && parent != link.index) link.parent = names[parent];
        }
        Request(RTM_GETADDR, NLM_F_DUMP, ifaddrmsg{}).check("list", "addresses", [&](Payload reply) {
            for (auto& link : links) {
                if (link.index == static_cast<int>(reply.as<ifaddrmsg>().ifa_index)) add_address_to(link, reply);
            }
        });
        return links;
    }

    std::optional<DefaultRoute> default_route() override {
        constexpr uint32_t kFarAway = 0x08080808;  // the address that Ansible looks up; no packet is sent
        rtmsg header{};
        header.rtm_family = AF_INET;
        header.rtm_dst_len = 32;
        std::optional<DefaultRoute> route;
        Request(RTM_GETROUTE, 0, header).put(RTA_DST, htonl(kFarAway)).send([&](Payload reply) {
            const auto source = reply.first(RTA_PREFSRC, sizeof header);
            const auto link = reply.first(RTA_OIF, sizeof header);
            if (source && link) route = DefaultRoute{Ip::from_bytes(source->bytes), link->as<int>()};
        });
        return route;
    }

    void add_address(const Link& link, const Address& address) override {
        Request request = address_request(RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE, link, address);
        if (address.has_broadcast()) request.put_bytes(IFA_BROADCAST, address.broadcast().raw());
        request.check(cat("add ", address, " to"), link.name);
    }

    void remove_address(const Link& link, const Address& address) override {
        address_request(RTM_DELADDR, 0, link, address).check(cat("remove ", address, " from"), link.name);
    }

    void set_mtu(const Link& link, int mtu) override {
        Request(RTM_SETLINK, 0, header_of(link)).put(IFLA_MTU, mtu).check(cat("set MTU ", mtu, " on"), link.name);
    }

    void set_up(const Link& link, bool up) override {
        ifinfomsg header = header_of(link);
        header.ifi_change = IFF_UP;
        header.ifi_flags = up ? IFF_UP : 0;
        Request(RTM_SETLINK, 0, header).check(up ? "bring up" : "take down", link.name);
    }

    void set_mode(const Link& link, rdma::IpoibMode mode) override {
        const uint16_t value = mode == rdma::IpoibMode::connected ? 1 : 0;
        Request request(RTM_NEWLINK, 0, header_of(link));
        request.nest(IFLA_LINKINFO, [&] {
            request.put_text(IFLA_INFO_KIND, "ipoib").nest(IFLA_INFO_DATA, [&] { request.put(kIpoibMode, value); });
        });
        request.check(cat("set ", rdma::name_of(mode), " mode on"), link.name);
    }

    void set_master(const Link& link, const std::optional<Link>& bond) override {
        Request(RTM_SETLINK, 0, header_of(link))
            .put(IFLA_MASTER, bond ? bond->index : 0)
            .check(bond ? cat("add to ", bond->name, " the member") : "release from its bond", link.name);
    }

    void add_bond(const std::string& name) override {
        Request request(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, ifinfomsg{});
        request.put_text(IFLA_IFNAME, name).nest(IFLA_LINKINFO, [&] { request.put_text(IFLA_INFO_KIND, "bond"); });
        // The request loads the bonding driver, which may make bond0 by itself.
        errno = request.send();
        if (errno != 0 && errno != EEXIST) throw_errno("create the bond", name);
    }

    void remove(const Link& link) override { Request(RTM_DELLINK, 0, header_of(link)).check("delete", link.name); }

    std::vector<Route> routes(const Link& link) override {
        std::vector<Route> routes;
        for_each_route([&](int index, const Route& route) {
            if (index == link.index) routes.push_back(route);
        });
        return routes;
    }

    // Appended, so that another interface's route to the same place is neither replaced nor overtaken.
    void add_route(const Link& link, const Route& route) override {
        errno = route_request(RTM_NEWROUTE, NLM_F_CREATE | NLM_F_APPEND, link, route).send();
        if (errno != 0 && errno != EEXIST) throw_errno(cat("add the route ", route, " to"), link.name);
    }

    void remove_route(const Link& link, const Route& route) override {
        errno = route_request(RTM_DELROUTE, 0, link, route).send();
        if (errno != 0 && errno != ESRCH) throw_errno(cat("remove the route ", route, " from"), link.name);
    }

    std::vector<Rule> rules() override {
        std::vector<Rule> rules;
        for_each_rule([&](uint32_t /*table*/, std::optional<Rule> rule) {
            if (rule) rules.push_back(*rule);
        });
        return rules;
    }

    // With the daemons' own protocol, by which they take the rule for theirs instead of adding it again.
    void add_rule(const Rule& rule) override {
        errno = rule_request(RTM_NEWRULE, NLM_F_CREATE | NLM_F_EXCL, rule)
                    .put(kRuleProtocol, uint8_t{RTPROT_STATIC})
                    .send();
        if (errno != 0 && errno != EEXIST) throw_errno("add the rule", rule.text());
    }

    void remove_rule(const Rule& rule) override {
        errno = rule_request(RTM_DELRULE, 0, rule).send();
        if (errno != 0 && errno != ENOENT) throw_errno("remove the rule", rule.text());
    }

    std::vector<uint32_t> tables() override {
        std::vector<uint32_t> tables;
        for_each_route([&](int /*index*/, const Route& route) { add_missing(tables, {route.table}); });
        for_each_rule([&](uint32_t table, std::optional<Rule> /*rule*/) { add_missing(tables, {table}); });
        return tables;
    }

    std::map<int, rdma::VfIdentity> vf_identities(const Link& parent) override {
        std::map<int, rdma::VfIdentity> identities;
        const auto on_reply = [&](Payload reply) {
            const auto list = reply.first(IFLA_VFINFO_LIST, sizeof(ifinfomsg));
            for (const Payload info : list ? list->all(IFLA_VF_INFO) : std::vector<Payload>()) {
                const auto link_state = info.first(kVfLinkState);
                if (!link_state) continue;
                const auto state = link_state->as<VfLinkState>();
                auto& identity = identities[static_cast<int>(state.index)];
                if (state.state < kPolicyByLinkState.size()) identity.policy = kPolicyByLinkState[state.state];
                if (const auto guid = info.first(kVfNodeGuid)) identity.node = rdma::Guid{guid->as<VfGuid>().guid};
                if (const auto guid = info.first(kVfPortGuid)) identity.port = rdma::Guid{guid->as<VfGuid>().guid};
            }
        };
        Request(RTM_GETLINK, 0, header_of(parent))
            .put(IFLA_EXT_MASK, kFilterVfs | kSkipStatistics)
            .check("read the VFs of", parent.name, on_reply);
        return identities;
    }

    void set_vf_identity(const Link& parent, int index, const rdma::VfIdentity& identity) override {
        const auto number = static_cast<uint32_t>(index);
        // One attribute a request: the kernel stops at the first GUID that it meets in one.
        const auto set = [&](uint16_t type, const auto& value) {
            Request request(RTM_SETLINK, 0, header_of(parent));
            request.nest(IFLA_VFINFO_LIST, [&] { request.nest(IFLA_VF_INFO, [&] { request.put(type, value); }); })
                .check(cat("configure VF ", index, " of"), parent.name);
        };
        if (identity.node) set(kVfNodeGuid, VfGuid{number, 0, identity.node->value});
        if (identity.port) set(kVfPortGuid, VfGuid{number, 0, identity.port->value});
        if (identity.policy) {
            const auto* state = std::find(kPolicyByLinkState.begin(), kPolicyByLinkState.end(), *identity.policy);
            set(kVfLinkState, VfLinkState{number, static_cast<uint32_t>(state - kPolicyByLinkState.begin())});
        }
    }
};

}  // namespace

std::unique_ptr<Links> kernel_links() { return std::make_unique<KernelLinks>(); }

}  // namespace ibkit::net
