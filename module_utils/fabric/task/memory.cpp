#include "fabric/task/memory.h"

#include "fabric/device_names.h"
#include "system/error.h"

namespace ibkit::fabric {

Baseline::Settled restarted_on_purpose(const IbFabricOptions& options) {
    if (options.links_restarted == "hosts") return Baseline::Settled::restarted_hosts;
    return options.links_restarted == "all" ? Baseline::Settled::restarted_links : Baseline::Settled::none;
}

Memory::Memory(const IbFabricOptions& options, const Request& request, const Inputs& inputs, const NamedFabric& fabric)
    : judges_(options.since.has_value()) {
    if (!inputs.earlier) return;
    settled_ = restarted_on_purpose(options);
    if (judges_ || options.clear_counters) settled_ = Baseline::Settled::all;
    const NamedFabric& earlier = inputs.earlier->fabric;
    if (judges_ && fabric.topology.scanned_at && earlier.topology.scanned_at > fabric.topology.scanned_at)
        throw Error("The snapshot in since is newer than the scan. Name an earlier one, or check this host's clock.");
    is_of_other_fabric_ = !may_be_same_fabric(earlier.topology, fabric.topology);
    if (is_of_other_fabric_) return;
    counters_ = &inputs.earlier->counters;
    KnownDevices devices;
    if (!request.accept_removed.empty()) devices.add(earlier.topology, earlier.names);
    losses_.emplace(earlier, fabric, inputs.plan ? &*inputs.plan : nullptr, devices.resolve(request.accept_removed),
                    inputs.name_map);
}

void Memory::report_losses(Assessment& assessment) const {
    if (!judges_) return;
    if (losses_) return losses_->report(assessment);
    if (assessment.plan_scope) return;
    assessment.not_checked.push_back(
        cat("Nodes and cables that are gone: ",
            is_of_other_fabric_ ? "since is a snapshot of another fabric." : "there is no earlier scan yet."));
}

void Memory::hand_on(Topology& topology) const {
    topology.watched = judges_ || losses_;
    topology.lost = losses_ ? losses_->to_remember() : std::vector<LostCable>();
    topology.baselines.clear();
    if (counters_ != nullptr) topology.baselines = counters_->to_remember(topology, settled_);
}

}  // namespace ibkit::fabric
