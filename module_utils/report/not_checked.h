#pragma once

#include "report/report.h"

namespace ibkit::report {

// A module names its own option. This names the variable that the user of a playbook sets.
Skipped in_users_words(const NotChecked& item);

// "The stages reboot, verify (left out by --tags or --skip-tags)."
std::string left_out_by_tags(const Strings& stages);

}  // namespace ibkit::report
