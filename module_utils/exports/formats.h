#pragma once

#include "exports/cluster.h"

namespace ibkit::exports {

// For Slurm's topology/tree. The text is empty if no host is on a switch.
Export render_slurm_topology(const Cluster& cluster, const NodeNames& nodes);

// A line for each host that has an error of its own: its name, the time of the check and the reason, with tabs between.
Export render_drain_list(const Cluster& cluster, const NodeNames& nodes, const report::Report& report);

// For node_exporter's textfile collector. Without findings, an incomplete scan has the verdict "could not check".
Export render_metrics(const Cluster& cluster, const NodeNames& nodes, const report::Report& report);

// NetBox's import form, of the cables that were found.
Export render_netbox_cables(const Fabric& fabric, const fabric::KnownHosts& known);

}  // namespace ibkit::exports
