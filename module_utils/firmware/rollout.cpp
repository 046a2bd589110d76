#include "firmware/rollout.h"

#include "ansible/task.h"
#include "fabric/formats/name_map.h"
#include "fabric/formats/topology_file.h"
#include "fabric/port_options.h"
#include "fabric/tool_keys.h"
#include "firmware/rollout_run.h"
#include "system/progress.h"

namespace ibkit::firmware {
namespace {

RolloutSettings read_rollout_settings(const RolloutOptions& options) {
    const double percentage = options.within(options.max_fail_percentage, 0, 100);
    return {options.allow_link_loss, static_cast<size_t>(options.within(options.batch_size, 1, 1000)), options.canary,
            percentage, options.within(options.fabric, 1, 1000).value_or(1)};
}

std::set<std::string> keys_of_all(const Strings& names) {
    std::set<std::string> keys;
    for (const auto& name : names) {
        for (const auto& key : fabric::Names::keys_of(name)) keys.insert(key);
    }
    return keys;
}

// What a name with blanks means depends on the devices, so this is done again once those are known.
void read_named_devices(FabricAccess& access, const RolloutOptions& options, const fabric::KnownDevices& known) {
    access.must_exist = known.resolve(fabric::read_device_names(options.exclude, "exclude"));
    access.in_maintenance = keys_of_all(known.resolve(fabric::read_device_names(options.maintenance, "maintenance")));
    if (options.may_cut_off)
        access.may_cut_off = keys_of_all(known.resolve(fabric::read_device_names(*options.may_cut_off, "may_cut_off")));
    access.excluded = access.in_maintenance;
    access.excluded.merge(keys_of_all(access.must_exist));
}

FabricAccess read_fabric_access(const Task& task, const RolloutOptions& options) {
    FabricAccess access{fabric::read_port_options(options, task.check_mode), fabric::scan_for_managers};
    access.settle_timeout = std::chrono::seconds(options.within(options.settle_seconds, 1, 86'400));
    if (const auto& path = options.node_name_map)
        access.name_map = fabric::parse_name_map(fabric::read_saved_text(task.host, "node_name_map", *path), *path);
    read_named_devices(access, options, {});
    return access;
}

fabric::Topology scan_before_rollout(Task& task, FabricAccess& access, const DeviceUpdater& updater, long fabric) {
    // A device that a killed run told to restart may go away in the middle of a scan.
    const auto calm_by = latest_unwatched_restart(task.host, fabric) + access.settle_timeout;
    try {
        fabric::Topology topology = access.scan_whole(calm_by);
        // While this port's link is down, another of the host's ports might lead to another fabric.
        if (topology.origin) access.settings.from.guid = topology.port(*topology.origin).guid;
        return topology;
    } catch (const Error& error) {
        if (!updater.works_in_band()) {
            task.warn(cat("Until this host can scan the fabric, switches would restart one by one, and whom that cuts ",
                          "off is unknown. ", error.what()));
            return {};
        }
        if (dynamic_cast<const fabric::PortDown*>(&error) != nullptr) throw MissingPrerequisite(error.what());
        throw;
    }
}

void warn_of_absent_maintenance(Task& task, const RolloutOptions& options, const FabricView& view) {
    const Strings absent =
        view.known_devices({}).unmatched(fabric::read_device_names(options.maintenance, "maintenance"));
    if (!absent.empty())
        task.warn(cat("Nothing on the fabric goes by these names, so they spare nothing: ", some_of(absent), "."));
}

void describe_rollout(Task& task, const std::string& kind, const Rollout& rollout) {
    constexpr size_t kMostWarnings = 20;
    Json& result = task.result;
    result["versions"] = result["findings"] = Json::array();
    size_t remarks = 0;
    for (const RolloutDevice& device : rollout.devices()) {
        result["versions"].push_back({{"kind", kind},
                                      {"name", device.name},
                                      {"count", device.count},
                                      {"model", device.model},
                                      {"current", or_null(device.current)},
                                      {"target", or_null(device.target)},
                                      {"status", name_of(device.status)},
                                      {"needs", device.needs},
                                      {"cuts", device.cuts},
                                      {"message", device.message}});
        if (device.message.empty() || (device.status == UpdateStatus::waiting && !device.barred)) continue;
        if (++remarks <= kMostWarnings) task.warn(device.message);
        // The report makes its own findings of the other states.
        if (device.status == UpdateStatus::unknown || device.status == UpdateStatus::updated) {
            const char* check = device.status == UpdateStatus::unknown ? "firmware_unknown" : "firmware_remark";
            result["findings"].push_back({{"check", check}, {"severity", "warning"}, {"message", device.message}});
        }
    }
    if (remarks > kMostWarnings) task.warn(cat("versions has ", remarks - kMostWarnings, " more such messages."));

    // What is done already goes through converge only to be reported, with its diff.
    const Strings changes = rollout.changes();
    const auto [before, after] = rollout.diff();
    Plan done;
    if (!changes.empty()) done.add({"roll out", "firmware", before, after, [] {}});
    task.converge([&] { return std::exchange(done, {}); });
    result["changes"] = changes;
}

std::string module_of_kind(const std::string& kind) {
    if (kind == "managed_switch") return "ib_mlnxos";
    return cat("ib_", kind == "adapter" ? "hca" : kind, "_fw");
}

}  // namespace

Strings switches_not_excluded(const Task& task, Strings switches) {
    const RolloutOptions options(task.options);
    FabricAccess access = read_fabric_access(task, options);
    if (access.excluded.empty()) return switches;
    const FabricView view = FabricView(access, {}).rescanned();
    read_named_devices(access, options, view.known_devices(switches));
    view.require_excluded(switches);
    std::erase_if(switches, [&](const std::string& name) {
        const auto part = find_switch(view, name);
        return access.excludes(fabric::Names::keys_of(name)) || (part && view.is_excluded(*part));
    });
    return switches;
}

void run_rollout(Task& task, const std::string& kind, DeviceUpdater& updater) {
    const RolloutOptions options(task.options);
    const RolloutSettings settings = read_rollout_settings(options);
    FabricAccess access = read_fabric_access(task, options);
    Progress progress(task.host, module_of_kind(kind));
    if (!task.check_mode) access.say = [&](const std::string& line) { progress.say(line); };

    // One lock for all kinds: each plans on a fabric of which no other takes parts away.
    task.lock("fabric-firmware");
    const FabricView view(access, scan_before_rollout(task, access, updater, settings.fabric));
    read_named_devices(access, options, view.known_devices({}));
    if (updater.works_in_band() && access.settings.m_key != 0) fabric::require_tools_use_m_key(task.host);
    if (updater.works_in_band() && !options.fabric) warn_of_absent_maintenance(task, options, view);
    Rollout rollout(task.host, kind, settings, updater, view);
    try {
        task.check_mode ? rollout.predict() : rollout.carry_out();
    } catch (const std::exception&) {
        describe_rollout(task, kind, rollout);
        throw;
    }
    describe_rollout(task, kind, rollout);
}

}  // namespace ibkit::firmware
