#include "fabric/checks/mistake_patterns.h"

#include <unordered_map>

namespace ibkit::fabric {
namespace {

// The moves that have a key, in groups of one key.
template <typename KeyOf>
std::vector<Moves> grouped(const Moves& moves, const KeyOf& key_of) {
    std::vector<std::pair<uint64_t, Move>> keyed;
    for (const Move& move : moves) {
        if (const std::optional<uint64_t> key = key_of(move)) keyed.emplace_back(*key, move);
    }
    std::ranges::stable_sort(keyed, {}, [](const auto& entry) { return entry.first; });
    std::vector<Moves> groups;
    for (size_t index = 0; index < keyed.size(); ++index) {
        if (index == 0 || keyed[index].first != keyed[index - 1].first) groups.emplace_back();
        groups.back().push_back(keyed[index].second);
    }
    return groups;
}

uint64_t pair_key(uint32_t one, uint32_t other) { return uint64_t{one} << 32U | other; }

// A plug can go only to a port that is free, or whose plug goes too.
void drop_blocked(Moves& moves, const Differences& differences) {
    for (size_t before = 0; before != moves.size();) {
        before = moves.size();
        std::set<PortRef> vacated;
        for (const Move& move : moves) vacated.insert(move.from);
        std::erase_if(moves,
                      [&](auto& move) { return differences.found.peer_of(move.to) && !vacated.contains(move.to); });
    }
}

}  // namespace

MistakePatterns::MistakePatterns(Differences& differences, const NamedFabric& fabric)
    : differences_(differences), names_(fabric.names) {
    std::unordered_map<std::string_view, uint32_t> hosts;
    for (uint32_t node = 0; node < fabric.topology.nodes.size(); ++node) {
        const std::string& host = names_.host(node);
        boxes_.push_back(host.empty() ? node : hosts.try_emplace(host, node).first->second);
        kinds_.push_back(fabric.topology.nodes[node].kind);
    }
}

// Whether these are most of the cables, or most of one kind, that the box they belong on should have.
bool MistakePatterns::are_most_cables(const Moves& moves, size_t planned) const {
    constexpr size_t kFewestOfHostsAlone = 4;  // fewer are as likely crossed on the hosts
    const size_t planned_hosts = differences_.planned_host_cables(moves[0].to.node);
    const size_t trunks =
        std::ranges::count_if(moves, [&](auto& move) { return kinds_[move.stays.node] == NodeKind::switch_node; });
    const size_t of_hosts = moves.size() - trunks;
    return (moves.size() > 1 && trunks > 0 && 2 * moves.size() > planned) ||
           (trunks > 1 && 2 * trunks > planned - planned_hosts) ||
           (of_hosts >= kFewestOfHostsAlone && 2 * of_hosts > planned_hosts);
}

std::vector<Moves> MistakePatterns::take_exchanged(NodeKind kind) {
    std::vector<size_t> planned(boxes_.size());
    for (uint32_t node = 0; node < boxes_.size(); ++node) planned[boxes_[node]] += differences_.planned_cables(node);
    const auto key_of = [&](const Move& move) -> std::optional<uint64_t> {
        const auto [from, to] = std::pair(move.from.node, move.to.node);
        if (kinds_[from] != kind || kinds_[to] != kind) return std::nullopt;
        if (move.from.port != move.to.port || boxes_[from] == boxes_[to]) return std::nullopt;
        if (kind == NodeKind::adapter && names_.device(from) != names_.device(to)) return std::nullopt;
        return pair_key(boxes_[from], boxes_[to]);
    };
    std::map<uint32_t, Moves> leaving;  // by the box that has them
    std::set<uint32_t> targets;
    for (Moves& moves : grouped(differences_.possible_moves(), key_of)) {
        const uint32_t to = boxes_[moves[0].to.node];
        if (!are_most_cables(moves, planned[to])) continue;
        if (leaving.try_emplace(boxes_[moves[0].from.node], std::move(moves)).second) targets.insert(to);
    }
    // More than two may have gone round. An open chain is followed from its start.
    std::vector<uint32_t> starts;
    for (const auto& [box, moves] : leaving) starts.push_back(box);
    std::stable_partition(starts.begin(), starts.end(), [&](uint32_t box) { return !targets.contains(box); });
    std::vector<Moves> mistakes;
    for (const uint32_t start : starts) {
        Moves all;
        for (auto entry = leaving.extract(start); entry; entry = leaving.extract(boxes_[entry.mapped()[0].to.node]))
            std::ranges::copy(differences_.take(entry.mapped()), std::back_inserter(all));
        if (!all.empty()) mistakes.push_back(std::move(all));
    }
    return mistakes;
}

std::vector<Moves> MistakePatterns::take_crossed_rails() {
    const auto key_of = [&](const Move& move) -> std::optional<uint64_t> {
        const bool on_one_host =
            kinds_[move.from.node] == NodeKind::adapter && boxes_[move.from.node] == boxes_[move.to.node];
        return on_one_host ? std::optional(boxes_[move.from.node]) : std::nullopt;
    };
    std::vector<Moves> mistakes;
    for (Moves& moves : grouped(differences_.possible_moves(), key_of)) {
        drop_blocked(moves, differences_);
        if (Moves taken = differences_.take(moves); !taken.empty()) mistakes.push_back(std::move(taken));
    }
    return mistakes;
}

std::vector<Moves> MistakePatterns::take_shifted() {
    constexpr size_t kFewestInARow = 3;
    const auto move_from = [&](PortRef port) -> std::optional<Move> {
        const auto stays = differences_.found.peer_of(port);
        const auto to = stays ? differences_.planned.peer_of(*stays) : std::nullopt;
        return stays && to && to->node == port.node ? std::optional(Move{*stays, port, *to}) : std::nullopt;
    };
    const auto key_of = [&](const Move& move) -> std::optional<uint64_t> {
        if (move.from.node != move.to.node || kinds_[move.from.node] != NodeKind::switch_node) return std::nullopt;
        if (const auto back = move_from(move.to); back && back->to == move.from) return std::nullopt;  // a swap
        return pair_key(move.from.node, static_cast<uint8_t>(move.from.port - move.to.port));
    };
    auto rows = grouped(differences_.possible_moves(), key_of);
    std::ranges::stable_sort(rows, std::greater(), &Moves::size);
    std::vector<Moves> mistakes;
    for (Moves& row : rows) {
        std::erase_if(row, [&](const Move& move) { return !differences_.is_open(move); });
        std::ranges::sort(row, {}, &Move::from);
        // Plugs that are off by the same number by chance lie far apart.
        if (row.size() < kFewestInARow || row.back().from.port - row[0].from.port > static_cast<int>(2 * row.size()))
            continue;
        if (row[0].from.port < row[0].to.port) std::ranges::reverse(row);  // so that each finds its port free
        Moves taken = differences_.take(row);
        for (const Move& move : row) {
            if (const auto pushed = move_from(move.to)) taken.push_back(differences_.take({*pushed}).at(0));
        }
        mistakes.push_back(std::move(taken));
    }
    return mistakes;
}

}  // namespace ibkit::fabric
