#include "report/finding_changes.h"

#include "report/rechecked.h"
#include "results/checks.h"

namespace ibkit::report {
namespace {

// One of a finding's places, or a finding that is not told by its places.
struct Unit {
    const Json* finding;
    std::string broad = {};   // its check, and its place or host
    std::string narrow = {};  // where on the host; empty if the finding does not tell
    Sites place = {};
    const Json* stored_place = nullptr;
    std::string switch_port = {};  // its check and its place, without the adapter, whose name may change
    const Unit* counterpart = nullptr;
};
using Units = std::vector<Unit>;

// Which plugs make one mistake changes with each plug that is moved. Such a finding is gone with its last port.
bool is_about_wrong_cables(const Json& finding) {
    return has_item({"link_swapped", "link_miswired"}, text_at(finding, "check"));
}

// "error", "warning", "acknowledged", "unchecked", or "elsewhere" if it is not of the hosts that return to service.
std::string state_of_finding(const Json& finding) {
    if (part(finding, "elsewhere") == true) return "elsewhere";
    return finding.contains("basis")    ? "unchecked"
           : finding.contains("reason") ? "acknowledged"
                                        : text_at(finding, "severity");
}

Unit unit_on_host(const Json& finding, const std::string& check) {
    // Not by the host's cable, which comes from the snapshot: one of the runs may have lacked that.
    Unit unit{&finding, cat(check, "\n", text_at(finding, "host"))};
    if (!finding.contains("subject")) return unit;  // as in the first release's reports
    const Json& device = part(finding, "device");
    if (check == "stage_failed" || check == "stage_missing") {
        unit.narrow = text_at(finding, "stage");
    } else if (device.is_null() && (check == "address" || check == "peer")) {
        // An interface's port is not always known.
        unit.narrow = check == "address" ? text_at(finding, "addresses") : "";
    } else {
        unit.narrow = to_text(Json::array({device, part(finding, "port")}));
    }
    return unit;
}

void add_units(Units& units, StoredReport& report, const Json& finding) {
    const std::string check = text_at(finding, "check");
    if (!is_of_scan(finding) && !part(finding, "host").is_null()) return units.push_back(unit_on_host(finding, check));
    const std::string start = cat(is_about_wrong_cables(finding) ? "wrong cable" : check, "\n",
                                  is_of_scan(finding) ? finding.value("fabric", 1) : 1);
    const Json& places = part(finding, "places");
    // A fabric has one credit loop and one imbalance, and the ports that they name change with each sweep.
    if (places.empty() || check == "credit_loop" || check == "route_imbalance")
        return units.push_back(
            {&finding, start,
             finding.contains("subject") ? cat(text_at(finding, "subject"), "\n", text_at(finding, "stage")) : ""});
    const auto is_node = [](const Json& place) { return part(place.at(0), "port").is_null(); };
    // A finding about nodes also names their switch ports, to help find them.
    const bool is_of_nodes =
        has_item({"firmware_mixed", "nodes_unnamed", "duplicate_description", "counters_unread"}, check);
    for (const Json& place : places) {
        if (is_of_nodes && !is_node(place)) continue;
        const Sites sites = report.sites_of(finding, place);
        Strings ends;
        for (const Site& site : sites) ends.push_back(site.text());
        std::ranges::sort(ends);
        for (const auto& key : is_about_wrong_cables(finding) ? ends : Strings{join(ends, "\n")})
            units.push_back({&finding, cat(start, "\n", key), "-", sites, &place});
        if (sites.size() == 2 && !is_about_wrong_cables(finding) &&
            report.is_switch(sites[0]) != report.is_switch(sites[1]))
            units.back().switch_port = cat(start, "\n", sites[report.is_switch(sites[0]) ? 0 : 1]);
    }
}

// If a location has more findings of one check than before, those that read as before are taken for the old ones.
void match_units(Units& before, Units& after) {
    const auto match_by = [&](const auto& key_before, const auto& key_after) {
        std::multimap<std::string, Unit*> open;
        for (Unit& unit : before) {
            if (unit.counterpart == nullptr) open.emplace(key_before(unit), &unit);
        }
        for (Unit& unit : after) {
            const auto found = unit.counterpart == nullptr ? open.find(key_after(unit)) : open.end();
            if (found == open.end()) continue;
            unit.counterpart = found->second;
            found->second->counterpart = &unit;
            open.erase(found);
        }
    };
    using Key = std::string (*)(const Unit&);
    const Key words = [](const Unit& unit) {
        return cat(unit.broad, "\n", unit.narrow, "\n", text_at(*unit.finding, "message"));
    };
    const Key location = [](const Unit& unit) { return cat(unit.broad, "\n", unit.narrow); };
    const Key as_vague = [](const Unit& unit) { return unit.broad + "\n"; };
    match_by(words, words);
    match_by(location, location);
    match_by(location, as_vague);
    match_by(as_vague, location);
    const Key switch_port = [](const Unit& unit) {
        return unit.switch_port.empty() ? cat(unit.broad, "\n", unit.narrow) : unit.switch_port;
    };
    match_by(switch_port, switch_port);
}

// A finding's units that have fared alike.
struct Share {
    const Json* finding;
    std::string change, from = {};
    std::vector<const Unit*> units = {};
};

class Shares {
  public:
    void add(const Unit& unit, const std::string& change, const std::string& from = "") {
        const auto [position, is_new] = positions_.try_emplace({unit.finding, change, from}, list.size());
        if (is_new) list.push_back({unit.finding, change, from});
        list[position->second].units.push_back(&unit);
    }
    std::vector<Share> list;

  private:
    std::map<std::tuple<const Json*, std::string, std::string>, size_t> positions_;
};

class FindingComparison {
  public:
    FindingComparison(StoredReport& earlier, StoredReport& now) : earlier_(earlier), now_(now), rechecked_(now) {
        for (const Json* finding : earlier.findings()) add_units(before_, earlier, *finding);
        for (const Json& finding : part(part(earlier.json, "previous"), "unchecked_findings"))
            add_units(before_, earlier, finding);
        for (const Json* finding : now.findings()) add_units(after_, now, *finding);
        match_units(before_, after_);
        for (const Units* units : {&before_, &after_}) {
            for (const Unit& unit : *units) ++sizes_[unit.finding];
        }
        has_several_fabrics_ = part(now.json, "fabrics").size() > 1;
    }

    FindingChanges run() {
        for (const Share& share : what_is_found()) add_difference(share);
        for (const Share& share : what_is_not_found()) {
            if (share.change == "unchecked") carry_on(share);
            if (share.change != state_of_finding(*share.finding)) add_difference(share);
        }
        return std::move(found_);
    }

  private:
    std::vector<Share> what_is_found() const {
        Shares shares;
        for (const Unit& unit : after_) {
            const std::string state = state_of_finding(*unit.finding);
            const std::string was = unit.counterpart == nullptr ? "" : state_of_finding(*unit.counterpart->finding);
            if (state == was || state == "elsewhere") continue;
            shares.add(unit, state == "acknowledged" ? state : was.empty() ? "new" : "changed", was);
        }
        return std::move(shares.list);
    }

    std::vector<Share> what_is_not_found() {
        std::set<const Json*> partly_left, partly_unchecked;
        std::vector<std::pair<const Unit*, bool>> lost;
        for (const Unit& unit : before_) {
            if (unit.counterpart != nullptr) partly_left.insert(unit.finding);
            if (unit.counterpart != nullptr || part(*unit.finding, "elsewhere") == true) continue;
            if (const Json& host = part(*unit.finding, "host");
                !host.is_null() && !is_of_scan(*unit.finding) && now_.has_retired(host))
                continue;
            lost.emplace_back(&unit, rechecked_.is_mended(*unit.finding, basis(*unit.finding), unit.place));
            if (!lost.back().second) partly_unchecked.insert(unit.finding);
        }
        Shares shares;
        for (const auto& [unit, is_mended] : lost) {
            if (!is_about_wrong_cables(*unit->finding)) {
                shares.add(*unit, is_mended ? "gone" : "unchecked");
            } else if (!partly_left.contains(unit->finding)) {
                shares.add(*unit, partly_unchecked.contains(unit->finding) ? "unchecked" : "gone");
            }
        }
        return std::move(shares.list);
    }

    const Json& basis(const Json& finding) {
        if (finding.contains("basis")) return finding["basis"];
        const auto [known, is_new] = bases_.try_emplace(&finding);
        if (is_new) known->second = basis_of(earlier_, finding);
        return known->second;
    }

    // The finding's message would also name the places at which nothing has changed.
    std::string text_of(const Share& share) const {
        const Json& finding = *share.finding;
        if (share.units.size() == sizes_.at(&finding) || is_about_wrong_cables(finding))
            return text_at(finding, "message");
        Strings places;
        for (const Unit* unit : share.units) {
            Strings ends;
            for (const Site& site : unit->place) ends.push_back(site.text());
            places.push_back(join(ends, " <-> "));
        }
        const std::string label =
            has_several_fabrics_ && finding.contains("fabric") ? cat("Fabric ", text_at(finding, "fabric"), ": ") : "";
        return cat(label, check_named(text_at(finding, "check")).title, ": ", join(places), ".");
    }

    void add_difference(const Share& share) {
        const Json& finding = *share.finding;
        Json difference{
            {"kind", "finding"}, {"change", share.change}, {"check", part(finding, "check")}, {"text", text_of(share)}};
        if (share.change != "gone" && share.change != "unchecked") difference["to"] = state_of_finding(finding);
        if (!share.from.empty()) difference["from"] = share.from;
        if (share.change == "acknowledged") difference["reason"] = part(finding, "reason");
        found_.differences.push_back(std::move(difference));
    }

    void carry_on(const Share& share) {
        Json finding = *share.finding;
        finding["basis"] = basis(*share.finding);
        finding["message"] = text_of(share);
        finding.erase("missing_links");
        if (share.units[0]->stored_place != nullptr) {
            Json& places = finding["places"] = Json::array();
            for (const Unit* unit : share.units) {
                if (places.empty() || places.back() != *unit->stored_place) places.push_back(*unit->stored_place);
            }
        }
        found_.unchecked.push_back(std::move(finding));
    }

    StoredReport& earlier_;
    StoredReport& now_;
    Rechecked rechecked_;
    Units before_, after_;
    std::map<const Json*, size_t> sizes_;  // how many units each finding has
    std::map<const Json*, Json> bases_;
    bool has_several_fabrics_ = false;
    FindingChanges found_;
};

}  // namespace

FindingChanges compare_findings(StoredReport& earlier, StoredReport& now) {
    return FindingComparison(earlier, now).run();
}

}  // namespace ibkit::report
