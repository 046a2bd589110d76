#pragma once

#include <memory>
#include <unordered_map>

#include "fabric/formats/plan_draft.h"
#include "fabric/formats/sheet_layout.h"

namespace ibkit::fabric::sheet {

// The tables of NVIDIA's workbooks that say what the nodes and ports of its cables are. They may come in any order.
class P2pLookups {
  public:
    struct Table {
        std::string format;
        std::function<void(const Strings& row)> read_row;
    };

    explicit P2pLookups(PlanDraft& draft) : draft_(draft) {}

    // Empty unless the titles are those of such a table.
    std::optional<Table> table_for(const Titles& titles);
    // Once all tables are read.
    void apply();

  private:
    struct NodeFacts {
        std::optional<NodeKind> kind = {};
        std::string model = {};  // or the server's profile
        std::string rack = {}, unit = {};
    };
    class NamePattern;
    struct Rule {
        std::shared_ptr<NamePattern> pattern;
        NodeFacts facts;
    };

    std::optional<Table> nodes_table(const Titles& titles);
    std::optional<Table> legend_table(const Titles& titles);
    std::optional<Table> aliases_table(const char* format, Column model, const std::vector<Column>& aliases,
                                       Column port);
    std::optional<Table> devices_table(const Titles& titles);
    const std::string& checked(const Strings& row, Column column) const;
    const NodeFacts& facts_of(const std::string& node);
    void apply_to(PlannedEnd& end);

    PlanDraft& draft_;
    std::unordered_map<std::string, NodeFacts> nodes_;
    std::vector<Rule> legend_;
    std::unordered_map<std::string, std::string> ports_;  // by model and alias
};

}  // namespace ibkit::fabric::sheet
