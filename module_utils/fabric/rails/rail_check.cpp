#include "fabric/rails/rail_check.h"

#include "fabric/rails/rail_layout.h"
#include "fabric/untrusted_text.h"

namespace ibkit::fabric {
namespace {

// A port that is on another leaf than its peers'.
struct Stray {
    const RailHost* host;
    const RailPort* at;
    uint32_t home;
    std::optional<uint8_t> usual_port = {};  // of the home leaf, if it may be moved there alone

    uint32_t leaf() const { return at->leaf.node; }
    std::string text() const { return printable(cat(host->name, " ", at->device)); }
};
using Strays = std::vector<Stray>;

// Takes out a ring of strays, of which each belongs on the next one's leaf. Empty if none starts with `first`.
Strays take_ring(Strays& strays, size_t first) {
    Strays rest = strays;
    Strays ring{rest[first]};
    rest.erase(rest.begin() + static_cast<long>(first));
    while (ring.back().home != ring.front().leaf()) {
        const auto follows = [&](const Stray& stray) { return stray.leaf() == ring.back().home; };
        auto next = std::ranges::find_if(
            rest, [&](const Stray& stray) { return follows(stray) && stray.home == ring.front().leaf(); });
        if (next == rest.end()) next = std::ranges::find_if(rest, follows);
        if (next == rest.end()) return {};
        ring.push_back(*next);
        rest.erase(next);
    }
    strays = std::move(rest);
    return ring;
}

// The number that the host's port has on most of its right leaves.
std::optional<uint8_t> usual_port_of(const RailHost& host, const HomeLeaves& homes) {
    std::map<uint8_t, size_t> counts;
    size_t right = 0;
    for (size_t index = 0; index < homes.size(); ++index) {
        if (homes[index] != host.ports[index].leaf.node) continue;
        ++counts[host.ports[index].leaf.port];
        ++right;
    }
    if (right == 0 || 2 * counts[most_common(counts)] <= right) return std::nullopt;
    return most_common(counts);
}

class RailCheck {
  public:
    RailCheck(Assessment& assessment, const KnownHosts& known, const Matching* matching)
        : out_(assessment),
          hosts_(find_rail_hosts(out_.topology, out_.names, known)),
          layout_(hosts_),
          has_plan_(out_.plan_scope && out_.plan_scope->has_hosts) {
        if (matching == nullptr) return;
        for (const auto& [planned, port] : matching->guessed_ports()) guessed_.insert(port);
    }

    void run() {
        for (const RailHost& host : hosts_) {
            if (!is_judged_by_plan(host)) judge(host);
        }
        for (const auto& [leaves, strays] : loose_) settle(leaves, strays);
        for (auto& [host, mistake] : mistakes_) report(*host, mistake);
        Strings names;
        for (const RailHost* host : unsure_) names.push_back(printable(host->name));
        // With a plan, its own line says that it cannot tell them.
        if (names.empty() || has_plan_) return;
        out_.not_checked.push_back(cat("The rails of ", counted(names.size(), "host"), " (", some_of(names, 3),
                                       "): too few like hosts have the same devices on the same leaves."));
    }

  private:
    struct Mistake {
        Strings facts, steps;
        std::vector<Place> places;
    };

    // A plan that names only the host leaves open which adapter has which of its cables.
    bool is_judged_by_plan(const RailHost& host) const {
        const auto is_guessed = [&](const RailPort& at) { return guessed_.contains(at.port); };
        const auto is_reported = [&](const RailPort& at) { return out_.explained.contains(at.port); };
        return has_plan_ &&
               (std::ranges::none_of(host.ports, is_guessed) || std::ranges::any_of(host.ports, is_reported));
    }

    void judge(const RailHost& host) {
        const auto [homes, is_borrowed] = layout_.homes_of(host);
        Strays strays;
        for (size_t index = 0; index < homes.size(); ++index) {
            const RailPort& at = host.ports[index];
            const std::optional<uint32_t> home = homes[index];
            if (!home && at.leaf.node != host.ports[index == 0 ? 1 : 0].leaf.node) unsure_.insert(&host);
            if (!home || home == at.leaf.node || (has_plan_ && !guessed_.contains(at.port))) continue;
            strays.push_back({&host, &at, *home});
            if (!is_borrowed && layout_.is_lone_guest(host, index))
                strays.back().usual_port = usual_port_of(host, homes);
        }
        for (size_t first = 0; first < strays.size();) {
            const Strays ring = take_ring(strays, first);
            if (ring.empty()) ++first;
            if (!ring.empty()) add_ring(ring);
        }
        // A missing card shifts the names of those after it, which looks like moved cables but never like a ring.
        for (const Stray& stray : strays) {
            if (is_borrowed || has_plan_) {
                unsure_.insert(&host);
            } else {
                loose_[{stray.leaf(), stray.home}].push_back(stray);
            }
        }
    }

    // A stray may be so by design, as where a leaf was full. It is a mistake if another has its place, or that is
    // empty.
    void settle(std::pair<uint32_t, uint32_t> leaves, const Strays& strays) {
        const auto opposite = loose_.find({leaves.second, leaves.first});
        const size_t pairs = opposite == loose_.end() ? 0 : std::min(strays.size(), opposite->second.size());
        for (size_t index = 0; index < strays.size(); ++index) {
            const Stray& stray = strays[index];
            if (index < pairs) {
                if (stray.host < opposite->second[index].host) add_ring({stray, opposite->second[index]});
            } else if (stray.usual_port && strays.size() == 1 && is_free({stray.home, *stray.usual_port})) {
                add_move(stray, {stray.home, *stray.usual_port});
            } else {
                unsure_.insert(stray.host);
            }
        }
    }

    bool is_free(PortRef ref) const {
        const Node& leaf = out_.topology.node(ref);
        const Port* port = leaf.find_port(ref.port);
        if (port != nullptr) return !port->peer && !port->peer_silent;
        return ref.port <= leaf.port_count.value_or(leaf.ports.back().number);
    }

    Mistake& note(const RailHost& host, const Stray& stray) {
        Mistake& mistake = mistakes_[&host];
        mistake.facts.push_back(cat(stray.host == &host ? printable(stray.at->device) : stray.text(), " is on ",
                                    out_.names.plug(stray.at->leaf), ", not on ", out_.names.label(stray.home)));
        return mistake;
    }

    // The plugs are moved at the hosts, where they are side by side.
    void add_ring(const Strays& ring) {
        Strings moves;
        for (size_t index = 0; index < ring.size(); ++index) {
            const Stray& stray = ring[index];
            const Stray& owner = ring[(index + ring.size() - 1) % ring.size()];
            note(*ring[0].host, stray)
                .places.push_back({{&out_.fabric, stray.at->leaf}, {&out_.fabric, stray.at->port, owner.at->port}});
            moves.push_back(cat("from ", stray.text(), " to ", owner.text()));
        }
        mistakes_[ring[0].host].steps.push_back(
            ring.size() == 2 ? cat("Exchange the plugs in ", ring[0].text(), " and ", ring[1].text(), ".")
                             : cat("Move the plugs ", join(moves, "; "), "."));
    }

    void add_move(const Stray& stray, PortRef to) {
        Mistake& mistake = note(*stray.host, stray);
        mistake.places.push_back({{&out_.fabric, stray.at->leaf, to}, {&out_.fabric, stray.at->port}});
        mistake.steps.push_back(
            cat("Move the plug from ", out_.names.plug(stray.at->leaf), " to ", out_.names.plug(to), "."));
    }

    void report(const RailHost& host, Mistake& mistake) {
        unsure_.erase(&host);
        out_.add("rail_crossed", Severity::warning,
                 cat(printable(host.name), " is cabled unlike its peers: ", some_of(mistake.facts, 8, "; "), ". ",
                     join(mistake.steps, " ")),
                 std::move(mistake.places));
    }

    Assessment& out_;
    const std::vector<RailHost> hosts_;  // by name, and so are pointers into it
    const RailLayout layout_;
    const bool has_plan_;  // of the hosts' cables
    PortSet guessed_;
    std::map<std::pair<uint32_t, uint32_t>, Strays> loose_;  // those in no ring, by their leaf and their home
    std::map<const RailHost*, Mistake> mistakes_;
    std::set<const RailHost*> unsure_;
};

}  // namespace

void check_rails(Assessment& assessment, const KnownHosts& known, const Matching* matching) {
    RailCheck(assessment, known, matching).run();
}

}  // namespace ibkit::fabric
