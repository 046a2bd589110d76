#pragma once

#include <set>

#include "ansible/json.h"
#include "fabric/names.h"

namespace ibkit::fabric {

// The names of hosts, adapters and switches in a text or a list, in their order and each once. Null gives none.
// Commas, semicolons and line ends part them, and ranges such as node[04-05] expand. A name keeps its inner blanks, as
// in "gpu-041 mlx5_2". `what` names the input in the error.
Strings read_device_names(const Json& given, std::string_view what);

// What a user's names can mean: the nodes of fabrics, and whatever else goes by a name.
class KnownDevices {
  public:
    void add(const Topology& topology, const Names& names);
    void add(const Strings& names);

    // The names, with "node04 node05" taken apart where the whole means nothing but each word does.
    Strings resolve(const Strings& names) const;
    // Those that mean nothing, even so.
    Strings unmatched(const Strings& names) const;
    // Of the adapters that a name means.
    std::vector<Guid> adapter_guids(const std::string& name) const;

  private:
    bool has(const std::string& name) const;

    std::map<std::string, std::vector<Guid>> adapter_guids_;  // by key
};

// The ports that a user's names mean. A name is a node's, "NAME port N" or "all".
class NamedPorts {
  public:
    NamedPorts() = default;
    explicit NamedPorts(const Strings& names);

    bool empty() const { return keys_.empty(); }
    bool has(const Names& names, PortRef port) const;

  private:
    std::set<std::string> keys_;
};

}  // namespace ibkit::fabric
