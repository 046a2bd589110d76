#include "report/comparison.h"

#include <cmath>

#include "report/as_json.h"
#include "report/rechecked.h"
#include "report/wording.h"
#include "system/error.h"

namespace ibkit::report {
namespace {

// Smaller changes are noise.
constexpr double kBandwidthNoise = 0.05;
constexpr double kLatencyNoise = 0.2;

using Keyed = std::map<std::string, const Json*>;

// Null if there is no such key. Looping over null does nothing.
const Json& part(const Json& object, const char* key) {
    static const Json nothing;
    const auto found = object.find(key);
    return found == object.end() ? nothing : *found;
}

std::string as_text(const Json& value) { return value.is_null() ? "" : plain_text(value); }

std::string text_at(const Json& object, const char* key) { return as_text(part(object, key)); }

// A scan's finding is told by its places. Whether it also has a host depends on what the scan was given.
bool is_told_by_places(const Json& finding) {
    return part(finding, "host").is_null() ||
           (part(finding, "area") == name_of(Area::fabric) && !part(finding, "places").empty());
}

// How such cables are grouped into findings changes with each plug that is moved.
bool is_about_wrong_cables(const Json& finding) {
    return has_item({"link_swapped", "link_miswired"}, text_at(finding, "check")) && !part(finding, "places").empty();
}

// Tells what is the same in two reports.
class Identities {
  public:
    // A report of release 0.1.0 has no `port` or `subject`, and a `device` for only some of the hosts' checks.
    Identities(const Json& earlier, const Json& now)
        : exact_(
              std::ranges::all_of(part(earlier, "findings"), [](const Json& one) { return one.contains("subject"); })) {
        for (const Json* report : {&now, &earlier}) {
            for (const auto& name : part(*report, "planned_names").items()) names_.emplace(name.key(), name.value());
        }
    }

    // The plan's name, where either report has one for the node.
    std::string name_of_node(const std::string& label) const {
        const auto planned = names_.find(label);
        return planned == names_.end() ? label : planned->second;
    }

    // The findings of `own` that have no counterpart in `other`. If a place has more findings of one check than
    // before, the ones that read as before are taken for the old ones.
    std::vector<const Json*> without_counterpart(const Json& own, const Json& other) const {
        std::map<std::string, std::multiset<std::string>> unmatched;
        for (const Json& finding : other) unmatched[key_of(finding)].insert(text_at(finding, "message"));
        std::vector<const Json*> reworded;
        for (const Json& finding : own) {
            if (!unmatched[key_of(finding)].extract(text_at(finding, "message"))) reworded.push_back(&finding);
        }
        std::vector<const Json*> alone;
        for (const Json* finding : reworded) {
            auto& candidates = unmatched[key_of(*finding)];
            if (candidates.empty()) {
                alone.push_back(finding);
            } else {
                candidates.erase(candidates.begin());
            }
        }
        return alone;
    }

    // Sorted, and without the plan's words.
    Strings ports_of(const Json& finding) const {
        const bool has_own_fabric = part(finding, "area") == name_of(Area::fabric) && part(finding, "fabric") > 1;
        const std::string fabric = has_own_fabric ? text_at(finding, "fabric") : "";
        Strings ports;
        for (const Json& place : part(finding, "places")) {
            for (const Json& end : place)
                ports.push_back(cat(fabric, "\n", name_of_node(text_at(end, "node")), "\n", text_at(end, "port")));
        }
        std::ranges::sort(ports);
        return ports;
    }

    std::set<std::string> ports_with_wrong_cables(const Json& findings) const {
        std::set<std::string> ports;
        for (const Json& finding : findings) {
            for (auto& port : is_about_wrong_cables(finding) ? ports_of(finding) : Strings())
                ports.insert(std::move(port));
        }
        return ports;
    }

  private:
    // Its check and location.
    std::string key_of(const Json& finding) const {
        Json key = Json::array({part(finding, "check"), exact_ ? part(finding, "subject") : Json()});
        if (part(finding, "area") == name_of(Area::fabric) && part(finding, "fabric") > 1)
            key.push_back(part(finding, "fabric"));
        // A fabric has one of these, and the ports that it names change with each sweep.
        if (has_item({"credit_loop", "route_imbalance"}, text_at(finding, "check"))) return to_text(key);
        if (is_told_by_places(finding)) return to_text(key) + join(ports_of(finding), "\n");
        // Not a host's cable, which comes from the snapshot: one of the runs may have lacked that.
        key.push_back(part(finding, "host"));
        // These are about an interface, whose port is not always known.
        if (has_item({"address", "peer"}, text_at(finding, "check"))) return to_text(key);
        if (exact_ || part(finding, "area") != name_of(Area::hosts)) key.push_back(part(finding, "device"));
        if (exact_) key.push_back(part(finding, "port"));
        return to_text(key);
    }

    bool exact_;
    std::map<std::string, std::string> names_;
};

std::string name_of_version(const Json& row) {
    const auto kind = from_name<VersionKind>(text_at(row, "kind"));
    return cat(text_at(row, "device"), " (", kind ? kind_in_words(*kind) : text_at(row, "kind"), ")");
}

std::string name_of_port(const Json& port) { return text_at(port, "port"); }

Keyed keyed(const Json& report, const char* list, std::string (*key_of)(const Json&)) {
    Keyed items;
    for (const Json& item : part(report, list)) items.emplace(key_of(item), &item);
    return items;
}

// The links' rates.
Keyed links_by_ends(const Json& report, const Identities& identities) {
    const auto end = [&](const Json& link, size_t at) {
        return FabricEnd{identities.name_of_node(report.at("nodes").at(link.at(at).get<size_t>()).at(0)),
                         link.at(at + 1)};
    };
    Keyed links;
    for (const Json& link : part(report, "links")) {
        const Place ends{end(link, 0), end(link, 2)};
        const Json& node = report.at("nodes").at(link.at(0).get<size_t>());
        const std::string fabric = node.size() > 3 ? cat("Fabric ", as_text(node[3]), ": ") : "";
        links.emplace(cat(fabric, std::min(ends[0], ends[1]), " <-> ", std::max(ends[0], ends[1])), &link.at(4));
    }
    return links;
}

class Comparison {
  public:
    Comparison(const Json& earlier, const Json& now)
        : earlier_(earlier), now_(now), identities_(earlier, now), hosts_(keyed(now, "host_names", as_text)) {}

    Json differences() {
        compare_findings();
        if (part(earlier_, "partial") != true && part(now_, "partial") != true)
            compare_members("host", keyed(earlier_, "host_names", as_text), hosts_);
        compare_links();
        for (const Json& fabric : part(now_, "fabrics")) add_replaced_cables(fabric);
        compare_ports();
        compare_versions();
        return std::move(found_);
    }

  private:
    void add(const char* kind, const char* change, const std::string& text) {
        found_.push_back({{"kind", kind}, {"change", change}, {"text", text}});
    }

    // Whether this run would have found it.
    bool looked_for(const Json& finding) const {
        const std::string host = is_told_by_places(finding) ? "" : text_at(finding, "host");
        if (lost_hosts_.contains(host)) return false;
        if (part(now_, "partial") == true && !host.empty() && !hosts_.contains(host)) return false;
        const Json& fabrics = part(now_, "fabrics");
        const auto is_its = [&](const Json& fabric) { return fabric.at("number") == part(finding, "fabric"); };
        if (finding.contains("fabric") && !fabrics.empty() && std::none_of(fabrics.begin(), fabrics.end(), is_its))
            return false;
        const Json& checked = part(now_, "checked");
        return std::find(checked.begin(), checked.end(), part(finding, "area")) != checked.end();
    }

    // Wrong cables are new if one of their ports was right before, and gone when all of their ports are right.
    void compare_findings() {
        const Json& before = part(earlier_, "findings");
        const Json& after = part(now_, "findings");
        for (const Json& finding : after) {
            if (!is_told_by_places(finding) && check_named(text_at(finding, "check")).is(Check::takes_host_out))
                lost_hosts_.insert(text_at(finding, "host"));
        }
        const auto wrong_before = identities_.ports_with_wrong_cables(before);
        for (const Json* finding : identities_.without_counterpart(after, before)) {
            const auto was_wrong = [&](const std::string& port) { return wrong_before.contains(port); };
            if (is_about_wrong_cables(*finding) && std::ranges::all_of(identities_.ports_of(*finding), was_wrong))
                continue;
            add("finding", "new", text_at(*finding, "message"));
        }
        Rechecked rechecked(earlier_, now_, [&](const std::string& label) { return identities_.name_of_node(label); });
        const auto wrong_now = identities_.ports_with_wrong_cables(after);
        for (const Json* finding : identities_.without_counterpart(before, after)) {
            const auto is_wrong = [&](const std::string& port) { return wrong_now.contains(port); };
            if (is_about_wrong_cables(*finding) && std::ranges::any_of(identities_.ports_of(*finding), is_wrong))
                continue;
            add("finding", looked_for(*finding) && rechecked.covers(*finding) ? "gone" : "unchecked",
                text_at(*finding, "message"));
        }
    }

    void compare_members(const char* kind, const Keyed& before, const Keyed& after) {
        if (before.empty() || after.empty()) return;
        for (const auto& entry : after) {
            if (!before.contains(entry.first)) add(kind, "new", entry.first);
        }
        for (const auto& entry : before) {
            if (!after.contains(entry.first)) add(kind, "gone", entry.first);
        }
    }

    void compare_links() {
        const Keyed before = links_by_ends(earlier_, identities_);
        const Keyed after = links_by_ends(now_, identities_);
        compare_members("link", before, after);
        for (const auto& [ends, rate] : after) {
            const auto old = before.find(ends);
            if (old != before.end() && *old->second != *rate)
                add("link", "changed", cat(ends, ": from ", as_text(*old->second), " to ", as_text(*rate)));
        }
    }

    // The history knows them, also where the earlier scan could not read the cable.
    void add_replaced_cables(const Json& fabric) {
        Json since;
        for (const Json& earlier : part(earlier_, "fabrics")) {
            if (earlier.at("number") == fabric.at("number")) since = part(part(earlier, "history"), "scanned_at");
        }
        if (since.is_null()) return;
        const std::string label =
            part(now_, "fabrics").size() > 1 ? cat("Fabric ", text_at(fabric, "number"), ": ") : "";
        for (const Json& link : part(part(fabric, "history"), "links")) {
            const auto end = [&](size_t side) {
                return FabricEnd{link.at("ends").at(side).at("node"), link.at("ends").at(side).at("port")};
            };
            for (const Json& event : link.at("events")) {
                if (event.at("kind") != "replaced" || event.at("at") <= since) continue;
                add("cable", "changed",
                    cat(label, end(0), " <-> ", end(1), ": ", text_at(event, "serial_number"), " was replaced"));
            }
        }
    }

    void compare_ports() {
        const Keyed before = keyed(earlier_, "ports", name_of_port);
        for (const Json& port : part(now_, "ports")) {
            const auto old = before.find(name_of_port(port));
            if (old == before.end()) continue;
            const auto compare = [&](const char* kind, const char* key, double noise, int decimals, const char* unit) {
                if (!part(*old->second, key).is_number() || !part(port, key).is_number()) return;
                const double from = part(*old->second, key);
                const double to = part(port, key);
                if (std::abs(to - from) <= noise * from) return;
                add(kind, "changed",
                    cat(old->first, ": from ", fixed(from, decimals), " to ", fixed(to, decimals), unit));
            };
            compare("bandwidth", "bandwidth_gbps", kBandwidthNoise, 1, " Gb/s");
            compare("latency", "latency_us", kLatencyNoise, 2, " µs");
        }
    }

    void compare_versions() {
        const Keyed before = keyed(earlier_, "versions", name_of_version);
        for (const Json& row : part(now_, "versions")) {
            const auto old = before.find(name_of_version(row));
            if (old == before.end()) continue;
            const std::string from = text_at(*old->second, "current");
            const std::string to = text_at(row, "current");
            if (!from.empty() && !to.empty() && from != to)
                add("version", "changed", cat(old->first, ": from ", from, " to ", to));
        }
    }

    const Json& earlier_;
    const Json& now_;
    Identities identities_;
    Keyed hosts_;
    std::set<std::string> lost_hosts_;
    Json found_ = Json::array();
};

}  // namespace

Json compare_reports(const Json& earlier, const Json& now, const std::string& file) {
    if (part(earlier, "version") != kReportVersion)
        throw Error(file, " is not a report of version ", kReportVersion, ".");
    try {
        Json differences = Comparison(earlier, now).differences();
        // A report that is only written again keeps what it was compared with.
        if (differences.empty() && part(earlier, "run") == part(now, "run")) {
            const Json& kept = part(earlier, "previous");
            return part(kept, "differences").is_array() ? kept : Json();
        }
        return {{"run", text_at(earlier, "run")},
                {"verdict", text_at(earlier, "verdict")},
                {"differences", std::move(differences)}};
    } catch (const Json::exception&) {
        throw Error(file, " is damaged.");
    }
}

}  // namespace ibkit::report
