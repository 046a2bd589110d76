#pragma once

#include "ansible/json.h"

// The user's variables. The roles' meta/argument_specs.yml declare them.
namespace ibkit::bringup {

// Checked values, with their defaults. Asking for a name that is not declared is a bug, and throws.
struct Variables {
    Json values = Json::object();

    // Null if it is unset or blank.
    const Json& operator[](const char* name) const { return values.at(name); }
    // Neither unset, empty nor false.
    bool is_on(const char* name) const;
    std::string text(const char* name) const { return (*this)[name].is_null() ? "" : plain_text((*this)[name]); }
    long number(const char* name) const { return (*this)[name].is_null() ? 0 : (*this)[name].get<long>(); }
    // The options of a module that are given, from pairs of an option and its variable.
    Json as_options(std::initializer_list<std::pair<const char*, const char*>> names) const;
};

// A table of the variables that the planner reads.
struct VariableTable {
    Json options = Json::object();

    // `declarations` is by role and entry point.
    static VariableTable for_the_run(const Json& declarations);
    static VariableTable for_each_host(const Json& declarations);

    Strings names() const;
    // `found` is what read_variables of plugins/plugin_utils/inventory.py gives. Throws on a bad value.
    Variables check(const Json& found) const;
};

// Throws if one of the `names` that the user has set is not ours, but a near miss of one of ours.
void refuse_misspelt_variables(const Json& declarations, const Strings& names);

// The share of devices, in percent, that pass_fail_criteria lets fail in a step. Throws on a mistake in any step.
int fail_limit(const Json& criteria, const std::string& step);

}  // namespace ibkit::bringup
