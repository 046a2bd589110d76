#pragma once

#include "ansible/json.h"
#include "results/duplicates.h"
#include "results/not_checked.h"
#include "results/soak_figures.h"
#include "results/version_row.h"

// A record is what one stage of a bring-up has to say of one host, or of the fabric. docs/bringup.md describes them.
namespace ibkit {

inline constexpr int kRecordsVersion = 1;

// An item of ib_ipoib's `interfaces`.
struct InterfaceRow {
    std::string name;
    Strings addresses = {};  // with their prefix lengths
    bool absent = false;     // it was to be removed, and has none of what follows
    std::string mode = {}, backend = {};
    int mtu = 0;
    bool waiting = false;
    Strings members = {};  // of a bond
};

// ib_host_check's `installed`.
struct InstalledVersions {
    struct Adapter {
        std::string name;
        std::optional<std::string> pci_address = {}, psid = {}, firmware_version = {};
    };
    std::optional<std::string> kernel = {}, module = {}, driver = {};
    std::vector<Adapter> devices = {};
};

struct MasterManager {
    std::string name, guid;
    int priority = 0;
};

struct FabricSize {
    size_t switches = 0, adapters = 0, links = 0;
};

struct AcknowledgedFinding : Finding {
    std::string reason = {};
};

// What is printed on the plug in a port.
struct PlugLabel {
    FabricEnd end;
    std::string part_number = {}, serial_number = {};
};

struct MeasuredPair {
    HostPort server, client;
    std::optional<double> gbps = {}, floor_gbps = {}, latency_us = {}, latency_p99_us = {};
    bool ok = true;
    std::string error = {};
    std::optional<double> round = {};
    std::optional<std::string> server_leaf = {}, client_leaf = {};
    bool shared_link = false;
};

enum class MeasuredStatus : uint8_t { good, slow, untested, unknown };
constexpr auto names_of(MeasuredStatus /*type*/) { return std::array{"good", "slow", "untested", "unknown"}; }

struct MeasuredPort {
    HostPort port;
    std::string leaf = {};
    std::optional<double> gbps = {}, latency_us = {};
    MeasuredStatus status = MeasuredStatus::unknown;
};

// What a stage found and did. Each stage sets a few of these.
struct RecordData {
    Changes changes = {};
    std::vector<VersionRow> versions = {};
    std::vector<CardRow> cards = {};
    Findings findings = {};
    Strings skipped = {};  // lines that follow "Not checked:", each "What (why)."
    Strings reboot_reasons = {};
    Strings addresses = {}, port_guids = {}, vf_guids = {};
    std::vector<InterfaceRow> interfaces = {};
    std::vector<NotChecked> not_checked = {};
    Strings checked = {};  // of a scan, as ib_fabric returns it; of a host's checks, those against the inventory
    std::optional<InstalledVersions> installed = {};
    bool stopped = false;            // a rollout's failures have stopped the run
    bool disturbed = false;          // the stage firmware wrote to the fabric's devices, or ClusterKit started
    bool adapters_left = false;      // a sliced job left the host's cards to a later job
    bool protocols_pending = false;  // a port's new protocol waits for a reboot
    // By canary: the ports that it had up. A host that waits for them keeps this, since a lost canary cannot.
    struct CanaryPort {
        std::string device, pci_address;
        int port = 0;
    };
    std::map<std::string, std::vector<CanaryPort>> awaited_canaries = {};

    // Of a scan or of measurements.
    std::optional<VerdictKind> verdict = {};
    size_t finding_count = 0;  // `findings` may be only the worst of these

    // Of a scan.
    std::optional<MasterManager> master = {};
    bool managers_known = false;  // a topology file does not tell them, so no `master` then means nothing
    std::optional<FabricSize> size = {};
    std::vector<AcknowledgedFinding> acknowledged = {};
    std::vector<PlugLabel> cables = {};
    Strings written = {};  // the snapshot comes first
    Strings read_as = {};  // how each of its files was read

    // Of measurements.
    std::vector<MeasuredPair> pairs = {};
    std::vector<MeasuredPort> ports = {};
    std::map<std::string, double> limits = {};
    std::optional<SoakFigures> soak = {};

    // Of the stage `scope`.
    Strings skipped_stages = {};              // that tags left out
    std::vector<Claims> outside_claims = {};  // they count for duplicates, but their hosts are not in the run
    Strings left_drained = {}, maintenance = {};
    bool partial = false;  // the run was for a part of the cluster

    // The rest of a module's result, for people who read the file. Nothing decides by it.
    std::map<std::string, Json> details = {};
};

// What one of several fabrics adds to a record.
struct FabricScan {
    int fabric = 1;      // its number, which it keeps from run to run
    HostPort from = {};  // the port that it was scanned from
    RecordData data = {};
};

// `blocked` means that an earlier stage had failed.
enum class RecordStatus : uint8_t { ok, failed, unreachable, blocked };
constexpr auto names_of(RecordStatus /*type*/) { return std::array{"ok", "failed", "unreachable", "blocked"}; }

struct Record {
    std::string run;  // the time at which the run started
    std::string stage;
    std::string host;  // empty for the fabric as a whole
    RecordStatus status = RecordStatus::ok;
    std::string message = {};
    RecordData data = {};
    std::vector<FabricScan> scans = {};  // if there are any, `data` has only what is of no one scan

    bool ok() const { return status == RecordStatus::ok; }
};

inline bool is_scan(const Record& record) { return has_item({"master", "discover", "health"}, record.stage); }

// Of a scan's record, whether it is of one fabric or of several.
std::vector<FabricScan> scans_of(const Record& record);
// Whether the scan went well, and found no master on any fabric.
bool lacks_master(const Record& scan);
// Where a fabric's files are, below the folder of the first one's: "" or such as "/fabric-2".
std::string subfolder_of_fabric(int number);

// These throw on a key or a name that is not known, at any depth: a misspelt `findings` must not read as a pass.
Record read_record(const Json& record);
std::vector<Record> read_record_list(const Json& records);

Json as_json(const Record& record);
Json as_json(const std::vector<Record>& records);

// The records in a stored file; none if there is no file. Throws on a format from a later release.
std::vector<Record> parse_records(const std::optional<std::string>& text, const std::string& path);
std::string render_records(const std::vector<Record>& records);

// `added` replaces records of the same host and stage. A record of the stage `check` from another run starts that
// run, and then the others are dropped. Records of other runs are left out. One without a run, of a host that could not
// be asked for it, joins this one.
// A caller that knows the run gives it as `run`, and then only that run's records are kept.
std::vector<Record> merge_records(std::vector<Record> stored, std::vector<Record> added, std::string run = "");

// From the records of the stage `check`, and the `outside_claims` of other hosts.
std::vector<Claims> claims_of(const std::vector<Record>& records);

}  // namespace ibkit
