#pragma once

#include "bringup/job.h"

// The nightly check compares each host with what the inventory asks for. It goes by the modules' dry run, so it agrees
// with what a bring-up or an upgrade would do.
namespace ibkit::bringup {

bool compares_with_inventory(const Job& job);
void order_comparison(const ClusterHost& host, Order& order);
// A comparison that fails must not cost the host its checks.
void take_comparison(ClusterHost& host, const Replies& replies);
// Before the hosts' checks, which then expect the inventory's addresses.
void prepare_comparisons(const std::vector<ClusterHost*>& hosts);
// Adds what differs to the result of the host's checks, unless that names the cause already.
void add_drift(const ClusterHost& host, RecordData& checked);

}  // namespace ibkit::bringup
