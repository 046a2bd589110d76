#include <random>
#include <set>

#include "support/fake_fabric.h"
#include "support/support.h"

namespace ibkit::fabric {
namespace {
using namespace std::chrono_literals;
using test::FakeFabric;
using test::mentions;
using test::refusal;
using Exchange = FakeFabric::Exchange;

constexpr uint16_t kDescription = 0x10, kNodeInfo = 0x11, kPortInfo = 0x15, kFirmware = 0xff17, kFdr10 = 0xff90;

template <typename Choice>
constexpr uint16_t bit(Choice choice) {
    return 1U << static_cast<unsigned>(choice);
}

// host0 and host1 on leaf0, host2 and host3 on leaf1. Port 7 of a leaf goes to spine0, and port 8 to spine1.
class Scan : public testing::Test {
  protected:
    enum : size_t { host0, host1, host2, host3, leaf0, leaf1, spine0, spine1 };

    Scan() {
        for (int host = 0; host < 4; ++host) fabric.add_host(cat("host", host), 2);
        for (const char* name : {"leaf0", "leaf1", "spine0", "spine1"}) fabric.add_switch(name);
        for (uint8_t host = 0; host < 4; ++host) fabric.connect({host, 1}, {leaf0 + host / 2, uint8_t(host % 2 + 1)});
        for (uint8_t leaf = 0; leaf < 2; ++leaf) {
            fabric.connect({leaf0 + leaf, 7}, {spine0, uint8_t(leaf + 1)});
            fabric.connect({leaf0 + leaf, 8}, {spine1, uint8_t(leaf + 1)});
        }
        for (auto& device : fabric.devices) device.firmware = {20, 31, 1014};
    }

    void run() { found = scan(fabric, settings); }
    PortRef ref(std::string_view name, uint8_t number = 1) const {
        const auto node = std::ranges::find(found.nodes, name, &Node::description);
        return {static_cast<uint32_t>(node - found.nodes.begin()), number};
    }
    const Node& node(std::string_view name) const { return found.node(ref(name)); }
    const Port& port(std::string_view name, uint8_t number = 1) const { return found.port(ref(name, number)); }
    auto elapsed() const { return fabric.now().time_since_epoch(); }

    void expect_every_cable() const {
        std::multiset<std::string> seen, real;
        for (const Node& one : found.nodes) {
            EXPECT_EQ(one.unanswered, Strings{}) << one.description;
            for (const Port& end : one.ports) {
                EXPECT_FALSE(end.peer_silent);
                if (!end.peer) continue;
                seen.insert(
                    cat(one.description, ":", end.number, " ", found.node(*end.peer).description, ":", end.peer->port));
            }
        }
        for (const auto& device : fabric.devices) {
            for (size_t number = 0; number < device.ports.size(); ++number) {
                if (const auto peer = device.ports[number].peer) {
                    real.insert(cat(device.description, ":", number, " ", fabric.devices[peer->device].description, ":",
                                    peer->port));
                }
            }
        }
        EXPECT_EQ(seen, real);
        EXPECT_EQ(found.nodes.size(), fabric.devices.size());
        EXPECT_EQ(found.unfinished, Strings{});
    }

    // Gives the last of `count` switches in a row behind port 3 of leaf0.
    size_t add_chain(int count) {
        FakeFabric::End last{leaf0, 3};
        for (int index = 0; index < count; ++index) {
            const size_t next = fabric.add_switch(cat("chain", index), 3);
            fabric.connect(last, {next, 1});
            last = {next, 2};
        }
        return last.device;
    }

    FakeFabric fabric;
    ScanSettings settings;
    Topology found;
};

TEST_F(Scan, FindsEveryCableAndSetsNothing) {
    run();
    expect_every_cable();
    EXPECT_EQ(found.origin, ref("host0"));
    EXPECT_EQ(port("host2").guid, Guid{0x3001});
    EXPECT_EQ(port("leaf1", 0).lid, 6);
    EXPECT_EQ(fabric.sets, 0);
}

TEST_F(Scan, ReadsEverySpeedAndWidth) {
    const auto rate = [&](uint8_t width, uint8_t speed, uint8_t extended, bool fdr10 = false, bool xdr = false) {
        auto& end = fabric.port({leaf1, 1});
        end = {end.peer, width, speed, extended, xdr, fdr10};
        run();
        return std::pair(port("leaf1").lanes.value_or(0), port("leaf1").speed);
    };
    using Rate = std::pair<uint8_t, std::optional<Speed>>;
    EXPECT_EQ(rate(1, 1, 0), Rate(1, Speed::sdr));
    EXPECT_EQ(rate(2, 2, 0), Rate(4, Speed::ddr));
    EXPECT_EQ(rate(4, 4, 0), Rate(8, Speed::qdr));
    EXPECT_EQ(rate(8, 4, 0, true), Rate(12, Speed::fdr10));
    EXPECT_EQ(rate(16, 4, 1), Rate(2, Speed::fdr));
    EXPECT_EQ(rate(2, 4, 2), Rate(4, Speed::edr));
    EXPECT_EQ(rate(2, 4, 4), Rate(4, Speed::hdr));
    EXPECT_EQ(rate(2, 0, 8), Rate(4, Speed::ndr));
    EXPECT_EQ(rate(2, 0, 8, false, true), Rate(4, Speed::xdr));
    EXPECT_EQ(rate(3, 7, 0), Rate(0, std::nullopt));
    EXPECT_FALSE(port("leaf1", 5).speed) << "a port without a link";
}

TEST_F(Scan, TellsSupportedFromEnabled) {
    run();
    const uint16_t up_to_ndr = bit(Speed::xdr) - 1 - bit(Speed::fdr10);
    EXPECT_EQ(port("leaf1").supported.lanes, bit(1) | bit(2) | bit(4));
    EXPECT_EQ(port("leaf1").enabled.lanes, bit(1) | bit(4));
    EXPECT_EQ(port("leaf1").supported.speeds, up_to_ndr | bit(Speed::xdr));
    EXPECT_EQ(port("leaf1").enabled.speeds, up_to_ndr);
}

TEST_F(Scan, IgnoresSpeedFieldsThatTheDeviceDoesNotAnnounce) {
    fabric.port({leaf1, 1}).xdr = true;
    fabric.devices[leaf1].capabilities_2 = 0;
    fabric.devices[spine0].capabilities = 0;
    run();
    EXPECT_EQ(port("leaf1").speed, Speed::hdr);
    EXPECT_EQ(port("spine0").speed, Speed::qdr);
}

TEST_F(Scan, AsksForFdr10OnlyWhereItMayBe) {
    fabric.port({host1, 1}).extended_speed = fabric.port({host2, 1}).extended_speed = 0;
    fabric.devices[host1].device_id = 0x673c;  // ConnectX-2
    fabric.meddle = [](Exchange& exchange) { exchange.reply[5] = exchange.attribute == kFdr10 ? 0x0c : 0; };
    run();
    expect_every_cable();
    EXPECT_EQ(fabric.asked[kFdr10], 1);
    EXPECT_EQ(port("host2").speed, Speed::qdr);
}

TEST_F(Scan, ReadsPartitionKeysBeyondAnEmptyBlock) {
    auto& table = fabric.devices[host1].pkeys;
    table.resize(128);
    table[1] = 0x8000;
    table[127] = 0x0123;
    run();
    EXPECT_EQ(port("host1").pkeys, (std::vector<uint16_t>{0xffff, 0x0123}));
}

TEST_F(Scan, ReadsFirmwareAndTakesZerosForUnknown) {
    fabric.devices[leaf0].firmware = {27, 2008, 328};
    fabric.devices[leaf1].firmware = fabric.devices[spine0].firmware = {0, 0, 0};
    fabric.devices[host1].firmware.reset();
    fabric.meddle = [](Exchange& exchange) {
        if (exchange.device == spine0 && exchange.attribute == kFirmware)
            exchange.reply[65] = 7, exchange.reply[66] = 4;
    };
    run();
    expect_every_cable();
    EXPECT_EQ(node("host0").firmware, "20.31.1014");
    EXPECT_EQ(node("leaf0").firmware, "27.2008.0328");
    EXPECT_EQ(node("spine0").firmware, "7.4.0000");
    EXPECT_EQ(node("leaf1").firmware, std::nullopt);
    EXPECT_EQ(node("host1").firmware, std::nullopt);
}

TEST_F(Scan, SpendsOneTimeOutOnAModelThatIgnoresTheFirmwareQuestion) {
    add_chain(30);
    for (auto& device : fabric.devices) device.device_id = device.firmware ? 0x101b : 0xcb20;
    fabric.devices[host1].device_id = 0x1017;
    settings.in_flight = 8;
    run();
    expect_every_cable();
    EXPECT_EQ(fabric.asked[kFirmware], 8 + 8 * 3);
    EXPECT_LT(elapsed(), 600ms);
}

TEST_F(Scan, AsksEveryDeviceOfAModelThatAnswers) {
    add_chain(30);
    fabric.devices.back().firmware = {27, 2010, 1202};
    run();
    EXPECT_EQ(node("chain29").firmware, "27.2010.1202");
}

TEST_F(Scan, NeedsTheMKeyOfAProtectedFabric) {
    for (auto& device : fabric.devices) device.m_key = 0x1122334455667788;
    EXPECT_TRUE(mentions(refusal([&] { run(); }), {"own port does not answer", "m_key"}));
    fabric.devices[host0].m_key = 0;
    run();
    EXPECT_TRUE(mentions(join(found.unfinished), {"does not answer", "m_key"}));
    settings.m_key = 0x1122334455667788;
    run();
    expect_every_cable();
}

TEST_F(Scan, KeepsManyInFlightButFewToOneNode) {
    const size_t big = fabric.add_switch("big", 100);
    fabric.connect({leaf0, 3}, {big, 100});
    for (uint8_t number = 1; number < 100; ++number)
        fabric.connect({big, number}, {fabric.add_host(cat("h", number)), 1});
    fabric.port({big, 5}).symbol_errors = 1;
    settings.in_flight = 32;
    run();
    expect_every_cable();
    EXPECT_EQ(fabric.most_in_flight, 32);
    for (const auto& device : fabric.devices) EXPECT_LE(device.most_in_flight, 2) << device.description;
    EXPECT_EQ(fabric.devices[big].most_in_flight, 2);
}

// 240 hosts behind an adapter that drops all but `buffer` of the packets that it is handed at once.
class CrowdedScan : public Scan {
  protected:
    CrowdedScan() {
        for (uint8_t number = 3; number <= 6; ++number) {
            const size_t big = fabric.add_switch(cat("big", number), 61);
            fabric.connect({leaf0, number}, {big, 61});
            for (uint8_t end = 1; end <= 60; ++end)
                fabric.connect({big, end}, {fabric.add_host(cat("h", number, "-", end)), 1});
        }
        for (auto& device : fabric.devices) device.firmware = {20, 31, 1014};
        fabric.meddle = [this](Exchange& exchange) {
            std::erase_if(queued, [&](auto sent) { return sent + exchange.delay <= fabric.now(); });
            const bool overflows = queued.size() >= buffer;
            if (!overflows) queued.push_back(fabric.now());
            dropped += overflows ? 1 : 0;
            exchange.lost |= overflows || has_item(dead, exchange.device);
        };
    }

    size_t buffer = SIZE_MAX, dropped = 0;
    std::vector<size_t> dead;
    std::vector<FakeFabric::Clock::time_point> queued;
};

TEST_F(CrowdedScan, NarrowsItsWindowWhenRepliesAreLost) {
    for (const size_t size : {2, 4, 16}) {
        buffer = size;
        dropped = 0;
        const auto start = elapsed();
        run();
        expect_every_cable();
        EXPECT_LT(dropped, 500) << size;
        EXPECT_LT(elapsed() - start, 8s) << size;
    }
}

TEST_F(CrowdedScan, StaysWideBesideDeadNodes) {
    for (size_t host = 1; host <= 10; ++host) dead.push_back(fabric.devices.size() - host);
    size_t most_at_the_end = 0;
    fabric.meddle = [&, crowd = fabric.meddle](Exchange& exchange) {
        crowd(exchange);
        if (!exchange.directed) most_at_the_end = std::max(most_at_the_end, queued.size());
    };
    run();
    EXPECT_EQ(found.nodes.size(), fabric.devices.size() - dead.size());
    EXPECT_EQ(most_at_the_end, 64);
    EXPECT_LT(elapsed(), 4s) << "all tries of one question take 3.5 s";
}

TEST_F(Scan, RepeatsWhatIsLostLateBusyOrGarbled) {
    fabric.reports_time_outs = false;
    std::mt19937 random(1);
    fabric.meddle = [&](Exchange& exchange) {
        const auto fate = random() % 30;
        exchange.lost |= fate == 0;
        if (fate == 1) exchange.delay = 700ms;
        exchange.cut_short = fate == 2;
        if (fate == 3) exchange.reply[5] = 1;
        if (fate == 4) exchange.reply[17] ^= 0x40;
        if (fate == 5) exchange.reply[12] ^= 0x40;
        if (fate <= 5) std::fill_n(&exchange.reply[64], 64, 0x01);
    };
    for (int round = 0; round < 20; ++round) {
        run();
        expect_every_cable();
    }
}

TEST_F(Scan, SurvivesAnyBytesInReplies) {
    std::mt19937 random(2);
    settings.deadline = 5s;
    fabric.meddle = [&](Exchange& exchange) {
        if (exchange.exits.empty() && exchange.directed) return;
        for (int count = random() % 4 == 0 ? 3 : 0; count > 0; --count) {
            const size_t byte = 64 + random() % 64;
            if (exchange.attribute != kNodeInfo || byte != 67) exchange.reply[byte] = random();  // keeps its size
        }
        exchange.delay = 20ms;
    };
    for (int round = 0; round < 100; ++round) {
        run();
        for (const Cable& cable : found.cables()) EXPECT_EQ(found.port(cable.other).peer, cable.one);
    }
}

TEST_F(Scan, TakesAnImpossibleNodeForASilentOne) {
    for (const auto& [byte, value] : {std::pair{66, 9}, {67, 0}, {67, 255}, {100, 0}, {100, 3}}) {
        fabric.meddle = [byte = byte, value = value](Exchange& exchange) {
            if (exchange.device == host3 && exchange.attribute == kNodeInfo) exchange.reply[byte] = value;
        };
        run();
        EXPECT_TRUE(port("leaf1", 2).peer_silent) << byte;
        EXPECT_EQ(found.nodes.size(), 7);
        EXPECT_EQ(found.unfinished, Strings{});
    }
}

TEST_F(Scan, KeepsADescriptionAsItsBytes) {
    fabric.devices[host1].description = "\x1b[2J\xff\"\n" + std::string(57, 'x');
    run();
    expect_every_cable();
}

TEST_F(Scan, GoesRoundACableThatLosesPackets) {
    // leaf1 is found over spine0, whose cable then carries nothing more.
    fabric.meddle = [](Exchange& exchange) {
        if (exchange.device == spine1) exchange.delay = 5ms;
        for (const auto& exit : exchange.exits) {
            exchange.lost |= exit.device == spine0 && exit.port == 2 && exchange.attribute != kNodeInfo;
        }
    };
    run();
    expect_every_cable();
}

TEST_F(Scan, GoesRoundACableThatFailsAfterTheDiscovery) {
    for (const size_t spine : {spine0, spine1}) {
        fabric.meddle = [spine](Exchange& exchange) {
            for (const auto& exit : exchange.exits) exchange.lost |= exit.device == spine && exchange.attribute == 0x16;
        };
        run();
        expect_every_cable();
    }
}

TEST_F(Scan, DoesNotWaitLongForASwitchThatFallsSilent) {
    fabric.devices[spine1].ports.resize(65);
    fabric.meddle = [](Exchange& exchange) {
        exchange.lost |= exchange.device == spine1 && exchange.attribute == kPortInfo && exchange.modifier > 0;
    };
    run();
    EXPECT_TRUE(mentions(join(node("spine1").unanswered), {"PortInfo of port 64"}));
    EXPECT_TRUE(mentions(join(found.unfinished), {"62 port(s) did not tell their state"}));
    EXPECT_EQ(found.cables().size(), 8);
    EXPECT_LT(elapsed(), 40s) << "all retries of all ports take 112 s for each route tried";
}

TEST_F(Scan, IsUnfinishedAtItsDeadline) {
    settings.deadline = 2s;
    fabric.meddle = [](Exchange& exchange) { exchange.delay = 300ms; };
    run();
    EXPECT_TRUE(mentions(join(found.unfinished), {"time limit of 2 s"}));
    EXPECT_FALSE(found.managers);
    EXPECT_LT(elapsed(), 3s);
}

TEST_F(Scan, ReachesSixtyThreeHopsAndNoFurther) {
    const size_t last = add_chain(62);
    run();
    expect_every_cable();
    fabric.connect({last, 2}, {fabric.add_host("far"), 1});
    run();
    EXPECT_TRUE(mentions(join(found.unfinished), {"1 cable(s) lead beyond the 63 hops"}));
    EXPECT_FALSE(port("chain61", 2).peer_silent);
}

TEST_F(Scan, TakesAShorterRouteWhenTheFirstOneFoundIsTooLong) {
    const size_t last = add_chain(62);
    fabric.connect({last, 2}, {fabric.add_host("far"), 1});
    fabric.connect({last, 3}, {leaf0, 4});
    fabric.meddle = [](Exchange& exchange) {
        if (exchange.exits.size() == 2 && exchange.exits[1].port == 4) exchange.delay = 400ms;
    };
    run();
    EXPECT_EQ(port("far").peer, ref("chain61", 2));
    expect_every_cable();
}

TEST_F(Scan, JoinsThePortsOfOneAdapter) {
    fabric.connect({host0, 2}, {leaf1, 3});
    fabric.connect({host3, 2}, {leaf0, 3});
    run();
    expect_every_cable();
    EXPECT_EQ(port("host0", 2).guid, Guid{0x1002});
}

TEST_F(Scan, FindsHostsThatAreCabledBackToBack) {
    fabric.devices.resize(2);
    fabric.connect({host0, 1}, {host1, 1});
    run();
    expect_every_cable();
    fabric.devices[host1].guid = fabric.devices[host0].guid;
    run();
    expect_every_cable();
    fabric.devices.resize(1);
    fabric.connect({host0, 1}, {host0, 2});
    run();
    expect_every_cable();
}

TEST_F(Scan, DoesNotTakeLoopsForDuplicates) {
    fabric.connect({leaf1, 3}, {leaf1, 4});
    fabric.connect({leaf1, 5}, {leaf1, 5});  // a loopback plug
    fabric.connect({leaf1, 6}, {leaf0, 6});
    run();
    expect_every_cable();
}

TEST_F(Scan, DoesNotTakeALinkThatJustCameUpForADuplicate) {
    fabric.meddle = [&](Exchange& exchange) {
        if (exchange.device == leaf1 && exchange.attribute == kDescription) fabric.connect({leaf1, 6}, {leaf0, 6});
    };
    run();
    expect_every_cable();
}

TEST_F(Scan, MakesTwoNodesOfAnyTwoDevicesWithOneGuid) {
    fabric.connect({host3, 2}, {leaf0, 3});
    fabric.connect({fabric.add_host("host4", 2), 2}, {leaf1, 3});
    for (auto& one : fabric.devices) {
        for (const auto& other : fabric.devices) {
            SCOPED_TRACE(one.description + " as " + other.description);
            const uint64_t own = std::exchange(one.guid, other.guid);
            run();
            expect_every_cable();
            one.guid = own;
        }
    }
}

TEST_F(Scan, EndsWhenEveryDeviceHasTheSameGuid) {
    for (auto& device : fabric.devices) device.guid = 0;
    run();
    expect_every_cable();
}

TEST_F(Scan, ReadsWideCountersWhereTheyAreOffered) {
    fabric.devices[leaf1].wide_counters = true;
    fabric.port({leaf1, 7}) = {.peer = {{spine0, 2}}, .symbol_errors = 65535, .wide_symbol_errors = 1ULL << 40};
    fabric.port({host1, 1}).symbol_errors = 9;
    run();
    const auto errors = [&](const char* name, uint8_t number) {
        const auto& sample = port(name, number).counters;
        return sample ? std::pair(sample->values[0], sample->wide) : std::pair(uint64_t{404}, false);
    };
    EXPECT_EQ(errors("leaf1", 7), std::pair(uint64_t{1} << 40, true));
    EXPECT_EQ(errors("leaf1", 8), std::pair(uint64_t{0}, true));
    EXPECT_EQ(errors("host1", 1), std::pair(uint64_t{9}, false));
    EXPECT_EQ(errors("spine0", 2), std::pair(uint64_t{0}, false));
}

TEST_F(Scan, NeverAssumesWideCountersOfAnotherOrUnknownFirmware) {
    fabric.devices[host0].wide_counters = fabric.devices[host2].wide_counters = true;
    fabric.devices[host1].firmware = {20, 28, 1002};
    fabric.devices[host2].firmware = fabric.devices[host3].firmware = {0, 0, 0};
    fabric.port({host1, 1}).symbol_errors = fabric.port({host3, 1}).symbol_errors = 9;
    run();
    for (const char* host : {"host1", "host3"}) EXPECT_EQ(port(host).counters_or_zero().values[0], 9);
}

TEST_F(Scan, ReadsNoCountersThroughADuplicateLid) {
    fabric.devices[host2].lid = fabric.devices[host1].lid;
    run();
    EXPECT_FALSE(port("host1").counters || port("host2").counters);
    EXPECT_TRUE(port("host3").counters);
}

TEST_F(Scan, NotesCountersThatAreNotAnswered) {
    fabric.meddle = [](Exchange& exchange) { exchange.lost |= exchange.device == leaf1 && !exchange.directed; };
    run();
    EXPECT_FALSE(port("leaf1").counters);
    EXPECT_EQ(node("leaf1").unanswered, Strings{"error counters"});
}

TEST_F(Scan, SamplesTwiceAfterOneDiscovery) {
    settings.second_sample_after = 900s;
    fabric.meddle = [&](Exchange&) { fabric.port({leaf1, 7}).symbol_errors = elapsed() > 1s ? 12 : 0; };
    run();
    expect_every_cable();
    EXPECT_EQ(fabric.asked[kDescription], 8);
    ASSERT_TRUE(port("leaf1", 7).earlier_counters);
    EXPECT_EQ(port("leaf1", 7).earlier_counters->values[0], 0);
    EXPECT_EQ(port("leaf1", 7).counters_or_zero().values[0], 12);
    EXPECT_NEAR(found.sample_seconds.value_or(0), 900, 0.1);
}

TEST_F(Scan, ClearsBothKindsOfCountersOfTheNamedPortsOnly) {
    fabric.devices[leaf1].wide_counters = true;
    for (auto& end : fabric.devices[leaf1].ports) end.symbol_errors = end.wide_symbol_errors = 5;
    run();
    fabric.meddle = [](Exchange& exchange) { exchange.lost |= exchange.device == host1; };
    EXPECT_EQ(clear_counters(fabric, settings, found, {ref("leaf1", 7), ref("host1")}), std::vector{ref("host1")});
    EXPECT_EQ(fabric.port({leaf1, 7}).symbol_errors + fabric.port({leaf1, 7}).wide_symbol_errors, 0);
    EXPECT_EQ(fabric.port({leaf1, 8}).symbol_errors + fabric.port({leaf1, 8}).wide_symbol_errors, 10);
}

TEST_F(Scan, SaysWhereARouteBreaks) {
    run();
    const auto trace = [&](size_t device, uint8_t exit) {
        fabric.devices[device].routes[fabric.devices[host3].lid] = exit;
        const Route route = trace_route(fabric, settings, found, ref("host1"), ref("host3"));
        return cat(route.exits.size(), " ", route.broken.value_or("arrives"));
    };
    EXPECT_EQ(trace(leaf0, 5), "2 the last port has no link");
    EXPECT_EQ(trace(leaf0, 1), "2 the forwarding tables lead to another host");
    EXPECT_EQ(trace(leaf0, 8), "2 the next switch has no route to LID 4");
    EXPECT_EQ(trace(spine1, 1), "3 the forwarding tables lead in a circle");
    EXPECT_EQ(trace(spine1, 2), "3 the next switch has no route to LID 4");
    EXPECT_EQ(trace(leaf1, 2), "4 arrives");
}

// Byte N of the payload holds N, so that each value shows where it was read.
TEST(Counters, AreReadFromTheirPlaces) {
    mad::Packet packet{};
    for (size_t byte = 0; byte < 192; ++byte) packet[64 + byte] = byte;
    EXPECT_EQ(mad::counters(mad::payload_of(packet), false).values,
              (std::array<uint64_t, kCounterCount>{0x0405, 6, 7, 0x0809, 0x0a0b, 0x0c0d, 0x0e0f, 16, 17, 1, 3, 0x1617,
                                                   0x28292a2b}));
    EXPECT_EQ(mad::counters(mad::payload_of(packet), true).values.back(), 0xa8a9aaabacadaeaf);
}

const std::vector<LocalPort> kPorts{{.device = "mlx4_0", .number = 1, .guid = {1}, .link_up = false},
                                    {.device = "mlx4_0", .number = 2, .guid = {2}, .infiniband = false},
                                    {.device = "mlx5_0", .number = 1, .guid = {3}, .may_manage = false},
                                    {.device = "mlx5_1", .number = 1, .guid = {4}},
                                    {.device = "mlx5_2", .number = 1, .guid = {5}}};

TEST(ChoosePort, TakesTheFirstUsableOneOrTheOneNamed) {
    EXPECT_EQ(choose_port(kPorts, {}).device, "mlx5_1");
    EXPECT_EQ(choose_port(kPorts, {"mlx5_2", {}, {}}).device, "mlx5_2");
    EXPECT_EQ(choose_port(kPorts, {{}, {}, Guid{5}}).device, "mlx5_2");
}

TEST(ChoosePort, NeverFallsBackFromTheOneNamed) {
    const auto why = [](const PortChoice& choice) { return refusal([&] { choose_port(kPorts, choice); }); };
    EXPECT_TRUE(mentions(why({"mlx5_9", {}, {}}), {"no port with device mlx5_9", "mlx4_0 port 2 (Ethernet)"}));
    EXPECT_TRUE(mentions(why({"mlx5_1", {}, Guid{5}}), {"no port with device mlx5_1 and GUID 0x0000000000000005"}));
    EXPECT_TRUE(mentions(why({"mlx4_0", 2, {}}), {"is Ethernet"}));
    EXPECT_TRUE(mentions(why({"mlx5_0", {}, {}}), {"virtual function"}));
    EXPECT_THROW(choose_port(kPorts, {"mlx4_0", {}, {}}), PortDown);
}

}  // namespace
}  // namespace ibkit::fabric
