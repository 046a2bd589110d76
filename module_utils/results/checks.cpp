#include "results/checks.h"

namespace ibkit {
namespace {

const std::vector<Check>& all_checks() {
    using enum Area;
    using enum Check::Trait;
    static const std::vector<Check> table{
        // The scan's. Causes that affect much come first.
        {"scan_unfinished", fabric, "Scan unfinished", of_scan},
        {"source_incomplete", fabric, "Source incomplete", of_scan},
        // The planner's, about what no scan saw.
        {"ports_unreached", fabric, "Ports that no scan reached", of_scan},
        {"ports_cut_off", fabric, "Ports cut off from their fabric", of_scan},
        {"fabric_gone", fabric, "Fabric without a link", of_scan},
        {"plan_part_missing", fabric, "Missing part of the plan", of_scan},
        // The scan's again.
        {"no_master", fabric, "No subnet manager", of_scan},
        {"master_unexpected", fabric, "Unexpected master subnet manager", of_scan},
        {"masters_several", fabric, "Several master subnet managers", of_scan},
        {"duplicate_guid", {}, "Duplicate GUID", of_scan | takes_host_out | blames_host},
        {"duplicate_lid", fabric, "Duplicate LID", of_scan},
        {"node_silent", fabric, "Silent node", of_scan | ends_are_cables | blames_host},
        {"node_missing", fabric, "Missing node", of_scan | ends_are_cables | blames_host},
        {"node_replaced", fabric, "Replaced node", of_scan | ends_are_cables | blames_host},
        {"link_swapped", fabric, "Swapped cables", of_scan | ends_are_cables | blames_host},
        {"link_miswired", fabric, "Miswired cables", of_scan | ends_are_cables | blames_host},
        {"link_missing", fabric, "Missing cable", of_scan | ends_are_cables | blames_host},
        {"switch_restarted", fabric, "Restarted switch", of_scan},
        {"route_loop", fabric, "Forwarding loop", of_scan},
        {"route_missing", fabric, "Missing routes", of_scan},
        {"credit_loop", fabric, "Credit loop", of_scan},
        {"pkey_mismatch", fabric, "Partition keys", of_scan | blames_host},
        {"route_broken", fabric, "Broken route", of_scan | ends_are_cables},
        {"link_not_active", fabric, "Link not active", of_scan | ends_are_cables | blames_host},
        {"link_degraded", fabric, "Degraded link", of_scan | ends_are_cables | blames_host},
        {"link_flapping", fabric, "Flapping link", of_scan | ends_are_cables | blames_host},
        {"counter_growth", fabric, "Errors on a link", of_scan | ends_are_cables | blames_host},
        {"cable_errors", fabric, "Cable errors", of_scan | ends_are_cables | blames_host},
        {"link_marginal", fabric, "Marginal link", of_scan | ends_are_cables | blames_host},
        {"switch_health", fabric, "Switch's fans, supplies or heat", of_scan},
        {"rail_crossed", fabric, "Crossed rails", of_scan | ends_are_cables | blames_host},
        {"route_imbalance", fabric, "Uneven routes", of_scan},
        {"manager_missing", fabric, "Missing subnet manager", of_scan},
        {"manager_unexpected", fabric, "Unexpected subnet manager", of_scan},
        {"counters_unread", fabric, "Counters unread", of_scan},
        {"uplinks_uneven", fabric, "Uneven uplinks", of_scan},
        {"cards_missing", fabric, "Fewer cards than like hosts", of_scan},
        {"cable_hot", fabric, "Hot cable", of_scan | ends_are_cables | blames_host},
        {"node_extra", fabric, "Extra node", of_scan | ends_are_cables},
        {"link_extra", fabric, "Extra cable", of_scan | ends_are_cables},
        {"counter_saturated", fabric, "Saturated counter", of_scan | ends_are_cables},
        {"firmware_mixed", fabric, "Mixed firmware", of_scan},
        {"nodes_unnamed", fabric, "Unnamed nodes", of_scan},
        {"duplicate_description", fabric, "Duplicate node description", of_scan},
        {"counter_total", fabric, "Counter total", of_scan | ends_are_cables},
        // ib_host_check's.
        {"modules", hosts, "Kernel modules", blames_host},
        {"driver", hosts, "Driver", blames_host},
        {"port_state", hosts, "Port state", blames_host},
        {"port_rate", hosts, "Port rate", blames_host},
        {"pcie", hosts, "PCIe link", inside_host | blames_host},
        {"gpudirect", hosts, "GPUDirect", blames_host},
        {"memory_registration", hosts, "Memory registration", inside_host | blames_host},
        {"memory_lock", hosts, "Memory lock limit", blames_host},
        {"address", hosts, "IPoIB address", inside_host | blames_host},
        {"peer", hosts, "Ping over IPoIB", inside_host},
        // The nightly check's, against the inventory.
        {"driver_drift", hosts, "Driver not as asked"},
        {"firmware_drift", hosts, "Firmware not as asked", inside_host},
        {"ipoib_drift", hosts, "IPoIB not as asked"},
        {"vf_drift", hosts, "VFs not as asked"},
        {"tuning_drift", hosts, "Tuning not as asked"},
        {"drift_unknown", hosts, "Not compared with the inventory"},
        // The measurements'.
        {"no_active_port", performance, "No active port", blames_host},
        {"host_lost", performance, "Host lost"},
        {"handshake_blocked", performance, "Handshake blocked"},
        {"test_failed", {}, "Test failed", blames_host},
        {"slow_cable", performance, "Slow cable", ends_are_cables | blames_host},
        {"slow_port", performance, "Slow port", ends_are_cables | blames_host},
        {"slow_slot", performance, "Slow PCIe slot", inside_host | blames_host},
        {"slow_host", performance, "Slow host", inside_host | blames_host},
        {"slow_rail", performance, "Slow rail"},
        {"slow_switch", performance, "Slow switch", ends_are_cables},
        {"slow_everywhere", performance, "Slow everywhere"},
        {"slow_unexplained", performance, "Slow, cause unknown", ends_are_cables},
        {"slow_at_times", performance, "Slow at times"},
        {"link_rate", performance, "Link rate", ends_are_cables | blames_host},
        {"latency", performance, "Latency", blames_host},
        {"not_measured", {}, "Not measured"},
        {"clusterkit_bandwidth", clusterkit, "ClusterKit bandwidth", blames_host},
        {"clusterkit_latency", clusterkit, "ClusterKit latency", blames_host},
        {"clusterkit_floor", clusterkit, "ClusterKit floor", blames_host},
        // The updates'.
        {"firmware_failed", firmware, "Update failed", blames_host},
        {"firmware_pending", firmware, "Update not yet active"},
        {"firmware_waiting", firmware, "Update waiting"},
        {"firmware_uncovered", firmware, "No firmware image"},
        {"firmware_unreadable", firmware, "Firmware unreadable"},
        {"firmware_unknown", firmware, "Firmware unknown"},
        {"firmware_remark", firmware, "Remark on an update"},
        {"switch_commands", firmware, "Switch commands"},
        // The run's own.
        {"input_refused", hosts, "Input refused"},
        {"unreachable", hosts, "Unreachable", takes_host_out},
        {"stage_failed", {}, "Stage failed", takes_host_out},
        {"stage_missing", {}, "Stage missing", takes_host_out},
        {"duplicate_address", hosts, "Duplicate address", takes_host_out | blames_host},
        {"shared_vf_guids", hosts, "Shared VF GUIDs"},
        {"reboot_pending", hosts, "Reboot pending"},
        {"would_change", hosts, "A real run would change the cluster"},
        {"nothing_checked", hosts, "Nothing checked"},
        {"fabric_not_scanned", {}, "Fabric not scanned"},
        {"more_findings", {}, "More findings"},
    };
    return table;
}

}  // namespace

size_t rank_of_check(std::string_view name) {
    return std::ranges::find(all_checks(), name, &Check::name) - all_checks().begin();
}

Check check_named(std::string_view name) {
    const size_t rank = rank_of_check(name);
    return rank < all_checks().size() ? all_checks()[rank] : Check{name, {}, name};
}

Strings names_of_checks(Check::Trait trait) {
    Strings names;
    for (const Check& check : all_checks()) {
        if (check.is(trait)) names.emplace_back(check.name);
    }
    return names;
}

}  // namespace ibkit
