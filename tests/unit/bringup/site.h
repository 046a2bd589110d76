#pragma once

#include <set>

#include "bringup/planner.h"
#include "results/record.h"
#include "support/support.h"

namespace ibkit::bringup {

// A server, as far as the planner can tell.
struct Server {
    bool has_infiniband = true, has_card = true;
    bool old_driver = false, old_firmware = false, needs_reboot = false, old_repository = false;
    std::string psid = "MT_1", address = {}, guid = {}, hostname = {};
    Json variables = Json::object();

    bool is_unreachable = false, burn_fails = false, dies_in_reboot = false, loses_link = false;
    bool is_slow = false, fails_checks = false, flaps_in_soak = false;
    bool drained_by_operator = false, drain_fails = false, drain_loses_connection = false;

    size_t busy_for = 0;  // seconds of an upgrade's waiting, after which its job ends
    bool is_drained = false, loses_rate = false, manager_stays_down = false, resume_fails = false;
    Strings rdma_jobs = {};
    int rate_gbps = 200;
    std::string manager_state = {};  // of its OpenSM, if it has one

    bool has_link = true;
    std::vector<char> cabling{'a'};  // for mlx5_0, mlx5_1 and so on: the letter of its fabric, or '-' without a link
    bool cannot_scan = false;
    bool is_socket_direct = false;                  // its devices are the halves of one card
    std::string routing_engine = {};                // of its OpenSM, which is then master wherever it has a link
    std::map<std::string, Strings> snapshots = {};  // by path: the ports in it

    std::string guid_of(size_t card) const { return card == 0 ? guid : cat(guid.substr(0, 17), card); }
    Json last_scan = Json::object();  // that the command ibkit takes
    bool has_command = false;
    std::map<std::string, std::vector<Record>> files = {};  // of ib_record, by scope
};

// Stands in for Ansible, the playbooks and the modules. It keeps the servers' state, and logs what is done to them.
class Site : public Caller {
  public:
    // n1, n2 and so on, with drain and resume tasks.
    explicit Site(size_t count);

    std::map<std::string, Server> servers;
    Json variables = Json::object(), groups = Json::object();
    Strings limit, tags{"all"}, skip_tags, cluster;
    bool check_mode = false;
    std::string interrupted_at;                    // the step before which the user presses Ctrl-C
    std::map<std::string, Strings> on_the_fabric;  // the names that a scan finds, with their adapters' GUIDs
    bool old_switch = false, switch_fails = false, has_master = true, scan_fails = false;
    std::set<char> masterless;
    std::set<char> locked;                 // fabrics that answer only with an M_Key
    std::set<char> hiccups;                // fabrics whose next scan does not finish
    char fatal_fabric = ' ';               // its switch does not survive an update. That of 'a' is `old_switch`
    std::map<char, Json> scan_results;     // by fabric: what its scans return besides
    std::map<char, Strings> names_on;      // by fabric: its devices' names
    std::map<std::string, Json> outcomes;  // by module: what it returns instead, unless it is a dry run
    bool drain_defers = true;              // otherwise the drain tasks wait for the jobs
    size_t steps_left = SIZE_MAX;          // until the run is killed; a host's change counts as several
    std::function<void()> each_turn;       // of an upgrade
    std::function<void(const std::string&)> each_step;  // before it
    std::string process;                                // of the last job
    Strings running;                                    // the other processes on the controller
    Strings lost_jobs;                                  // that a workflow does not get to run

    void play(const std::string& playbook);
    // Each stage as a job of its own, with the artifacts handed on. `between` runs after each.
    void run_workflow(const std::function<void(const std::string&)>& between = {});

    // Of the last job or workflow: "drain", "driver", "burn", "reboot", "configure", "check", "load", "soak" and
    // "resume".
    std::string done_to(const std::string& host) const;
    Strings log;                                // "HOST WHAT", in order
    std::map<std::string, Json> options;        // of the last real call, by module
    std::map<std::string, Strings> play_hosts;  // by step, of its last play that had any
    std::string output;                         // the warnings and the closing lines
    Json serial;                                // of the last play that had any
    bool failed = false;
    size_t waited = 0, most_drained = 0, tasks_run = 0;  // by upgrades; a task counts once for each host of its play
    struct FabricCall {
        std::string host;
        char fabric;
        Call call;
        Strings baseline;  // the ports in the snapshot that `since` names
    };
    std::vector<FabricCall> fabric_calls;          // of ib_fabric and the rollouts, but for reads of files
    std::map<std::string, Strings> own_snapshots;  // the controller's

    // Of the last report.
    std::vector<Record> records() const { return read_record_list(options.at("ib_report").at("records")); }
    Record record(const std::string& host, const std::string& stage) const;

  private:
    ModuleResult make(const Call& call, const std::optional<std::string>& host) override;
    char fabric_of(const std::string& host, const Json& given) const;
    Json scan(const std::optional<std::string>& host, const Call& call);
    Json copy_files(const std::string& host, const Call& call);
    Json inventory() const;
    Json variables_of(const std::string& host, const Json& names) const;
    Json run_module(const std::string& host, const Call& call);
    Json facts_of(const std::string& host) const;
    Json preview(const std::string& host, const std::string& label, bool is_done) const;
    Json keep_records(const std::string& host, const Json& given);
    Json set_up_command(const std::string& host, const Call& call);
    Json plan_pairs(const Json& given);
    Json plan_soak(const Json& given);
    Json update_switch(const Call& call);
    Json report(const Json& given);

    bool step(const std::string& name, size_t batch = 0);
    Json order_of(const std::string& host) const;
    void reply(const std::string& host, const Json& content) const;
    bool visit(const std::string& host, const std::string& task);
    void visit_all(const std::string& task);
    bool drain(const std::string& host);
    void drain_all();
    void change(const std::string& host);
    void resume_all();
    void roll_out(const std::string& stage);
    void run_stage(const std::string& stage);
    bool is_killed();
    void ask(const std::string& host);
    bool take_turn(size_t window);
    void upgrade();

    test::TestHost controller_;
    Mailbox mailbox_;
    std::string playbook_;
    Json next_play_, last_result_, artifacts_ = Json::object();
    Strings lost_, paired_;
    bool is_over_ = false, in_workflow_ = false;
};

}  // namespace ibkit::bringup
