#pragma once

#include "fabric/checks/assessment.h"

// What `ibkit scan --watch` remembers from one scan to the next.
namespace ibkit::command {

// What a scan saw, as far as it can show that a fault is gone.
class Sighting {
  public:
    struct SeenPort {
        bool is_active = false, has_counters = false;
    };
    struct SeenNode {
        std::optional<fabric::Guid> guid;
        bool is_switch = false, has_answered = true;
        std::map<int, SeenPort> ports;
    };

    explicit Sighting(const fabric::Assessment& assessment);

    // By its label, or by its GUID if it has been renamed. Null if it was not seen.
    const SeenNode* find(const std::string& label, const std::optional<fabric::Guid>& guid = {}) const;
    const std::map<std::string, SeenNode>& nodes() const { return nodes_; }

    bool is_whole, has_plan;
    size_t switches = 0;

  private:
    std::map<std::string, SeenNode> nodes_;  // by label
    std::map<fabric::Guid, std::string> labels_;
};

// Whether the watch goes on while the finding is there. Some warnings are not mended at the rack.
bool is_awaited(const Finding& finding);

// The cables, nodes and other faults that are left to mend. A cable stays one item while it goes from miswired to
// missing to not yet active, and is ticked off only once a scan shows that it is right.
class Checklist {
  public:
    struct Changes {
        Strings mended;  // the items' titles
        Findings added;  // those that have brought a new item, or another check to one
    };

    Changes update(const Findings& findings, const Sighting& sighting);

    size_t left() const { return items_.size(); }
    // The titles of the items that have no finding now, but were not seen to be mended either.
    Strings unconfirmed() const;

  private:
    struct Witness {
        FabricEnd end;
        std::optional<fabric::Guid> guid;
    };
    struct Item {
        std::string title;
        std::set<FabricEnd> keys = {};        // a finding at any of these is about this item
        std::set<std::string> checks = {};    // of the findings that it has had
        std::vector<Witness> witnesses = {};  // its ends that were on the fabric when it last had a finding
        size_t switches = 0;                  // that the fabric had then
        bool needs_link = false, needs_active_link = false, needs_counters = false, may_lose_a_node = false;
        bool is_unplanned = false, has_finding = false;
    };

    static void note(Item& item, const Finding& finding, const std::vector<FabricEnd>& place, const Sighting& sighting);
    static bool is_shown_mended(const Item& item, const Sighting& sighting);

    std::vector<Item> items_;
};

}  // namespace ibkit::command
