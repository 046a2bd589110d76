#pragma once

#include <chrono>

#include "net/ipoib_request.h"
#include "net/record.h"

namespace ibkit::net {

// Now, or by our files.
bool holds_any(const Link& link, const Addresses& addresses, const std::map<std::string, Record>& records);

// The interface for an item with `first_linked`. Empty on a host without InfiniBand, but for that in `exclude`.
std::optional<std::string> choose_linked_port(const Files& files, Links& links, const InterfaceRequest& request,
                                              const Addresses& addresses, const std::map<std::string, Record>& records,
                                              const Strings& exclude, std::chrono::seconds wait);

}  // namespace ibkit::net
