#include <random>

#include "firmware/rollout_run.h"
#include "support/support.h"

namespace ibkit::test {
namespace {
using namespace firmware;
using NameSet = std::set<std::string>;

// A fabric whose switches take updates. Names that start with h are hosts: "h1 a" and "h1 b" are two cards of one.
class SwitchYard : public DeviceUpdater {
  public:
    // Such as "h1-l1, l1-s1". The first host is the one that scans.
    explicit SwitchYard(const std::string& cables) {
        for (const auto& cable : split(cables, ',')) {
            const Strings ends = split(trim(cable), '-');
            cables_.emplace_back(ends.at(0), ends.at(1));
            for (const auto& end : ends) add_once(nodes_, end);
        }
        access.scan = [this](const fabric::ScanSettings&) { return scan(); };
        access.settle_timeout = std::chrono::seconds(0);
    }

    FabricAccess access;
    RolloutSettings settings{.allow_link_loss = true, .batch_size = 8};
    std::string master, kind = "switch";
    size_t plugs = 0;  // with any, the devices are cable ends: this many in each switch
    // burn_fails, keeps_old, stays_down, comes_back_narrow, unreadable, or kills_the_run.
    std::map<std::string, std::string> faults, models;
    NameSet down, narrow;
    std::function<void()> while_writing = [] {};

    // Of the last run.
    std::vector<Strings> writes, restarts;
    std::map<std::string, RolloutDevice> devices;
    Strings changes;

    // Gives the reason if it stops.
    std::string run(bool check = false) {
        writes = restarts = {};
        Rollout rollout(machine_.host(), kind, settings, *this, FabricView(access, scan()));
        std::string stopped = refusal([&] { check ? rollout.predict() : rollout.carry_out(); });
        devices.clear();
        for (const RolloutDevice& device : rollout.devices()) devices.emplace(device.name, device);
        changes = rollout.changes();
        return stopped;
    }

    std::string those(UpdateStatus status) const {
        Strings names;
        for (const auto& [name, device] : devices) {
            if (device.status == status) names.push_back(name);
        }
        return join(names, " ");
    }

    NameSet reached_from(const std::string& start, const NameSet& away) const {
        NameSet reached{start};
        for (size_t known = 0; std::exchange(known, reached.size()) < reached.size();) {
            for (const auto& [one, other] : cables_) {
                if (away.contains(one) || away.contains(other)) continue;
                if (reached.contains(one) || reached.contains(other)) reached.insert({one, other});
            }
        }
        return reached;
    }

    const Files& files() const { return machine_.files(); }

    std::vector<RolloutDevice> read_devices(const FabricView& fabric) override {
        std::vector<RolloutDevice> found;
        for (const fabric::Node& node : fabric.topology.nodes) {
            if (!node.is_switch()) continue;
            const std::string& name = node.description;
            RolloutDevice& device = found.emplace_back(RolloutDevice{name, name, models[name]});
            device.part = FabricPart{node.guid.value()};
            if (faults[name] == "unreadable") continue;
            device.target = "2";
            device.needs = "reset";
            device.status = written_.contains(name) ? UpdateStatus::pending : UpdateStatus::planned;
            if (running_.contains(name)) device.status = UpdateStatus::current;
        }
        return plugs == 0 ? found : as_plugs(found);
    }

    void write(const RolloutBatch& batch, const FabricView& /*fabric*/) override {
        writes.emplace_back();
        while_writing();
        for (RolloutDevice* device : batch) {
            writes.back().push_back(device->name);
            device->status = UpdateStatus::pending;
            if (faults[device->name] == "burn_fails") device->fail(device->name + " is not burnt.");
            if (device->status == UpdateStatus::pending) written_.insert(device->name);
        }
    }

    void restart(const RolloutBatch& batch, const FabricView& /*fabric*/) override {
        restarts.emplace_back();
        for (RolloutDevice* device : batch) {
            const std::string& fault = faults[device->name];
            restarts.back().push_back(device->name);
            if (fault == "keeps_old") continue;
            running_.insert(device->name);
            device->status = UpdateStatus::updated;
            if (fault == "comes_back_narrow") narrow.insert(device->name);
            if (fault == "stays_down" || fault == "kills_the_run") down.insert(device->name);
            if (fault == "kills_the_run") throw Error("killed");
        }
    }

  private:
    std::vector<RolloutDevice> as_plugs(const std::vector<RolloutDevice>& switches) const {
        std::vector<RolloutDevice> ends;
        for (const RolloutDevice& holder : switches) {
            for (uint8_t port = 1; port <= plugs; ++port) {
                RolloutDevice& end = ends.emplace_back(holder);
                end.holder = holder.name;
                end.id = end.name = cat(holder.name, " port ", int{port});
                end.part.value().ports = {port};
                if (port > 3) end.status = UpdateStatus::current;
            }
        }
        return ends;
    }

    fabric::Topology scan() const {
        const NameSet seen = reached_from(nodes_.front(), down);
        fabric::Topology topology;
        std::map<std::string, uint32_t> indexes;
        for (size_t number = 0; number < nodes_.size(); ++number) {
            if (!seen.contains(nodes_[number])) continue;
            indexes[nodes_[number]] = static_cast<uint32_t>(topology.nodes.size());
            fabric::Node& node = topology.nodes.emplace_back();
            node.description = nodes_[number];
            node.guid = rdma::Guid{number + 1};
            if (!node.description.starts_with('h')) node.kind = fabric::NodeKind::switch_node;
        }
        std::map<std::string, uint8_t> used;
        for (const auto& [one, other] : cables_) {
            const fabric::PortRef here{indexes[one], ++used[one]}, there{indexes[other], ++used[other]};
            if (!seen.contains(one) || !seen.contains(other)) continue;
            for (const auto& [end, peer] : {std::pair(here, there), std::pair(there, here)}) {
                fabric::Port& port = topology.nodes[end.node].ensure_port(end.port);
                port.peer = peer;
                port.state = fabric::PortState::active;
                port.lanes = narrow.contains(one) || narrow.contains(other) ? 1 : 4;
            }
        }
        if (seen.size() == 1) return {};
        topology.origin = fabric::PortRef{0, 1};
        if (seen.contains(master)) topology.managers = {{{{indexes[master], 1}, {}, 0, fabric::ManagerState::master}}};
        return topology;
    }

    TestHost machine_;
    Strings nodes_;
    std::vector<std::pair<std::string, std::string>> cables_;
    NameSet written_, running_;
};

// Host hN is on leaf lN, and each leaf has a cable to each spine sN.
std::string two_tiers(int leaves, int spines) {
    Strings cables;
    for (int leaf = 1; leaf <= leaves; ++leaf) {
        cables.push_back(cat("h", leaf, "-l", leaf));
        for (int spine = 1; spine <= spines; ++spine) cables.push_back(cat("l", leaf, "-s", spine));
    }
    return join(cables);
}

std::string in_turns(const std::vector<Strings>& batches) {
    Strings turns;
    for (const Strings& batch : batches) turns.push_back(join(batch, " "));
    return join(turns, " | ");
}

TEST(Rollout, GoesCanaryFirstThenFarthestAndTheManagersPathsLast) {
    SwitchYard yard(two_tiers(7, 2));
    yard.settings.batch_size = 2;
    yard.master = "h2";
    EXPECT_EQ(yard.run(), "");
    EXPECT_EQ(in_turns(yard.restarts), "l3 | l4 l5 | l6 l7 | s1 | s2 | l2 | l1");
    EXPECT_EQ(yard.writes, yard.restarts);

    EXPECT_EQ(yard.run(), "");
    EXPECT_EQ(yard.changes, Strings());
    EXPECT_EQ(yard.those(UpdateStatus::current), "l1 l2 l3 l4 l5 l6 l7 s1 s2");
}

TEST(Rollout, ASwitchThatRunsTheMasterGoesAfterTheOthers) {
    SwitchYard yard(two_tiers(2, 3));
    yard.master = "s1";
    yard.run();
    EXPECT_EQ(in_turns(yard.restarts), "l2 | s2 s3 | s1 | l1");
}

TEST(Rollout, EachModelHasItsCanary) {
    SwitchYard yard(two_tiers(5, 0) + ", l1-l2, l1-l3, l1-l4, l1-l5");
    yard.models = {{"l4", "other"}, {"l5", "other"}};
    yard.run();
    EXPECT_EQ(in_turns(yard.restarts), "l2 | l4 | l3 l5 | l1");
}

TEST(Rollout, AHostsTwoLeavesNeverRestartTogether) {
    SwitchYard yard("h1-l1, h2 a-l2, h2 b-l3, h3-l4, l1-l2, l1-l3, l1-l4");
    yard.settings.canary = false;
    yard.run();
    EXPECT_EQ(in_turns(yard.restarts), "l2 l4 | l3 | l1");
}

TEST(Rollout, ADetourThroughAnotherLeafIsNoAlternative) {
    // Without s1 and s2, l1 still has a way to l2, but it leads down to l3 and up again.
    SwitchYard yard("h1-l1, h2-l2, h3-l3, l1-s1, l2-s1, l1-s2, l2-s2, l1-s3, l3-s3, l2-s4, l3-s4");
    yard.settings.canary = false;
    yard.access.excluded = {"l1", "l2", "l3", "s3", "s4"};
    yard.run();
    EXPECT_EQ(in_turns(yard.restarts), "s1 | s2");
}

TEST(Rollout, NoBatchSeparatesHostsThatNoneOfItsSwitchesSeparatesAlone) {
    size_t shared_batches = 0;
    for (unsigned seed = 0; seed < 20; ++seed) {
        std::mt19937 random(seed);
        std::string cables = two_tiers(5, 0);
        for (unsigned leaf = 1; leaf <= 5; ++leaf) {
            for (const auto spine : {leaf, leaf + 1, static_cast<unsigned>(1 + random() % 6)})
                cables += cat(", l", leaf, "-s", spine);
        }
        SwitchYard yard(cables);
        ASSERT_EQ(yard.run(), "") << cables;
        EXPECT_EQ(words(yard.those(UpdateStatus::updated)).size(), 11U) << cables;
        for (const Strings& batch : yard.restarts) {
            shared_batches += batch.size() > 1 ? 1 : 0;
            for (const char* host : {"h1", "h2", "h3", "h4", "h5"}) {
                NameSet expected{"h1", "h2", "h3", "h4", "h5"};
                for (const auto& name : batch) {
                    const NameSet reached = yard.reached_from(host, {name});
                    std::erase_if(expected, [&](const std::string& other) { return !reached.contains(other); });
                }
                EXPECT_TRUE(std::ranges::includes(yard.reached_from(host, {batch.begin(), batch.end()}), expected))
                    << join(batch) << " in " << cables;
            }
        }
    }
    EXPECT_GT(shared_batches, 20U);
}

TEST(Rollout, CheckModeNamesTheChangesAndWhoIsCutOff) {
    SwitchYard yard(two_tiers(3, 2) + ", h4-l4, h5-l4, l4-s2");
    yard.run(true);
    EXPECT_TRUE(yard.writes.empty() && yard.restarts.empty() && !yard.files().exists("/var/lib/ibkit"));
    EXPECT_EQ(yard.devices["l2"].cuts, Strings{"h2"});
    EXPECT_EQ(yard.devices["s1"].cuts, Strings());
    EXPECT_EQ(yard.devices["s2"].cuts, (Strings{"h4", "h5"}));

    const Strings predicted = yard.changes;
    yard.run();
    EXPECT_EQ(yard.changes, predicted);
    EXPECT_EQ(predicted.size(), 12U);
}

TEST(Rollout, WithoutLeaveToDropLinksItOnlyWrites) {
    SwitchYard yard(two_tiers(2, 2));
    yard.settings.allow_link_loss = false;
    yard.run();
    EXPECT_EQ(in_turns(yard.writes), "l2 | s1 s2 l1");
    EXPECT_TRUE(yard.restarts.empty());
    EXPECT_TRUE(mentions(yard.devices["l2"].message, {"cuts off h2", "`infiniband_allow_link_loss: true`"}));

    yard.run();
    EXPECT_EQ(yard.changes, Strings());
    yard.settings.allow_link_loss = true;
    yard.run();
    EXPECT_TRUE(yard.writes.empty());
    EXPECT_EQ(in_turns(yard.restarts), "l2 | s1 | s2 | l1");
}

TEST(Rollout, AFailedCanaryStopsItWhateverTheLimitAndTheNextRunFinishes) {
    for (const char* fault : {"burn_fails", "keeps_old", "stays_down"}) {
        SwitchYard yard(two_tiers(3, 2));
        yard.settings.max_fail_percentage = 100;
        yard.faults["l2"] = fault;
        for (int run = 0; run < 2; ++run) {
            EXPECT_TRUE(mentions(yard.run(), {"canary failed", "l2"})) << fault;
            EXPECT_EQ(yard.those(UpdateStatus::failed), "l2");
            EXPECT_EQ(yard.those(UpdateStatus::waiting), "l1 l3 s1 s2");
        }
        yard.faults.clear();
        yard.down.clear();
        EXPECT_EQ(yard.run(), "");
        yard.run();
        EXPECT_EQ(yard.those(UpdateStatus::current), "l1 l2 l3 s1 s2") << fault;
    }
}

TEST(Rollout, StopsOnlyAboveTheFailureLimit) {
    SwitchYard yard(two_tiers(3, 2));
    yard.faults["l3"] = "burn_fails";
    yard.settings.max_fail_percentage = 19;
    EXPECT_TRUE(mentions(yard.run(), {"1 of 5 devices failed", "l3 is not burnt."}));
    EXPECT_EQ(yard.those(UpdateStatus::updated), "l2");
    EXPECT_EQ(yard.those(UpdateStatus::pending), "s1");
    EXPECT_EQ(yard.those(UpdateStatus::waiting), "l1 s2");

    yard.settings = {.allow_link_loss = true, .canary = false, .max_fail_percentage = 20};
    EXPECT_EQ(yard.run(), "");
    EXPECT_EQ(yard.those(UpdateStatus::updated), "l1 s1 s2");
}

TEST(Rollout, TheStandInOfALostSwitchIsLeftRunningInLaterRunsToo) {
    SwitchYard yard(two_tiers(3, 2));
    yard.settings.max_fail_percentage = 50;
    yard.faults["s1"] = "stays_down";
    for (const bool check : {false, true, false}) {
        EXPECT_EQ(yard.run(check), "");
        EXPECT_EQ(yard.those(UpdateStatus::failed), "s1");
        EXPECT_EQ(yard.those(UpdateStatus::pending), "s2");
        EXPECT_TRUE(mentions(yard.devices["s2"].message, {"stand in for s1"}));
    }
    yard.down.clear();
    yard.run();
    EXPECT_EQ(in_turns(yard.restarts), "s2");
}

TEST(Rollout, ASwitchWhoseLinksComeBackNarrowerIsNotBack) {
    SwitchYard yard(two_tiers(2, 3));
    yard.settings.batch_size = 1;
    yard.faults["s1"] = "comes_back_narrow";
    EXPECT_NE(yard.run(), "");
    EXPECT_EQ(yard.those(UpdateStatus::failed), "s1");
    EXPECT_TRUE(mentions(yard.devices["s1"].message, {"runs at 1x instead of 4x"}));
    EXPECT_EQ(yard.restarts.back(), Strings{"s1"});
}

TEST(Rollout, ALinkToAnExcludedDeviceHasToComeBackUnlessThatIsInMaintenance) {
    SwitchYard yard(two_tiers(2, 2));
    yard.access.excluded = {"l1", "l2", "s2"};
    yard.faults["s1"] = "comes_back_narrow";
    EXPECT_TRUE(mentions(yard.run(), {"s1 is not back in order", "runs at 1x instead of 4x"}));

    yard.access.in_maintenance = {"l1", "l2"};
    EXPECT_EQ(yard.run(), "");
    EXPECT_EQ(yard.those(UpdateStatus::current), "s1");
}

TEST(Rollout, ASwitchLostByAKilledRunHoldsUpAllRestartsUntilItIsExcluded) {
    SwitchYard yard(two_tiers(2, 3));
    yard.settings = {.allow_link_loss = true, .batch_size = 1, .max_fail_percentage = 50};
    yard.faults["s1"] = "kills_the_run";
    EXPECT_EQ(yard.run(), "killed");
    yard.run();
    EXPECT_TRUE(mentions(yard.devices["s1"].message, {"not back", "is down"}));
    EXPECT_TRUE(yard.restarts.empty());

    yard.access.excluded = {"s1"};
    yard.run();
    EXPECT_EQ(in_turns(yard.restarts), "s2 | s3 | l1");
}

TEST(Rollout, TheFirstScanIsRepeatedOnlyWhileARestartOfAKilledRunMayDisturbIt) {
    const TestHost machine;
    int scans = 0;
    FabricAccess access;
    access.scan = [&](const fabric::ScanSettings&) {
        fabric::Topology topology;
        if (++scans % 2 == 1) topology.unfinished = {"s1 fell silent."};
        return topology;
    };
    const auto scan_after = [&](bool watched) {
        const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
        store_open_restarts(machine.host(), "cable", {{"s1", "s1", "", false, watched, now, {}}});
        return refusal([&] { access.scan_whole(latest_unwatched_restart(machine.host()) + access.settle_timeout); });
    };

    EXPECT_EQ(scan_after(false), "");
    EXPECT_EQ(scans, 2);
    EXPECT_TRUE(mentions(scan_after(true), {"not fully known", "s1 fell silent"}));
}

TEST(Rollout, ASwitchLostByAnotherKindsRolloutHoldsUpTheRestartsThatCutHostsOff) {
    SwitchYard yard(two_tiers(2, 2) + ", l1-l9");
    yard.kind = "managed_switch";
    for (const char* other : {"l1", "l2", "l9", "s2"}) yard.faults[other] = "unreadable";
    yard.faults["s1"] = "stays_down";
    yard.run();

    yard.kind = "switch";
    yard.faults.clear();
    for (const bool check : {true, false}) {
        EXPECT_EQ(yard.run(check), "");
        EXPECT_EQ(std::ranges::count_if(yard.changes, [](const auto& one) { return one.starts_with("reset"); }), 1);
        EXPECT_TRUE(mentions(yard.devices["s2"].message, {"stand in for s1"}));
    }
    EXPECT_EQ(in_turns(yard.restarts), "l9");
    yard.down.clear();
    yard.run();
    EXPECT_EQ(in_turns(yard.restarts), "l2 | s2 | l1");
}

TEST(Rollout, RefusesAnExclusionThatMeansNoDevice) {
    SwitchYard yard(two_tiers(2, 2));
    yard.access.must_exist = {"H2", "s1", "l02"};
    EXPECT_TRUE(mentions(yard.run(), {"exclude names l02, but", "maintenance"}));
    EXPECT_TRUE(yard.writes.empty());
}

TEST(Rollout, OnALargeFabricAlikeCableEndsShareARow) {
    SwitchYard yard(two_tiers(4, 2));
    yard.plugs = 100;
    yard.settings.allow_link_loss = false;
    yard.faults["l2 port 3"] = "burn_fails";
    yard.settings.max_fail_percentage = 1;
    yard.settings.canary = false;
    yard.run(true);
    EXPECT_EQ(yard.changes.size(), 6U);

    EXPECT_EQ(yard.run(), "");
    EXPECT_EQ(yard.those(UpdateStatus::failed), "l2 port 3");
    EXPECT_EQ(yard.devices.size(), 8U);
    EXPECT_EQ(yard.devices.at(yard.those(UpdateStatus::current)).count, 582U);
    EXPECT_EQ(yard.devices.at("l2 ports 1,2").cuts, Strings{"h2"});
    EXPECT_TRUE(mentions(yard.devices.at("l3 ports 1,2,3").message, {"l3 ports 1,2,3 holds 2", "cuts off h3"}));
}

TEST(Rollout, LeavesOutARestartThatWouldCutOffMoreThanWasPlanned) {
    SwitchYard yard(two_tiers(3, 2));
    yard.access.excluded = {"l1", "l2", "l3", "s2"};
    yard.while_writing = [&] { yard.down.insert("s2"); };
    EXPECT_EQ(yard.run(), "");
    EXPECT_TRUE(yard.restarts.empty());
    EXPECT_TRUE(mentions(yard.devices["s1"].message, {"would also cut off h2, h3"}));
}

TEST(Rollout, LeavesAloneWhatWouldCutOffAHostOutsideTheRunAndPredictsThat) {
    for (const bool allow_link_loss : {false, true}) {
        SwitchYard yard(two_tiers(4, 2));
        yard.settings.allow_link_loss = allow_link_loss;
        yard.access.may_cut_off = NameSet{"HOST h1", "HOST h3"};
        yard.access.in_maintenance = {"HOST h4"};
        EXPECT_EQ(yard.run(true), "");
        EXPECT_EQ(yard.those(UpdateStatus::waiting), "l2");
        const NameSet predicted(yard.changes.begin(), yard.changes.end());

        EXPECT_EQ(yard.run(), "");
        EXPECT_EQ(NameSet(yard.changes.begin(), yard.changes.end()), predicted);
        EXPECT_EQ(yard.writes.at(0), Strings{"l3"});
        EXPECT_EQ(yard.those(allow_link_loss ? UpdateStatus::updated : UpdateStatus::pending), "l1 l3 l4 s1 s2");
        EXPECT_TRUE(
            mentions(yard.devices["l2"].message, {"l2 waits for 2", "cut off h2, which is outside", "--limit"}));
    }
}

TEST(Rollout, AnEmptyMayCutOffHoldsBackPendingSwitchesButNoRedundantSpine) {
    SwitchYard yard(two_tiers(2, 2));
    yard.settings.allow_link_loss = false;
    yard.run();
    yard.settings.allow_link_loss = true;
    yard.access.may_cut_off.emplace();
    EXPECT_EQ(yard.run(), "");
    EXPECT_EQ(in_turns(yard.restarts), "s1 | s2");
    EXPECT_EQ(yard.those(UpdateStatus::waiting), "l1 l2");
}

TEST(Rollout, MayCutOffTakesGuidsAndIgnoresAggregationNodes) {
    SwitchYard yard("h1-l1, h2-l2, h3 a-l3, h3 b-l3, h Mellanox Technologies Aggregation Node-l2, l1-l2, l1-l3");
    yard.access.may_cut_off = NameSet{cat("GUID ", rdma::Guid{3}), "h3 a"};
    EXPECT_EQ(yard.run(), "");
    EXPECT_EQ(in_turns(yard.restarts), "l2");
}

TEST(Rollout, NoBatchCutsOffAHostOutsideTheRun) {
    // Without l2 and l3, the three hosts of l1 are fewer than the four behind l2.
    SwitchYard yard("h1-l1, h2-l1, h3-l1, h4-l3, h5-l3, h6-l4, h7-l4, h8-l4, h9-l4, l1-l2, l2-l4, l1-l3");
    yard.settings.canary = false;
    yard.access.excluded = {"l1", "l4"};
    yard.access.may_cut_off = NameSet{"h4", "h5", "h6", "h7", "h8", "h9"};
    EXPECT_EQ(yard.run(), "");
    EXPECT_EQ(in_turns(yard.restarts), "l3 | l2");
}

TEST(Rollout, WaitingDevicesDoNotDiluteTheShareOfFailures) {
    SwitchYard yard(two_tiers(6, 2));
    yard.settings.canary = false;
    yard.settings.max_fail_percentage = 25;
    yard.access.may_cut_off.emplace();
    yard.faults["s1"] = "burn_fails";
    EXPECT_TRUE(mentions(yard.run(), {"1 of 2 devices failed"}));
    EXPECT_TRUE(mentions(yard.devices["l2"].message, {"outside this run"}));
}

TEST(Rollout, WaitingEndsOfOneSwitchShareARowThatNamesAllTheirHosts) {
    SwitchYard yard("h1-l1, h2-l1, h3-l1, h4-l1, h5-l2, l1-l2, l2-l3");
    yard.plugs = 200;
    yard.access.may_cut_off = NameSet{"h1"};
    EXPECT_EQ(yard.run(true), "");
    EXPECT_TRUE(mentions(yard.devices.at("l1 ports 2,3").message, {"l1 ports 2,3 waits", "h2, h3, which are"}));
}

TEST(Rollout, FailsIfNothingCanBeReadButNotIfSomethingCan) {
    SwitchYard yard(two_tiers(1, 1));
    yard.faults = {{"l1", "unreadable"}, {"s1", "unreadable"}};
    EXPECT_TRUE(mentions(yard.run(), {"No device could be read"}));
    yard.faults.erase("l1");
    EXPECT_EQ(yard.run(), "");
    EXPECT_EQ(yard.those(UpdateStatus::unknown), "s1");
}

TEST(Rollout, RefusesAJournalThatItCannotRead) {
    SwitchYard yard(two_tiers(1, 1));
    yard.files().replace("/var/lib/ibkit/rollout/switch.json", R"({"format": 2, "restarts": []})");
    EXPECT_TRUE(mentions(refusal([&] { yard.run(); }), {"switch.json", "later release"}));
}

}  // namespace
}  // namespace ibkit::test
