#pragma once

#include "bringup/mailbox.h"
#include "bringup/variables.h"
#include "results/record.h"

namespace ibkit::bringup {

// Only a host that is `in_run` is ever changed. Besides those, only references are loaded, drained or resumed: see
// references.h.
enum class Standing : uint8_t { in_run, outside_limit, maintenance, no_infiniband, reference };

enum class Drain : uint8_t {
    none,
    left_earlier,  // by another run
    attempted,     // the drain tasks began, and did not get through
    drained,
    found_drained,  // by somebody else, so it is not ours to resume
};

using CanaryPorts = std::vector<RecordData::CanaryPort>;
using Canaries = std::map<std::string, CanaryPorts>;  // the ports that each had up

// A port of a physical function, from ib_facts.
struct PortFacts {
    RecordData::CanaryPort place;
    bool is_cluster_port = false;
    std::string state, guid;
    std::string physical_port = {};  // the same for both halves of a Socket Direct card; empty if it is not known

    bool has_link() const { return is_cluster_port && !state.empty() && state != "down"; }
};

// A physical function, from ib_facts. What is not known is empty.
struct AdapterFacts {
    std::string name, pci_address, psid, firmware_version;
};

// What the job knows of one host. The fabric as a whole is the host without a name, and has only records.
struct ClusterHost {
    std::string name;
    Variables variables = {};
    Json facts = {};  // of ib_facts; null if the host was not read
    ModuleResults dry_run = {};
    std::map<std::string, Record> records = {};  // by stage
    std::string run = {};                        // that those records are of

    // What keeps the host out of the job's stages. The first of them records it.
    std::string objection = {};
    bool is_unreachable = false;

    Drain drain = Drain::none;
    bool has_drain_note = false;
    Strings drained_for = {};           // the stages of the runs that left it drained, which it has yet to pass
    std::string drained_by = {};        // the process that wrote its note, when the host was read
    Canaries awaited = {}, noted = {};  // the canaries that it waits for, and those that its note names
    Strings reboot_reasons = {};
    bool disturbed = false;  // its driver or cards have changed, or it has rebooted, since it was read
    bool rebooted = false;

    bool was_read() const { return !facts.is_null(); }
    // Keeps the old ones if the module has failed.
    void take_facts(const ModuleResult& result);
    std::vector<PortFacts> ports() const;
    std::vector<AdapterFacts> adapters() const;
    // Its host name, and its GUIDs.
    Strings own_names() const;
    Strings infiniband_guids() const;
    CanaryPorts linked_ports() const;
    // Those of `had` that have no link now. One that has become an Ethernet port has lost nothing.
    Strings lost_links(const CanaryPorts& had) const;
    // Also a card that has no driver yet.
    bool has_infiniband() const;
    // Or is asked to switch a port to it. No other host gets a driver, a burn or a reboot.
    bool wants_infiniband() const;
    // What it has, or is about to get.
    Claims claims() const;
    std::vector<InterfaceRow> interfaces() const;

    const Record* find(const std::string& stage) const;
    Record* find(const std::string& stage) { return records.contains(stage) ? &records[stage] : nullptr; }
    bool has_failed() const;
};

// The call whose result ClusterHost::take_facts takes.
Call read_facts(const ClusterHost& host);
// The options of ib_host_check that are about the host alone.
Json host_check_options(const ClusterHost& host);

// The hosts of a job. Each is loaded when it is first asked for, so that a step for a few hosts costs only that.
class Cluster {
  public:
    struct Member {
        std::string name;
        Standing standing = Standing::in_run;
        bool is_lost = false;  // Ansible runs no further task for it
    };

    Cluster(const Mailbox& mailbox, const std::vector<Member>& members);

    // In the inventory's order.
    const std::vector<Member>& members() const { return members_; }
    bool has(const std::string& name) const { return positions_.contains(name); }
    Member& member(const std::string& name) { return members_[positions_.at(name)]; }
    bool is(const std::string& name, Standing standing) const {
        return has(name) && members_[positions_.at(name)].standing == standing;
    }
    void add(const Member& member);
    Strings names(Standing standing) const;

    ClusterHost& host(const std::string& name);
    ClusterHost& fabric() { return host(""); }
    std::vector<ClusterHost*> in_run();
    std::vector<ClusterHost*> in_run_and_references();

    void save() const;

  private:
    const Mailbox& mailbox_;
    std::vector<Member> members_;
    std::map<std::string, size_t> positions_;
    std::map<std::string, ClusterHost> loaded_;
};

}  // namespace ibkit::bringup
