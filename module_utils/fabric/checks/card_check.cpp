#include "fabric/checks/card_check.h"

#include "fabric/untrusted_text.h"

namespace ibkit::fabric {
namespace {

class CardCheck {
  public:
    explicit CardCheck(Assessment& assessment) : out_(assessment) {
        for_each_port(out_.topology, [&](PortRef ref, const Port& port) {
            if (port.peer_silent && !port.peer) ++silent_;
            if (!port.peer || !is_host(out_.topology.node(ref))) return;
            if (out_.names.host(ref.node).empty()) {
                ++nameless_[cat(out_.topology.node(ref).device_id.value_or(0))];
            } else {
                hosts_[out_.names.host(ref.node)].push_back(ref);
            }
        });
    }

    void run() {
        std::map<std::string, Strings> families;
        std::map<std::string, Strings> models;
        for (const auto& [host, ports] : hosts_) {
            families[cat(model_of(host), " ", out_.names.family(ports[0].node))].push_back(host);
            models[model_of(host)].push_back(host);
        }
        std::map<std::string, Strings> loners;  // by model
        for (const auto& [family, hosts] : families) {
            if (hosts.size() >= kFewestPeers) {
                compare(hosts, hosts, true);
            } else {
                std::ranges::copy(hosts, std::back_inserter(loners[model_of(hosts[0])]));
            }
        }
        for (const auto& [model, hosts] : loners) compare(hosts, models[model], false);
        if (unsure_.empty()) return;
        std::ranges::sort(unsure_);
        out_.not_checked.push_back(
            cat("The number of cards of ", some_of(unsure_), ": they may be among the adapters without a name."));
    }

  private:
    static constexpr size_t kFewestPeers = 3;

    std::string model_of(const std::string& host) const {
        std::map<uint16_t, size_t> counts;
        for (const PortRef port : hosts_.at(host)) ++counts[out_.topology.node(port).device_id.value_or(0)];
        return cat(most_common(counts));
    }

    // A host with far fewer cards is another kind of host, such as a head or storage node. So are many with one number.
    void compare(const Strings& judged, const Strings& peers, bool named_alike) {
        std::map<size_t, size_t> counts;
        for (const auto& host : peers) ++counts[hosts_[host].size()];
        const size_t usual = most_common(counts);
        if (peers.size() < kFewestPeers || 2 * counts[usual] <= peers.size()) return;
        std::map<size_t, Strings> lacking;  // by their number of cards
        for (const auto& host : judged) {
            const size_t cards = hosts_[host].size();
            const bool is_half =
                2 * cards == usual && named_alike && (counts[cards] == 1 || 4 * counts[cards] <= peers.size());
            if (cards >= usual || !(2 * cards > usual || is_half) || out_.hosts_with_losses.contains(host)) continue;
            (usual - cards <= silent_ + nameless_[model_of(host)] ? unsure_ : lacking[cards]).push_back(host);
        }
        for (const auto& [cards, hosts] : lacking) {
            constexpr size_t kMostSingly = 4;  // more have one cause, such as a rail's leaf switch
            if (hosts.size() > kMostSingly) {
                report(hosts, cards, usual);
            } else {
                for (const auto& host : hosts) report({host}, cards, usual);
            }
        }
    }

    void report(const Strings& hosts, size_t cards, size_t usual) {
        Strings labels;
        std::vector<Place> places;
        for (const auto& host : hosts) {
            labels.push_back(printable(host));
            Place& place = places.emplace_back();
            for (const PortRef port : hosts_[host]) place.push_back({&out_.fabric, {port.node, 0}});
        }
        out_.add(
            "cards_missing", Severity::warning,
            cat(some_of(labels), ": ", counted(cards, "port"), " on the fabric, where most like hosts have ", usual,
                ". Look for the other cards (lspci) and their cables, or give the intended cabling as expected ",
                "(in a playbook: infiniband_expected_topology)."),
            std::move(places));
    }

    Assessment& out_;
    std::map<std::string, std::vector<PortRef>> hosts_;  // their cabled ports
    std::map<std::string, size_t> nameless_;             // by model: ports that may be of any host
    size_t silent_ = 0;                                  // and so may these
    Strings unsure_;
};

}  // namespace

void check_cards(Assessment& assessment) { CardCheck(assessment).run(); }

}  // namespace ibkit::fabric
