#pragma once

#include "bringup/job.h"

// The judgement of a return to service. Each host is judged by itself, and only by what touches it.
namespace ibkit::bringup {

// The stage of a host's record of how its return went. Only the report gets it.
inline constexpr const char* kReturnStage = "return";

// Drops those that have failed already, for which no reference need be disturbed, and adds the references.
// Empty if nothing can be measured, and then the record `performance` says why.
std::vector<ClusterHost*> hosts_to_measure_for_return(Job& job);

// Has the hosts resumed that have passed, whoever drained them, and the references that we have drained.
void order_returns(Job& job);
// Whether it has passed, which also closes an upgrade that was left unfinished.
bool has_returned(const ClusterHost& host);
void take_return(Job& job, ClusterHost& host, const Replies& replies);
// For the closing lines: what has become of each host.
Strings describe_returns(Job& job);

}  // namespace ibkit::bringup
