#pragma once

#include <endian.h>

#include <cstring>
#include <functional>
#include <map>

#include "fabric/mad/mad_port.h"

namespace ibkit::test {

// Devices that answer management packets byte by byte, in simulated time, for what ibsim cannot show.
// It shares no code with fabric/mad.cpp: its offsets are in bytes, from rdma-core's and mstflint's structures.
class FakeFabric : public fabric::Transport {
  public:
    using Bytes = fabric::mad::Packet;
    struct End {
        size_t device;
        uint8_t port;
    };
    struct Port {
        std::optional<End> peer;
        uint8_t width = 2, speed = 4, extended_speed = 4;  // 4X HDR
        bool xdr = false, fdr10 = false;
        uint64_t symbol_errors = 0, wide_symbol_errors = 0;
    };
    struct Device {
        std::string description;
        bool is_switch = false;
        uint64_t guid = 0;
        uint16_t lid = 0;
        uint16_t device_id = 0x101b;
        uint32_t capabilities = 0xc000;
        uint16_t capabilities_2 = 0x0800;
        uint64_t m_key = 0;
        std::optional<std::array<uint32_t, 3>> firmware;  // without one it ignores the question
        bool wide_counters = false;
        std::vector<uint16_t> pkeys{0xffff};
        std::map<uint16_t, uint8_t> routes;
        std::vector<Port> ports;
        int in_flight = 0, most_in_flight = 0;
    };
    // One request that reached a device. `meddle` may change or drop the reply.
    struct Exchange {
        size_t device;
        uint16_t attribute;
        uint32_t modifier;
        bool directed;
        std::vector<End> exits;
        Bytes reply;
        std::chrono::microseconds delay{100};
        bool lost = false, cut_short = false;
    };

    std::vector<Device> devices;  // the scan starts at port 1 of the first
    std::function<void(Exchange&)> meddle = [](Exchange&) {};
    bool reports_time_outs = true;  // as the kernel does, which also drops the late reply
    std::map<uint16_t, int> asked;  // by attribute of the directed class
    size_t most_in_flight = 0;
    int sets = 0;

    size_t add_host(const std::string& name, uint8_t ports = 1) { return add(name, false, ports); }
    size_t add_switch(const std::string& name, uint8_t ports = 8) { return add(name, true, ports); }
    Port& port(End end) { return devices.at(end.device).ports.at(end.port); }
    void connect(End one, End other) {
        port(one).peer = other;
        port(other).peer = one;
    }

    Clock::time_point now() const override { return now_; }

    void send(const fabric::mad::Request& request, const Bytes& packet, std::chrono::milliseconds timeout) override {
        Exchange exchange{0, load<uint16_t>(packet, 16), load<uint32_t>(packet, 20), packet[1] == 0x81, {}, packet};
        sets += packet[3] == 2 ? 1 : 0;
        if (exchange.directed) ++asked[exchange.attribute];
        const auto entry = exchange.directed ? follow(packet, exchange.exits) : find_lid(request.lid);
        exchange.lost = !entry;
        if (entry) {
            exchange.device = entry->device;
            exchange.lost = !answer(*entry, exchange);
            meddle(exchange);
        }
        // Whom NodeInfo is for, the scanner cannot know.
        const bool counts = entry && exchange.attribute != 0x11;
        if (counts) {
            Device& device = devices[exchange.device];
            device.most_in_flight = std::max(device.most_in_flight, ++device.in_flight);
        }
        const auto counted = counts ? std::optional(exchange.device) : std::nullopt;
        if (reports_time_outs && (exchange.lost || exchange.delay > timeout)) {
            arrivals_.insert({now_ + timeout, {{packet, false}, counted}});
        } else if (!exchange.lost) {
            arrivals_.insert({now_ + exchange.delay, {{exchange.reply, !exchange.cut_short}, counted}});
        }
        most_in_flight = std::max(most_in_flight, arrivals_.size());
    }

    std::optional<Received> receive(std::chrono::milliseconds wait) override {
        if (arrivals_.empty() || arrivals_.begin()->first > now_ + wait) {
            now_ += wait;
            return std::nullopt;
        }
        const auto arrival = arrivals_.extract(arrivals_.begin());
        now_ = std::max(now_, arrival.key());
        if (const auto device = arrival.mapped().second) --devices[*device].in_flight;
        return arrival.mapped().first;
    }

  private:
    template <typename Number>
    static Number load(const Bytes& bytes, size_t at) {
        uint64_t value = 0;
        std::memcpy(&value, &bytes.at(at), sizeof(Number));
        return be64toh(value) >> (64 - 8 * sizeof(Number));
    }
    template <typename Number>
    static void store(Bytes& bytes, size_t payload_byte, uint64_t value) {
        value = htobe64(value << (64 - 8 * sizeof(Number)));
        std::memcpy(&bytes.at(64 + payload_byte), &value, sizeof(Number));
    }

    size_t add(const std::string& name, bool is_switch, uint8_t ports) {
        Device& device = devices.emplace_back();
        device.description = name;
        device.is_switch = is_switch;
        device.guid = 0x1000 * devices.size();
        device.lid = devices.size();
        device.device_id = is_switch ? 0xd2f0 : 0x101b;
        device.ports.resize(ports + 1);
        return devices.size() - 1;
    }

    std::optional<End> follow(const Bytes& packet, std::vector<End>& exits) {
        std::optional<End> at = End{0, 1};
        for (size_t hop = 1; at && hop <= packet[7]; ++hop) {
            const End exit{at->device, packet.at(128 + hop)};
            const bool forwards = devices[at->device].is_switch || (hop == 1 && exit.port == 1);
            if (!forwards || hop > 63) return std::nullopt;
            exits.push_back(exit);
            at = port(exit).peer;
        }
        return at;
    }

    std::optional<End> find_lid(uint16_t lid) const {
        for (size_t index = 0; index < devices.size(); ++index) {
            if (devices[index].lid == lid) return End{index, 1};
        }
        return std::nullopt;
    }

    bool answer(End entry, Exchange& exchange) {
        Device& device = devices[entry.device];
        const Bytes request = exchange.reply;
        Bytes& reply = exchange.reply;
        reply[3] = 0x81;
        reply[8] = 0x5a;  // the kernel's half of the transaction
        if (!exchange.directed) return answer_counters(device, request, reply);
        if (device.m_key != 0 && load<uint64_t>(request, 24) != device.m_key) return false;
        reply[4] = 0x80;
        const uint32_t modifier = exchange.modifier;
        switch (exchange.attribute) {
            case 0x10:
                device.description.copy(reinterpret_cast<char*>(&reply[64]), 64);
                break;
            case 0x11:
                store<uint32_t>(reply, 0, 0x01010000 | (device.is_switch ? 0x200 : 0x100) | (device.ports.size() - 1));
                store<uint64_t>(reply, 4, device.guid);
                store<uint64_t>(reply, 12, device.guid);
                store<uint64_t>(reply, 20, device.guid + (device.is_switch ? 0 : entry.port));
                store<uint16_t>(reply, 28, std::max<size_t>(device.pkeys.size(), 8));
                store<uint16_t>(reply, 30, device.device_id);
                store<uint32_t>(reply, 36, entry.port << 24 | 0x2c9);
                break;
            case 0x12:
                store<uint16_t>(reply, 6, devices.size());
                break;
            case 0x15:
                describe_port(device, modifier, reply);
                break;
            case 0x16:
                for (size_t slot = size_t{modifier} * 32; slot < device.pkeys.size() && slot / 32 == modifier; ++slot) {
                    store<uint16_t>(reply, slot % 32 * 2, device.pkeys[slot]);
                }
                break;
            case 0x19:
                std::fill_n(&reply[64], 64, 0xff);
                for (const auto& [lid, exit] : device.routes) {
                    if (lid / 64 == modifier) reply[64 + lid % 64] = exit;
                }
                break;
            case 0xff17:
                if (!device.firmware || modifier != 1) return false;
                for (size_t part = 0; part < 3; ++part) store<uint32_t>(reply, 36 + 4 * part, (*device.firmware)[part]);
                break;
            case 0xff90:
                reply[64 + 7] = reply[64 + 11] = 1;
                reply[64 + 15] = device.ports.at(modifier).fdr10 ? 1 : 0;
                break;
            default:
                reply[5] = 0x0c;
        }
        return true;
    }

    static void describe_port(const Device& device, uint32_t number, Bytes& reply) {
        const Port& port = device.ports.at(number);
        if (number == 0 || !device.is_switch) {
            store<uint16_t>(reply, 16, device.lid);
            store<uint32_t>(reply, 20, device.capabilities);
            store<uint16_t>(reply, 60, device.capabilities_2);
        }
        const bool up = number == 0 || port.peer;
        uint8_t* const info = &reply[64];
        info[29] = 0x03, info[30] = 0x13, info[31] = port.width;
        info[32] = 0x70 | (up ? 4 : 1), info[33] = up ? 0x50 : 0x20, info[35] = port.speed << 4 | 7;
        info[56] = port.xdr ? 0x29 : 0x08;
        info[62] = port.extended_speed << 4 | 0xf, info[63] = 0x0f;
    }

    static bool answer_counters(Device& device, const Bytes& request, Bytes& reply) {
        const auto attribute = load<uint16_t>(request, 16);
        if (attribute == 0x01) {
            store<uint16_t>(reply, 2, device.is_switch ? 0x1300 : 0x1200);
            store<uint32_t>(reply, 4, device.wide_counters ? 2 << 5 : 0);
            return true;
        }
        const bool wide = attribute == 0x1d;
        const bool reset = request[3] == 2 && (request[wide ? 71 : 67] & 1) != 0;
        uint64_t sum = 0;
        for (size_t number = 1; number < device.ports.size(); ++number) {
            if (request[65] != number && request[65] != 0xff) continue;
            uint64_t& errors = wide ? device.ports[number].wide_symbol_errors : device.ports[number].symbol_errors;
            if (reset) errors = 0;
            sum += errors;
        }
        if (!wide) store<uint16_t>(reply, 4, sum);
        if (wide && device.wide_counters) store<uint64_t>(reply, 72, sum);
        return true;
    }

    Clock::time_point now_;
    std::multimap<Clock::time_point, std::pair<Received, std::optional<size_t>>> arrivals_;
};

}  // namespace ibkit::test
