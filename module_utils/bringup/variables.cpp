#include "bringup/variables.h"

#include "ansible/options.h"
#include "system/error.h"

namespace ibkit::bringup {
namespace {

// Taking one of these for unset would disturb hosts that the user meant to spare.
const Strings kNeverUndefined{"infiniband_maintenance", "infiniband_drain_tasks", "infiniband_resume_tasks",
                              "infiniband_allow_reboot", "infiniband_throttle_reboot"};

VariableTable table_of(const Json& declarations, const char* entry_point, const Strings& borrowed) {
    VariableTable table{declarations.at("infiniband_stage").at(entry_point)};
    for (const auto& name : borrowed) {
        const char* role = name.starts_with("infiniband_opensm") ? "infiniband_opensm" : "infiniband";
        Json& option = table.options[name] = declarations.at(role).at("variables").at(name);
        if (option.value("default", Json()).is_string()) option.erase("default");  // it may be a template
    }
    for (Json& option : table.options) option.erase("description");
    return table;
}

int percentage_of(const std::string& step, const Json& rule) {
    const std::string place = "pass_fail_criteria." + step;
    if (rule.is_null()) return 0;
    if (!rule.is_object())
        throw Error(place, " is '", plain_text(rule), "', but must be a map, as in {max_fail_percentage: 10}.");
    for (const auto& item : rule.items()) {
        if (item.key() != "max_fail_percentage" && item.key() != "action")
            throw Error(place, " has the unknown key '", item.key(), "'. The keys are: max_fail_percentage, action.");
    }
    if (const std::string action = plain_text(rule.value("action", Json("stop"))); lower(trim(action)) != "stop")
        throw Error(place, ".action is '", action, "', but the only action is stop.");
    const std::string given = plain_text(rule.value("max_fail_percentage", Json(0)));
    const Json number = compact_number(parse_decimal(without_trailing(trim(given), " %")));
    if (!number.is_number_integer() || number < 0 || number > 100)
        throw Error(place, ".max_fail_percentage is '", given, "', but must be a whole number from 0 to 100.");
    return number;
}

}  // namespace

bool Variables::is_on(const char* name) const {
    const Json& value = (*this)[name];
    return !value.empty() && !has_item({"false", "no", "off", "0"}, lower(trim(plain_text(value))));
}

Json Variables::as_options(std::initializer_list<std::pair<const char*, const char*>> names) const {
    Json options = Json::object();
    for (const auto& [option, name] : names) {
        if (!(*this)[name].empty()) options[option] = (*this)[name];
    }
    return options;
}

VariableTable VariableTable::for_the_run(const Json& declarations) {
    return table_of(declarations, "variables",
                    {"infiniband_firmware_images", "infiniband_firmware_psid", "infiniband_allow_downgrade",
                     "infiniband_opensm_options"});
}

VariableTable VariableTable::for_each_host(const Json& declarations) {
    return table_of(
        declarations, "host_variables",
        {"infiniband_allow_reboot", "infiniband_allow_driver_reload", "infiniband_throttle_reboot",
         "infiniband_upgrade", "infiniband_drain_tasks", "infiniband_resume_tasks", "infiniband_exclude_devices",
         "infiniband_port_protocols", "infiniband_ipoib_interfaces", "infiniband_firmware_psid",
         "infiniband_install_command", "infiniband_command_path", "infiniband_allow_undrained"});
}

Strings VariableTable::names() const {
    Strings all;
    for (const auto& option : options.items()) all.push_back(option.key());
    return all;
}

Variables VariableTable::check(const Json& found) const {
    for (const auto& fault : found.at("broken").items())
        throw Error(fault.key(), " cannot be worked out (", plain_text(fault.value()), "). Correct it.");
    for (const auto& fault : found.at("undefined").items()) {
        if (has_item(kNeverUndefined, fault.key()))
            throw Error(fault.key(), " refers to something undefined (", plain_text(fault.value()), "). Correct it.");
    }
    Json given = found.at("values");
    for (const auto& item : given.items()) {
        if (!item.value().is_null() && !trim(plain_text(item.value())).empty()) continue;
        // As in the role, null turns a switch off.
        item.value() = options.at(item.key()).value("default", Json()) == true ? Json(false) : Json();
    }
    Variables variables{validate_options(options, given)};
    for (const auto& name : names()) variables.values.emplace(name, nullptr);
    return variables;
}

int fail_limit(const Json& criteria, const std::string& step) {
    const Strings steps{"hca_fw_update",       "ib_hca_fw_update", "ib_cable_fw_update",
                        "ib_switch_fw_update", "mlnxos_configure", "mlnxos_upgrade"};
    if (!criteria.is_null() && !criteria.is_object()) {
        throw Error("pass_fail_criteria is '", plain_text(criteria),
                    "', but must be a map such as {hca_fw_update: {max_fail_percentage: 10, action: stop}}.");
    }
    int limit = 0;
    for (const auto& rule : criteria.items()) {
        if (!has_item(steps, rule.key()))
            throw Error("pass_fail_criteria has no step '", rule.key(), "'. The steps are: ", join(steps), ".");
        const int percentage = percentage_of(rule.key(), rule.value());
        if (rule.key() == step) limit = percentage;
    }
    return limit;
}

}  // namespace ibkit::bringup
