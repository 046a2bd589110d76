#pragma once

#include "fabric/checks/assessment.h"
#include "fabric/checks/differences.h"

// The mistakes that put many cables wrong at once. Each function takes its moves out of the differences.
namespace ibkit::fabric {

class MistakePatterns {
  public:
    MistakePatterns(Differences& differences, const NamedFabric& fabric);

    // Switches, or hosts, that have each other's cables: they are in each other's place, or have each other's name.
    std::vector<Moves> take_exchanged(NodeKind kind);
    // Hosts whose cables lead to the right switch ports, but from the wrong adapters.
    std::vector<Moves> take_crossed_rails();
    // Rows of plugs that are the same number of ports off. A plug that the row has pushed to its other end comes last.
    std::vector<Moves> take_shifted();

  private:
    bool are_most_cables(const Moves& moves, size_t planned) const;

    Differences& differences_;
    const Names& names_;
    // By node.
    std::vector<uint32_t> boxes_;  // the one that stands for its switch, or for all adapters of its host
    std::vector<NodeKind> kinds_;
};

}  // namespace ibkit::fabric
