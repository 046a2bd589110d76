#pragma once

#include <set>

#include "bringup/cluster.h"

namespace ibkit::bringup {

// Finds the inventory's hosts by what users and the fabric call them: in any letter case, with or without a domain, by
// the name that a host gives itself, or by a GUID.
class HostIndex {
  public:
    HostIndex() = default;
    // Of all members, with what is known of those that were read.
    explicit HostIndex(Cluster& cluster);

    void add(const std::string& name, const std::string& host);
    // The most exact spelling counts.
    std::set<std::string> find(const std::string& name) const;
    // By an adapter's label, such as "gpu-041 mlx5_2" or "adapter 0x0002c90300000010".
    std::set<std::string> find_label(const std::string& label) const;

  private:
    std::map<std::string, std::set<std::string>> hosts_;
};

}  // namespace ibkit::bringup
