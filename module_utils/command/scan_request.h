#pragma once

#include "command/subcommand.h"
#include "command/terminal.h"

namespace ibkit::command {

// What `ibkit scan` asks of ib_fabric: the flags, over what the last bring-up has left.
struct ScanRequest {
    Json options = Json::object();
    Page notes = {};  // on what was taken without a flag
};

// Throws on flags that do not go together.
ScanRequest read_scan_request(const Files& files, const Arguments& arguments);

}  // namespace ibkit::command
