#include "report/stored_report.h"

namespace ibkit::report {
namespace {
const Json& null_json() {
    static const Json nothing;
    return nothing;
}
}  // namespace

const Json& part(const Json& object, const std::string& key) {
    const auto found = object.find(key);
    return found == object.end() ? null_json() : *found;
}

std::string text_at(const Json& object, const char* key) {
    const Json& value = part(object, key);
    return value.is_null() ? "" : plain_text(value);
}

bool lists(const Json& list, const Json& item) { return std::find(list.begin(), list.end(), item) != list.end(); }

NodeNaming::NodeNaming(const Json& earlier, const Json& now) {
    for (const Json* report : {&now, &earlier}) {
        for (const auto& name : part(*report, "planned_names").items()) planned_.emplace(name.key(), name.value());
    }
}

const std::string& NodeNaming::operator()(const std::string& label) const {
    const auto planned = planned_.find(label);
    return planned == planned_.end() ? label : planned->second;
}

std::vector<const Json*> StoredReport::findings() const {
    std::vector<const Json*> all;
    for (const char* list : {"findings", "acknowledged_findings"}) {
        for (const Json& finding : part(json, list)) all.push_back(&finding);
    }
    return all;
}

Sites StoredReport::sites_of(const Json& finding, const Json& place) const {
    Sites sites;
    for (const Json& end : place) {
        const Json& port = part(end, "port");
        sites.push_back(
            {finding.value("fabric", 1), naming_(text_at(end, "node")), port.is_null() ? 0 : port.get<int>()});
    }
    return sites;
}

Site StoredReport::node_at(const Json& index) const {
    const Json& node = json.at("nodes").at(index.get<size_t>());
    return {node.size() > 3 ? node[3].get<int>() : 1, naming_(node.at(0).get<std::string>())};
}

const Json& StoredReport::scan_of(int fabric) const {
    for (const Json& scan : part(json, "fabrics")) {
        if (scan.at("number") == fabric) return scan;
    }
    return null_json();
}

const StoredReport::Map& StoredReport::map() {
    if (map_) return *map_;
    Map& made = map_.emplace();
    for (size_t index = 0; index < part(json, "nodes").size(); ++index)
        made.fabrics.insert(made.nodes.emplace(node_at(index), index).first->first.fabric);
    for (const Json& link : part(json, "links")) {
        for (const size_t side : {0, 2}) made.links[{link.at(side), link.at(side + 1)}] = &link;
    }
    return made;
}

std::pair<size_t, int> StoredReport::index_of(const Site& site) {
    const auto node = map().nodes.find({site.fabric, site.node});
    return {node == map().nodes.end() ? SIZE_MAX : node->second, site.port};
}

const Json& StoredReport::link_at(const Site& site) {
    const auto link = map().links.find(index_of(site));
    return link == map().links.end() ? null_json() : *link->second;
}

bool StoredReport::has_reading(const Site& site, size_t column) {
    const auto row = report_.readings.find(index_of(site));
    return row != report_.readings.end() && row->second[column];
}

std::optional<Site> StoredReport::peer_of(const Site& site) {
    const Json& link = link_at(site);
    if (link.is_null()) return std::nullopt;
    const size_t side = node_at(link.at(0)).node == site.node && link.at(1) == site.port ? 2 : 0;
    return Site{site.fabric, node_at(link.at(side)).node, link.at(side + 1)};
}

std::vector<const Json*> StoredReport::items_of(const char* list, std::initializer_list<const char*> keys,
                                                const std::string& name) {
    const auto first_word = [](const std::string& text) { return text.substr(0, text.find(' ')); };
    const auto [index, is_new] = items_.try_emplace(list);
    for (const Json& item : part(json, is_new ? list : "")) {
        for (const char* key : keys) index->second.emplace(first_word(text_at(item, key)), &item);
    }
    std::vector<const Json*> items;
    for (auto [entry, last] = index->second.equal_range(first_word(name)); entry != last; ++entry) {
        const Json* item = entry->second;
        const auto is_its = [&](const char* key) { return cat(text_at(*item, key), " ").starts_with(name + " "); };
        if (std::ranges::any_of(keys, is_its)) items.push_back(item);
    }
    return items;
}

bool StoredReport::is_switch(const Site& site) {
    const size_t index = index_of(site).first;
    return index != SIZE_MAX && json.at("nodes").at(index).at(1) > 0;
}

bool StoredReport::has_reached(const std::string& host) {
    const Json& stages = part(part(json, "coverage"), "stages");
    return has_host(host) && std::any_of(stages.begin(), stages.end(), [&](const Json& stage) {
               return !part(stage, "not_on").is_null() && !has_name(stage["not_on"], host);
           });
}

bool StoredReport::has_retired(const std::string& host) {
    return part(json, "partial") == false && part(json, "flow") != "return_to_service" &&
           !part(json, "host_names").empty() && !has_host(host) && !has_name(part(json, "maintenance"), host);
}

bool StoredReport::has_name(const Json& list, const std::string& name) {
    const auto [names, is_new] = name_lists_.try_emplace(&list);
    if (is_new && !list.is_null()) list.get_to(names->second);
    return names->second.contains(name);
}

bool StoredReport::got_through(const std::string& host, const std::string& stage) {
    const Json& own = part(part(part(json, "coverage"), "stages"), stage);
    if (part(own, "fabric") == true) return host.empty() || has_host(host);
    return has_host(host) && !part(own, "not_on").is_null() && !has_name(own["not_on"], host);
}

int StoredReport::depth_of(const std::string& host, const std::string& check) {
    const Json& own = part(part(part(json, "coverage"), "host_checks"), check);
    if (own.is_null() || !has_host(host) || has_name(own.at("not_on"), host)) return 0;
    return has_name(own.at("in_part_on"), host) ? 1 : 2;
}

}  // namespace ibkit::report
