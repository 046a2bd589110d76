#include "performance/judgement.h"

#include "ansible/results.h"

namespace ibkit::performance {
namespace {
constexpr size_t kMostPairs = 20'000;

Json describe_endpoint(const perftest::Endpoint& endpoint) {
    return {{"host", endpoint.host}, {"device", endpoint.device}, {"port", endpoint.port}};
}

Json leaf_of(const Testbed& bed, size_t port) {
    const auto leaf = bed.ports[port].leaf;
    return leaf ? Json(bed.label(*leaf)) : Json();
}

Json describe_blame(const Blame& blame) {
    Json json = as_json(blame);
    json.update({{"culprit", blame.culprit}, {"ends", Json::array()}});
    for (const FabricEnd& end : blame.location.ends)
        json["ends"].push_back({{"node", end.node}, {"port", end.port == 0 ? Json() : Json(end.port)}});
    return json;
}

// The last figure that speaks against that direction of a port, if it is not good, or else its best.
double figure_of(const Analysis& analysis, Part way, PortStatus status) {
    double best = 0;
    std::optional<double> against;
    for (const Reading* one : analysis.ports[port_of(way)].readings) {
        if (!has_item(one->path.parts, way)) continue;
        best = std::max(best, one->gbps());
        if (status != PortStatus::good && has_item(one->open, way)) against = one->gbps();
    }
    return against.value_or(best);
}

// Its figures are those of its slower direction, and of its quickest trial.
Json describe_port(const Analysis& analysis, size_t port, PortStatus status) {
    constexpr std::array kStatuses{"good", "slow", "untested", "unknown"};
    const auto [least, most] =
        std::minmax({figure_of(analysis, sending(port), status), figure_of(analysis, receiving(port), status)});
    std::optional<double> latency;
    for (const Reading* one : analysis.ports[port].readings) {
        if (one->trial->latency_us && (!latency || one->trial->latency_us < latency)) latency = one->trial->latency_us;
    }
    Json json = describe_endpoint(analysis.testbed.ports[port].endpoint);
    json.update({{"leaf", leaf_of(analysis.testbed, port)},
                 {"gbps", most > 0 ? Json(least > 0 ? least : most) : Json()},
                 {"latency_us", or_null(latency)},
                 {"status", kStatuses.at(static_cast<size_t>(status))}});
    return json;
}

// A pair that was behind is still ok if it shared a link, or if it was so only a little and once.
bool is_ok(const Analysis& analysis, const Reading& one) {
    if (!one.trial->gbps || one.is_far_behind() || one.explained) return false;
    if (!one.crowded && one.gbps() < one.floor) return false;
    return std::ranges::none_of(one.open, [&](Part part) { return analysis.parts[part].doubts.size() > 1; });
}

Json describe_pair(const Analysis& analysis, const Reading& one) {
    const Testbed& bed = analysis.testbed;
    const Trial& trial = *one.trial;
    const bool is_lost = trial.sender_end == Ending::lost || trial.receiver_end == Ending::lost;
    return {{"server", describe_endpoint(bed.ports[trial.receiver].endpoint)},
            {"client", describe_endpoint(bed.ports[trial.sender].endpoint)},
            {"server_leaf", leaf_of(bed, trial.receiver)},
            {"client_leaf", leaf_of(bed, trial.sender)},
            {"round", trial.round},
            {"gbps", or_null(trial.gbps)},
            {"floor_gbps", one.floor > 0 ? Json(one.floor) : Json()},
            {"latency_us", or_null(trial.latency_us)},
            {"latency_p99_us", or_null(trial.p99_us)},
            {"shared_link", one.crowded},
            {"ok", is_ok(analysis, one)},
            {"error", is_lost ? "a host dropped out" : trial.error()}};
}

Json describe_pairs(const Analysis& analysis) {
    Readings kept;
    for (const Reading& one : analysis.readings) kept.push_back(&one);
    std::stable_partition(kept.begin(), kept.end(), [&](const Reading* one) { return !is_ok(analysis, *one); });
    kept.resize(std::min(kept.size(), kMostPairs));
    std::ranges::sort(kept);
    Json pairs = Json::array();
    for (const Reading* one : kept) pairs.push_back(describe_pair(analysis, *one));
    return pairs;
}

}  // namespace

Json describe_judgement(const Analysis& analysis, const Verdict& verdict, bool skip_known, size_t most_findings) {
    const Limits& limits = analysis.limits;
    Json json{{"findings", Json::array()},
              {"ports", Json::array()},
              {"skipped", verdict.skipped},
              {"pair_count", analysis.trial_count()},
              {"limits",
               {{"floor_percent", limits.floor_percent},
                {"peer_percent", limits.peer_percent},
                {"latency_warning_us", limits.latency_warning_us},
                {"latency_p99_us", limits.latency_p99_us},
                {"latency_peer_factor", limits.latency_peer_factor}}}};
    Findings all;
    std::vector<Blame> told;
    for (const Blame& blame : verdict.findings) {
        all.push_back({blame.check, blame.severity, ""});
        if (!skip_known || !blame.is_known) told.push_back(blame);
    }
    for (const Blame& blame : cut_findings(told, most_findings)) json["findings"].push_back(describe_blame(blame));
    if (const size_t more = told.size() - json["findings"].size(); more > 0) {
        json["findings"].push_back(
            describe_blame({{"more_findings", Severity::warning,
                             cat("The measurements have ", more, " more findings: see the ports' status.")}}));
    }
    json["verdict"] = verdict_of(all);
    json["finding_count"] = told.size();
    for (size_t port = 0; port < verdict.ports.size(); ++port)
        json["ports"].push_back(describe_port(analysis, port, verdict.ports[port]));
    json["pairs"] = describe_pairs(analysis);
    if (analysis.trial_count() > json["pairs"].size())
        json["skipped"].push_back(
            cat("The list of pairs has ", json["pairs"].size(), " of ", analysis.trial_count(), ". All were judged."));
    return json;
}

}  // namespace ibkit::performance
