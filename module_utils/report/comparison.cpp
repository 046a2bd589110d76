#include "report/comparison.h"

#include <cmath>

#include "report/finding_changes.h"
#include "report/wording.h"
#include "system/error.h"

namespace ibkit::report {
namespace {

// Smaller changes are noise.
constexpr double kBandwidthNoise = 0.05;
constexpr double kLatencyNoise = 0.2;

using Keyed = std::map<std::string, const Json*>;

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

bool is_refusal(const Json& report) {
    const Json& findings = part(report, "findings");
    return std::any_of(findings.begin(), findings.end(),
                       [](const Json& one) { return part(one, "check") == "input_refused"; });
}

class Comparison {
  public:
    Comparison(const SlimReport& earlier, const SlimReport& now)
        : earlier_(earlier.json),
          now_(now.json),
          naming_(earlier_, now_),
          before_(earlier, naming_),
          after_(now, naming_) {}

    Json run() {
        FindingChanges findings = compare_findings(before_, after_);
        found_ = std::move(findings.differences);
        compare_hosts();
        compare_links();
        for (const Json& fabric : part(now_, "fabrics")) add_replaced_cables(fabric);
        compare_ports();
        compare_versions();
        Json previous{{"run", text_at(earlier_, "run")},
                      {"verdict", text_at(earlier_, "verdict")},
                      {"differences", std::move(found_)}};
        if (!findings.unchecked.empty()) previous["unchecked_findings"] = std::move(findings.unchecked);
        return previous;
    }

  private:
    void add(const char* kind, const char* change, const std::string& text) {
        found_.push_back({{"kind", kind}, {"change", change}, {"text", text}});
    }

    void compare_hosts() {
        const auto hosts_of = [](const Json& report) {
            std::set<std::string> hosts;
            for (const char* list : {"host_names", "maintenance"}) {
                for (const Json& host : part(report, list)) hosts.insert(plain_text(host));
            }
            return part(report, "partial") == true || is_refusal(report) ? std::set<std::string>() : hosts;
        };
        const auto before = hosts_of(earlier_);
        const auto after = hosts_of(now_);
        for (const auto& host : after) {
            if (!before.empty() && !before.contains(host)) add("host", "new", host);
        }
        for (const auto& host : before) {
            if (!after.empty() && !after.contains(host)) add("host", "gone", host);
        }
    }

    // Calls `each` with the links of `own` that `other` has looked for and lacks, or has at another rate.
    template <typename Each>
    static void for_each_link(const StoredReport& own, StoredReport& other, const Each& each) {
        std::set<int> unfinished;
        for (const Json& finding : part(other.json, "findings")) {
            if (part(finding, "check") == "scan_unfinished") unfinished.insert(finding.value("fabric", 1));
        }
        for (const Json& link : part(own.json, "links")) {
            std::array ends{own.node_at(link.at(0)), own.node_at(link.at(2))};
            ends[0].port = link.at(1);
            ends[1].port = link.at(3);
            const bool is_same = other.peer_of(ends[0]) == ends[1];
            if (!other.has_map(ends[0].fabric) || (!is_same && unfinished.contains(ends[0].fabric))) continue;
            const Json& rate = is_same ? other.link_at(ends[0]).at(4) : link.at(4);
            if (is_same && rate == link.at(4)) continue;
            std::ranges::sort(ends);
            each(cat(ends[0].fabric > 1 ? cat("Fabric ", ends[0].fabric, ": ") : "", ends[0], " <-> ", ends[1]),
                 is_same ? cat(": from ", plain_text(rate), " to ", plain_text(link.at(4))) : "");
        }
    }

    void compare_links() {
        for_each_link(after_, before_, [&](const std::string& ends, const std::string& rates) {
            add("link", rates.empty() ? "new" : "changed", ends + rates);
        });
        for_each_link(before_, after_, [&](const std::string& ends, const std::string& rates) {
            if (rates.empty()) add("link", "gone", ends);
        });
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
    NodeNaming naming_;
    StoredReport before_, after_;
    Json found_ = Json::array();
};

}  // namespace

Compared compare_reports(std::string stored, std::string_view now, const std::string& file) {
    SlimReport earlier(stored, file);
    if (is_refusal(earlier.json)) {
        stored = text_at(earlier.json, "baseline");
        if (stored.empty()) return {};
        earlier = SlimReport(stored, file);
    }
    Compared found;
    const SlimReport later(now, "The report");
    if (std::string text = std::move(stored); is_refusal(later.json)) found.baseline = std::move(text);
    try {
        found.previous = Comparison(earlier, later).run();
    } catch (const Json::exception&) {
        throw Error(file, " is damaged.");
    }
    // A report that is only written again keeps what it was compared with.
    if (const Json& kept = part(earlier.json, "previous");
        found.previous["differences"].empty() && part(earlier.json, "run") == part(later.json, "run"))
        found.previous = part(kept, "differences").is_array() ? kept : Json();
    return found;
}

}  // namespace ibkit::report
