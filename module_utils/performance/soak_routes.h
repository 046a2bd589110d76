#pragma once

#include <random>
#include <set>

#include "performance/testbed.h"

namespace ibkit::performance {

// Traffic in one direction, from one of the testbed's ports to another.
struct Flow {
    size_t sender = 0, receiver = 0;

    auto operator<=>(const Flow&) const = default;
};
using Flows = std::vector<Flow>;

// Whether the forwarding tables tell which cables a flow loads.
inline bool tells_routes(const Network& network) {
    return network.routing != Routing::adaptive && !network.tables().empty();
}

// The routes between some of the testbed's ports. A cable is two parts, one for each direction, and a port stands for
// its own cable. The search for a set of flows follows millions of routes, so this keeps the tables in arrays.
class SoakRoutes {
  public:
    // Of the ports that a scan has found, all but `left_out`.
    SoakRoutes(const Testbed& testbed, const std::set<size_t>& left_out);

    const Testbed& bed;
    std::vector<Ports> fabrics;  // those with two hosts or more, each in the order of its leaves' ports
    std::vector<Part> used;      // by some route

    bool is_used(Part part) const { return is_used_[part]; }
    Part reverse(Part part) const { return reverse_[part]; }
    Part whole(Part part) const { return std::min(part, reverse_[part]); }
    const Ports& ports_on(Part leaf) const { return switches_[leaf].ports; }

    // What the flow is known to load, its two ports first. Empty if it cannot run.
    void lay(Flow flow, std::vector<Part>& parts) const;
    // Some flow over a cable between switches that is used.
    Flow draw_flow_over(Part cable, std::mt19937& random) const;

  private:
    static constexpr Part kNowhere = SIZE_MAX;

    struct Switch {
        const std::vector<uint8_t>* table = nullptr;
        std::vector<Part> exits = {};  // by port
        Ports ports = {};
        size_t searched_for = SIZE_MAX;  // the last receiver
        bool reaches = false;            // that one
    };
    struct Way {
        Part leaf;
        size_t receiver;
    };
    struct Trunk {
        Part from = kNowhere, to = kNowhere;
        size_t way_count = 0;
        std::vector<Way> ways = {};  // a sample of them
    };

    void index_switches(const Network& network);
    void choose_ports(const std::set<size_t>& left_out);
    void find_used_cables(const Ports& members);
    void mark_route(Way way, std::mt19937& random);
    Part exit_towards(Part at, size_t receiver) const;
    Part draw_switch_before(Part at, size_t receiver, std::mt19937& random) const;

    std::vector<Switch> switches_;  // by part, as are the next three
    std::vector<Trunk> trunks_;
    std::vector<Part> reverse_;
    std::vector<bool> is_used_;
    std::vector<size_t> lids_;  // by port
    std::vector<Part> walk_;
};

}  // namespace ibkit::performance
