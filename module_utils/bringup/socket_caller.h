#pragma once

#include <cstdio>
#include <memory>

#include "bringup/calls.h"

namespace ibkit::bringup {

// Writes each call as a line of JSON, and reads its result as one. It closes the socket.
class SocketCaller : public Caller {
  public:
    explicit SocketCaller(int socket);

  private:
    ModuleResult make(const Call& call, const std::optional<std::string>& host) override;

    std::unique_ptr<FILE, int (*)(FILE*)> stream_;
};

}  // namespace ibkit::bringup
