#include <random>

#include "fabric/formats/cable_list.h"
#include "fabric/formats/ibnetdiscover.h"
#include "fabric/formats/name_map.h"
#include "fabric/formats/snapshot.h"
#include "fabric/plan/layout.h"
#include "fabric/untrusted_text.h"
#include "fabric/vocabulary.h"
#include "support/support.h"

namespace ibkit::test {
namespace {
using namespace fabric;

Topology parsed(std::string_view text) { return topology_of(parse_topology(text, "file")); }
std::string refusal_of(const std::string& text) {
    return refusal([&] { parsed(text); });
}

// Each cable as one line, in an order that does not depend on the nodes'.
Strings cables_of(const Topology& topology, bool by_guid = false) {
    const auto end = [&](PortRef ref) {
        const Node& node = topology.node(ref);
        return cat(by_guid ? node.guid.value().text() : node.description, ":", ref.port);
    };
    Strings cables;
    for (const auto& [one, other] : topology.cables()) {
        cables.push_back(cat(std::min(end(one), end(other)), " ", std::max(end(one), end(other)), " ",
                             Rate::of(topology.port(one))));
    }
    std::ranges::sort(cables);
    return cables;
}

std::string hostile_bytes(std::mt19937& random) {
    const Strings parts{"\"",           "'",     "\n",     "\r",  ",",    ";",    "=",    "{{",
                        "{%",           "\\x41", "\\",     "#",   "\xff", "\xc3", "é",    "\xe2\x80\xae",
                        "\xed\xa0\x80", " ",     " lid 4", "[1]", "-",    "@",    "leaf", std::string(1, '\0'),
                        "\x1b["};
    std::string bytes;
    for (auto count = random() % 9; count > 0; --count) bytes += parts[random() % parts.size()];
    return bytes;
}

Topology random_fabric(unsigned seed) {
    std::mt19937 random(seed);
    Topology topology;
    std::vector<PortRef> ends;
    for (uint32_t index = 0; index < 8; ++index) {
        Node& node = topology.nodes.emplace_back();
        node.kind = static_cast<NodeKind>(random() % 3);
        node.guid = Guid{(uint64_t{random()} << 32) + uint64_t{16} * index};
        node.description = hostile_bytes(random);
        node.firmware = "20.31.1014";
        node.port_count = node.is_switch() ? 6 : 2;
        for (uint8_t number = 1; number <= node.port_count; ++number) ends.push_back({index, number});
    }
    std::shuffle(ends.begin(), ends.end(), random);
    for (size_t at = 0; at + 1 < ends.size(); at += 2) {
        const Rate rate{std::array<uint8_t, 5>{1, 2, 4, 8, 12}[random() % 5], static_cast<Speed>(random() % 9)};
        for (const size_t side : {at, at + 1}) {
            Port& port = topology.nodes[ends[side].node].ensure_port(ends[side].port);
            port.peer = ends[side ^ 1];
            port.lanes = rate.lanes;
            port.speed = rate.speed;
            port.state = static_cast<PortState>(random() % 4);
            port.supported = {0x16, static_cast<uint16_t>(random() % 512)};
            CounterSample sample;
            sample.values[random() % kCounterCount] = UINT64_MAX - random() % 9;
            port.counters = share(sample);
        }
    }
    topology.managers = {{ends[0], Guid{seed}, 15, ManagerState::master}};
    return topology;
}

TEST(UntrustedText, IsSafeToShowAndLosesNothing) {
    EXPECT_EQ(printable("nöde {{ x }}\n\xff\xe2\x80\xae"), R"(nöde \x7b{ x }}\x0a\xff\xe2\x80\xae)");
    std::mt19937 random(1);
    for (int round = 0; round < 2000; ++round) {
        const std::string bytes = hostile_bytes(random);
        const std::string text = printable(bytes);
        ASSERT_EQ(from_printable(text), bytes);
        ASSERT_FALSE(contains(text, "{{") || contains(text, "{%") || contains(text, "\n")) << text;
    }
}

TEST(TopologyFiles, EachFormatReadsBackWhatItWrote) {
    for (unsigned seed = 0; seed < 40; ++seed) {
        SCOPED_TRACE(seed);
        const Topology fabric = random_fabric(seed);
        const Topology again = parsed(render_snapshot(fabric));
        EXPECT_EQ(render_snapshot(again), render_snapshot(fabric));
        EXPECT_EQ(cables_of(again), cables_of(fabric));
        const PortRef end = fabric.cables()[0].one;
        EXPECT_EQ(again.port(end).counters_or_zero().values, fabric.port(end).counters_or_zero().values);
        EXPECT_EQ(again.port(end).supported.speeds, fabric.port(end).supported.speeds);
        EXPECT_EQ(cables_of(parsed(render_node_records(fabric)), true), cables_of(fabric, true));
        EXPECT_EQ(cables_of(parsed(render_cable_list(fabric, Names(fabric, {}))), true), cables_of(fabric, true));
    }
}

TEST(TopologyFiles, OneThatIsCutShortAnywhereIsRefused) {
    const Topology fabric = random_fabric(3);
    for (const std::string& text : {render_snapshot(fabric), render_node_records(fabric)}) {
        for (size_t size = 0; size + 1 < text.size(); size += size + 150 > text.size() ? 1 : 37) {
            const std::string message = refusal_of(text.substr(0, size));
            ASSERT_TRUE(mentions(message, {size > 100 ? "file, line " : "file"})) << size;
        }
    }
}

TEST(TopologyFiles, DamageGivesAMessageOrATopologyButNeverACrash) {
    std::mt19937 random(5);
    const Topology fabric = random_fabric(5);
    size_t refused = 0;
    for (const std::string& text :
         {render_snapshot(fabric), render_node_records(fabric), render_cable_list(fabric, Names(fabric, {}))}) {
        for (int round = 0; round < 60; ++round) {
            std::string damaged = text;
            damaged.replace(random() % text.size(), random() % 4,
                            round % 2 == 0 ? hostile_bytes(random) : cat(random() % 300));
            if (!refusal([&] { render_node_records(parsed(damaged)); }).empty()) ++refused;
        }
    }
    EXPECT_GT(refused, 60U);
}

TEST(Snapshot, OfAnotherVersionOrProgramIsRefused) {
    EXPECT_TRUE(mentions(refusal_of(R"({"nodes": [{"ports": 1}], "format": "ibkit.infiniband.fabric", "version": 2})"),
                         {"version '2'", "Update the collection"}));
    EXPECT_TRUE(mentions(refusal_of(R"({"verdict": "pass"})"), {"not a snapshot"}));
    EXPECT_TRUE(mentions(refusal_of("{\"format\": \"ibkit.infiniband.fabric\", \"version\": 1, \"nodes\": [\n"
                                    "{\"ports\": [{\"number\": 1, \"peer\": [7, 1]}]}]}"),
                         {"line 2", "does not lead back"}));
}

const std::string kRecords =
    "Switch 8 \"S-000000000000000a\" # \"say \"hi\"\" base port 0 lid 1 lmc 0\n"
    "[1] \"H-000000000000000b\"[1](c) # \"a mlx5_0\" lid 2 4xXDR\n"
    "Ca 1 \"H-000000000000000b\" # \"a mlx5_0\"\n"
    "[1](c) \"S-000000000000000a\"[1] # lid 2 lmc 0 \"say \"hi\"\" lid 1 4xXDR\n";

TEST(Ibnetdiscover, PassesOverWhatATerminalAdds) {
    const std::string log = "[root@mgr ~]# ibnetdiscover\nibwarn: [77] mad_rpc: failed\n" + kRecords + "[1]+  Done\n$ ";
    EXPECT_EQ(cables_of(parsed(log)), Strings{"a mlx5_0:1 say \"hi\":1 4xXDR"});
}

TEST(Ibnetdiscover, ContradictionsAreRefusedWithTheirLines) {
    EXPECT_TRUE(mentions(refusal_of(kRecords + kRecords), {"line 5", "already described in line 1"}));
    std::string slower = kRecords;
    slower.replace(slower.rfind("XDR"), 3, "NDR");
    EXPECT_TRUE(mentions(refusal_of(slower), {"line 4", "4xNDR, but in line 2 it is 4xXDR"}));
}

TEST(Ibnetdiscover, PortLinesThatLackNodesAreFlaggedOrRefused) {
    const std::string first = "SW 1 1 0x000000000000000a 4x EDR - CA 2 1 0x0000000000000011 ( 'sw' - 'a' )\n";
    const std::string second = "SW 1 2 0x000000000000000a 4x EDR - CA 3 1 0x0000000000000021 ( 'sw' - 'b' )\n";
    EXPECT_EQ(parse_topology(first, "file").unread.size(), 1U);
    EXPECT_TRUE(mentions(refusal_of(first + second), {"line 2", "cut short"}));
    EXPECT_TRUE(mentions(refusal_of(first + second.substr(0, 60)), {"line 2", "cannot read"}));
    EXPECT_TRUE(mentions(refusal_of(replaced(first, "-", "\u2013")), {"line 1", "word processor"}));
}

TEST(CableList, ReadsAsPeopleMakeIt) {
    const Strings wanted{"gpu-1 mlx5_0:1 leaf-1:3 4xHDR"};
    for (const char* text : {
             "node,port,peer,peer_port,rate\nleaf-1,3,gpu-1 mlx5_0,1,4xHDR",
             "leaf-1,3,gpu-1,mlx5_0,4xHDR\n",
             "Hall 2, \"draft\n\nSwitch;Switch Port;Host;HCA;Speed;Notes\n;;;;;\nRack 1;;;;;\nleaf-1;3;gpu-1;mlx5_0;4X "
             "hdr;\"a;\nb\"\n",
             "Host\tHCA\tSwitch\tPort\tWidth\tSpeed\ngpu-1\tmlx5_0\tleaf-1\tP3\t4\tHDR\n\t\tleaf-1\t4\t\t\n",
             "Cable type,To port,To device,From device,From "
             "port,Rate\nAOC,mlx5_0/1,gpu-1,leaf-1,3.0,4xHDR\nTotal,1,,,,\n",
             "Device A,Port A,Device B,Port B,Rate\n leaf-1 ,Port 3,gpu-1 mlx5_0,1,4xHDR\nGPU-1 mlx5_0,1,LEAF-1,3,\n",
             "Rate,HCA,Host,Port,Switch\n4xHDR,mlx5_0,gpu-1,3,leaf-1\n",
             "Port,Switch,HCA,Host,Rate\n3,leaf-1,mlx5_0,gpu-1,4xHDR\n",
             "HCA,Host,Switch,Port,Rate\nmlx5_0,gpu-1,leaf-1,3,4xHDR\n",
             "|Name|Port|Name|Port|Rate|\n|leaf-1|3|gpu-1|mlx5_0|4xHDR|\n",
         }) {
        EXPECT_EQ(cables_of(parsed(text)), wanted) << text;
    }
}

TEST(CableList, WhatIsWrongOrAmbiguousIsRefusedWithItsLine) {
    const std::string start = "node,port,peer,peer_port,rate\nleaf1,1,a,1,4xHDR\n";
    for (const auto& [row, cause] : std::vector<std::pair<std::string, std::string>>{
             {"leaf1,1,b,1,\n", "but in line 2 to 'a' port 1"},
             {"leaf1,2,b,1", "cut short"},
             {"leaf1,2\n", "cut short"},
             {"leaf1,2,b,1,4xH", "the rate is '4xH'"},
             {"leaf1,2,b,,\n", "the port of 'b' is ''"},
             {",1,b,1,\n", "merged"},
             {"leaf1,2,leaf1,2,\n", "cabled to itself"},
             {"leaf1,2,\"b,1,\n", "never closed"},
         }) {
        EXPECT_TRUE(mentions(refusal_of(start + row), {"line 3", cause}));
    }
    EXPECT_TRUE(mentions(refusal_of("Name,Port,Name,Port,Name\n"), {"line 1", "once too often"}));
    EXPECT_TRUE(mentions(refusal_of("a,b\n1,2\n"), {"starts with 'a,b'", "node,port,peer,peer_port"}));
}

TEST(NameMap, TakesQuotedAndBareNamesAndRefusesTwoForOneGuid) {
    EXPECT_EQ(parse_name_map("# rack\n0xa \"top #1\" # old\n\n0x0B\tbottom # new\n", "map"),
              (NameMap{{Guid{10}, "top #1"}, {Guid{11}, "bottom"}}));
    EXPECT_TRUE(mentions(refusal([] { parse_name_map("0xa one\n0xa two\n", "map"); }), {"line 2", "'one'"}));
    EXPECT_TRUE(mentions(refusal([] { parse_name_map("leaf 0xa\n", "map"); }), {"line 1", "not a GUID and a name"}));
}

}  // namespace
}  // namespace ibkit::test
