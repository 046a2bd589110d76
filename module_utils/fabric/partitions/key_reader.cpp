#include "fabric/partitions/key_reader.h"

#include "fabric/partitions/key_table.h"

namespace ibkit::fabric::partitions {

void KeyReader::read_own(const std::vector<PortRef>& ports) {
    for (const PortRef port : ports) {
        topology_.port(port).pkeys.reset();
        prober_.ask(port, mad::Attribute::node_info, 0, [this, port](const Reply& reply) {
            const auto info = reply ? mad::node_info(reply.payload) : std::nullopt;
            if (info) read_block({port, info->pkey_slots}, 0);
        });
    }
    prober_.run();
}

void KeyReader::read_opposite(const std::vector<PortRef>& ports) {
    for (const PortRef port : ports) {
        const auto peer = topology_.port(port).pkeys ? enforcing_peer(topology_, port) : std::nullopt;
        if (!peer) continue;
        topology_.port(*peer).pkeys.reset();
        if (const auto slots = topology_.node(*peer).enforced_pkey_slots; slots > 0)
            read_block({*peer, *slots, port}, 0);
    }
    prober_.run();
}

void KeyReader::read_block(Table table, uint32_t block) {
    const PortRef port = table.port;
    const uint32_t modifier = (topology_.node(port).is_switch() ? uint32_t{port.port} << 16 : 0) | block;
    auto take = [this, block, table = std::move(table)](const Reply& reply) mutable {
        if (!reply) return;
        for (const uint16_t key : mad::pkeys(reply.payload)) table.keys.push_back(key);
        const bool is_enough =
            table.needed_by && blocked_keys(*topology_.port(*table.needed_by).pkeys, table.keys).empty();
        if (!is_enough && (block + 1) * mad::kPkeysPerBlock < table.slots)
            return read_block(std::move(table), block + 1);
        topology_.port(table.port).pkeys = std::move(table.keys);
    };
    prober_.ask(port, mad::Attribute::pkey_table, modifier, std::move(take));
}

}  // namespace ibkit::fabric::partitions
