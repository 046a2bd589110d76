#pragma once

#include "command/subcommand.h"

namespace ibkit::command {

// The first sentence about each option, as JSON by module and option. The build derives it from the manuals.
extern const std::string_view kOptionSummaries;

void print_overview(const std::vector<Subcommand>& subcommands);
void print_help(const Subcommand& subcommand);

}  // namespace ibkit::command
