#include "fabric/mad/route_reader.h"

#include <thread>

#include "fabric/mad/bit_fields.h"

namespace ibkit::fabric {
namespace {

// After the common header come RMPP's and the administrator's own, and then the record.
constexpr unsigned kComponentMaskBit = 48 * 8, kRecordBit = 56 * 8;
constexpr mad::BitField kPathTo{kRecordBit + 320, 16}, kPathFrom{kRecordBit + 336, 16}, kPathLevel{kRecordBit + 428, 4};

mad::Request ask_for_path(uint16_t manager, LidPair lids) {
    constexpr uint64_t kByLids = 1 << 4 | 1 << 5;
    mad::Packet packet{};
    mad::put(packet, {kComponentMaskBit, 64}, kByLids);
    mad::put(packet, kPathTo, lids.second);
    mad::put(packet, kPathFrom, lids.first);
    return {.kind = mad::Class::administration,
            .attribute = mad::Attribute::path_record,
            .path = {},
            .lid = manager,
            .body = {packet.begin() + mad::kHeaderBytes, packet.end()}};
}

}  // namespace

void RouteReader::read_tables() {
    std::set<uint16_t> wanted;
    for_each_port(topology_, [&](PortRef ref, const Port& port) {
        if (topology_.node(ref).is_switch() || !port.lid) return;
        wanted.insert({static_cast<uint16_t>(*port.lid / mad::kLidsPerBlock),
                       static_cast<uint16_t>(last_lid(port) / mad::kLidsPerBlock)});
    });
    routes_.lanes.clear();
    routes_.levels.clear();
    if (wanted.empty()) return;
    const std::vector<uint16_t> blocks(wanted.begin(), wanted.end());
    std::deque<Reading> readings;
    prober_.window().begin("Reading the forwarding tables");
    for (uint32_t node = 0; node < topology_.nodes.size(); ++node) {
        if (!topology_.nodes[node].is_switch()) continue;
        routes_.tables[node].resize((blocks.back() + 1) * size_t{mad::kLidsPerBlock}, mad::kAllPorts);
        start(readings.emplace_back(Reading{node, &blocks}));
    }
    prober_.run();
    for (const Reading& reading : readings) finish(reading);
}

const Manager* RouteReader::master() const {
    if (!topology_.managers) return nullptr;
    const auto found = std::ranges::find(*topology_.managers, ManagerState::master, &Manager::state);
    return found == topology_.managers->end() ? nullptr : &*found;
}

void RouteReader::await_sweep() const {
    if (master() != nullptr) std::this_thread::sleep_for(std::chrono::seconds(1));
}

bool RouteReader::read_states_again(const std::set<PortRef>& ports) {
    const size_t before = routes_.doubtful.size();
    for (const PortRef ref : ports) {
        prober_.ask(ref, mad::Attribute::port_info, ref.port, [this, ref](const Reply& reply) {
            Port now;
            if (reply) mad::read_link(reply.payload, {}, now);
            const Port* then = topology_.node(ref).find_port(ref.port);
            if (then != nullptr && now.state != then->state) routes_.doubtful.insert(ref);
        });
    }
    prober_.run();
    return routes_.doubtful.size() > before;
}

bool RouteReader::read_again(const std::set<TableBlock>& blocks) {
    std::map<uint32_t, std::vector<uint16_t>> by_node;
    for (const TableBlock block : blocks) by_node[block.node].push_back(block.number);
    std::deque<Reading> readings;
    changed_ = false;
    prober_.window().begin("Reading doubtful routes again");
    for (const auto& [node, numbers] : by_node) start(readings.emplace_back(Reading{node, &numbers}));
    prober_.run();
    for (const Reading& reading : readings) finish(reading);
    return changed_;
}

void RouteReader::start(Reading& reading) {
    reading.is_read.resize(reading.blocks->size());
    prober_.ask({reading.node, 0}, mad::Attribute::switch_info, 0, [this, &reading](const Reply& reply) {
        if (!reply) return;
        topology_.nodes[reading.node].enforced_pkey_slots = mad::get(reply.payload, {112, 16});
        reading.highest_lid = mad::highest_forwarded_lid(reply.payload);
        for (int turn = 0; turn < prober_.settings().in_flight_per_node; ++turn) read_next(reading);
    });
}

void RouteReader::read_next(Reading& reading) {
    while (reading.next < reading.blocks->size()) {
        const size_t place = reading.next++;
        const uint16_t block = (*reading.blocks)[place];
        if (block * mad::kLidsPerBlock > reading.highest_lid) {
            take(reading, place, mad::kNothing);
            continue;
        }
        return prober_.ask({reading.node, 0}, mad::Attribute::forwarding_table, block,
                           [this, &reading, place](const Reply& reply) {
                               if (reply) take(reading, place, reply.payload);
                               if (reply.status != mad::Status::lost) read_next(reading);
                           });
    }
}

// A switch drops what is above its highest LID, whatever the table holds there.
void RouteReader::take(Reading& reading, size_t place, std::span<const uint8_t> ports) {
    auto& table = routes_.tables[reading.node];
    for (size_t index = 0; index < mad::kLidsPerBlock; ++index) {
        const size_t lid = (*reading.blocks)[place] * size_t{mad::kLidsPerBlock} + index;
        const uint8_t port = lid <= reading.highest_lid ? ports[index] : mad::kAllPorts;
        changed_ |= std::exchange(table.at(lid), port) != port;
    }
    reading.is_read[place] = true;
}

void RouteReader::finish(const Reading& reading) {
    for (size_t place = 0; place < reading.blocks->size(); ++place) {
        const TableBlock block{reading.node, (*reading.blocks)[place]};
        changed_ |= reading.is_read[place] ? routes_.unread.erase(block) != 0 : routes_.unread.insert(block).second;
    }
}

void RouteReader::read_lanes(const std::set<Turn>& turns) {
    constexpr std::array<uint8_t, 6> kOperational{0, 1, 2, 4, 8, 15};
    prober_.window().begin("Reading the virtual lanes");
    std::map<PortRef, std::vector<Turn>> by_exit;
    for (const Turn turn : turns) {
        if (!routes_.lanes.contains(turn)) by_exit[{turn.node, turn.out}].push_back(turn);
    }
    for (const auto& entry : by_exit) {
        prober_.ask(entry.first, mad::Attribute::port_info, entry.first.port, [&](const Reply& info) {
            const uint64_t code = info ? mad::get(info.payload, {344, 4}) : 0;
            if (code == 0 || code >= kOperational.size()) return;
            for (const Turn turn : entry.second) {
                prober_.ask(entry.first, mad::Attribute::sl_to_vl_table, turn.in << 8 | turn.out,
                            [this, turn, operational = kOperational[code]](const Reply& reply) {
                                if (reply) routes_.lanes[turn] = {mad::get(reply.payload, {0, 64}), operational};
                            });
            }
        });
    }
    prober_.run();
}

void RouteReader::read_levels(const std::vector<LidPair>& pairs) {
    const Manager* manager = master();
    const Port* address = manager == nullptr ? nullptr : topology_.addressed_port(manager->port);
    if (address == nullptr || !address->lid) return;
    prober_.window().begin("Asking for the routes' service levels");
    for (const LidPair& lids : pairs) {
        if (routes_.levels.contains(lids)) continue;
        prober_.window().ask(manager->port.node, ask_for_path(*address->lid, lids), [this, lids](const Reply& reply) {
            if (reply && mad::get(reply.packet, kPathFrom) == lids.first &&
                mad::get(reply.packet, kPathTo) == lids.second)
                routes_.levels[lids] = mad::get(reply.packet, kPathLevel);
        });
    }
    prober_.run();
}

}  // namespace ibkit::fabric
