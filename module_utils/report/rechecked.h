#pragma once

#include <functional>
#include <map>

#include "ansible/json.h"

namespace ibkit::report {

// A scan may have run and yet not have looked for a fault, such as with `routing` off, or at a port that has not
// carried enough bits. This tells so from two reports. It throws Json::exception if one is damaged.
class Rechecked {
  public:
    // `name_of_node` gives one name for a node's labels in both reports.
    using Naming = std::function<std::string(const std::string&)>;
    Rechecked(const Json& earlier, const Json& now, Naming name_of_node);

    // For a finding of the earlier report that this one lacks.
    bool covers(const Json& finding);

  private:
    using Port = std::tuple<int, std::string, int>;  // fabric, node and number
    struct Side {
        const Json& report;
        std::map<Port, const Json*> readings = {};
        std::map<Port, Port> peers = {};
        bool is_indexed = false;
    };

    void index(Side& side) const;
    std::vector<Port> ports_of(const Json& finding) const;
    bool has_read_again(const Json& finding, std::initializer_list<size_t> columns);
    bool is_recabled(const Json& finding);
    bool has_link(const Json& finding);
    bool has_read_switch(const Json& finding) const;

    Side earlier_, now_;
    Naming name_of_node_;
};

}  // namespace ibkit::report
