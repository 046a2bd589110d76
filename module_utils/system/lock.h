#pragma once

#include "system/descriptor.h"
#include "system/host.h"

namespace ibkit {

// Waits until no other run holds `subject`. The lock lasts as long as the descriptor, and a detached job that
// is started meanwhile holds it until it ends, even if the module is killed.
[[nodiscard]] Descriptor take_lock(const Host& host, std::string_view subject,
                                   std::chrono::seconds timeout = std::chrono::hours(1));

// The same on a file of the caller's. `subject` is for the error.
[[nodiscard]] Descriptor await_lock(const Files& files, const std::string& path, std::string_view subject,
                                    std::chrono::seconds timeout);
// Does not wait, but gives an invalid descriptor if the lock is held.
[[nodiscard]] Descriptor try_lock(const Files& files, const std::string& path);

}  // namespace ibkit
