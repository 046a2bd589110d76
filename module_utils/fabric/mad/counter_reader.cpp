#include "fabric/mad/counter_reader.h"

#include "fabric/routing/routes.h"

namespace ibkit::fabric {
namespace {
bool is_active(const Port& port) { return port.number != 0 && port.state == PortState::active; }
}  // namespace

std::map<PortRef, uint16_t> reachable_lids(const Topology& topology) {
    std::map<PortRef, uint16_t> lids;
    if (!topology.origin || !topology.port(*topology.origin).lid) return lids;
    if (topology.port(*topology.origin).state != PortState::active) return lids;

    std::vector<uint32_t> claims(UINT16_MAX);
    for (uint32_t index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        for (const Port& port : node.ports) {
            if (!port.lid) continue;
            for (size_t lid = *port.lid; lid <= last_lid(port); ++lid) ++claims[lid];
            if (node.is_switch() ? std::ranges::any_of(node.ports, is_active) : is_active(port)) {
                lids[{index, port.number}] = *port.lid;
            }
        }
    }
    // There is no telling which of two ports with one LID would answer.
    std::erase_if(lids, [&](const auto& entry) { return claims[entry.second] > 1; });
    return lids;
}

CounterReader::CounterReader(MadWindow& window, const Topology& topology) : window_(window), topology_(topology) {
    for (const auto& [port, lid] : reachable_lids(topology)) agents_[port].lid = lid;
}

PortRef CounterReader::agent_of(PortRef port) const {
    return topology_.node(port).is_switch() ? PortRef{port.node, 0} : port;
}

void CounterReader::learn_support(const std::set<PortRef>& agents) {
    for (const PortRef port : agents) {
        const auto found = agents_.find(port);
        if (found == agents_.end() || found->second.support) continue;
        window_.ask(port.node, mad::counter_support(found->second.lid), [&agent = found->second](const Reply& reply) {
            if (reply) agent.support = mad::counter_support(reply.payload);
        });
    }
    window_.run();
}

// Adapters of one model and firmware offer the same, so one of them can speak for thousands.
void CounterReader::learn_support_by_model() {
    const auto model_of = [&](PortRef port) {
        const Node& node = topology_.node(port);
        return std::tie(node.vendor_id, node.device_id, node.firmware);
    };
    std::map<decltype(model_of({})), PortRef> speakers;
    std::set<PortRef> all, first;
    for (const auto& [port, agent] : agents_) {
        all.insert(all.end(), port);
        if (port.port == 0) continue;
        PortRef& speaker = speakers.try_emplace(model_of(port), port).first->second;
        if (topology_.node(port).guid < topology_.node(speaker).guid) speaker = port;  // the same in every scan
    }
    for (const auto& [model, speaker] : speakers) first.insert(speaker);
    learn_support(first);

    for (auto& [port, agent] : agents_) {
        if (port.port == 0 || agent.support) continue;
        // Every port has the narrow counters. One that lacks the wide ones would give zeros for them.
        const auto support = agents_.at(speakers.at(model_of(port))).support;
        if (support && (!support->wide || topology_.node(port).firmware)) agent.support = support;
    }
    learn_support(all);
}

void CounterReader::sample(Topology& topology) {
    learn_support_by_model();
    if (window_.out_of_time()) return;
    for (const auto& [port, agent] : agents_) {
        if (!agent.support) {
            add_once(topology.nodes[port.node].unanswered, "error counters");
        } else if (port.port == 0) {
            read_switch(topology, port.node, agent.lid, *agent.support);
        } else {
            read(topology, port, agent.lid, agent.support->wide);
        }
    }
    window_.run();
}

void CounterReader::read(Topology& topology, PortRef port, uint16_t lid, bool wide) {
    window_.ask(port.node, mad::read_counters(lid, port.port, wide), [&topology, port, wide](const Reply& reply) {
        if (reply) {
            topology.port(port).counters = share(mad::counters(reply.payload, wide));
        } else if (topology.port(port).state != PortState::down) {
            add_once(topology.nodes[port.node].unanswered, cat("error counters of port ", port.port));
        }
    });
}

void CounterReader::read_switch(Topology& topology, uint32_t node, uint16_t lid, mad::CounterSupport support) {
    const auto read_each = [this, &topology, node, lid, wide = support.wide] {
        for (const Port& port : topology.nodes[node].ports) {
            if (port.number != 0) read(topology, {node, port.number}, lid, wide);
        }
    };
    if (!support.all_ports) return read_each();
    // Counters do not wrap, so if their sum is zero then each is.
    window_.ask(node, mad::read_counters(lid, mad::kAllPorts, support.wide),
                [&topology, node, read_each, zero = share({.wide = support.wide})](const Reply& reply) {
                    if (!reply || mad::counters(reply.payload, zero->wide).values != zero->values) return read_each();
                    for (Port& port : topology.nodes[node].ports) {
                        if (port.number != 0) port.counters = zero;
                    }
                });
}

std::vector<PortRef> CounterReader::clear(const std::vector<PortRef>& ports) {
    std::set<PortRef> needed;
    for (const PortRef port : ports) needed.insert(agent_of(port));
    learn_support(needed);

    std::vector<int> owed(ports.size(), 1);  // confirmations
    for (size_t index = 0; index < ports.size(); ++index) {
        const PortRef port = ports[index];
        const auto found = agents_.find(agent_of(port));
        if (found == agents_.end()) continue;
        const auto support = found->second.support;
        if (!support) continue;
        const auto reset = [&](bool wide) {
            window_.ask(port.node, mad::reset_error_counters(found->second.lid, port.port, wide, support->xmit_wait),
                        [&owed, index](const Reply& reply) { owed[index] -= reply ? 1 : 0; });
        };
        reset(false);
        if (support->wide) {
            ++owed[index];
            reset(true);
        }
    }
    window_.run();

    std::vector<PortRef> unconfirmed;
    for (size_t index = 0; index < ports.size(); ++index) {
        if (owed[index] > 0) unconfirmed.push_back(ports[index]);
    }
    return unconfirmed;
}

}  // namespace ibkit::fabric
