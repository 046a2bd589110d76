#pragma once

#include <set>

#include "bringup/cluster.h"
#include "bringup/stages/upgrade_state.h"

namespace ibkit::bringup {

// What a job is, as its start found it. A job is one playbook: the whole bring-up, or one stage.
struct JobSettings {
    std::string playbook = {};
    Strings stages = {};          // that it runs
    Strings skipped_stages = {};  // that it has, but tags leave out
    bool check_mode = false;
    bool in_workflow = false;  // it is one of AWX's jobs, the last of which is the report
    bool leaves_adapters = false;
    bool is_partial = false;   // --limit leaves out a part of the cluster
    bool is_narrowed = false;  // the inventory has hosts outside the run, which may be on the fabric
    bool is_subset = false;    // infiniband_hosts leaves out hosts that would otherwise be the cluster's
    bool skips_report = false;
    std::string working_folder = {};
    std::string process = {};        // that runs the playbook, in words
    std::string report_folder = {};  // a partial run has its own, so that it replaces nothing of the whole cluster's
    Strings subnet_managers = {}, host_manager = {}, infiniband_group = {};  // the groups
    bool has_manager_group = false;
    size_t inventory_size = 0;
    Strings maintenance = {};

    bool is_nightly() const { return playbook == "health" && !in_workflow; }
    bool is_return() const { return playbook == "return_to_service"; }
    bool starts_a_run() const { return playbook == "bringup" || playbook == "check" || is_return(); }
    // Then hosts' failures are only recorded, and drained hosts wait for the end.
    bool report_follows() const { return playbook == "bringup" || in_workflow || is_return(); }
    bool writes_a_report() const {
        return !skips_report && (playbook == "bringup" || playbook == "report" || is_nightly() || is_return());
    }
    bool may_be_sliced() const { return playbook == "prepare" || playbook == "configure"; }
    bool runs(const std::string& stage) const { return has_item(stages, stage); }
    bool reboots_unprepared() const { return runs("reboot") && has_item(skipped_stages, "prepare"); }
};

// Hosts that change one batch after the other.
struct HostRollout {
    std::vector<Strings> batches = {};
    std::vector<Strings> canaries = {};  // of the first batches: those that other hosts wait for
    size_t started = 0;                  // batches
    size_t burning = 0;                  // hosts that have an image
    Strings failed_burns = {};
    std::string stop = {};  // why no further batch goes
};

// The hosts of the play that follows a step. The lookup `planned` reads it.
struct Play {
    std::string step = {};
    Strings hosts = {};
    std::vector<size_t> serial = {};
    Strings outside = {};  // hosts to read by delegation
};

// A host's port that a fabric can be reached through. Without a GUID, the host chooses one.
struct ScanPort {
    std::string host = {}, device = {};
    int port = 0;
    std::string guid = {};
    bool is_keyless = false;  // its fabric may be a stranger's, and answers without our M_Key

    std::string text() const { return HostPort{host, device, port}.text(); }
};

// See fabrics.h.
struct Fabric {
    int number = 1;
    Strings ports = {};       // the GUIDs of the adapters' ports that were last found on it
    std::string burner = {};  // see stages/rollout_ways.h
    ScanPort way = {};        // once this job has found one
};

struct RolloutWay {
    int fabric = 1;
    ScanPort from = {};
    bool has_master = true;
    Strings names = {};   // of the devices that the variables name, those that are on this fabric
    bool is_ours = true;  // otherwise only named devices are written
    bool is_begun = false;
};

// See stages/soak.h.
struct SoakState {
    struct Before {
        std::set<std::string> findings = {};  // each as its check and its ends
        size_t unlisted = 0;                  // for which the result had no room
    };
    bool has_begun = false;
    std::map<int, Before> before = {};  // by fabric: what the scan before the soak found
};

// What one step leaves for the next.
struct JobState {
    JobSettings settings = {};
    VariableTable run_table = {}, host_table = {};
    std::string run = {};
    std::string refusal = {};  // of the input
    std::string manager = {};
    std::string absent_manager = {};  // that `manager` stands in for
    bool uses_manager = false;
    Strings unplaced_maintenance = {};  // names that only a scan can still find
    Strings plan_read_as = {};          // in a dry run
    std::string stage = {};             // that is under way
    Strings references = {};            // that are in use: see references.h

    std::string ordering_step = {};
    Strings ordered = {};  // the hosts that have an order of that step
    Play play = {};
    HostRollout rollout = {};
    Canaries canary_ports = {};  // of the canaries that other hosts wait for

    std::string scan_guid = {};  // the port of the manager host's own OpenSM
    std::vector<Fabric> fabrics = {};
    Strings managers_ports = {};                         // on which our subnet managers are known to run
    std::map<std::string, Strings> recalled_guids = {};  // of the subnet managers that could not be read
    bool has_recalled = false, has_unreached = false;
    std::map<std::string, std::map<std::string, std::string>> uploads = {};  // by host and variable
    bool has_scanned = false;
    Strings tried_steps = {};               // of the stage firmware: those whose input the stage check found good
    Json firmware_trials = Json::object();  // by step
    std::vector<RolloutWay> rollout_ways = {};
    bool drops_links = false;
    Json routes = Json::array();  // ib_perf_plan's `fabrics`
    bool lacks_pairs = false, awaits_pairs = false;
    size_t timetables = 0;  // that the current play has yet to run
    bool wants_counters = false;
    SoakState soak = {};
    UpgradeState upgrade = {};
    Strings summary = {};
    bool fails = false;
};

// One call of the planner.
class Job {
  public:
    Job(const Mailbox& mailbox, Caller& caller);
    void save();

    JobState state;
    JobSettings& settings = state.settings;
    Cluster cluster;
    Caller& caller;
    size_t batch = 0;                        // whose turn it is, in a rollout
    std::map<std::string, Replies> replies;  // to the step before, by host
    Json result = Json::object();            // of the task

    const Variables& variables();
    // One of the run's variables as that host has it, if it has. Without a host, as the run has it.
    Json variable_of(const std::string& host, const char* name);
    // Any variable of a host that is not in the run, unchecked; null if it has none.
    Json host_variable(const std::string& host, const char* name);
    // A user's path on the controller, made absolute. It starts where the user is, not where the playbook lies.
    std::string local_path(const std::string& path) const;
    // Its infiniband_exclude_devices, as the module's option of that name.
    Json exclusions_of(const std::string& host, const char* option);
    // Sends those of the variables' files that the host does not have yet.
    ModuleResult upload(const std::string& host, const std::vector<const char*>& names);
    std::optional<std::string> uploaded(const std::string& host, const char* name);
    // These pass on the call's warnings.
    ModuleResult on_host(const std::string& host, const Call& call);
    ModuleResult on_manager(const Call& call) { return on_host(state.manager, call); }
    void warn(const std::string& message);

    // Gives the host an order, and a place in the next play.
    void order(const std::string& host, const Order& order);
    // What the host's tasks in the next play loop over: batches of a rollout, or timetables.
    void set_loop(const std::string& host, size_t first, size_t count) const;
    // The hosts that have got through all stages before the one under way.
    std::vector<ClusterHost*> hosts_in_stage();
    // The host's record of the stage under way.
    Record& record(ClusterHost& host);
    // The fabric's, anew.
    Record& new_fabric_record(const std::string& stage);
    void fail(ClusterHost& host, const std::string& message, RecordStatus status = RecordStatus::failed);
    void fail(ClusterHost& host, const ModuleResult& failure);
    // Whether the host has replied to `task`, and none of its tasks has failed. If not, the host fails.
    bool got_through(ClusterHost& host, const Replies& replies, const std::string& task);

    // On every fabric.
    bool lacks_master();
    // Then the hosts' checks and the measurements are left out.
    bool is_halted();

  private:
    Job(const Mailbox& mailbox, Caller& caller, const Json& stored);

    const Mailbox& mailbox_;
    std::optional<Variables> variables_;
    std::map<std::pair<std::string, std::string>, Json> variables_by_host_;
};

}  // namespace ibkit::bringup
