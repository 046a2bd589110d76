#include "performance/soak_judgement.h"

#include <cmath>

#include "ansible/results.h"
#include "performance/soak_sets.h"
#include "results/module_results.h"

namespace ibkit::performance {
namespace {

// What a scan finds on a link that can break a flow.
const Strings kBreakages{"link_flapping",   "link_missing",     "node_missing",   "node_silent",
                         "link_not_active", "switch_restarted", "counter_growth", "cable_errors"};

using NamedEnd = std::pair<std::string, int>;

// Null if the scan lacks one of the ports.
std::optional<std::vector<NamedEnd>> named_route(const Network& network, const TestPort& from, const TestPort& to) {
    const auto first = from.guid ? network.find(*from.guid) : std::nullopt;
    const auto last = to.guid ? network.find(*to.guid) : std::nullopt;
    if (!first || !last) return std::nullopt;
    std::vector<NamedEnd> route;
    for (const fabric::PortRef exit : fabric::follow_tables(network.topology(), network.tables(), *first, *last))
        route.emplace_back(network.names().label(exit.node), exit.port);
    return route;
}

bool is_rerouted(const Testbed& bed, const LaterScans& later, Flow flow) {
    const TestPort& from = bed.ports[flow.sender];
    if (!from.network || !later[*from.network] || !tells_routes(*bed.networks[*from.network])) return false;
    const auto now = named_route(*later[*from.network], from, bed.ports[flow.receiver]);
    return now && now != named_route(*bed.networks[*from.network], from, bed.ports[flow.receiver]);
}

// One part for each cable that routes use. Two hosts that are cabled to each other share theirs.
std::vector<Part> routed_cables(const SoakRoutes& routes) {
    std::vector<Part> cables;
    for (const Part part : routes.used) {
        if (part != routes.whole(part) && routes.is_used(routes.whole(part))) continue;
        if (routes.bed.is_port(part)) {
            const auto link = routes.bed.network_of(part)->link_at(routes.bed.ports[port_of(part)].on_network);
            if (!routes.bed.ports[port_of(part)].leaf && link[1] < link[0]) continue;
        }
        cables.push_back(routes.whole(part));
    }
    return cables;
}

double minutes_of(size_t timetables, const SoakJournal& journal) {
    return static_cast<double>(timetables) * static_cast<double>(journal.seconds) / 60;
}

class SoakJudge {
  public:
    SoakJudge(const SoakRoutes& routes, const SoakJournal& journal, const LaterScans& later)
        : routes_(routes), bed_(routes.bed), journal_(journal), coverage_(routes, journal, later) {
        for (size_t index = 0; index < later.size(); ++index) take_scans(*bed_.networks[index], later[index].get());
    }

    Json judge(bool skip_known, size_t most_findings) {
        figures_.minutes = minutes_of(journal_.loaded_rounds, journal_);
        count_cables();
        list_gaps();
        name_failures();
        if (!skip_known) name_lost_hosts();
        if (figures_.loaded_cables == 0 && journal_.failures.empty())
            findings_.push_back({"not_measured", Severity::error,
                                 "The soak loaded no cable. That takes two hosts whose ports a scan has found, and "
                                 "routes between them."});
        Json json{{"verdict", verdict_of(findings_)},
                  {"findings", Json::array()},
                  {"finding_count", findings_.size()},
                  {"skipped", skipped_},
                  {"soak", as_json(figures_)}};
        for (const Finding& finding : cut_findings(findings_, most_findings))
            json["findings"].push_back(as_json(finding));
        return json;
    }

  private:
    struct Scans {
        std::set<NamedEnd> read, broken;  // the ports whose counters both have read, and those at fault in the later
        bool has_broken_trunk = false;
    };

    void take_scans(const Network& before, const Network* after) {
        const fabric::Topology& topology = before.topology();
        Scans& scans = scans_[&before];
        if (after != nullptr) compare(before, *after, scans);
        size_t trunks = 0;
        for (const fabric::Cable& cable : topology.cables()) {
            figures_.cables += fabric::is_internal(topology, cable) ? 0 : 1;
            if (!topology.node(cable.one).is_switch() || !topology.node(cable.other).is_switch()) continue;
            ++trunks;
            for (const fabric::PortRef end : {cable.one, cable.other})
                scans.has_broken_trunk |= is_broken(scans, {before.names().label(end.node), end.port});
        }
        if (trunks == 0) return;
        if (!tells_routes(before)) {
            figures_.unknown_cables += trunks;
            skipped_.push_back(cat("Which of ", counted(trunks, "cable"), " between switches the soak loaded (",
                                   before.routing == Routing::adaptive ? "the routing is adaptive"
                                                                       : "there are no forwarding tables to go by",
                                   "). They do not count as loaded."));
        } else if (before.routing == Routing::unknown) {
            add_once(skipped_,
                     "That the soak's flows followed the forwarding tables (the routing engine is not known). Set "
                     "`infiniband_other_routing_engine`.");
        }
    }

    static void compare(const Network& before, const Network& after, Scans& scans) {
        std::set<NamedEnd> read_before;
        fabric::for_each_port(before.topology(), [&](fabric::PortRef ref, const fabric::Port& port) {
            if (port.counters) read_before.emplace(before.names().label(ref.node), ref.port);
        });
        fabric::for_each_port(after.topology(), [&](fabric::PortRef ref, const fabric::Port& port) {
            if (port.counters) scans.read.insert(read_before.extract({after.names().label(ref.node), ref.port}));
        });
        for (const fabric::SavedFinding& finding : after.scan_findings) {
            if (finding.is_error && !finding.acknowledged && has_item(kBreakages, finding.check))
                scans.broken.insert(finding.ends.begin(), finding.ends.end());
        }
    }

    static bool is_broken(const Scans& scans, const FabricEnd& end) {
        return scans.broken.contains({end.node, end.port}) || scans.broken.contains({end.node, 0});
    }

    bool was_read(Part cable) const {
        const Scans& scans = scans_.at(bed_.network_of(cable));
        return std::ranges::all_of(bed_.ends_of(cable), [&](const FabricEnd& end) {
            return scans.read.contains({end.node, end.port});
        });
    }

    void count_cables() {
        for (const Part cable : routed_cables(routes_)) {
            ++figures_.routed_cables;
            if (!coverage_.is_loaded[cable]) {
                idle_.push_back(bed_.link_name(cable));
                continue;
            }
            ++figures_.loaded_cables;
            if (!routes_.is_used(cable) || !routes_.is_used(routes_.reverse(cable)))
                one_way_.push_back(bed_.link_name(cable));
            if (was_read(cable)) {
                take_bits(cable);
            } else {
                unread_.push_back(bed_.link_name(cable));
            }
        }
    }

    void take_bits(Part cable) {
        for (const Part way : {cable, routes_.reverse(cable)}) {
            const double bits = std::floor(coverage_.gigabits[way] * 1e9);
            if (!routes_.is_used(way) || (figures_.least_bits > 0 && bits >= figures_.least_bits)) continue;
            figures_.least_bits = bits;
            figures_.least_loaded = bed_.link_name(cable);
        }
    }

    void list_gaps() {
        const auto list = [&](const char* what, const Strings& names, const char* noun, const char* why) {
            if (!names.empty())
                skipped_.push_back(cat(what, counted(names.size(), noun), " (", why, "): ", some_of(names, 3), "."));
        };
        Strings unseen;
        for (const TestPort& port : bed_.ports) {
            const auto is_twin = [&](size_t other) {
                return bed_.ports[other].network && bed_.ports[other].physical_port == port.physical_port;
            };
            if (!port.network && (port.physical_port.empty() || std::ranges::none_of(bed_.hosts[port.host], is_twin)))
                unseen.push_back(port.endpoint.text());
        }
        list("The soak of ", unseen, "port", "the scan before it found no such port");
        list("The soak of ", idle_, "cable", "no flows are known to have moved data in both directions at once");
        list("The soak's way back on ", one_way_, "cable", "routes use only one direction");
        list("Errors and flaps under the soak on ", unread_, "loaded cable",
             "the counters were not read both before and after it");
        if (!coverage_.rerouted.empty())
            skipped_.push_back(cat("The cables between switches that ", counted(coverage_.rerouted.size(), "flow"),
                                   " of the soak took (routes changed meanwhile)."));
        if (journal_.loaded_rounds < journal_.timetables)
            skipped_.push_back(cat(fixed(minutes_of(journal_.timetables - journal_.loaded_rounds, journal_), 1),
                                   " minutes of the soak (no flow ran)."));
    }

    // By a lost host, or by a finding of the later scan.
    bool is_explained(Flow flow) const {
        const auto scans = scans_.find(bed_.network_of(sending(flow.sender)));
        if (scans == scans_.end()) return false;
        const auto is_at_fault = [&](size_t port) {
            return journal_.lost.contains(port) ||
                   std::ranges::any_of(bed_.ends_of(sending(port)),
                                       [&](const FabricEnd& end) { return is_broken(scans->second, end); });
        };
        // Once a cable between switches is down, the routes are no longer those of either scan.
        const bool crosses = bed_.ports[flow.sender].leaf != bed_.ports[flow.receiver].leaf;
        return is_at_fault(flow.sender) || is_at_fault(flow.receiver) || (crosses && scans->second.has_broken_trunk);
    }

    std::string in_words(Flow flow) const {
        return cat(bed_.ports[flow.sender].endpoint, " -> ", bed_.ports[flow.receiver].endpoint, ": ",
                   without_trailing(journal_.failures.at(flow), "."));
    }

    void name_failures() {
        std::map<size_t, std::map<size_t, Flow>> by_port;  // and partner
        for (const auto& [flow, error] : journal_.failures) {
            if (is_explained(flow)) continue;
            by_port[flow.sender].emplace(flow.receiver, flow);
            by_port[flow.receiver].emplace(flow.sender, flow);
        }
        Finding rest{"test_failed", Severity::error, ""};
        Strings pairs;
        for (const auto& [port, partners] : by_port) {
            if (is_sole_cause(by_port, port)) {
                name_failing_port(port, partners);
            } else if (!is_sole_cause(by_port, partners.begin()->first)) {
                const perftest::Endpoint& own = bed_.ports[port].endpoint;
                rest.location.ends.push_back({cat(own.host, " ", own.device), own.port});
                for (const auto& [other, flow] : partners) {
                    if (port < other) pairs.push_back(in_words(flow));
                }
            }
        }
        if (pairs.empty()) return;
        rest.message =
            cat("Under the soak, ", counted(pairs.size(), "pair"), " of ports failed: ", some_of(pairs, 3, "; "),
                ". No scan shows a cause. Look at those hosts' kernel logs, and run the soak again.");
        findings_.push_back(std::move(rest));
    }

    // It has failed with several partners, and those with no other.
    static bool is_sole_cause(const std::map<size_t, std::map<size_t, Flow>>& by_port, size_t port) {
        const auto& partners = by_port.at(port);
        return partners.size() > 1 &&
               std::ranges::all_of(partners, [&](const auto& other) { return by_port.at(other.first).size() == 1; });
    }

    void name_failing_port(size_t port, const std::map<size_t, Flow>& partners) {
        const perftest::Endpoint& own = bed_.ports[port].endpoint;
        findings_.push_back({"test_failed",
                             Severity::error,
                             cat("Under the soak, ", own, " failed with ", partners.size(), " partners, as in ",
                                 in_words(partners.begin()->second),
                                 ". No scan shows a cause. Look at that host's kernel log and its card."),
                             {{own.host, own.device, own.port}}});
    }

    void name_lost_hosts() {
        std::set<std::string> hosts;
        for (const size_t port : journal_.lost) hosts.insert(bed_.ports[port].endpoint.host);
        for (const auto& host : hosts)
            findings_.push_back(
                {"host_lost", Severity::error, host + " dropped out of the soak. Check that it is up.", {{host}}});
    }

    const SoakRoutes& routes_;
    const Testbed& bed_;
    const SoakJournal& journal_;
    SoakCoverage coverage_;
    std::map<const Network*, Scans> scans_;
    SoakFigures figures_;
    Findings findings_;
    Strings skipped_, idle_, one_way_, unread_;
};

}  // namespace

SoakCoverage::SoakCoverage(const SoakRoutes& routes, const SoakJournal& journal, const LaterScans& later)
    : gigabits(routes.bed.part_count()), is_loaded(gigabits.size()) {
    std::vector<Part> path;
    for (const Load& load : journal.loads) {
        std::vector<bool> carries(gigabits.size());
        for (size_t index = 0; index < load.flows.size(); ++index) {
            routes.lay(load.flows[index], path);
            if (path.size() > 2 && !later.empty() && is_rerouted(routes.bed, later, load.flows[index])) {
                rerouted.insert(load.flows[index]);
                path.resize(2);
            }
            for (const Part part : path) {
                gigabits[part] += load.gigabits[index];
                carries[part] = true;
            }
        }
        for (const Part part : routes.used) {
            if (performance::is_loaded(routes, part, [&](Part way) { return carries[way]; }))
                is_loaded[routes.whole(part)] = true;
        }
    }
}

std::string describe_progress(const SoakRoutes& routes, const SoakJournal& journal) {
    const SoakCoverage coverage(routes, journal, {});
    const std::vector<Part> cables = routed_cables(routes);
    const auto loaded = std::ranges::count_if(cables, [&](Part cable) { return coverage.is_loaded[cable]; });
    const auto minute = [&](size_t timetables) {
        return to_text(compact_number(std::round(10 * minutes_of(timetables, journal)) / 10));
    };
    return cat("Soak, minutes ", minute(journal.rounds - 1), " to ", minute(journal.rounds), " of ",
               minute(journal.timetables), ": ", counted(journal.due.front().size(), "flow"), ". So far, ", loaded,
               " of ", counted(cables.size(), "cable"), " on the routes loaded, and ",
               counted(journal.failures.size(), "flow"), " failed.");
}

Json judge_soak(const SoakRoutes& routes, const SoakJournal& journal, const LaterScans& later, bool skip_known,
                size_t most_findings) {
    return SoakJudge(routes, journal, later).judge(skip_known, most_findings);
}

}  // namespace ibkit::performance
