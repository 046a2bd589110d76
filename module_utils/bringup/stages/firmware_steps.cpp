#include "bringup/stages/firmware_steps.h"

#include "bringup/disruption.h"
#include "bringup/scan.h"
#include "bringup/stages/rollout_ways.h"
#include "fabric/device_names.h"
#include "results/module_results.h"
#include "system/error.h"

namespace ibkit::bringup {
namespace {

// A file of the controller's is named by its copy on the host.
Json file_or_url(Job& job, const std::string& host, const char* name) {
    const auto copy = job.uploaded(host, name);
    return copy ? Json(*copy) : job.variables()[name];
}

ModuleResult send_firmware_files(Job& job, const std::string& host) {
    return job.upload(
        host, {"switch_fw_image_url", "iffu_image_url", "infiniband_mlnxos_ca_file", "infiniband_node_name_map"});
}

Call switch_login(Job& job, const std::string& host) {
    const Variables& variables = job.variables();
    Call call{"ib_mlnxos", variables.as_options({{"switches", "mlnxos_switch_hostname"},
                                                 {"username", "mlnxos_switch_username"},
                                                 {"validate_certs", "infiniband_mlnxos_validate_certs"},
                                                 {"timeout", "infiniband_mlnxos_timeout"}})};
    call.options["password"] = variables.text("mlnxos_switch_password");
    call.options["ca_path"] = file_or_url(job, host, "infiniband_mlnxos_ca_file");
    return call;
}

Call upgrade_mlnxos(Job& job, const std::string& host) {
    Call call = switch_login(job, host);
    call.options.update(job.variables().as_options(
        {{"images", "mlnxos_image_url"}, {"remove_old_images", "infiniband_mlnxos_remove_old_images"}}));
    return call;
}

Call configure_switches(Job& job, const std::string& host) {
    Call call = switch_login(job, host);
    call.options["commands"] = job.variables()["infiniband_mlnxos_commands"];
    return call;
}

Call update_switches(Job& job, const std::string& host) {
    Call call{"ib_switch_fw", job.variables().as_options({{"psid", "switch_psid"}})};
    call.options["images"] = as_list(file_or_url(job, host, "switch_fw_image_url"));
    return call;
}

// A host may have no name on the fabric.
Strings names_and_guids(Job& job, const Strings& hosts) {
    Strings all = hosts;
    for (const auto& name : hosts) {
        const ClusterHost& host = job.cluster.host(name);
        const Record* remembered = host.was_read() ? nullptr : host.find("check");
        std::ranges::copy(remembered != nullptr ? remembered->data.port_guids : host.infiniband_guids(),
                          std::back_inserter(all));
    }
    return all;
}

bool burns_all_in_band(const Variables& variables) {
    return has_item({"true", "yes", "all"}, lower(variables.text("infiniband_in_band_adapters")));
}

Call update_adapters(Job& job, const std::string& /*host*/) {
    const Variables& variables = job.variables();
    Call call{"ib_hca_fw",
              variables.as_options({{"images", "infiniband_firmware_images"}, {"psid", "infiniband_firmware_psid"}})};
    call.options["in_band"] = true;
    Strings spared;
    const bool means_all = burns_all_in_band(variables);
    // The cluster's hosts burn their own, and one outside the run is not this run's to change.
    for (const auto& member : job.cluster.members()) {
        if (means_all || member.standing != Standing::in_run) spared.push_back(member.name);
    }
    call.options["maintenance"] = names_and_guids(job, spared);
    if (!means_all) call.options["devices"] = variables["infiniband_in_band_adapters"];
    return call;
}

Call update_cables(Job& job, const std::string& host) {
    Call call{"ib_cable_fw",
              job.variables().as_options({{"version", "iffu_fw_version"}, {"auto_update", "iffu_auto_update"}})};
    call.options.update({{"image", file_or_url(job, host, "iffu_image_url")},
                         {"part_number", job.variables().text("cable_part_number")}});
    return call;
}

const std::vector<const char*> kLogin{"mlnxos_switch_hostname", "mlnxos_switch_password"};
const std::array<FirmwareStep, 5> kFirmwareSteps{{
    {"mlnxos", "MLNX-OS", VersionKind::managed_switch, "mlnxos_upgrade", "mlnxos_image_url", kLogin, false,
     upgrade_mlnxos},
    {"commands",
     "Switch commands",
     {},
     "mlnxos_configure",
     "infiniband_mlnxos_commands",
     kLogin,
     false,
     configure_switches},
    {"switches",
     "Switch firmware",
     VersionKind::unmanaged_switch,
     "ib_switch_fw_update",
     "switch_fw_image_url",
     {},
     true,
     update_switches},
    {"adapters",
     "Adapter firmware in band",
     VersionKind::adapter,
     "ib_hca_fw_update",
     "infiniband_in_band_adapters",
     {"infiniband_firmware_images"},
     true,
     update_adapters},
    {"cables",
     "Cable firmware",
     VersionKind::cable,
     "ib_cable_fw_update",
     "iffu_image_url",
     {"iffu_fw_version", "cable_part_number"},
     true,
     update_cables},
}};

Call rollout_call(Job& job, const FirmwareStep& step, const RolloutWay& way, bool dry, bool may_drop_links) {
    Call call = step.call(job, way.from.host);
    call.dry = dry;
    Json options = fabric_access(job, way.from);
    options.update(job.exclusions_of(way.from.host, "exclude_local_devices"));
    if (way.fabric > 1 || job.state.rollout_ways.size() > 1) options["fabric"] = way.fabric;
    for (const Json& name : call.options.value("maintenance", Json::array())) options["maintenance"].push_back(name);
    // A host that cannot be logged in to is what a burn in band is for. Any other must be drained.
    for (const ClusterHost* host :
         step.kind == VersionKind::adapter && !dry ? job.cluster.in_run() : std::vector<ClusterHost*>()) {
        if (!host->was_read() || may_disturb(job, *host) == Clearance::go) continue;
        for (const auto& name : names_and_guids(job, {host->name})) options["maintenance"].push_back(name);
    }
    call.options["maintenance"] = options["maintenance"];
    options["node_name_map"] = file_or_url(job, way.from.host, "infiniband_node_name_map");
    if (const Json& own = job.variables()["infiniband_rollout_options"]; own.is_object()) options.update(own);
    options.update(call.options);
    if (step.kind) options["allow_downgrade"] = job.variables()["infiniband_allow_downgrade"];
    options["allow_link_loss"] = may_drop_links && job.variables().is_on("infiniband_allow_link_loss");
    if (job.settings.is_narrowed) options["may_cut_off"] = names_and_guids(job, job.cluster.names(Standing::in_run));
    // An earlier step may cure a device that fails now, so only bad input may stop such a trial.
    options["max_fail_percentage"] =
        dry && step.is_in_band ? 100 : fail_limit(job.variables()["pass_fail_criteria"], step.criterion);
    call.options = std::move(options);
    return call;
}

// Leaves the call only the named devices that are on this fabric. One that is on none is for the first, whose module
// says so. Gives the result if there is to be no call.
std::optional<ModuleResult> confine_to_fabric(Job& job, const FirmwareStep& step, const RolloutWay& way, Call& call) {
    const auto& ways = job.state.rollout_ways;
    const auto fabrics_with = [&](const std::string& name) {
        return std::ranges::count_if(ways, [&](const RolloutWay& other) { return has_item(other.names, name); });
    };
    const auto first =
        std::ranges::find_if(ways, [&](const RolloutWay& other) { return other.has_master || !step.kind; });
    const auto is_elsewhere = [&](const std::string& name) {
        return fabrics_with(name) == 0 ? way.fabric != first->fabric : !has_item(way.names, name);
    };
    Json& options = call.options;
    try {
        if (options.contains("exclude")) {
            Strings names = fabric::read_device_names(options["exclude"], "exclude");
            std::erase_if(names, [&](const auto& name) { return fabrics_with(name) > 0 && is_elsewhere(name); });
            options["exclude"] = names;
        }
        if (options.contains("devices")) {
            Strings names = fabric::read_device_names(options["devices"], "infiniband_in_band_adapters");
            std::erase_if(names, is_elsewhere);
            if (names.empty()) return ModuleResult();  // which would mean all
            options["devices"] = names;
        }
        if (!options.contains("switches")) return std::nullopt;
        const Strings switches = fabric::read_device_names(options["switches"], "mlnxos_switch_hostname");
        for (const auto& name : switches) {
            if (fabrics_with(name) > 1)
                throw Error("Several fabrics have a switch ", name, ", so it is not known whom its restart cuts off. ",
                            "Give them different names, on the switches or in infiniband_node_name_map.");
            if (is_elsewhere(name)) options["maintenance"].push_back(name);
        }
        return std::ranges::all_of(switches, is_elsewhere) ? std::optional(ModuleResult()) : std::nullopt;
    } catch (const Error& error) {
        return ModuleResult{{{"failed", true}, {"changed", false}, {"msg", error.what()}}};
    }
}

// Empty if the step is to go to that fabric.
std::string why_left_out(Job& job, const FirmwareStep& step, const RolloutWay& way) {
    if (job.state.rollout_ways.size() > 1 && step.kind && !way.has_master) return "it has no subnet manager.";
    const bool names_devices =
        !step.is_in_band || (step.kind == VersionKind::adapter && !burns_all_in_band(job.variables()));
    if (way.is_ours || names_devices) return "";
    return cat("its master is on no host of the cluster, so it may be somebody else's. To include it, add ", way.fabric,
               " to infiniband_firmware_fabrics.");
}

void add_result(ModuleResult& all, const ModuleResult& result, int fabric) {
    // A module that did not answer, as over a lost connection, may have got anywhere.
    const bool changed = all.changed() || result.changed() || (result.failed() && !result.has("changed"));
    for (const auto& [key, value] : result.json.items()) {
        if (!value.is_array()) all.json[key] = value;
        for (Json item : value.is_array() ? value : Json::array()) {
            if (key == "versions" && fabric > 1 && item.at("kind") != "adapter") {  // names may repeat
                const std::string name = item.at("name"), full = cat(name, " (fabric ", fabric, ")");
                item.update({{"name", full}, {"message", replaced(item.value("message", ""), name, full)}});
            }
            all.json[key].push_back(std::move(item));
        }
    }
    all.json["changed"] = changed;
    if (result.has("msg")) all.json["msg"] = cat("Fabric ", fabric, ": ", result.message());
}

}  // namespace

std::vector<const FirmwareStep*> asked_firmware_steps(const Variables& variables) {
    std::vector<const FirmwareStep*> steps;
    for (const FirmwareStep& step : kFirmwareSteps) {
        if (variables.is_on(step.asked_by)) steps.push_back(&step);
    }
    return steps;
}

std::string provide_firmware_input(Job& job) {
    for (const FirmwareStep* step : asked_firmware_steps(job.variables())) {
        Strings missing;
        for (const char* name : step->needs) {
            if (job.variables()[name].empty()) missing.emplace_back(name);
        }
        if (!missing.empty())
            return cat(step->asked_by, " is set, but not ", join(missing, " and "), ". Set that too.");
    }
    if (job.settings.is_subset && burns_all_in_band(job.variables()))
        return "infiniband_in_band_adapters is true, which would also burn the hosts that infiniband_hosts leaves out, "
               "undrained. List the hosts to burn in band.";
    for (const Json& item : job.variables()["infiniband_firmware_fabrics"]) {
        if (const std::string text = plain_text(item);
            text != "all" && text.find_first_not_of("0123456789") != std::string::npos)
            return cat("infiniband_firmware_fabrics has '", text, "'. Give the fabrics' numbers, or all.");
    }
    if (!job.state.uses_manager) return "No host of this run can reach the fabric's devices.";
    const ModuleResult sent = send_firmware_files(job, job.state.manager);
    // The stage check reports a lost host itself.
    return sent.failed() && !(sent.connection_lost() && job.state.stage == "check") ? sent.message() : "";
}

ModuleResult call_firmware_step(Job& job, const FirmwareStep& step, bool dry, bool may_drop_links) {
    auto& ways = job.state.rollout_ways;
    ModuleResult all;
    for (RolloutWay& way : ways) {
        if (const std::string why = all.has("msg") ? "the flow stopped before it." : why_left_out(job, step, way);
            !why.empty()) {
            all.json["left_out"].push_back(cat(step.title, " on fabric ", way.fabric, ": ", why));
            continue;
        }
        ModuleResult result = send_firmware_files(job, way.from.host);
        if (result.failed()) {
            result.json["changed"] = false;
        } else {
            Call call = rollout_call(job, step, way, dry, may_drop_links);
            const auto own = ways.size() > 1 ? confine_to_fabric(job, step, way, call) : std::nullopt;
            if (!own && !dry && step.kind) note_burner(job, way);
            result = own ? *own : job.on_host(way.from.host, call);
        }
        if (ways.size() == 1) return result;
        add_result(all, result, way.fabric);
    }
    return all;
}

bool hosts_have_stopped(Job& job) {
    return std::ranges::any_of(job.cluster.in_run(), [](const ClusterHost* host) {
        const Record* prepared = host->find("prepare");
        return prepared != nullptr && prepared->data.stopped;
    });
}

std::string try_firmware_input(Job& job) {
    const auto steps = asked_firmware_steps(job.variables());
    if (steps.empty() || job.cluster.names(Standing::in_run).empty()) return "";
    if (std::string fault = provide_firmware_input(job); !fault.empty() || job.settings.check_mode) return fault;
    job.state.rollout_ways = {managers_way(job)};  // the input is the same for all fabrics
    for (const FirmwareStep* step : steps) {
        const ModuleResult trial = call_firmware_step(job, *step, true, true);
        if (trial.has("msg") && !trial.lacks_prerequisite() && !trial.connection_lost())
            return cat(step->title, " cannot be updated. ", trial.message());
        if (!trial.has("msg")) job.state.tried_steps.emplace_back(step->name);
    }
    return "";
}

bool send_switch_commands_early(Job& job) {
    const FirmwareStep& step = kFirmwareSteps[1];
    if (job.settings.check_mode || !job.variables().is_on(step.asked_by) || !provide_firmware_input(job).empty())
        return false;
    Strings left_out;
    find_rollout_ways(job, left_out);  // commands restart nothing
    const Changes changes = read_changes(call_firmware_step(job, step, false, false).json);
    job.new_fabric_record("switch_commands").data.changes = changes;
    return !changes.empty();
}

}  // namespace ibkit::bringup
