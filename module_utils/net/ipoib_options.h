#pragma once

#include "net/ipoib_targets.h"
#include "options/ib_ipoib.h"

namespace ibkit::net {

IpoibSettings read_ipoib_settings(const IbIpoibOptions& options, bool check_mode);

}  // namespace ibkit::net
