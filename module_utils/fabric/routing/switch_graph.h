#pragma once

#include "fabric/routing/routes.h"

namespace ibkit::fabric {

// An adapter's port that the manager has brought up, on a switch.
struct Terminal {
    PortRef port;
    uint32_t channel;  // that leads to it
    uint16_t lid, last_lid;
    double gbps;  // 0 if not known
};

// A switch's port, as a way out.
struct Channel {
    enum class Leads : uint8_t { nowhere, inactive, unknown, to_switch, to_end_node };
    uint32_t from = 0, to = 0;  // switches
    uint8_t port = 0, entry = 0;
    Leads leads = Leads::nowhere;
};

// The switches and their tables, laid out for millions of steps. Switches are counted from 0, apart from other nodes.
struct SwitchGraph {
    struct Switch {
        uint32_t node, first_channel, port_count;  // port 0 included
        const std::vector<uint8_t>* table;         // null if there is none
        bool has_unread = false;
        std::vector<uint32_t> terminals = {};
        double terminal_gbps = 0;
    };

    // `doubtful` are switches' ports whose links have changed since they were found.
    SwitchGraph(const Topology& topology, const std::set<PortRef>& doubtful);

    PortRef port_of(uint32_t channel) const { return {switches[channels[channel].from].node, channels[channel].port}; }
    uint32_t switch_of(uint32_t terminal) const { return channels[terminals[terminal].channel].from; }
    // Empty if the table names no port of the switch.
    std::optional<uint32_t> exit_for(uint32_t at, uint16_t lid) const {
        const Switch& own = switches[at];
        const uint8_t port = own.table != nullptr && lid < own.table->size() ? (*own.table)[lid] : 0;
        return port != 0 && port < own.port_count ? std::optional(own.first_channel + port) : std::nullopt;
    }
    bool is_read(uint32_t at, uint16_t lid) const;

    const Topology& topology;
    std::vector<Switch> switches;
    std::vector<Channel> channels;
    std::vector<Terminal> terminals;
    size_t left_out = 0;  // adapters' cabled ports that are not active, or have no LID of their own

  private:
    void add_channels(const std::set<PortRef>& doubtful);
    void add_terminals(const std::set<PortRef>& doubtful);

    std::vector<uint32_t> switch_by_node_;
};

double gbps_of(const Port& port);

}  // namespace ibkit::fabric
