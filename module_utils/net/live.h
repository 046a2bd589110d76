#pragma once

#include "net/interface.h"
#include "net/links.h"
#include "system/files.h"

// Reads and sets an IPoIB interface in the kernel, past any network manager.
namespace ibkit::net {

using Settings = std::map<std::string, std::string>;

// The settings that make a port answer for its own addresses only, and take packets from its host's other ports.
const Settings& source_routing_arp();

struct LiveState {
    std::optional<Link> link;  // empty if there is no such interface
    rdma::IpoibMode mode = rdma::IpoibMode::datagram;
    std::vector<Route> routes;
    std::vector<Rule> rules;  // the host's
    Settings arp;
    Settings bond;
    Strings members, children;
};

// What is to be taken off an interface.
struct Leftovers {
    Addresses addresses;
    std::vector<Route> routes;
    std::vector<Rule> rules;
    Settings arp;  // the values to go back to

    bool empty() const { return addresses.empty() && routes.empty() && rules.empty() && arp.empty(); }
    Strings texts() const;
};

class Live {
  public:
    Live(const Files& files, Links& links) : files_(files), links_(links) {}

    LiveState read(const std::string& name) const;
    // What `wanted` asks about, as it is, and as it should be. The texts are equal if nothing differs.
    std::pair<std::string, std::string> compare(const Interface& wanted) const;
    bool matches(const Interface& wanted) const;
    // The MTU that it has, or will have: a change of mode sets one.
    int expected_mtu(const Interface& wanted) const;
    // Whether the interface has no link, or will have none. A bond needs one member.
    bool is_waiting(const Interface& wanted) const;
    // Carrier follows the join of the broadcast group. Until then an interface shows the port's MTU, not the
    // partition's.
    void await_carrier(const Interface& wanted) const;

    // Changes only what differs. For a member, it makes the bond too.
    void set(const Interface& wanted) const;
    void set_arp(const std::string& name, const Settings& settings) const;
    void remove(const std::string& name, const Leftovers& leftovers) const;
    // Deletes a partition or a bond. A port leaves its bond and goes down.
    void take_down(const std::string& name) const;
    // Puts back the addresses that went as a side effect. A lease is not ours to make permanent.
    // True if one had gone.
    bool restore_addresses(const Link& before, const Addresses& except) const;
    // Makes a bond of an earlier state ready for its members.
    void make_bond(const std::string& name, const LiveState& before) const;
    // Goes back to an earlier state. Of the host's rules, only those in `rules` are looked at.
    void restore(const std::string& name, const LiveState& before, const std::vector<Rule>& rules) const;
    bool port_is_active(const std::string& name) const;

  private:
    Link current(const std::string& name) const;
    void set_mode(const Link& link, rdma::IpoibMode mode) const;
    void set_bond(const std::string& name, const Settings& settings) const;
    void join(const std::string& name, const std::string& bond) const;

    const Files& files_;
    Links& links_;
};

}  // namespace ibkit::net
