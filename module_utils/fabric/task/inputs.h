#pragma once

#include "fabric/checks/counter_checks.h"
#include "fabric/formats/topology_file.h"
#include "fabric/known_hosts.h"
#include "fabric/partitions/wanted_keys.h"
#include "options/ib_fabric.h"
#include "system/host.h"

namespace ibkit::fabric {

// The snapshot in `since`, or else the one that this scan replaces, if that has something to hand on.
struct EarlierScan {
    EarlierScan(Topology snapshot, const NameMap& names);

    Baseline counters;
    NamedFabric fabric;  // with what it remembers as lost
};

// The user's files, all read before the first packet is sent.
struct Inputs {
    Inputs(const Host& host, const IbFabricOptions& options,
           const std::function<void(std::string_view)>& source_read = {});

    NameMap name_map;
    std::optional<EarlierScan> earlier;
    KnownHosts hosts;
    std::optional<CablePlan> cables;  // a plan whose labels wait for the scan
    std::optional<NamedFabric> plan;
    bool plan_is_of_other_fabrics = false;
    Strings absent_parts;  // of the plan, which were left out without one_of_several
    std::optional<Topology> source;
    std::vector<UnusedSheet> unused_sheets;  // of the source
    std::optional<partitions::WantedKeys> wanted_keys;
    Strings unread, read_as, warnings;
};

}  // namespace ibkit::fabric
