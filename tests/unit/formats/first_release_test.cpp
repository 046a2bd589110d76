#include "fabric/formats/cable_list.h"
#include "fabric/formats/ibnetdiscover.h"
#include "fabric/plan/layout.h"
#include "fabric/routing/forwarding.h"
#include "firmware/restart_journal.h"
#include "net/record.h"
#include "performance/journal.h"
#include "report/comparison.h"
#include "results/record.h"
#include "support/support.h"
#include "system/job.h"
#include "system/reboot_ledger.h"

namespace ibkit::test {
namespace {

std::string stored(const std::string& name) { return Files(IBKIT_TESTS "/formats/1/").read(name).value(); }

TestHost::Tree stored_on_host(const Strings& paths) {
    TestHost::Tree tree{{"/proc/sys/kernel/random/boot_id", "second-boot\n"}};
    for (const auto& path : paths) tree[path] = stored("host" + path);
    return tree;
}

// A later release may write more, but has to keep all that it read.
void expect_kept(const Json& old, const Json& written_again) {
    const Json now = written_again.flatten();
    const Json before = old.flatten();
    for (const auto& [place, value] : before.items()) {
        if (place != "/version" && place != "/format") {
            EXPECT_EQ(now.value(place, Json("lost")), value) << place;
        }
    }
}

TEST(FirstRelease, Snapshot) {
    const std::string text = stored("snapshot.json");
    Json old = Json::parse(text);
    const auto notes = fabric::parse_snapshot_notes(text, "file");
    EXPECT_EQ(notes.findings.at(0).message, old["findings"][0]["message"].get<std::string>());
    EXPECT_EQ(notes.tables.at(1).at(2), 4);
    for (const char* note : {"findings", "not_checked", "cables", "forwarding_tables"}) old.erase(note);
    expect_kept(old, Json::parse(fabric::render_snapshot(fabric::topology_of(fabric::parse_topology(text, "file")))));
}

TEST(FirstRelease, CableListAndTopologyFile) {
    const auto cables_in = [](const char* name) {
        const auto topology = fabric::topology_of(fabric::parse_topology(stored(name), name));
        Strings rows = lines(fabric::render_cable_list(topology, fabric::Names(topology, {})));
        std::ranges::sort(rows);
        return rows;
    };
    EXPECT_EQ(cables_in("topology.txt"), cables_in("snapshot.json"));
    EXPECT_EQ(cables_in("cables.csv").size(), 9U);
    EXPECT_EQ(fabric::topology_of(fabric::parse_topology(stored("cables.csv"), "file")).nodes.size(), 8U);
}

TEST(FirstRelease, Report) {
    const Json old = Json::parse(stored("report.json"));
    Json now = old;
    now["findings"] = Json::array();
    const Json previous = report::compare_reports(stored("report.json"), to_text(now), "file").previous;
    EXPECT_EQ(previous["verdict"], "fail");
    EXPECT_EQ(previous["differences"].size(), old["findings"].size());
}

TEST(FirstRelease, PerformanceJournal) {
    const std::string text = stored("journal.json");
    expect_kept(Json::parse(text), Json::parse(performance::Journal::parse(text, "file").render()));
}

TEST(FirstRelease, Records) {
    const std::string text = stored("host/var/lib/ibkit/records/host.json");
    expect_kept(Json::parse(text), Json::parse(render_records(parse_records(text, "file"))));
}

TEST(FirstRelease, RecordsOfEveryStageReadTheSameOnceWrittenAgain) {
    for (const char* run : {"sound", "faults", "failures"}) {
        const std::string again = render_records(parse_records(stored(cat("runs/", run, "/records.json")), run));
        EXPECT_EQ(render_records(parse_records(again, run)), again);
    }
}

TEST(FirstRelease, AwaitedCanaries) {
    const auto notes = parse_records(stored("host/var/lib/ibkit/records/canaries.json"), "file");
    EXPECT_EQ(notes.at(0).data.awaited_canaries.at("node02").at(0).pci_address, "0000:41:00.0");
}

TEST(FirstRelease, OpenRestarts) {
    const std::string path = "/var/lib/ibkit/rollout/switches.json";
    const TestHost machine(stored_on_host({path}));
    firmware::store_open_restarts(machine.host(), "copy", firmware::load_open_restarts(machine.host(), "switches"));
    expect_kept(Json::parse(stored("host" + path)),
                Json::parse(machine.files().read("/var/lib/ibkit/rollout/copy.json").value()));
}

TEST(FirstRelease, IpoibRecord) {
    const std::string path = "/var/lib/ibkit/ipoib/ib0";
    const TestHost machine(stored_on_host({path}));
    const Strings old = lines(stored("host" + path));
    EXPECT_TRUE(mentions(net::read_record(machine.host(), "ib0").value().text(), {old.begin() + 1, old.end()}));
}

TEST(FirstRelease, RebootLedger) {
    const TestHost machine(stored_on_host({"/var/lib/ibkit/reboot/driver"}));
    const RebootLedger ledger(machine.host(), "driver");
    EXPECT_TRUE(ledger.is_futile("the driver is old"));
    EXPECT_TRUE(ledger.is_futile("the card needs a power cycle"));
    EXPECT_EQ(RebootLedger::reasons_of_this_boot(machine.host()), Strings{"the firmware is pending"});
}

TEST(FirstRelease, Job) {
    const TestHost machine(
        stored_on_host({"/run/ibkit/jobs/burn/status", "/run/ibkit/jobs/burn/out", "/run/ibkit/jobs/burn/err"}));
    const Output output = Job(machine.host(), "burn").collect();
    EXPECT_EQ(output.status, 3);
    EXPECT_EQ(output.error_summary(), "stopped at its time limit: half done | no answer");
}

TEST(LaterRelease, ItsLedgerIsNotTakenForNone) {
    const TestHost machine(TestHost::Tree{{"/var/lib/ibkit/reboot/driver", "ibkit reboot ledger 2\n"}});
    EXPECT_TRUE(mentions(refusal([&] { RebootLedger(machine.host(), "driver"); }), {"later release", "Update"}));
}

}  // namespace
}  // namespace ibkit::test
