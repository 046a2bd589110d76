#include "opensm/nvidia_host.h"

namespace ibkit::opensm {
namespace {

constexpr Guid kRail0{0x0c42a10300a1b2c4}, kRail1{0x0c42a10300a1b2c5}, kStorage{0x0c42a10300a1b2c6};
constexpr Guid kMate{0x0c42a10300000001}, kStranger{0x1c34da0300000001};
constexpr const char* kWithMate = R"({"peers": ["0x0c42a10300000001"]})";

// mlx5_0 and mlx5_1 are rails of one fabric, and mlx5_2 is on another. Neither has had a manager.
class ThreePorts : public NvidiaHost {
  protected:
    ThreePorts() {
        machine.add(test::adapter("mlx5_1", "0000:81:00.0", "0c42:a103:00a1:b2c5", "ib1"));
        machine.add(test::adapter("mlx5_2", "0000:c1:00.0", "0c42:a103:00a1:b2c6", "ib2"));
        for (const char* device : {"mlx5_0", "mlx5_1", "mlx5_2"}) set(device, "state", "2: INIT");
        machine.add_tool("systemctl", [](const Strings&) { return Output{1, ""}; });
        compute.cabled_ports = {kRail0, kRail1};
        storage.cabled_ports = {kStorage};
    }

    void set(const std::string& device, const std::string& file, const std::string& text) const {
        machine.add({{cat("/sys/class/infiniband/", device, "/ports/1/", file), text}});
    }
    void manage_storage(Guid master) {
        set("mlx5_2", "state", "4: ACTIVE");
        storage.own_port_is_active = true;
        storage.managers = {{master, 5, ManagerState::master, "other"}};
    }
    void run_process(const std::string& name, const std::string& unit) const {
        machine.add(
            {{"/proc/77/comm", name}, {"/proc/77/cmdline", name}, {"/proc/77/cgroup", "0::/system.slice/" + unit}});
    }

    opensm::Setup looking(const std::string& given) {
        return setup_for(given, [this](const LocalPort& port, bool /*is_configured*/) {
            return has_item(compute.cabled_ports, port.guid) ? compute : storage;
        });
    }
    // Each instance's device, and the last digit of its prefix.
    std::string served(const std::string& given = kWithMate) {
        Strings all;
        for (const auto& each : looking(given).instances)
            all.push_back(cat(each.port.device, "=", each.options.at("subnet_prefix").substr(17)));
        return join(all, " ");
    }
    void write_files(const std::string& given = kWithMate) {
        const opensm::Setup setup = looking(given);
        for (const auto& step : plan_managers(machine.host(), setup).steps) {
            if (step.subject.starts_with('/')) step.apply();
        }
        machine.files().remove(machine.host().run_folder + "/opensm-owed");
    }
    std::string steps(const std::string& given = kWithMate) {
        const opensm::Setup setup = looking(given);
        Strings all;
        for (const auto& step : plan_managers(machine.host(), setup).steps) all.push_back(step.summary);
        return join(all, "\n") + "\n";
    }

    View compute{{}}, storage{{}};
};

TEST_F(ThreePorts, EachFabricIsServedOnce) {
    EXPECT_EQ(served(), "mlx5_0=0 mlx5_2=1");
    EXPECT_EQ(served(R"({"guid": ["mlx5_2"]})"), "mlx5_2=0");
    EXPECT_EQ(served(R"({"exclude": ["mlx5_0", "0000:c1:*"]})"), "mlx5_1=0");
    EXPECT_EQ(served(R"({"exclude": ["mlx5_2"], "guid": ["mlx5_2"]})"), "mlx5_2=0");
}

TEST_F(ThreePorts, AFabricOfAStrangerIsLeftAloneEvenWithAllowTakeover) {
    manage_storage(kStranger);
    EXPECT_EQ(served(R"({"peers": [], "allow_takeover": true})"), "mlx5_0=0");
    EXPECT_EQ(choice.left_alone.at(0).port.device, "mlx5_2");
    EXPECT_EQ(choice.warnings, Strings());

    storage.managers.clear();
    EXPECT_EQ(served(), "mlx5_0=0");
    EXPECT_TRUE(test::mentions(choice.warnings.at(0), {"mlx5_2", "may come back"}));
}

TEST_F(ThreePorts, TheFirstPortIsPassedOverIfItsMasterIsKnownToBeAStranger) {
    compute.managers = {{kStranger, 5, ManagerState::master, "switch"}};
    EXPECT_EQ(served(), "mlx5_2=0");
    EXPECT_EQ(served("{}"), "mlx5_0=0 mlx5_2=1");
}

TEST_F(ThreePorts, AFabricKeepsThePrefixThatAMateGaveIt) {
    manage_storage(kMate);
    EXPECT_EQ(served(), "mlx5_0=1 mlx5_2=0");
    write_files();
    storage.managers.clear();
    EXPECT_EQ(served(R"({"subnet_prefixes": {"0x0c42a10300a1b2c4": "0xfe80000000000007"}})"), "mlx5_0=1 mlx5_2=0");

    const std::string moved = R"({"options": {"subnet_prefix": "0xfe80000000000004"}})";
    EXPECT_EQ(served(moved), "mlx5_0=5 mlx5_2=4");
    write_files(moved);
    EXPECT_EQ(served(moved), "mlx5_0=5 mlx5_2=4");
}

TEST_F(ThreePorts, NamedPortsStayAsTheyAreWhenNoLongerNamed) {
    write_files(R"({"guid": ["mlx5_2", "mlx5_1"]})");
    EXPECT_EQ(served(), "mlx5_2=0 mlx5_1=1");
}

TEST_F(ThreePorts, FabricsThatBecomeOneKeepTheLowerPrefix) {
    write_files(R"({"subnet_prefixes": {"0x0c42a10300a1b2c4": "0xfe80000000000003"}})");
    compute.cabled_ports.push_back(kStorage);
    EXPECT_EQ(served(), "mlx5_2=0");
}

TEST_F(ThreePorts, AnotherRailDoesNotStandInForAConfiguredPortWithoutALink) {
    write_files();
    set("mlx5_0", "state", "1: DOWN");
    EXPECT_EQ(served(), "mlx5_0=0 mlx5_2=1");
}

TEST_F(ThreePorts, AFurtherFabricDoesNotRestartTheRunningManager) {
    write_files(R"({"guid": "mlx5_0"})");
    run_process("opensm", "opensmd.service");
    const std::string first = "start ibkit-opensm-0x0c42a10300a1b2c4.service\n";

    EXPECT_TRUE(test::mentions(steps(), {"start ibkit-opensm-0x0c42a10300a1b2c6.service"}));
    EXPECT_FALSE(contains(steps(), "opensmd") || contains(steps(), first) || contains(steps(), "/opensm.conf"));
    EXPECT_TRUE(test::mentions(steps(R"({"options": {"lmc": 1}})"), {"stop opensmd.service\n" + first}));
}

TEST_F(ThreePorts, AnExcludedPortDoesNotLeaveItsFabricWithoutAManager) {
    write_files(R"({"guid": "mlx5_2"})");
    run_process("opensm", "opensmd.service");
    const opensm::Setup setup = looking(R"({"exclude": ["mlx5_2"]})");
    EXPECT_TRUE(
        test::mentions(test::refusal([&] { check_no_fabric_is_orphaned(machine.host(), setup, {compute}, {}); }),
                       {"opensmd.service", "excluded"}));
}

TEST_F(ThreePorts, AnNvlinkBridgeAndItsManagerAreLeftAlone) {
    machine.add({{"/sys/class/infiniband/mlx5_0/board_id", "MT_0000001121"},
                 {"/etc/opensm/opensm.conf", cat(kManagedHeader, "guid ", kRail0, "\n")}});
    run_process("nvlsm", "nvidia-fabricmanager.service");
    EXPECT_EQ(served(), "mlx5_1=0 mlx5_2=1");
    EXPECT_FALSE(contains(steps(), "stop"));
    EXPECT_TRUE(test::mentions(test::refusal([&] { served(R"({"guid": "mlx5_0"})"); }), {"mlx5_0:1 (NVLink bridge"}));
}

TEST_F(ThreePorts, APortThatMayNotSendSubnetMadsIsNotTaken) {
    set("mlx5_0", "cap_mask", "0xa751ec48");
    EXPECT_EQ(served(), "mlx5_1=0 mlx5_2=1");
    EXPECT_TRUE(test::mentions(test::refusal([&] { served(R"({"guid": "mlx5_0"})"); }), {"IsSMdisabled"}));
}

TEST_F(ThreePorts, DownWithLinkUpIsNoBadCable) {
    for (const char* device : {"mlx5_0", "mlx5_1", "mlx5_2"}) set(device, "state", "1: DOWN");
    EXPECT_TRUE(test::mentions(test::refusal([&] { served(); }), {"Check the cable"}));
    set("mlx5_1", "phys_state", "5: LinkUp");
    EXPECT_TRUE(test::mentions(test::refusal([&] { served(); }), {"mlx5_1", "its cable works"}));
}

TEST_F(ThreePorts, PlanesNeedNvidiasOpensmAndAnSmiDeviceAtEachStart) {
    machine.add(test::adapter("smi0", "0000:c1:00.0", "0c42:a103:00a1:b2c6", "ib2"));
    machine.add({{"/proc/self/exe", "this program"}});
    set("mlx5_2", "cap_mask", "0xa751ec48");
    const std::string folder = "/etc/systemd/system/ibkit-opensm-0x0c42a10300a1b2c6.service.d/";

    install("3.3.23");
    EXPECT_EQ(served(), "mlx5_0=0");
    EXPECT_TRUE(test::mentions(choice.warnings.at(0), {"mlx5_2", "planes"}));
    EXPECT_TRUE(test::mentions(test::refusal([&] { served(R"({"guid": "mlx5_2"})"); }), {"planes", "NVIDIA's OpenSM"}));

    install("5.21.0.MLNX20241126");
    write_files();
    EXPECT_EQ(machine.files().read(kOwnCopy), "this program");
    EXPECT_TRUE(test::mentions(machine.files().read(folder + "ibkit-smi.conf").value_or(""),
                               {cat("ExecStartPre=-", kOwnCopy, " ", folder, "ibkit-smi.json")}));
    EXPECT_EQ(settings_of(machine.files().read(folder + "ibkit-smi.json").value_or("")).ports,
              Strings{kStorage.text()});
}

TEST_F(ThreePorts, TheDefaultEngineIsThatOfTheInstalledOpensm) {
    for (const auto& [version, engine] :
         {std::pair{"5.10.0.MLNX20211115", "ar_updn"}, {"5.9.1.MLNX20210811", "minhop"}, {"3.3.24", "minhop"}}) {
        install(version);
        EXPECT_EQ(Build(machine.host()).routing_engine({}), engine);
    }
    EXPECT_EQ(Build(machine.host()).routing_engine({{"routing_engine", "ftree,updn"}}), "ftree");
}

}  // namespace
}  // namespace ibkit::opensm
