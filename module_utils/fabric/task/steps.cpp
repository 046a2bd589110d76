#include "fabric/task/steps.h"

#include "fabric/checks/cabling.h"
#include "fabric/checks/health.h"
#include "fabric/checks/manager_checks.h"
#include "fabric/checks/plan_parts.h"
#include "fabric/device_names.h"
#include "fabric/partitions/partition_check.h"
#include "fabric/planes.h"
#include "fabric/rails/rail_check.h"
#include "fabric/routing/route_check.h"
#include "fabric/routing/route_health.h"
#include "fabric/routing/stored_routes.h"
#include "system/error.h"

namespace ibkit::fabric {

Topology read_or_scan(const Request& request, Inputs& inputs, bool managers_only) {
    if (inputs.source) return std::move(*inputs.source);
    if (managers_only) return wait_for_master(request.scan, request.managers, request.master_timeout);
    if (request.master_timeout.count() > 0) wait_for_master(request.scan, request.managers, request.master_timeout);
    return scan(request.scan);
}

void acknowledge_maintenance(Json& result, Request& request, const NamedFabric& fabric, const Inputs& inputs) {
    result.update({{"unmatched_maintenance", Json::array()}, {"maintenance_guids", Json::object()}});
    if (request.maintenance.empty()) return;
    KnownDevices devices;
    devices.add(fabric.topology, fabric.names);
    if (inputs.plan) devices.add(inputs.plan->topology, inputs.plan->names);
    if (inputs.earlier) devices.add(inputs.earlier->fabric.topology, inputs.earlier->fabric.names);
    for (const auto& name : devices.resolve(request.maintenance))
        request.acknowledged.push_back({name, {}, {}, "in maintenance"});
    result["unmatched_maintenance"] = devices.unmatched(request.maintenance);
    for (const auto& name : request.maintenance) {
        for (const Guid guid : devices.adapter_guids(name)) result["maintenance_guids"][name].push_back(guid.text());
    }
}

Strings reached_ports(const Topology& topology) {
    std::set<std::string> guids;
    for_each_port(topology, [&](PortRef ref, const Port& port) {
        if (port.guid && is_host(topology.node(ref))) guids.insert(port.guid->text());
    });
    return {guids.begin(), guids.end()};
}

void narrow_plan(Json& result, const NamedFabric& fabric, Inputs& inputs) {
    result["plan_parts"] = Json::array();
    if (!inputs.plan) return;
    PlanShare share = share_of_plan(*inputs.plan, fabric);
    for (const PlanPart& part : share.parts)
        result["plan_parts"].push_back({{"name", part.name}, {"found", part.found}});
    inputs.plan.reset();
    inputs.plan_is_of_other_fabrics = share.topology.nodes.empty();
    if (!inputs.plan_is_of_other_fabrics) inputs.plan.emplace(std::move(share.topology), inputs.name_map);
}

void narrow_plan_if_of_several(Task& task, const NamedFabric& fabric, Inputs& inputs) {
    if (!inputs.plan) return;
    const PlanShare share = share_of_plan(*inputs.plan, fabric);
    Strings absent;
    for (const PlanPart& part : share.parts) {
        if (!part.found) absent.push_back(part.name);
    }
    // A plan of which nothing is here is more likely the wrong one.
    if (absent.empty() || absent.size() == share.parts.size()) return;
    if (!share.is_rest_elsewhere()) {
        return task.warn(cat("The plan does not tell whether this fabric should have ", some_of(absent),
                             ". If the plan has several fabrics, set one_of_several (--one-of-several)."));
    }
    inputs.absent_parts = std::move(absent);
    narrow_plan(task.result, fabric, inputs);
}

void note_unused_acknowledgements(Task& task, const IbFabricOptions& options, const Request& request) {
    if (options.one_of_several == true) task.result["unused_acknowledgements"] = Json::array();
    for (size_t index = 0; index < options.acknowledged.size(); ++index) {
        if (request.acknowledged[index].used) continue;
        if (options.one_of_several == true) {
            task.result["unused_acknowledgements"].push_back(index);
        } else if (!options.managers_only) {
            task.warn(cat("acknowledged[", index, "] covers no finding. Remove it if the fault is mended."));
        }
    }
}

void check_fabric(Assessment& assessment, const Inputs& inputs, const std::optional<Matching>& matching,
                  const Memory& memory, const CounterLimits& limits, const LinkPasts& pasts) {
    for (const auto& sentence : inputs.unread) assessment.add("source_incomplete", Severity::warning, sentence);
    if (matching) {
        compare_cabling(assessment, *matching);
    } else if (inputs.plan_is_of_other_fabrics) {
        assessment.not_checked.emplace_back("The cabling: the plan has no part that is on this fabric.");
    } else {
        assessment.leave_out("The cabling: no plan is given as expected.", SkipCause::no_cabling_plan);
    }
    for (const auto& name : inputs.absent_parts) assessment.not_checked.push_back(describe_absent_part(name));
    memory.report_losses(assessment);
    check_health(assessment);
    check_counters(assessment, limits, memory.counters(), pasts);
}

void check_routing(Json& result, NamedFabric& fabric, Assessment& assessment, const IbFabricOptions& options,
                   const Request& request, Prober* prober) {
    Topology& topology = fabric.topology;
    std::optional<RouteReader> reader;
    if (prober != nullptr && (options.routing || options.forwarding_tables) && !is_multi_plane(topology)) {
        topology.routes = std::make_shared<Routes>();
        reader.emplace(*prober, topology).read_tables();
    }
    if (!options.routing)
        return assessment.leave_out("Routes, rails and partitions: routing is false.", SkipCause::not_asked_for);

    if (is_multi_plane(topology)) {
        assessment.not_checked.emplace_back("Routes: those of a multi-plane fabric cannot be followed.");
    } else if (!topology.routes) {
        assessment.not_checked.emplace_back("Routes: they take a scan, or a snapshot with forwarding_tables.");
    } else if (!topology.unfinished.empty()) {
        assessment.not_checked.emplace_back("Routes: the scan did not get everywhere.");
    } else {
        check_routes(assessment, reader ? &*reader : nullptr, request.acknowledged);
        if (topology.routes->figures) result["routing"] = describe_routing(*topology.routes->figures);
    }
}

void check_rails_and_partitions(NamedFabric& fabric, Assessment& assessment, const Inputs& inputs,
                                const std::optional<Matching>& matching, Prober* prober) {
    check_rails(assessment, inputs.hosts, matching ? &*matching : nullptr);
    assessment.checked.emplace_back("rails");
    const auto* wanted = inputs.wanted_keys ? &*inputs.wanted_keys : nullptr;
    for (auto& part : check_partitions(assessment, fabric.topology, wanted, prober))
        assessment.checked.push_back(std::move(part));
}

Route follow_route(Assessment& assessment, const ScanSettings& settings, const IbFabricOptions::Route& ends) {
    if (is_multi_plane(assessment.topology))
        throw Error("Routes cannot be traced on a multi-plane fabric. Drop route.");
    const PortRef from = find_route_end(assessment.fabric, "route.from", ends.from);
    const PortRef to = find_route_end(assessment.fabric, "route.to", ends.to);
    Route route = trace_route(settings, assessment.topology, from, to);
    check_route(assessment, route, from, to);
    assessment.checked.emplace_back("route");
    return route;
}

void fail_as_asked(const std::string& level, const Assessment& assessment) {
    const Findings findings = assessment.findings();
    if (findings.empty() || level == "never" || (level == "error" && findings[0].severity != Severity::error)) return;
    throw Error("The fabric has ", counted(findings.size(), "finding"), ". The worst: ", findings[0].message);
}

}  // namespace ibkit::fabric
