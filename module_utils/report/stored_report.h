#pragma once

#include <map>
#include <set>

#include "report/slim_report.h"
#include "results/finding.h"

// Reads a report.json of any release. All of it throws Json::exception if the report is damaged.
namespace ibkit::report {

// Null if there is no such key. Looping over null does nothing.
const Json& part(const Json& object, const std::string& key);
// Empty for null.
std::string text_at(const Json& object, const char* key);
bool lists(const Json& list, const Json& item);

// Gives a node one name in two reports, of which only one may have had the plan's names.
class NodeNaming {
  public:
    NodeNaming(const Json& earlier, const Json& now);
    const std::string& operator()(const std::string& label) const;

  private:
    std::map<std::string, std::string> planned_;
};

// A port of one of the fabrics, or with port 0 a node.
struct Site {
    int fabric = 1;
    std::string node;
    int port = 0;

    std::string text() const { return cat(FabricEnd{node, port}); }
    auto operator<=>(const Site&) const = default;
};
using Sites = std::vector<Site>;

class StoredReport {
  public:
    StoredReport(const SlimReport& report, const NodeNaming& naming)
        : json(report.json), report_(report), naming_(naming) {}

    const Json& json;

    // The open ones, and then the acknowledged ones.
    std::vector<const Json*> findings() const;
    // Of a finding's `places` or `missing_links`.
    Sites sites_of(const Json& finding, const Json& place) const;
    // An item of `nodes`.
    Site node_at(const Json& index) const;
    const std::string& name_of(const std::string& label) const { return naming_(label); }

    // The item of `fabrics`, or null.
    const Json& scan_of(int fabric) const;
    bool has_map(int fabric) { return map().fabrics.contains(fabric); }
    bool has_node(const Site& site) { return map().nodes.contains({site.fabric, site.node}); }
    // The item of `links`, or null.
    const Json& link_at(const Site& site);
    // Whether the site's row of `cables` has a value there.
    bool has_reading(const Site& site, size_t column);
    std::optional<Site> peer_of(const Site& site);
    bool is_switch(const Site& site);
    // The items of one of the report's lists whose `keys` start with that host's or device's name.
    std::vector<const Json*> items_of(const char* list, std::initializer_list<const char*> keys,
                                      const std::string& name);

    bool has_host(const std::string& host) { return has_name(part(json, "host_names"), host); }
    // Whether any stage went well on it.
    bool has_reached(const std::string& host);
    // Whether the run was of the whole cluster, and the host is no part of that.
    bool has_retired(const std::string& host);
    // With an empty host, for the fabric.
    bool got_through(const std::string& host, const std::string& stage);
    // 0 if the check did not run there, 1 if it ran in part, and 2 if in full.
    int depth_of(const std::string& host, const std::string& check);

  private:
    struct Map {
        std::set<int> fabrics;
        std::map<Site, size_t> nodes;
        std::map<std::pair<size_t, int>, const Json*> links;
    };
    const Map& map();
    std::pair<size_t, int> index_of(const Site& site);
    bool has_name(const Json& list, const std::string& name);

    const SlimReport& report_;
    const NodeNaming& naming_;
    std::optional<Map> map_;  // most comparisons do without
    std::map<const Json*, std::set<std::string>> name_lists_;
    std::map<std::string, std::multimap<std::string, const Json*>> items_;
};

}  // namespace ibkit::report
