#pragma once

#include "fabric/partitions/config.h"
#include "rdma/identifiers.h"

// Writes a partitions.conf, and tells what a change of it takes.
namespace ibkit::opensm {
using rdma::Guid;
using namespace fabric::partitions;

// These throw on a value that has no code, and list those that have one.
uint64_t mtu_code(long bytes);
uint64_t rate_code(double gbps);

bool has_default_rule(const Partitions& partitions);
// Puts in front, unless there is a rule for 0x7fff, the one that OpenSM applies when it has no file.
Partitions with_default_rule(Partitions partitions);
uint64_t highest_rate_code(const Partitions& partitions);
std::string render_partitions(const Partitions& partitions);

// A running OpenSM adds multicast groups, but neither alters one nor drops one from a partition that stays.
bool alters_existing_groups(const Partitions& before, const Partitions& after);

}  // namespace ibkit::opensm
