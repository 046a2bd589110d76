#include "report/rechecked.h"

#include "report/coverage.h"
#include "report/scan_details.h"

namespace ibkit::report {
namespace {

// By the words of a scan's `checked`.
struct ScanNeeds {
    const char* checks;
    const char* always;
    const char* if_used_before = "";
};
constexpr std::array<ScanNeeds, 19> kScanNeeds{{
    {"scan_unfinished uplinks_uneven cards_missing nodes_unnamed duplicate_description", "whole"},
    {"no_master masters_several", "managers"},
    {"master_unexpected manager_unexpected manager_missing", "expected_managers whole"},
    {"duplicate_guid", "guids whole"},
    {"duplicate_lid", "lids whole"},
    {"node_silent", "whole"},
    {"node_missing link_missing", "whole", "plan earlier_scan"},
    {"link_swapped link_miswired node_replaced node_extra link_extra", "plan whole"},
    {"source_incomplete", "whole", "plan"},
    {"link_not_active", "", "states lids"},
    {"link_degraded", "rates", "plan abilities"},
    {"counter_growth switch_restarted", "counter_growth"},
    {"counter_total counter_saturated counters_unread", "counters"},
    {"link_flapping", "counters", "history counter_growth"},
    {"link_marginal", "", "counter_growth"},
    {"firmware_mixed", "firmware"},
    {"pkey_mismatch", "partitions", "partition_config"},
    {"rail_crossed", "rails"},
    {"route_broken", "route"},
}};

ScanNeeds needs_of(const std::string& check) {
    const auto* found =
        std::ranges::find_if(kScanNeeds, [&](const ScanNeeds& one) { return has_item(words(one.checks), check); });
    return found == kScanNeeds.end() ? ScanNeeds{"", ""} : *found;
}

bool is_about_absence(const std::string& check) {
    return has_item({"node_missing", "link_missing", "node_silent"}, check);
}

// A cable has only one of these, however much its counters show.
bool is_about_counters(const std::string& check) {
    return has_item({"counter_growth", "counter_total", "counter_saturated", "link_flapping", "link_marginal"}, check);
}

// Taking the node or the cable away mends these.
bool is_about_surplus(const std::string& check) {
    return has_item({"node_extra", "link_extra", "node_replaced", "duplicate_guid", "duplicate_lid",
                     "duplicate_description", "nodes_unnamed", "master_unexpected", "manager_unexpected"},
                    check);
}

std::vector<size_t> columns_for(const std::string& check) {
    if (check == "cable_hot") return {PlugReading::kTemperature};
    if (check == "cable_errors" || check == "link_marginal") return {PlugReading::kEffective, PlugReading::kJudged};
    return {};
}

Json switch_parts_read(StoredReport& report, const Site& site) {
    for (const auto& one : part(report.scan_of(site.fabric), "switch_health").items()) {
        if (report.name_of(one.key()) == site.node) return one.value();
    }
    return Json::array();
}

// A link's rate, and the readings that a port or a switch has for this check.
Json readings_at(StoredReport& report, const std::string& check, const Site& site) {
    if (check == "switch_health") return switch_parts_read(report, site);
    if (check == "link_degraded") return report.link_at(site).is_null() ? Json() : report.link_at(site).at(4);
    Json known;
    for (const size_t column : columns_for(check)) {
        if (report.has_reading(site, column)) known.push_back(column);
    }
    return known;
}

bool is_done(const Json& version) {
    return part(version, "status") == "current" || part(version, "status") == "updated";
}

// The rows of `versions` that a finding about an update may be about.
std::vector<const Json*> versions_of(StoredReport& report, const Json& finding) {
    const std::string host = text_at(finding, "host");
    const auto rows = report.items_of("versions", {"device"}, cat(host, " ", text_at(finding, "device")));
    return rows.empty() ? report.items_of("versions", {"device"}, host.empty() ? text_at(finding, "subject") : host)
                        : rows;
}

Json name_of_row(const Json& version) { return Json::array({part(version, "device"), part(version, "kind")}); }

bool has_followed_routes(const std::string& check, const Json& stored) {
    if (stored.is_null()) return false;
    const RouteSummary routes = read_route_summary(stored);
    if (check == "credit_loop") return routes.credit_loops == "none";
    uint64_t arriving = 0;
    for (const auto& [hops, pairs] : routes.hops) arriving += pairs;
    if (check == "route_imbalance") return arriving == routes.pairs && routes.bisection_gbps;
    return arriving + routes.missing_pairs == routes.pairs;
}

}  // namespace

bool is_of_scan(const Json& finding) {
    const bool is_of_soak =
        part(finding, "stage") == "soak" && check_named(text_at(finding, "check")).is(Check::of_scan);
    return (part(finding, "area") == name_of(Area::fabric) || is_of_soak) &&
           (part(finding, "host").is_null() || !part(finding, "places").empty());
}

Json basis_of(StoredReport& report, const Json& finding) {
    const std::string check = text_at(finding, "check");
    // A report without `coverage` does not tell, so the next run must have looked at everything.
    const bool tells = report.json.contains("coverage");
    Json basis = Json::object();
    if (is_host_check(check)) basis["depth"] = tells ? report.depth_of(text_at(finding, "host"), check) : 1;
    if (part(finding, "area") == name_of(Area::firmware)) {
        for (const Json* row : versions_of(report, finding)) {
            if (!is_done(*row)) basis["versions"].push_back(name_of_row(*row));
        }
    }
    if (!is_of_scan(finding)) return basis;
    for (const auto& word : words(needs_of(check).if_used_before)) {
        if (lists(part(report.scan_of(finding.value("fabric", 1)), "checked"), word) || (!tells && word == "plan"))
            basis["checked"].push_back(word);
    }
    for (const Json& place : part(finding, "places")) {
        for (const Site& site : report.sites_of(finding, place)) {
            if (Json read = readings_at(report, check, site); !read.is_null())
                basis["read"][site.text()] = std::move(read);
        }
    }
    return basis;
}

Rechecked::Rechecked(StoredReport& now) : now_(now) {
    for (const Json* finding : now.findings()) {
        const std::string check = text_at(*finding, "check");
        if (!is_of_scan(*finding)) {
            if (check_named(check).is(Check::takes_host_out)) lost_hosts_.insert(text_at(*finding, "host"));
            if (check == "stage_missing") hosts_without_record_.insert(text_at(*finding, "host"));
            if (check == "port_state") down_.emplace(text_at(*finding, "host"), text_at(*finding, "device"));
            continue;
        }
        std::set<Site>* sites = sites_hidden_by(check);
        if (sites == nullptr) continue;
        for (const char* list : {"places", "missing_links"}) {
            for (const Json& place : part(*finding, list)) {
                for (const Site& site : now.sites_of(*finding, place)) sites->insert(site);
            }
        }
    }
}

std::set<Site>* Rechecked::sites_hidden_by(const std::string& check) {
    if (is_about_absence(check) || has_item({"uplinks_uneven", "link_swapped", "link_miswired"}, check))
        return &absent_;
    if (is_about_counters(check) || check == "switch_restarted") return &with_counters_;
    if (check == "cable_errors") return &with_errors_;
    if (check == "link_degraded") return &degraded_;
    return nullptr;
}

// A port that is down has no rate, and the scan's finding about its cable takes the place of the host's.
bool Rechecked::hides_rate(const Json& finding) const {
    for (const Json& place : part(finding, "places")) {
        for (const Site& site : now_.sites_of(finding, place)) {
            if (degraded_.contains(site)) return true;
        }
    }
    return down_.contains({text_at(finding, "host"), text_at(finding, "device")});
}

bool Rechecked::is_mended(const Json& finding, const Json& basis, const Sites& place) {
    const std::string check = text_at(finding, "check");
    const std::string host = is_of_scan(finding) ? "" : text_at(finding, "host");
    const std::string stage = text_at(finding, "stage");
    if (!host.empty() && !now_.has_host(host)) return false;
    if (check == "unreachable")
        return !hosts_without_record_.contains(host) && (lost_hosts_.contains(host) || now_.has_reached(host));
    if (check == "port_rate" && hides_rate(finding)) return false;
    if (is_host_check(check)) return now_.depth_of(host, check) >= std::max(1, basis.value("depth", 1));
    if (check == "drift_unknown") return now_.depth_of(host, "vf_drift") + now_.depth_of(host, "tuning_drift") > 0;
    if (!stage.empty() && !now_.got_through(host, stage)) return false;
    if (is_of_scan(finding))
        return stage.empty() ? scan_has_looked(finding, basis, place) : place_is_in_view(finding, place);
    const auto area = from_name<Area>(text_at(finding, "area")).value_or(Area::hosts);
    if (area == Area::hosts || check_named(check).is(Check::takes_host_out))
        return !stage.empty() || (!lost_hosts_.contains(host) && !part(now_.json, "checked").empty());
    if (area == Area::firmware) return is_updated(finding, basis);
    if (!lists(part(now_.json, "checked"), name_of(area))) return false;
    if (area == Area::clusterkit)
        return host.empty() || !now_.items_of("clusterkit_pairs", {"server", "client"}, host).empty();
    return area == Area::fabric || is_measured(finding);
}

bool Rechecked::scan_has_looked(const Json& finding, const Json& basis, const Sites& place) {
    const std::string check = text_at(finding, "check");
    if (!finding.contains("fabric") && place.empty()) {
        const Json& scans = part(now_.json, "fabrics");
        const auto has_plan = [](const Json& scan) { return lists(part(scan, "checked"), "plan"); };
        return check == "plan_part_missing" ? std::any_of(scans.begin(), scans.end(), has_plan) : !scans.empty();
    }
    const Json& scan = now_.scan_of(finding.value("fabric", 1));
    if (scan.is_null()) return false;
    if (has_item({"route_missing", "route_loop", "credit_loop", "route_imbalance"}, check))
        return has_followed_routes(check, part(scan, "routing"));
    // The very cable, or the very switch, is there.
    if (is_about_absence(check) && check != "node_silent" && !is_hidden(place) &&
        (place.size() == 2 ? now_.peer_of(place[0]) == place[1] : place.size() == 1 && now_.has_node(place[0])))
        return true;
    const Json& checked = part(scan, "checked");
    const auto has_run = [&](const Json& word) {
        return lists(checked, word) || (word == "earlier_scan" && lists(checked, "plan"));
    };
    const Json& before = part(basis, "checked");
    const bool has_other_rate =
        check == "link_degraded" && std::ranges::any_of(place, [&](const Site& site) {
            const Json& rate = part(part(basis, "read"), site.text());
            return !rate.is_null() && !now_.link_at(site).is_null() && rate != now_.link_at(site).at(4);
        });
    return std::ranges::all_of(words(needs_of(check).always), has_run) &&
           (has_other_rate || std::all_of(before.begin(), before.end(), has_run)) && place_is_in_view(finding, place) &&
           has_read_again(check, basis, place);
}

bool Rechecked::is_hidden(const Sites& place) const {
    return std::ranges::any_of(place, [&](const Site& site) {
        return absent_.contains(site) || absent_.contains({site.fabric, site.node});
    });
}

// A cable that is out shows no fault, and nor does one behind a dead switch.
bool Rechecked::place_is_in_view(const Json& finding, const Sites& place) {
    if (place.empty()) return true;
    const int fabric = place[0].fabric;
    if (!now_.has_map(fabric)) return !is_hidden(place);
    const auto is_there = [&](const Site& site) {
        return site.port > 0 ? !now_.link_at(site).is_null() : now_.has_node(site);
    };
    if (std::ranges::any_of(place, is_there)) return true;
    const auto lacks_a_cable = [&](const Site& site) {
        const auto next = absent_.lower_bound(site);
        return site.port == 0 && next != absent_.end() && next->fabric == fabric && next->node == site.node;
    };
    if (is_hidden(place) || std::ranges::any_of(place, lacks_a_cable)) return false;
    // Otherwise it was removed on purpose, if the scan would have missed it.
    const Json& checked = part(now_.scan_of(fabric), "checked");
    return is_about_surplus(text_at(finding, "check")) ||
           (lists(checked, "whole") && (lists(checked, "plan") || lists(checked, "earlier_scan")));
}

bool Rechecked::has_read_again(const std::string& check, const Json& basis, const Sites& place) {
    // A host that is off, or whose peers are, has no finding either. Mended, its adapter has another switch port.
    if (check == "rail_crossed") return place.size() == 2 && now_.peer_of(place[1]).value_or(place[0]) != place[0];
    return std::ranges::all_of(place, [&](const Site& site) {
        if (check != "cable_errors" && with_errors_.contains(site)) return false;
        if (is_about_counters(check) &&
            (with_counters_.contains(site) || with_counters_.contains({site.fabric, site.node})))
            return false;
        if ((is_about_counters(check) || check == "counters_unread") &&
            lists(part(now_.scan_of(site.fabric), "counters_unread"), site.node))
            return false;
        if (check == "link_degraded") return !absent_.contains(site);  // a misplaced cable's rate is not judged
        const Json read = readings_at(now_, check, site);
        const Json& before = part(part(basis, "read"), site.text());
        return !(check == "switch_health" && read.empty()) &&
               std::all_of(before.begin(), before.end(), [&](const Json& one) { return lists(read, one); });
    });
}

// A port that is still slow, or whose tests failed, may be so for the old reason.
bool Rechecked::is_measured(const Json& finding) {
    const std::string check = text_at(finding, "check");
    const auto is_clear = [&](const Json* port) {
        if (check.starts_with("slow_") || check == "link_rate") return part(*port, "status") == "good";
        return !part(*port, check == "latency" ? "latency_us" : "bandwidth_gbps").is_null();
    };
    if (const std::string host = text_at(finding, "host"); !host.empty()) {
        const Json& port = part(finding, "port");
        const auto ports = now_.items_of(
            "ports", {"port"}, HostPort{host, text_at(finding, "device"), port.is_null() ? 0 : port.get<int>()}.text());
        return !ports.empty() && std::ranges::all_of(ports, is_clear);
    }
    const Json& places = part(finding, "places");
    return std::all_of(places.begin(), places.end(), [&](const Json& place) {
        const Sites sites = now_.sites_of(finding, place);
        return place_is_in_view(finding, sites) && std::ranges::all_of(sites, [&](const Site& site) {
                   return std::ranges::all_of(now_.items_of("ports", {"port"}, site.node), is_clear);
               });
    });
}

bool Rechecked::is_updated(const Json& finding, const Json& basis) {
    if (part(finding, "host").is_null() && part(finding, "subject").is_null())
        return !part(finding, "stage").is_null() || lists(part(now_.json, "checked"), name_of(Area::firmware));
    Json at_target = Json::array();
    for (const Json* row : versions_of(now_, finding)) {
        if (is_done(*row) && !part(*row, "target").is_null()) at_target.push_back(name_of_row(*row));
    }
    const Json& open = part(basis, "versions");
    return !at_target.empty() &&
           std::all_of(open.begin(), open.end(), [&](const Json& row) { return lists(at_target, row); });
}

}  // namespace ibkit::report
