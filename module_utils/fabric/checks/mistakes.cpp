#include "fabric/checks/mistakes.h"

#include "fabric/checks/mistake_patterns.h"
#include "fabric/untrusted_text.h"

namespace ibkit::fabric {
namespace {

class MistakeReporter {
  public:
    MistakeReporter(Assessment& assessment, Differences& differences) : out_(assessment), differences_(differences) {}

    // The wider a mistake, the earlier: its cables would also fit the narrower ones.
    std::vector<Cable> run() {
        MistakePatterns patterns(differences_, out_.fabric);
        for (const Moves& moves : patterns.take_exchanged(NodeKind::switch_node)) report_exchanged(moves);
        for (const Moves& moves : patterns.take_crossed_rails()) report_crossed(moves);
        for (const Moves& moves : patterns.take_shifted()) report_shifted(moves);
        for (const Moves& moves : patterns.take_exchanged(NodeKind::adapter)) report_exchanged(moves);
        std::vector<Cable> missing;
        for (const PortLinks* links : {&differences_.found, &differences_.planned}) {
            for (const PortRef port : links->ports()) {
                if (!links->peer_of(port)) continue;
                auto ways = differences_.take_tangle(port);
                Tangle& tangle = effort_of(ways[1]) < effort_of(ways[0]) ? ways[1] : ways[0];
                std::ranges::sort(tangle.moves, {}, &Move::from);
                report_tangle(tangle);
                for (const Cable& cable : tangle.missing) {
                    if (!report_displaced(cable)) missing.push_back(cable);
                }
            }
        }
        return missing;
    }

  private:
    bool is_switch(PortRef port) const { return out_.topology.node(port).is_switch(); }

    // By name, so that it is the same in every scan.
    std::pair<std::string_view, uint8_t> order_of(PortRef port) const {
        return {out_.names.label(port.node), port.port};
    }

    // Two ports of one switch are the closest together.
    std::tuple<size_t, size_t, size_t, std::pair<std::string_view, uint8_t>> effort_of(const Tangle& tangle) const {
        size_t far = 0;
        size_t on_hosts = 0;
        auto first = order_of(tangle.moves.empty() ? PortRef{} : tangle.moves[0].from);
        for (const Move& move : tangle.moves) {
            far += move.from.node != move.to.node ? 1 : 0;
            on_hosts += is_switch(move.from) ? 0 : 1;
            first = std::min(first, order_of(move.from));
        }
        return {tangle.missing.size(), far, on_hosts, first};
    }

    static bool is_swap(const Moves& moves) {
        return moves.size() == 2 && moves[0].from == moves[1].to && moves[1].from == moves[0].to;
    }

    std::string in_the_way(PortRef port) const {
        return cat(" First move the cable ", out_.link_at(port), " to its own port, which the plan does not tell.");
    }

    void add(const char* check, std::string message, const Moves& moves, const std::vector<Cable>& extra = {}) {
        const auto blocked =
            std::ranges::find_if(moves, [&](auto& move) { return differences_.left_out.contains(move.to); });
        if (blocked != moves.end()) message += in_the_way(blocked->to);
        std::vector<Place> places;
        for (const Move& move : moves) {
            Place& place = places.emplace_back(Place{{&out_.fabric, move.from, move.to}, {&out_.fabric, move.stays}});
            if (is_switch(move.stays) && !is_switch(move.from)) std::swap(place[0], place[1]);
        }
        for (const Cable& cable : extra) places.push_back(out_.cable_at(cable.one));
        for (const Place& place : places) out_.misplaced.insert(std::min(place.front().port, place.back().port));
        out_.explain(check, moves.empty() ? Severity::warning : Severity::error, std::move(message), std::move(places));
    }

    // The first few, of any number.
    template <typename Text>
    std::string some(Moves moves, size_t most, std::string_view separator, const Text& text) const {
        const auto last = moves.begin() + static_cast<long>(std::min(most + 1, moves.size()));
        std::ranges::partial_sort(moves, last, {}, [&](const Move& move) { return order_of(move.from); });
        Strings texts(moves.size());
        std::transform(moves.begin(), last, texts.begin(), text);
        return some_of(texts, most, separator);
    }

    std::string links_of(const Moves& moves, std::string_view separator = ", ") const {
        return some(moves, 4, separator, [&](const Move& move) { return out_.link_at(move.from); });
    }

    std::string plug_of(const Move& move) const {
        const auto& id = out_.topology.port(move.stays).cable_id;
        return cat(out_.names.plug(move.from), id ? cat(" [cable ", printable(*id), "]") : "");
    }

    std::string step_of(const Move& move) const {
        return cat("from ", plug_of(move), " to ", out_.names.plug(move.to));
    }

    std::string advice_for(const Moves& moves) const {
        if (is_swap(moves))
            return cat("Exchange the plugs in ", some(moves, 2, " and ", [&](auto& move) { return plug_of(move); }),
                       ".");
        if (moves.size() == 1) return cat("Move the plug ", step_of(moves[0]), ".");
        return cat("Move the plugs ", some(moves, 8, "; ", [&](auto& move) { return step_of(move); }), ".");
    }

    std::string box_of(PortRef port) const {
        const std::string& host = out_.names.host(port.node);
        if (host.empty()) return out_.names.plug({port.node, 0});
        return printable(host) + out_.names.plug({port.node, 0}).substr(out_.names.label(port.node).size());
    }

    // Not so if only a switch's hosts, or only its trunks, are wrong: another name would then put the others wrong.
    bool are_whole(const Moves& moves) const {
        const size_t trunks = std::ranges::count_if(moves, [&](const Move& move) { return is_switch(move.stays); });
        const size_t hosts = differences_.planned_host_cables(moves[0].to.node);
        return (trunks > 0 || differences_.planned_cables(moves[0].to.node) == hosts) &&
               (trunks < moves.size() || hosts == 0);
    }

    void report_exchanged(const Moves& moves) {
        std::map<std::string, std::string> owners;
        for (const Move& move : moves) owners.emplace(box_of(move.from), box_of(move.to));
        Strings sentences;
        for (const auto& [has, owner] : owners) sentences.push_back(cat(has, " has the cables of ", owner));
        const auto& [one, other] = *owners.begin();
        const bool are_two = owners.size() == 2 && owners.rbegin()->first == other && owners.rbegin()->second == one;
        add(are_two ? "link_swapped" : "link_miswired",
            cat(are_two ? cat(one, " and ", other, " have each other's cables") : some_of(sentences), ", ",
                moves.size(), " in all. ",
                are_whole(moves) ? cat("If the ", is_switch(moves[0].from) ? "switches" : "hosts",
                                       " have the wrong names or are in the wrong places, correct that. Otherwise move")
                                 : "Move",
                " each plug to the same port of the right one, such as ", step_of(moves[0]), "."),
            moves);
    }

    void report_crossed(const Moves& moves) {
        add(is_swap(moves) ? "link_swapped" : "link_miswired",
            cat(links_of(moves, is_swap(moves) ? " and " : ", "), ": the host's rails are crossed. ",
                advice_for(moves)),
            moves);
    }

    void report_shifted(const Moves& moves) {
        const int shift = moves[0].from.port - moves[0].to.port;
        const auto end =
            std::ranges::find_if(moves, [&](auto& move) { return move.from.port - move.to.port != shift; });
        const Moves pushed(end, moves.end());
        Strings ports;
        for (auto move = moves.begin(); move != end; ++move) ports.push_back(cat(move->from.port));
        if (shift < 0) std::ranges::reverse(ports);
        const bool is_unbroken = std::abs(moves.front().from.port - (end - 1)->from.port) + 1 == end - moves.begin();
        add("link_miswired",
            cat(out_.names.plug({moves[0].from.node, 0}), ": the ", ports.size(), " cables in ports ",
                is_unbroken ? cat(ports.front(), " to ", ports.back()) : join(ports), " are ",
                counted(std::abs(shift), "port"), shift > 0 ? " too high" : " too low",
                ". Move each plug by that much, first the one ", step_of(moves[0]), ".",
                pushed.empty() ? "" : " That port is taken, so make room: " + advice_for(pushed)),
            moves);
    }

    bool report_displaced(const Cable& planned) {
        const PortRef port = differences_.left_out.contains(planned.one) ? planned.one : planned.other;
        if (!differences_.left_out.contains(port)) return false;
        out_.explain(
            "link_missing", Severity::error,
            cat(out_.names.link(planned.one, planned.other), ": this planned link is missing.", in_the_way(port)),
            {{{&out_.fabric, planned.one}, {&out_.fabric, planned.other}}});
        return true;
    }

    void report_tangle(const Tangle& tangle) {
        const Moves& moves = tangle.moves;
        const std::string extra = tangle.extra.empty() ? "" : out_.link_at(tangle.extra[0].one);
        if (is_swap(moves)) {
            add("link_swapped", cat(links_of(moves, " and "), ": these two cables are swapped. ", advice_for(moves)),
                moves);
        } else if (!moves.empty()) {
            add("link_miswired",
                cat(links_of(moves), ": not cabled as planned. ",
                    extra.empty() ? "" : cat("Remove the cable ", extra, ", which is not in the plan. "),
                    advice_for(moves)),
                moves, tangle.extra);
        } else if (!extra.empty()) {
            add("link_extra", cat(extra, ": this cable is not in the plan. Remove it, or add it there."), {},
                tangle.extra);
        }
    }

    Assessment& out_;
    Differences& differences_;
};

}  // namespace

std::vector<Cable> report_mistakes(Assessment& assessment, Differences differences) {
    return MistakeReporter(assessment, differences).run();
}

}  // namespace ibkit::fabric
