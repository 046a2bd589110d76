#pragma once

#include "command/subcommand.h"

namespace ibkit::command {

// "--node-name-map"
std::string flag_of(std::string option);
// The module's table of options, with the subcommand's own flags.
Json flag_table(const Subcommand& subcommand);
// `words` follow the subcommand's name. Throws on bad usage.
Arguments parse_flags(const Subcommand& subcommand, const Strings& words);

}  // namespace ibkit::command
