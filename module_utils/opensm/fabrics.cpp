#include "opensm/fabrics.h"

#include <algorithm>
#include <set>

#include "system/error.h"

namespace ibkit::opensm {
namespace {

// Prefixes this close above the first count as numbered from it, and move when the user moves it.
constexpr uint64_t kMostFabrics = 256;

struct Candidate {
    LocalPort port;
    std::optional<View> view = {};
    std::optional<uint64_t> prefix = {};
};

class Chooser {
  public:
    Chooser(const Host& host, const Setup& setup, const Settings& settings, const Supervision& supervision,
            const Look& look)
        : files_(host.files),
          setup_(setup),
          settings_(settings),
          supervision_(supervision),
          look_(look),
          ports_(cluster_ports(setup.devices)),
          ours_(supervision.peers.value_or(std::vector<Guid>())) {
        // A manager on one of our ports that no unit of OpenSM's has started, such as UFM's, is foreign.
        for (const auto& process : read_processes(files_)) {
            if (const auto port = process.port() ? process.port() : setup.configured_port) {
                ours_.push_back(*port);
                continue;
            }
            for (const auto& port : ports_) ours_.push_back(port.guid);
        }
    }

    Choice choose() {
        std::vector<Candidate> configured = configured_ports();
        const bool has_others = std::ranges::any_of(ports_, [&](const LocalPort& port) {
            return port.has_link() && port.can_manage() && !is_among(configured, port.guid);
        });
        if (look_ && (has_others || configured.size() > 1)) {
            keep_one_on_each_fabric(configured);
        } else {
            chosen_ = configured;
        }
        const size_t first_new = chosen_.size();
        if (chosen_.empty() || (look_ && has_others && sees_all_chosen())) add_fabrics(configured);
        if (first_new < chosen_.size() && !is_among(chosen_, setup_.configured_port.value_or(Guid()))) {
            // A new one gets the vacant opensm.conf, so that no running one has to move there.
            std::swap(chosen_.front(), chosen_[first_new]);
        }
        assign_prefixes();
        return std::move(choice_);
    }

  private:
    static bool is_among(const std::vector<Candidate>& candidates, Guid guid) {
        return std::ranges::any_of(candidates, [&](const Candidate& each) { return each.port.guid == guid; });
    }
    bool sees_all_chosen() const {
        return std::ranges::all_of(chosen_, [](const Candidate& each) { return each.view.has_value(); });
    }

    std::optional<uint64_t> prefix_in(const std::string& path) const {
        const std::string text = files_.read(path).value_or("");
        const auto prefix = number_of(parse_options_file(text), "subnet_prefix");
        if (!prefix || !text.starts_with(kManagedHeader)) return std::nullopt;
        const auto first = parse_options_file(files_.read(setup_.layout.options_path()).value_or(""));
        const uint64_t start = noted_first_prefix(text).value_or(number_of(first, "subnet_prefix").value_or(*prefix));
        if (start == setup_.first_prefix) return prefix;
        if (*prefix - start < kMostFabrics) return setup_.first_prefix + (*prefix - start);
        return path == setup_.layout.options_path() ? setup_.first_prefix : *prefix;
    }

    std::vector<Candidate> configured_ports() const {
        std::vector<Candidate> found;
        for (const auto& port : ports_) {
            if (!port.can_manage()) continue;
            if (port.guid == setup_.configured_port) {
                found.push_back({port, {}, prefix_in(setup_.layout.options_path())});
            } else if (is_managed(files_, setup_.layout.unit_for(port.guid, 2))) {
                found.push_back({port, {}, prefix_in(setup_.layout.options_path(port.guid))});
            }
        }
        return found;
    }

    // A search that was cut short may miss a port, so any port in common counts.
    bool is_new_fabric(const View& view) {
        const size_t before = reached_.size();
        const std::set<Guid> ports(view.cabled_ports.begin(), view.cabled_ports.end());
        reached_.insert(ports.begin(), ports.end());
        return reached_.size() == before + ports.size();
    }

    // Fabrics become one when the cables between them arrive. Every manager then keeps the lowest prefix.
    void keep_one_on_each_fabric(std::vector<Candidate> configured) {
        std::ranges::stable_sort(configured, {}, [](const Candidate& each) { return each.prefix.value_or(0); });
        for (auto& each : configured) {
            if (reached_.contains(each.port.guid)) {
                choice_.warnings.push_back(cat("The fabric at ", each.port, " has become one with another that this ",
                                               "host manages, so that port no longer runs OpenSM."));
                continue;
            }
            try {
                if (each.port.has_link()) is_new_fabric(each.view.emplace(look_(each.port, true)));
            } catch (const Error&) {
                // It keeps its OpenSM, and verifying that reports the cause.
            }
            chosen_.push_back(each);
        }
    }

    bool is_foreign(Guid guid) const { return !has_item(ours_, guid); }
    bool has_foreign_manager(const View& view) const {
        if (view.master() != nullptr) return is_foreign(view.master()->guid);
        return std::ranges::any_of(view.managers, [&](const SeenManager& each) { return is_foreign(each.guid); }) ||
               std::ranges::any_of(view.mute_managers, [&](Guid guid) { return is_foreign(guid); });
    }

    // Why a further fabric is not served, although no foreign manager shows there.
    std::optional<std::string> reason_to_skip(const LocalPort& port, const View& view) const {
        if (port.has_planes && !setup_.build.has_virtualization()) return "only NVIDIA's OpenSM knows its planes";
        if (view.master() != nullptr) return std::nullopt;
        if (!view.unfinished.empty()) return "it could not be searched for managers to its end";
        if (view.own_port_is_active && view.managers.empty() && !files_.exists(setup_.layout.options_path(port.guid)))
            return "another subnet manager has brought it up, and may come back";
        return std::nullopt;
    }

    void skip(const LocalPort& port, const std::string& reason) {
        choice_.left_alone.push_back({port, std::nullopt});
        choice_.warnings.push_back(
            cat("The fabric at ", port, " gets no OpenSM from this host: ", without_trailing(reason, "."),
                ". To choose the ports yourself, set guid (infiniband_opensm_guid in the role)."));
    }

    void leave_to_its_manager(const LocalPort& port, const View& view) {
        choice_.left_alone.push_back({port, view.master() != nullptr ? std::optional(*view.master()) : std::nullopt});
        auto& ports = choice_.managed_by_others;
        ports.insert(ports.end(), view.cabled_ports.begin(), view.cabled_ports.end());
    }

    void consider_further(const Candidate& candidate) {
        const View& view = *candidate.view;
        if (has_foreign_manager(view)) {
            leave_to_its_manager(candidate.port, view);
        } else if (const auto reason = reason_to_skip(candidate.port, view)) {
            skip(candidate.port, *reason);
        } else {
            chosen_.push_back(candidate);
        }
    }

    std::vector<Candidate> unconfigured_ports(const std::vector<Candidate>& configured) const {
        std::vector<Candidate> found;
        for (const auto& port : eligible_ports(setup_.devices, {})) {
            if (port.can_manage() && !is_among(configured, port.guid)) found.push_back({port});
        }
        if (!found.empty() || !chosen_.empty()) return found;
        throw Error("No InfiniBand port with a link may send subnet MADs (IsSMdisabled), and none could be given an ",
                    "SMI device. Run OpenSM on another host.");
    }

    void add_fabrics(const std::vector<Candidate>& configured) {
        std::vector<Candidate> ports = unconfigured_ports(configured);
        if (!look_) {
            chosen_.push_back(ports.front());
            return;
        }
        std::vector<Candidate> fabrics;
        for (auto& each : ports) {
            if (reached_.contains(each.port.guid)) continue;
            try {
                if (is_new_fabric(each.view.emplace(look_(each.port, false)))) fabrics.push_back(each);
            } catch (const Error& error) {
                if (chosen_.empty() && fabrics.empty()) throw;
                skip(each.port, error.what());
            }
        }
        if (chosen_.empty()) {
            chosen_.push_back(first_of(fabrics));
            std::erase_if(fabrics, [&](const Candidate& each) { return is_among(chosen_, each.port.guid); });
        }
        for (const auto& each : fabrics) consider_further(each);
    }

    // A host whose first port is on a storage vendor's fabric is meant to manage the other one. Without peers, a
    // foreign master cannot be told from one of the site's.
    Candidate first_of(const std::vector<Candidate>& fabrics) {
        if (!supervision_.peers || supervision_.allow_takeover || !has_foreign_manager(*fabrics.front().view))
            return fabrics.front();
        for (const auto& each : fabrics) {
            if (has_foreign_manager(*each.view) || reason_to_skip(each.port, *each.view)) continue;
            choice_.warnings.push_back(cat("The fabric at ", fabrics.front().port, " has a subnet manager that is ",
                                           "none of yours, so OpenSM runs on ", each.port, " instead."));
            return each;
        }
        return fabrics.front();
    }

    // A new prefix would change every GID on the fabric. Only the user's word does that, and not to the site's master.
    std::optional<uint64_t> prefix_in_force(const Candidate& candidate) const {
        const rdma::Port& port = candidate.port.port;
        if (port.state != rdma::PortState::active || !port.subnet_prefix) return std::nullopt;
        const SeenManager* master = candidate.view ? candidate.view->master() : nullptr;
        if (settings_.options.contains("subnet_prefix") && (master == nullptr || is_foreign(master->guid)))
            return std::nullopt;
        return port.subnet_prefix->value;
    }

    void assign_prefixes() {
        std::set<uint64_t> taken;
        for (auto& each : chosen_) {
            const auto agreed = settings_.agreed_prefixes.find(each.port.guid);
            if (!each.prefix)
                each.prefix = agreed != settings_.agreed_prefixes.end() ? agreed->second : prefix_in_force(each);
            if (each.prefix) taken.insert(*each.prefix);
        }
        uint64_t next = setup_.first_prefix;
        for (const auto& each : chosen_) {
            while (taken.contains(next)) ++next;
            choice_.served.push_back({each.port, each.prefix ? *each.prefix : next++, each.prefix.has_value()});
        }
        // The order is in Debian's list of ports, so a second run must come to the same.
        const Guid first = is_among(chosen_, setup_.configured_port.value_or(Guid()))
                               ? setup_.configured_port.value_or(Guid())
                               : chosen_.front().port.guid;
        std::ranges::sort(choice_.served, {}, [&](const Assignment& each) {
            return std::tuple(each.port.guid != first, each.subnet_prefix, each.port.guid);
        });
    }

    const Files& files_;
    const Setup& setup_;
    const Settings& settings_;
    const Supervision& supervision_;
    const Look& look_;
    const std::vector<LocalPort> ports_;
    std::vector<Guid> ours_;
    std::set<Guid> reached_;
    std::vector<Candidate> chosen_;
    Choice choice_;
};

}  // namespace

Choice choose_fabrics(const Host& host, const Setup& setup, const Settings& settings, const Supervision& supervision,
                      const Look& look) {
    if (settings.ports.empty()) return Chooser(host, setup, settings, supervision, look).choose();
    Choice choice;
    for (const auto& port : eligible_ports(setup.devices, settings.ports)) {
        if (!port.can_manage()) {
            throw Error("guid names ", port, ", which may not send subnet MADs (IsSMdisabled), and could not be given ",
                        "an SMI device. Name another port.");
        }
        choice.served.push_back({port, setup.first_prefix + choice.served.size(), true});
    }
    return choice;
}

}  // namespace ibkit::opensm
