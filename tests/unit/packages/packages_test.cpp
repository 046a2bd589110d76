#include <random>

#include "packages/apt.h"
#include "packages/dependencies.h"
#include "packages/dnf.h"
#include "packages/keys.h"
#include "packages/vendor_layout.h"
#include "support/support.h"

namespace ibkit::test {
namespace {
using namespace packages;

TEST(Keys, SurviveArmourAtEveryLength) {
    std::mt19937 random(3);
    std::string key = "\x99";
    for (int length = 0; length < 200; ++length) {
        key += static_cast<char>(random());
        EXPECT_EQ(read_public_keys(armour(key), "k"), Strings{key});
    }
}

TEST(Keys, AreFoundAmongCommentsHeadersAndCarriageReturns) {
    std::string first = armour("\x99one");
    first.insert(first.find('\n') + 1, "Version: GnuPG v2\n");
    const std::string file = join(split(cat("Our keys\n", first, "\nand\n", armour("\xc6two")), '\n'), "\r\n");
    EXPECT_EQ(read_public_keys(file, "k"), (Strings{"\x99one", "\xc6two"}));
}

TEST(Keys, AWebPageOrHalfAKeyIsRefused) {
    for (const std::string& content : Strings{"<html>Not found</html>", "", armour("\x99one").substr(0, 45)}) {
        EXPECT_TRUE(mentions(refusal([&] { read_public_keys(content, "http://mirror/key"); }), {"http://mirror/key"}));
    }
}

TEST(VendorLayout, FollowsTheHostsOsAndCpu) {
    const auto url = [](Stack stack, const char* version, const Os& os) {
        return repository_url({stack, version, "http://m/"}, os);
    };
    const Os rocky{"rocky", "9.5", OsFamily::redhat, "", "x86_64"};
    const Os ubuntu{"ubuntu", "24.04", OsFamily::debian, "", "aarch64"};
    EXPECT_EQ(url(Stack::mlnx_ofed, "latest", rocky), "http://m/mlnx_ofed/latest/rhel9.5/x86_64/");
    EXPECT_EQ(url(Stack::doca, "2.9.1", rocky), "http://m/doca/2.9.1/rhel9.5/x86_64/");
    EXPECT_EQ(url(Stack::doca, "latest-3.2-LTS", rocky), "http://m/doca/latest-3.2-LTS/rhel9/x86_64/");
    EXPECT_EQ(url(Stack::mlnx_ofed, "latest", ubuntu), "http://m/mlnx_ofed/latest/ubuntu24.04/aarch64/");
    EXPECT_EQ(url(Stack::doca, "latest", ubuntu), "http://m/doca/latest/ubuntu24.04/arm64-sbsa/");
}

TEST(VendorLayout, AMirrorsKeysAreLookedForOnTheMirrorOnly) {
    for (const Stack stack : {Stack::mlnx_ofed, Stack::doca}) {
        const Strings keys =
            key_candidates({stack, "latest", "http://m"}, {"debian", "12.5", OsFamily::debian, "", "x86_64"});
        EXPECT_FALSE(keys.empty());
        for (const auto& key : keys) EXPECT_TRUE(key.starts_with("http://m/")) << key;
    }
}

TEST(VendorLayout, TheOldDefaultKeyIsFetchedOverHttps) {
    EXPECT_TRUE(
        with_secure_scheme("http://www.mellanox.com/downloads/ofed/RPM-GPG-KEY-Mellanox").starts_with("https://"));
    EXPECT_EQ(with_secure_scheme("http://m/key"), "http://m/key");
}

TEST(Apt, ReadsWhatASimulationWouldDo) {
    EXPECT_EQ(parse_apt_simulation("Reading package lists...\nRemv old [1]\nInst a [1.0] (2.0 Site:stable [amd64])\n"
                                   "Conf a (2.0 Site:stable [amd64])\nConf half (3 Site [all])\n"),
              (std::vector<PackageChange>{{"old", ""}, {"a", "2.0"}, {"half", "3"}}));
}

TEST(Apt, WhatItWouldRemoveOrPurgeIsNamed) {
    Plan plan;
    warn_of_removals(plan, {parse_apt_simulation("Inst a (2 Site [all])\n"), {}});
    EXPECT_TRUE(plan.warnings.empty());
    warn_of_removals(plan, {parse_apt_simulation("Remv mpi [1]\nPurg slurm [2]\nInst a (2 Site [all])\n"), {}});
    EXPECT_TRUE(mentions(plan.warnings.at(0), {"removed: mpi, slurm."}));
}

TEST(Apt, AdvisesOnAWeakKeyAndOnANewOrigin) {
    const auto fault = [](const std::string& line) { return index_fault({100, "", line}).value_or(""); };
    EXPECT_TRUE(mentions(fault("E: Repository 'm' changed its 'Origin' value"), {"--allow-releaseinfo-change"}));
    EXPECT_TRUE(mentions(fault("W: OpenPGP signature verification failed: Policy rejected"), {"too weak"}));
}

TEST(Apt, AFailedFetchIsAFaultThoughAptExitsWithZero) {
    EXPECT_TRUE(index_fault({0, "", "W: Failed to fetch http://m/InRelease  Connection refused\n"}));
    EXPECT_FALSE(index_fault({0, "", "W: Download is performed unsandboxed as root\n"}));
}

TEST(Dnf, ReadsATransactionWithWrappedRows) {
    EXPECT_EQ(parse_dnf_transaction(" Package  Arch  Version  Repository  Size\n"
                                    "Installing:\n"
                                    " kmod-mlnx-ofa_kernel\n"
                                    "       x86_64 24.10-OFED.24.10.1.1.4.1 infiniband 1.9 M\n"
                                    "     replacing  rdma.x86_64 1-1\n"
                                    "Installing dependencies:\n"
                                    " tiny noarch 1-1 baseos 900  \n"
                                    "Removing dependent packages:\n"
                                    " openmpi x86_64 4-1 @appstream 9 M\n"
                                    "\nTransaction Summary\nInstall  2 Packages\n"),
              (std::vector<PackageChange>{
                  {"kmod-mlnx-ofa_kernel", "24.10-OFED.24.10.1.1.4.1"}, {"tiny", "1-1"}, {"openmpi", ""}}));
}

TEST(Dnf, GetsOneVersionALineFromDnf5WhichAddsNoNewline) {
    TestHost machine;
    machine.add_tool("dnf", [](const Strings& argv) {
        const auto option = std::find(argv.begin(), argv.end(), "--queryformat");
        if (option == argv.end()) return Output{};
        const auto row = [&](const char* version) { return replaced(option[1], "%{version}-%{release}", version); };
        return Output{0, row("1-1") + row("2-1")};
    });
    EXPECT_EQ(open_dnf(machine.host(), false)->available_versions("mstflint"), (Strings{"1-1", "2-1"}));
}

}  // namespace
}  // namespace ibkit::test
