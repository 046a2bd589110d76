#include "fabric/routing/route_findings.h"

namespace ibkit::fabric {
namespace {

constexpr std::string_view kRouteAfresh = "Have the subnet manager sweep again (SIGHUP)";

class DeadEndReport {
  public:
    DeadEndReport(Assessment& out, const SwitchGraph& graph, const RouteSurvey& survey)
        : out_(out), graph_(graph), survey_(survey) {}

    void note_faulty_links(std::vector<Acknowledgement> known) {
        Assessment trial(out_.fabric);
        for (const Fault& fault : out_.faults) {
            if (has_item(kOfLinks, fault.finding.check)) trial.faults.push_back(fault);
        }
        trial.conclude(known);
        std::set<std::string> excused;
        for (const Fault& fault : trial.faults) {
            if (fault.acknowledged) excused.insert(fault.finding.message);
        }
        bool is_switch_excused = false;
        for (size_t index = 0; index < out_.faults.size(); ++index) {
            const Finding& finding = out_.faults[index].finding;
            if (!has_item(kOfLinks, finding.check) || finding.severity != Severity::error) continue;
            const auto ports = out_.ports_of(out_.faults[index]);
            if (excused.contains(finding.message)) {
                is_switch_excused |= ports.empty();
                for (const PortRef port : ports) faults_by_port_.emplace(port, std::nullopt);
            } else {
                if (ports.empty()) missing_switch_ = index;
                for (const PortRef port : ports) faults_by_port_[port] = index;
            }
        }
        if (is_switch_excused) missing_switch_.reset();
    }

    void take(const DeadEnd::Key& key, const DeadEnd& end) {
        if (key.outcome == Outcome::circle) {
            add_to(circles_[circle_from(key.culprit, end.examples.front().lid)], key, end);
        } else if (key.outcome == Outcome::no_entry) {
            add_to(without_entry_[end.digest], key, end);
        } else if (const auto fault = fault_at(graph_.port_of(key.exit))) {
            lost_at_faults_[*fault] += end.pairs;
        } else {
            add_to(key.outcome == Outcome::link_down ? at_dead_links_ : misled_[key.culprit], key, end);
        }
    }

    void report() {
        for (const auto& [index, pairs] : lost_at_faults_)
            out_.faults[index].finding.message +=
                cat(" Until the subnet manager sweeps, this breaks ", counted(pairs, "route"), ".");
        for (const auto& [switches, group] : circles_) report_circle(switches, group);
        Group among_themselves;  // such as spines, each without a route to the others' hosts
        for (const auto& [digest, group] : without_entry_) {
            const auto& own = graph_.switches[group.keys[0].culprit].terminals;
            if (group.keys.size() == 1 &&
                std::ranges::any_of(own, [&](uint32_t one) { return survey_.missed_terminals.contains(one); })) {
                add_to(among_themselves, group.keys[0], survey_.dead_ends.at(group.keys[0]));
            } else {
                report_without_entry(group);
            }
        }
        if (!among_themselves.keys.empty()) report_without_entry(among_themselves);
        for (const auto& [where, group] : misled_) report_misled(group, "where another node is");
        if (!at_dead_links_.keys.empty()) report_misled(at_dead_links_, "where no link is active");
    }

  private:
    inline static const Strings kOfLinks{"link_missing", "node_missing", "link_not_active", "link_swapped",
                                         "link_miswired"};

    struct Group {
        std::vector<DeadEnd::Key> keys;
        std::map<uint16_t, uint32_t> examples;  // terminals by LID
        bool has_more = false;
        uint64_t pairs = 0;
    };

    // The finding about a missing switch does not list the ports that led to it.
    std::optional<size_t> fault_at(PortRef port) const {
        if (const auto own = faults_by_port_.find(port); own != faults_by_port_.end()) return own->second;
        return out_.explained.contains(port) ? missing_switch_ : std::nullopt;
    }

    static void add_to(Group& group, const DeadEnd::Key& key, const DeadEnd& end) {
        group.pairs += end.pairs;
        group.keys.push_back(key);
        group.has_more |= end.lids > end.examples.size();
        for (const Destination one : end.examples) group.examples.emplace(one.lid, one.terminal);
    }

    std::set<uint32_t> circle_from(uint32_t where, uint16_t lid) const {
        std::set<uint32_t> switches;
        while (switches.insert(where).second) where = graph_.channels[graph_.exit_for(where, lid).value_or(0)].to;
        return switches;
    }

    // "node01 mlx5_0 (LID 4) and others"
    std::string destinations(const Group& group) const {
        constexpr size_t kMost = 3;
        Strings names;
        for (const auto& [lid, terminal] : group.examples) {
            if (names.size() < kMost)
                names.push_back(cat(out_.names.end(graph_.terminals[terminal].port), " (LID ", lid, ")"));
        }
        return cat(join(names), group.has_more || group.examples.size() > kMost ? " and others" : "");
    }

    void add(const char* check, const std::set<uint32_t>& switches, const Group& group, const std::string& what,
             std::string_view advice) {
        Strings labels;
        std::vector<Place> places;
        for (const uint32_t where : switches) {
            labels.push_back(out_.names.label(graph_.switches[where].node));
            places.push_back({{&out_.fabric, {graph_.switches[where].node, 0}}});
        }
        std::ranges::sort(labels);
        out_.add(check, Severity::error,
                 cat(some_of(labels), ": ", what, ", which breaks ", counted(group.pairs, "route"), ". ", advice),
                 std::move(places));
    }

    void report_circle(const std::set<uint32_t>& switches, const Group& group) {
        add("route_loop", switches, group, cat("packets for ", destinations(group), " go round in a circle"),
            cat(kRouteAfresh, ". If it loads its routes from a file, make that anew."));
    }

    void report_without_entry(const Group& group) {
        std::set<uint32_t> switches;
        for (const DeadEnd::Key& key : group.keys) switches.insert(key.culprit);
        add("route_missing", switches, group, cat("no route to ", destinations(group)),
            cat(kRouteAfresh,
                ". If that does not help, its engine finds no way: updn and ftree join only hosts that have a switch "
                "above them both. Move hosts from spines to leaves, and cable each leaf like the others, or use nue."));
    }

    void report_misled(const Group& group, std::string_view where) {
        std::set<uint32_t> switches;
        Strings ports;
        for (const DeadEnd::Key& key : group.keys) {
            switches.insert(key.culprit);
            ports.push_back(out_.names.end(graph_.port_of(key.exit)));
        }
        add("route_missing", switches, group,
            cat("packets for ", destinations(group), " leave by ", some_of(ports), ", ", where),
            cat(kRouteAfresh, ". If it loads its routes from a file, make that anew."));
    }

    Assessment& out_;
    const SwitchGraph& graph_;
    const RouteSurvey& survey_;
    std::map<PortRef, std::optional<size_t>> faults_by_port_;  // empty where it is acknowledged
    std::optional<size_t> missing_switch_;
    std::map<size_t, uint64_t> lost_at_faults_;
    std::map<std::set<uint32_t>, Group> circles_;
    std::map<uint64_t, Group> without_entry_;  // switches that lack the same LIDs have one cause
    std::map<uint32_t, Group> misled_;
    Group at_dead_links_;  // one sweep mends them all
};

std::string cause_and_cure(const Assessment& out, const SwitchGraph& graph, const CreditLoop& loop,
                           const std::vector<Level>& levels) {
    const auto tier = [&](uint32_t where) { return levels[graph.switches[where].node].tier; };
    std::set<std::string> above;
    for (const Flow& flow : loop.flows) {
        for (const uint32_t terminal : {flow.source, flow.destination.terminal}) {
            if (tier(graph.switch_of(terminal)) > 1) above.insert(out.names.end(graph.terminals[terminal].port));
        }
    }
    constexpr std::string_view kFallBack = " under minhop, to which ftree and updn fall back. ";
    if (!above.empty()) {
        return cat("The likely cause is hosts on spine switches (", some_of({above.begin(), above.end()}), ")",
                   kFallBack, "Move those to leaf switches, or use the engine nue.");
    }
    std::set<std::string> turning;
    for (size_t index = 0; index < loop.channels.size(); ++index) {
        const Channel& down = graph.channels[loop.channels[index]];
        const Channel& up = graph.channels[loop.channels[(index + 1) % loop.channels.size()]];
        if (tier(down.from) == tier(down.to)) {
            return "The likely cause is switches that are cabled in a ring or mesh, under an engine for trees such as "
                   "minhop. "
                   "Cable them as a tree, or use an engine that avoids loops: nue, or updn with one root switch.";
        }
        if (tier(down.to) > tier(down.from) || tier(up.to) < tier(up.from)) continue;
        const auto label = [&](uint32_t terminal) {
            return out.names.label(graph.switches[graph.switch_of(terminal)].node);
        };
        turning.insert(
            cat("from ", label(loop.flows[index].source), " to ", label(loop.flows[index].destination.terminal)));
    }
    return cat("Routes such as those ", some_of({turning.begin(), turning.end()}, 3, " and "),
               " turn from down to up again. The likely cause is that "
               "these have no switch above them both, or are cores with hosts,",
               kFallBack, "Cable them like the other leaves, or use the engine nue.");
}

// As in a Dragonfly+, where NVIDIA's manager changes a packet's lane by tables whose layout is not public.
bool joins_spines(const SwitchGraph& graph, const CreditLoop& loop, const std::vector<Level>& levels) {
    const auto is_spine = [&](uint32_t where) { return levels[graph.switches[where].node].tier == 2; };
    return std::ranges::any_of(loop.channels, [&](uint32_t channel) {
        return is_spine(graph.channels[channel].from) && is_spine(graph.channels[channel].to);
    });
}

}  // namespace

void report_dead_ends(Assessment& assessment, const SwitchGraph& graph, const RouteSurvey& survey,
                      const std::vector<Acknowledgement>& known) {
    if (survey.dead_ends.empty()) return;
    DeadEndReport report(assessment, graph, survey);
    report.note_faulty_links(known);
    for (const auto& [key, end] : survey.dead_ends) report.take(key, end);
    report.report();
}

void report_credit_loop(Assessment& out, const SwitchGraph& graph, const CreditLoop& loop,
                        const std::vector<Level>& levels) {
    using enum CreditLoop::Proof;
    if (loop.proof == none) return;
    Strings exits;
    std::vector<Place> places;
    for (const uint32_t channel : loop.channels) {
        exits.push_back(out.names.end(graph.port_of(channel)));
        places.push_back({{&out.fabric, graph.port_of(channel)}});
    }
    const std::string cycle = some_of(exits, 12, " -> ");
    if (loop.proof == shown || loop.proof == lanes_unknown) {
        std::string doubt;
        if (loop.proof == lanes_unknown)
            doubt = " That is so unless the engine spreads them over virtual lanes, which is not known here.";
        if (joins_spines(graph, loop, levels))
            doubt += " Under NVIDIA's dfp or dfp2, whose lanes cannot be read, acknowledge this.";
        out.add("credit_loop", doubt.empty() ? Severity::error : Severity::warning,
                cat(cycle,
                    ": the routes over these ports wait for each other in a circle, so load can deadlock the fabric.",
                    doubt, " ", cause_and_cure(out, graph, loop, levels)),
                std::move(places));
    } else {
        out.not_checked.push_back(cat(
            "Credit loops: the routes over ", cycle,
            " form a circle, which is safe only if the engine keeps them on separate virtual lanes. ",
            loop.proof == too_many_routes ? cat("More than ", kMostPathQueries, " routes would have to be asked for.")
                                          : "The subnet manager did not tell the service level of each."));
    }
}

}  // namespace ibkit::fabric
