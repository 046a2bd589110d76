#include "fabric/task/fabric_task.h"

#include "fabric/checks/health.h"
#include "fabric/checks/manager_checks.h"
#include "fabric/checks/plan_words.h"
#include "fabric/checks/results.h"
#include "fabric/planes.h"
#include "fabric/task/history_check.h"
#include "fabric/task/outputs.h"
#include "fabric/task/physical_check.h"
#include "fabric/task/plan_fitting.h"
#include "fabric/task/steps.h"
#include "system/error.h"

namespace ibkit::fabric {

void run_fabric_task(Task& task, const Observer& observer) {
    const IbFabricOptions options(task.options);
    Request request = read_request(options, task.check_mode);
    request.scan.progress = observer.progress;
    // It waits for other scans, which may also replace the file in `since`.
    HistoryCheck history(task, options);
    Inputs inputs(task.host, options, observer.source_read);
    for (const auto& warning : inputs.warnings) task.warn(warning);
    for (const auto& unused : inputs.unused_sheets)
        task.result["unused_sheets"].push_back({{"number", unused.number}, {"stand_in", unused.stand_in}});
    const bool live = !inputs.source;
    PhysicalCheck physical(request, live && !options.managers_only);
    Topology found = read_or_scan(request, inputs, options.managers_only);
    physical.read(found);
    if (options.one_of_several == true) task.result["reached_ports"] = reached_ports(found);
    // Counters are reset chip by chip.
    std::optional<NamedFabric> chips;
    if (options.clear_counters && has_planes(found)) chips.emplace(found, inputs.name_map);
    fold_planes(found);
    NamedFabric fabric(std::move(found), inputs.name_map);
    fit_plan(inputs, fabric, options.one_of_several == true);
    if (!inputs.read_as.empty()) task.result["read_as"] = inputs.read_as;
    acknowledge_maintenance(task.result, request, fabric, inputs);
    if (options.one_of_several == true) narrow_plan(task.result, fabric, inputs);
    if (!options.one_of_several.has_value()) narrow_plan_if_of_several(task, fabric, inputs);
    std::optional<Matching> matching;
    if (inputs.plan) adopt_plans_words(fabric, matching.emplace(*inputs.plan, fabric), inputs.name_map);

    Assessment assessment(fabric);
    check_completeness(assessment);
    check_managers(assessment, request.managers.ports_in_use(fabric.topology));
    if (options.managers_only) {
        assessment.not_checked.emplace_back("All but the subnet managers: managers_only is set.");
        assessment.conclude(request.acknowledged);
        describe_verdict(task.result, assessment);
        note_unused_acknowledgements(task, options, request);
        return fail_as_asked(options.fail_on, assessment);
    }

    const Memory memory(options, request, inputs, fabric);
    check_fabric(assessment, inputs, matching, memory, request.limits, history.record(assessment, request));
    std::optional<Prober> prober;
    if (live) prober.emplace(rest_of(request.scan, fabric.topology), fabric.topology);
    check_routing(task.result, fabric, assessment, options, request, prober ? &*prober : nullptr);
    if (options.routing) check_rails_and_partitions(fabric, assessment, inputs, matching, prober ? &*prober : nullptr);
    prober.reset();
    const auto route =
        options.route ? std::optional(follow_route(assessment, request.scan, *options.route)) : std::nullopt;
    physical.judge(assessment, task.host, memory);
    const std::vector<CableEnd> none;
    const auto& cables = fabric.topology.physical ? fabric.topology.physical->ends : none;
    assessment.conclude(request.acknowledged);
    name_hosts(assessment, inputs.hosts);

    describe_verdict(task.result, assessment);
    describe_fabric(task.result, assessment, cables, request.limits);
    if (observer.concluded) observer.concluded(assessment, cables, inputs.name_map);
    if (route) task.result["route"] = describe_route(assessment, *route);
    note_unused_acknowledgements(task, options, request);
    const Strings refused = options.clear_counters ? reset_counters(task, request.scan, fabric, chips) : Strings();
    memory.hand_on(fabric.topology);
    write_files(task, options, assessment, cables);
    history.write(fabric.topology);
    if (observer.finished) observer.finished(assessment, inputs, matching ? &*matching : nullptr);
    if (!refused.empty())
        throw Error(some_of(refused), " did not confirm the reset of the counters. Run the task again.");
    fail_as_asked(options.fail_on, assessment);
}

}  // namespace ibkit::fabric
