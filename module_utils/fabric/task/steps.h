#pragma once

#include "ansible/task.h"
#include "fabric/checks/matching.h"
#include "fabric/mad/prober.h"
#include "fabric/task/memory.h"

namespace ibkit::fabric {

// The source, which this takes out of `inputs`, or else a scan.
Topology read_or_scan(const Request& request, Inputs& inputs, bool managers_only);

// Acknowledges all findings of the devices in maintenance. The result says what their names mean.
void acknowledge_maintenance(Json& result, Request& request, const NamedFabric& fabric, const Inputs& inputs);

// The GUIDs of the adapters' ports.
Strings reached_ports(const Topology& topology);
// Leaves in `inputs` only the parts of the plan that are on this fabric. The result says which those are.
void narrow_plan(Json& result, const NamedFabric& fabric, Inputs& inputs);
// The same, if the plan itself shows that its other parts are other fabrics.
void narrow_plan_if_of_several(Task& task, const NamedFabric& fabric, Inputs& inputs);
// Warns of acknowledgements that cover nothing, or returns them if they may be meant for another fabric.
void note_unused_acknowledgements(Task& task, const IbFabricOptions& options, const Request& request);

// After check_routing, which learns the size of the switches' key tables.
void check_rails_and_partitions(NamedFabric& fabric, Assessment& assessment, const Inputs& inputs,
                                const std::optional<Matching>& matching, Prober* prober);
// The cabling, what is gone, the links' health and the counters.
void check_fabric(Assessment& assessment, const Inputs& inputs, const std::optional<Matching>& matching,
                  const Memory& memory, const CounterLimits& limits, const LinkPasts& pasts);
// Routes, rails and partitions, after check_fabric. `prober` is null for a file.
void check_routing(Json& result, NamedFabric& fabric, Assessment& assessment, const IbFabricOptions& options,
                   const Request& request, Prober* prober);
// Throws on a multi-plane fabric.
Route follow_route(Assessment& assessment, const ScanSettings& settings, const IbFabricOptions::Route& ends);

// Throws if there is a finding of the severity `level`, or a worse one.
void fail_as_asked(const std::string& level, const Assessment& assessment);

}  // namespace ibkit::fabric
