#pragma once

#include "ansible/json.h"
#include "system/host.h"

namespace ibkit::opensm {

// The result's `instances` for the OpenSMs that run, whoever has configured them. Sends nothing on the fabric.
Json describe_running(const Host& host, const Strings& exclude);

}  // namespace ibkit::opensm
