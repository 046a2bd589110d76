#pragma once

#include "fabric/routing/forwarding.h"
#include "fabric/task/inputs.h"
#include "fabric/task/request.h"

namespace ibkit::fabric {

// The source, which this takes out of `inputs`, or else a scan.
Topology read_or_scan(const Request& request, Inputs& inputs, bool managers_only);

// Acknowledges all findings of the devices in maintenance. The result says what their names mean.
void acknowledge_maintenance(Json& result, Request& request, const NamedFabric& fabric, const Inputs& inputs);

// The cabling, the links' health and the counters.
void check_fabric(Assessment& assessment, const Inputs& inputs, const CounterLimits& limits);
Route follow_route(Assessment& assessment, const ScanSettings& settings, const IbFabricOptions::Route& ends);

// Throws if there is a finding of the severity `level`, or a worse one.
void fail_as_asked(const std::string& level, const Assessment& assessment);

}  // namespace ibkit::fabric
