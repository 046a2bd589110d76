#pragma once

#include "bringup/job.h"

// Which hosts a return to service is about, and which it measures them against. A reference is loaded, and drained for
// that, but never changed. One that needs no drain may be outside the limit: the planner then calls it itself.
namespace ibkit::bringup {

// Throws unless the user has named references, and other hosts to return. `groups` are the inventory's.
void name_references(Job& job, const Json& groups);
// Once the hosts are read: takes the references out of the run, and keeps those that can serve. Throws if none can.
void choose_references(Job& job);

// Those of them that it takes to measure these hosts.
std::vector<ClusterHost*> references_for(Job& job, const std::vector<ClusterHost*>& hosts);
// A reference's address in each IPoIB subnet of the host. The other hosts of the run may be as broken as this one.
Strings references_to_ping(Job& job, const ClusterHost& host);

}  // namespace ibkit::bringup
