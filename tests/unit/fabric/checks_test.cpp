#include <random>

#include "fabric/checks/cable_details.h"
#include "fabric/checks/cabling.h"
#include "fabric/checks/counter_checks.h"
#include "fabric/checks/health.h"
#include "fabric/checks/manager_checks.h"
#include "fabric/plan/layout.h"
#include "support/support.h"

namespace ibkit::test {
namespace {
using namespace fabric;

// Rows of node,port,peer,peer_port, and optionally node_guid,peer_guid,rate.
Topology cabled(const std::string& rows) {
    return topology_of(parse_topology("node,port,peer,peer_port,node_guid,peer_guid,rate\n" + rows + "\n", "file"));
}

Strings lines_of(Assessment& assessment, std::vector<Acknowledgement> known = {}) {
    assessment.conclude(known);
    Strings found;
    for (const Finding& finding : assessment.findings()) found.push_back(cat(finding.check, " ", finding.message));
    return found;
}

Strings differences(const std::string& planned, const std::string& found,
                    const std::vector<Acknowledgement>& known = {}) {
    const NamedFabric plan(cabled(planned), {});
    const NamedFabric fabric(cabled(found), {});
    Assessment assessment(fabric);
    const Matching matching(plan, fabric);
    compare_cabling(assessment, matching);
    return lines_of(assessment, known);
}

testing::AssertionResult is_one(const Strings& findings, const Strings& parts) {
    if (findings.size() != 1) return testing::AssertionFailure() << findings.size() << ": " << join(findings, "\n");
    return mentions(findings[0], parts);
}

TEST(Cabling, AReplacedAdapterOrARenamedHostStillMatches) {
    const std::string plan = "sw,11,a mlx5_0,1,0x1,0xa0\nsw,12,b mlx5_0,1,0x1,0xb0";
    EXPECT_EQ(differences(plan, "sw,11,a mlx5_0,1,0x1,0xc0\nsw,12,renamed mlx5_0,1,0x1,0xb0"), Strings());
    // The cards changed hosts, and the cables stayed.
    EXPECT_EQ(differences(plan, "sw,11,a mlx5_0,1,0x1,0xb0\nsw,12,b mlx5_0,1,0x1,0xa0"), Strings());
    EXPECT_TRUE(is_one(differences(plan, "sw,12,x mlx5_0,1,0x1,0xa0\nsw,11,b mlx5_0,1,0x1,0xc0"), {"link_swapped"}));
}

TEST(Cabling, NamesMatchWithoutModelDomainOrLetterCase) {
    EXPECT_EQ(differences("Leaf1,11,A,1\nleaf1,12,b,mlx5_1",
                          "MF0;leaf1:MQM8700/U1,11,a.example.org HCA-1,1\nMF0;leaf1:MQM8700/U1,12,b HCA-2,1"),
              Strings());
}

TEST(Cabling, AHostsAdaptersAreToldApartOnlyIfThePlanDoes) {
    const std::string found = "sw1,11,a mlx5_1,1\nsw2,11,a mlx5_0,1";
    EXPECT_EQ(differences("sw1,11,a,1\nsw2,11,a,2", found), Strings());
    EXPECT_TRUE(is_one(differences("sw1,11,a,mlx5_0\nsw2,11,a,mlx5_1", found), {"link_swapped"}));
    EXPECT_TRUE(
        is_one(differences("sw1,11,a,1\nsw2,11,a,2\nsw2,12,a,3", found), {"link_missing sw2 port 12 <-> a port 3"}));
}

TEST(Cabling, NodesWithoutNamesAreKnownByTheirPlace) {
    const std::string plan = "leaf,11,a,1\nleaf,12,b,1\nleaf,13,c,1\nleaf,21,spine,11";
    EXPECT_TRUE(is_one(differences(plan, "0x10,11,a mlx5_0,1\n0x10,12,b mlx5_0,1\n0x10,14,c mlx5_0,1\n0x10,21,0x20,11"),
                       {"Move the plug from switch 0x0000000000000010 port 14 to switch 0x0000000000000010 port 13."}));
}

TEST(Cabling, AnotherHostInAPlannedPlaceIsOneFinding) {
    EXPECT_TRUE(
        is_one(differences("sw,11,a,1", "sw,11,z mlx5_0,1"), {"node_replaced", "has a in the place of z mlx5_0"}));
}

TEST(Cabling, ARowOfPlugsThatIsOneOffIsOneFinding) {
    EXPECT_TRUE(is_one(differences("sw,11,a,1\nsw,12,b,1\nsw,13,c,1", "sw,12,a,1\nsw,13,b,1\nsw,14,c,1"),
                       {"link_miswired", "ports 12 to 14 are 1 port too high", "from sw port 12 to sw port 11."}));
}

TEST(Cabling, AHostThatIsOffIsOneFindingAndOneDeadRailIsALink) {
    const std::string rest = "sw,13,b,mlx5_0\n";
    const std::string plan = rest + "sw,11,a,mlx5_0\nsw,12,a,mlx5_1";
    EXPECT_TRUE(is_one(differences(plan, rest), {"node_missing sw port 11 <-> a mlx5_0, sw port 12 <-> a mlx5_1"}));
    EXPECT_TRUE(is_one(differences(plan, rest + "sw,11,a,mlx5_0"), {"link_missing sw port 12 <-> a mlx5_1"}));
}

TEST(Cabling, AHostInMaintenanceDoesNotExcuseTheSwitchBeforeIt) {
    const std::string rest = "spine,11,m,1\n";
    const std::string plan = rest + "spine,12,leaf,21\nleaf,11,a,1\nleaf,12,b,1";
    EXPECT_TRUE(
        is_one(differences(plan, rest, {{"a", {}, {}, ""}}), {"leaf is missing", "cuts off 2 adapters (a, b)"}));
    EXPECT_EQ(differences(plan, rest, {{"leaf", {}, {}, ""}}), Strings());
}

TEST(Cabling, DoingWhatASwapSaysMendsIt) {
    std::mt19937 random(1);
    std::vector<std::array<std::string, 2>> cables;
    for (int index = 0; index < 12; ++index) {
        const std::string leaf = cat("leaf", index % 3, " port ", 11 + index);
        cables.push_back({leaf, index < 6 ? cat("host", index) : cat("spine", index % 2, " port ", 11 + index)});
    }
    const auto rows = [](const auto& all) {
        std::string text;
        for (const auto& cable : all) {
            for (const auto& end : cable)
                text += cat(words(end)[0], ",", contains(end, " ") ? words(end)[2] : "1", ",");
            text += "\n";
        }
        return text;
    };
    for (int round = 0; round < 60; ++round) {
        auto swapped = cables;
        const size_t one = random() % 12;
        const size_t side = random() % 2;
        std::swap(swapped[one][side], swapped[(one + 1 + random() % 11) % 12][side]);
        const Strings found = differences(rows(cables), rows(swapped));
        ASSERT_TRUE(is_one(found, {"link_swapped"}));
        std::vector<std::string*> plugs;
        const std::string advice = found[0].substr(found[0].find("Exchange"));
        for (auto& cable : swapped) {
            for (auto& end : cable) {
                if (contains(advice, end)) plugs.push_back(&end);
            }
        }
        ASSERT_EQ(plugs.size(), 2U) << advice;
        std::swap(*plugs[0], *plugs[1]);
        EXPECT_EQ(differences(rows(cables), rows(swapped)), Strings()) << advice;
    }
}

// A switch with a host on each of its ports 11 to 13, as a scan gives it.
class Scanned : public testing::Test {
  protected:
    Scanned() {
        topology.origin = PortRef{1, 1};
        topology.origin_device = "mlx5_0";
        topology.nodes[0].ensure_port(0);
        uint16_t lid = 0;
        for (Node& node : topology.nodes) {
            node.device_id = node.is_switch() ? 0xd2f0 : 0x101b;
            node.port_count = node.is_switch() ? 41 : 1;
            node.firmware = "1.2.3";
            node.ports[0].lid = lid += 2;
            for (Port& port : node.ports) {
                port.state = PortState::active;
                port.supported = port.enabled = {0x16, 0x7f};
                port.counters = share({});
            }
        }
    }

    Strings health() const {
        const NamedFabric fabric(topology, {});
        Assessment assessment(fabric);
        check_health(assessment);
        return lines_of(assessment);
    }

    // The severity and message for a counter of the first host.
    std::string growth(Counter counter, uint64_t from, uint64_t to, double seconds, bool wide = false) {
        Port& port = topology.port({1, 1});
        CounterSample sample{{}, wide};
        sample.values[static_cast<size_t>(counter)] = from;
        port.earlier_counters = share(sample);
        sample.values[static_cast<size_t>(counter)] = to;
        port.counters = share(sample);
        topology.sample_seconds = seconds;
        const NamedFabric fabric(topology, {});
        Assessment assessment(fabric);
        check_counters(assessment, limits_with({}), nullptr);
        gaps = join(assessment.not_checked);
        const Findings found = assessment.findings();
        return found.empty() ? "" : cat(name_of(found[0].severity), " ", found[0].check);
    }

    Strings with_cables(bool all) {
        const NamedFabric fabric(topology, {});
        Assessment assessment(fabric);
        check_health(assessment);
        PhysicalLayer layer;
        read_with_mstlink(assessment, machine.host().tools, {.all = all}, layer);
        check_cables(assessment, layer, {}, nullptr);
        gaps = join(assessment.not_checked);
        return lines_of(assessment);
    }

    // Stands in for mstlink. The end at port 12 of the switch has the given readings.
    void install_mstlink(const std::string& symbol_ber, const std::string& temperature) {
        machine.add_tool("mstlink", [=, this](const Strings& argv) {
            commands.push_back(join(argv, " "));
            const bool chosen = argv.back() == "12";
            return Output{
                0,
                cat(R"({"status": {"code": 0}, "result": {"output": {"Module Info": {"Vendor Part Number": "MFS1S00", )",
                    R"("Vendor Serial Number": "MT7", "Temperature [C]": ")", chosen ? temperature : "40",
                    R"( [-10..80]"}, )",
                    R"("Physical Counters and BER Info": {"Raw Physical BER": "1E-7", "Symbol BER": ")",
                    chosen ? symbol_ber : "15E-255", "\"}}}}")};
        });
    }

    void narrow_the_second_link() {
        for (const PortRef end : {PortRef{0, 12}, PortRef{2, 1}}) topology.port(end).lanes = 2;
    }

    Topology topology =
        cabled("sw,11,a,mlx5_0,0x1,0x10,4xHDR\nsw,12,b,mlx5_0,0x1,0x20,4xHDR\nsw,13,c,mlx5_0,0x1,0x30,4xHDR");
    TestHost machine;
    Strings commands;
    std::string gaps;
};

TEST_F(Scanned, ALinkIsJudgedByWhatBothEndsSupport) {
    EXPECT_EQ(health(), Strings());
    narrow_the_second_link();
    EXPECT_TRUE(is_one(health(), {"sw port 12 <-> b mlx5_0: runs at 2xHDR, but both ends support 4xHDR. Reseat"}));
    topology.port({2, 1}).supported.lanes = 0x06;
    EXPECT_EQ(health(), Strings());
}

TEST_F(Scanned, LidsCollideWithinTheirLmc) {
    topology.port({1, 1}).lmc = 1;
    EXPECT_EQ(health(), Strings());
    topology.port({1, 1}).lmc = 2;
    EXPECT_TRUE(is_one(health(), {"duplicate_lid a mlx5_0 at sw port 11, b mlx5_0 at sw port 12", "LID 6"}));
}

TEST_F(Scanned, FirmwareIsComparedWithinAModel) {
    topology.nodes[0].firmware = "27.1.1";
    topology.nodes[3].firmware = "1.2.2";
    EXPECT_TRUE(is_one(health(), {"firmware_mixed c mlx5_0 at sw port 13: firmware 1.2.2", "1.2.3 on 2 nodes"}));
}

TEST_F(Scanned, SharedDescriptionsAreOneFindingAndAggregationNodesNone) {
    for (const auto& [description, check] : {std::pair("localhost mlx5_0", "duplicate_description"),
                                             std::pair("MT4123 ConnectX6   Mellanox Technologies", "nodes_unnamed")}) {
        for (size_t node = 1; node <= 3; ++node) topology.nodes[node].description = description;
        EXPECT_TRUE(is_one(health(), {check, "0x0000000000000030"}));
    }
    EXPECT_TRUE(is_one(health(), {"infiniband_node_name_map"}));
    for (size_t node = 1; node <= 3; ++node)
        topology.nodes[node].description = "Mellanox Technologies Aggregation Node";
    EXPECT_EQ(health(), Strings());
}

TEST_F(Scanned, ANodeThatLeftQuestionsOpenIsNoPass) {
    topology.nodes[2].unanswered = {"error counters"};
    EXPECT_TRUE(is_one(health(), {"counters_unread b mlx5_0"}));
    topology.nodes[2].unanswered.emplace_back("PortInfo of port 1");
    EXPECT_TRUE(is_one(health(), {"node_silent b mlx5_0 at sw port 12: no answer to PortInfo of port 1."}));
}

TEST_F(Scanned, TwoMastersAreAnError) {
    topology.managers = {{{1, 1}, Guid{0x11}, 1, ManagerState::master}, {{0, 0}, Guid{0x1}, 9, ManagerState::master}};
    const NamedFabric fabric(topology, {});
    Assessment assessment(fabric);
    check_managers(assessment, {});
    EXPECT_TRUE(is_one(lines_of(assessment), {"masters_several sw (0x0000000000000001, priority 9), a mlx5_0"}));
}

TEST_F(Scanned, GrowthMustExceedItsLimitAndAShortSampleIsNotScaledUp) {
    EXPECT_EQ(growth(Counter::symbol_error, 0, 1, 10), "");
    EXPECT_EQ(growth(Counter::symbol_error, 0, 10, 0.1), "warning link_marginal");
    EXPECT_EQ(growth(Counter::symbol_error, 0, 11, 1), "warning counter_growth");
    EXPECT_EQ(growth(Counter::symbol_error, 0, 120, 60), "warning link_marginal");
    EXPECT_EQ(growth(Counter::symbol_error, 0, 121, 60), "error counter_growth");
    EXPECT_EQ(growth(Counter::symbol_error, 0, 240, 7200), "warning link_marginal");
    EXPECT_EQ(growth(Counter::link_downed, 3, 4, 86400), "error counter_growth");
    EXPECT_EQ(growth(Counter::port_xmit_wait, 0, 0xffffffff, 1), "");
}

TEST_F(Scanned, OnlyNarrowCountersSaturateAndGrowthCountsFromAReset) {
    EXPECT_EQ(growth(Counter::link_downed, 255, 255, 1), "warning counter_saturated");
    EXPECT_EQ(growth(Counter::link_downed, 255, 255, 1, true), "warning counter_total");
    EXPECT_EQ(growth(Counter::link_downed, 9, 2, 1), "error counter_growth");
    EXPECT_EQ(growth(Counter::link_downed, 9, 0, 1), "");
    EXPECT_TRUE(mentions(gaps, {"growth on 1 port: they were reset"}));
}

TEST_F(Scanned, OnlyASuspectLinkIsAskedForItsCable) {
    narrow_the_second_link();
    EXPECT_TRUE(is_one(with_cables(false), {"Cable and bit error rate: not checked."}));
    EXPECT_TRUE(mentions(gaps, {"mstlink is not installed"}));
    install_mstlink("3E-9", "55");
    EXPECT_TRUE(is_one(with_cables(false), {"cable_errors", "runs at 2xHDR",
                                            "At sw port 12: part MFS1S00, serial MT7, 55 C, bit error rate 3e-09."}));
    EXPECT_EQ(commands, (Strings{"mstlink -d lid-0x0002,mlx5_0,1 -m -c --json -p 12",
                                 "mstlink -d lid-0x0006,mlx5_0,1 -m -c --json"}));
}

TEST_F(Scanned, ABadCableThatErrorCorrectionHidesIsFound) {
    install_mstlink("15E-255", "40");
    EXPECT_EQ(with_cables(true), Strings());
    install_mstlink("3E-9", "40");
    EXPECT_TRUE(is_one(with_cables(true), {"cable_errors sw port 12 <-> b mlx5_0"}));
    install_mstlink("N/A", "85");
    EXPECT_TRUE(is_one(with_cables(true), {"cable_hot", "85 C (too hot), bit error rate not checked"}));
    EXPECT_TRUE(mentions(gaps, {"at sw port 12: mstlink shows none"}));
}

TEST(Mstlink, TakesASwitchsPortByItsLabel) {
    const auto label = [](uint16_t model, uint8_t ports, uint8_t port) {
        Node node;
        node.device_id = model;
        node.port_count = ports;
        return front_label(node, port).value_or("none");
    };
    EXPECT_EQ(label(0xd2f0, 41, 12), "12");
    EXPECT_EQ(label(0xd2f0, 81, 11), "6");
    EXPECT_EQ(label(0xd2f0, 81, 12), "6/2");
    EXPECT_EQ(label(0xd2f2, 65, 11), "6/1");
    EXPECT_EQ(label(0xd2f2, 65, 64), "32/2");
    EXPECT_EQ(label(0xd2f2, 129, 6), "2/1/2");
    EXPECT_EQ(label(0xd2f4, 145, 6), "none");
}

using MstlinkSamples = WithSamples;
TEST_F(MstlinkSamples, AreReadUnlessTheirStatusIsAnError) {
    const CableEnd end = parse_mstlink({0, sample("mlxlink/connectx7-400g.json")});
    EXPECT_EQ(end.part_number, "OSFP-400G-DR4");
    EXPECT_EQ(end.serial_number, "S00XXX000000");
    EXPECT_EQ(end.temperature, 61);
    EXPECT_EQ(end.highest_temperature, 80);
    EXPECT_EQ(end.raw_ber, 5e-10);
    EXPECT_EQ(end.effective_ber, 0);
    EXPECT_EQ(end.symbol_ber, std::nullopt);
    EXPECT_TRUE(mentions(refusal([] {
                             parse_mstlink({0, sample("mlxlink/status-error.json")});
                         }),
                         {"Failed to open device"}));
}

}  // namespace
}  // namespace ibkit::test
