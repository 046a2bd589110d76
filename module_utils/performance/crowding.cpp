#include "performance/crowding.h"

#include <span>

namespace ibkit::performance {
namespace {

// A host that drops out takes with it the results of the tests that it ran before.
bool may_have_run(const Trial& trial) {
    return std::ranges::all_of(std::array{trial.sender_end, trial.receiver_end}, [](Ending end) {
        return end == Ending::done || end == Ending::failed || end == Ending::lost;
    });
}

class RoundLoad {
  public:
    RoundLoad(const Analysis& analysis, std::span<const Reading> round) : analysis_(analysis), bed_(analysis.testbed) {
        for (const Reading& one : round) {
            if (one.trial->sharing || !may_have_run(*one.trial)) continue;
            for (const Part cable : one.path.cables) ++users_[cable];
            for (const Part uplinks : one.path.uplinks) {
                ++users_[uplinks];
                uplink_gbps_[uplinks] += one.path.ceiling;
            }
            for (const size_t port : {one.trial->sender, one.trial->receiver}) {
                for (const size_t feed : bed_.ports[port].shared) feed_gbps_[feed] += one.path.ceiling;
            }
            if (!one.path.known) ++unknown_;
        }
        for (const Reading& one : round) worst_ = std::max(worst_, overload(one.path));
    }

    Sharing sharing_of(const Reading& one) {
        const Path& path = one.path;
        // Congestion spreads, so the round's worst link is the excuse of all. Below that, there is none.
        if (overload(path) > 1)
            return one.has_figures() && one.gbps() * worst_ < one.floor ? Sharing::possible : Sharing::certain;
        // Only the hosts keep a timetable's rounds apart, and one that drops out leaves a gap in their order.
        const bool may_meet_other_rounds = one.trial->first_round != one.trial->last_round;
        if (!path.known)
            return may_meet_other_rounds || unknown_ > analysis_.quiet_pairs() ? Sharing::possible : Sharing::none;
        const bool may_stray = path.routing != Routing::fixed || !path.follows_tables();
        const bool has_company = std::ranges::any_of(path.uplinks, [&](Part part) { return users_[part] > 1; });
        return path.crosses() && (may_meet_other_rounds || (may_stray && has_company)) ? Sharing::possible
                                                                                       : Sharing::none;
    }

  private:
    // How many times more was asked of its busiest link than that can carry.
    double overload(const Path& path) {
        double most = 0;
        for (const Part part : path.follows_tables() ? path.cables : path.uplinks) {
            const double total = bed_.element(part).total_gbps;
            most = std::max(most, path.follows_tables() ? users_[part] : total > 0 ? uplink_gbps_[part] / total : 0);
        }
        for (const size_t port : {path.sender(), path.receiver()}) {
            for (const size_t feed : bed_.ports[port].shared)
                most = std::max(most, feed_gbps_[feed] / bed_.shared_gbps[feed]);
        }
        return most;
    }

    const Analysis& analysis_;
    const Testbed& bed_;
    std::map<Part, double> users_, uplink_gbps_;
    std::map<size_t, double> feed_gbps_;
    size_t unknown_ = 0;
    double worst_ = 1;
};

}  // namespace

void find_crowding(Analysis& analysis) {
    for (auto first = analysis.readings.begin(); first != analysis.readings.end();) {
        const size_t round = first->trial->round;
        const auto last =
            std::find_if(first, analysis.readings.end(), [&](const auto& one) { return one.trial->round != round; });
        RoundLoad load(analysis, {&*first, static_cast<size_t>(last - first)});
        for (; first != last; ++first) {
            first->sharing = first->trial->sharing ? *first->trial->sharing : load.sharing_of(*first);
            first->crowded = first->sharing == Sharing::certain;
            first->quiet = first->sharing == Sharing::none;
            for (const Part part : first->path.parts) analysis.parts[part].planned |= !first->crowded;
        }
    }
}

}  // namespace ibkit::performance
