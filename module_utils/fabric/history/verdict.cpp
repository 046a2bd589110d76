#include "fabric/history/verdict.h"

#include "system/time_text.h"

namespace ibkit::fabric {
namespace {

constexpr uint64_t kFlapsOfABadLink = 3;
constexpr uint32_t kSecondsAsAnError = 12 * 3600;  // after a flap. The next quiet night only warns

// Those that are held against the cable.
struct RecentFlaps {
    uint64_t flaps = 0, downs = 0;
    uint32_t last_at = 0;
    Strings dates;  // the last first

    RecentFlaps(const LinkHistory& link, uint32_t now) {
        for (auto event = link.events.rbegin(); event != link.events.rend() && !event->is_fresh_start(); ++event) {
            if (event->kind != LinkEventKind::flap || !event->is_recent(now)) continue;
            flaps += event->scans;
            downs += event->count;
            last_at = std::max(last_at, event->at);
            dates.push_back(utc_text(event->at, "%Y-%m-%d"));
        }
    }

    std::string text(uint32_t now) const {
        constexpr std::array kOrdinals{"first", "second", "third", "fourth", "fifth"};
        const char* more = dates.size() == kMostLinkEvents ? "at least " : "";
        const std::string number = last_at == now && flaps > 0 && flaps <= kOrdinals.size()
                                       ? cat("the ", kOrdinals[flaps - 1], " flap")
                                       : cat(more, counted(flaps, "flap"));
        return cat(number, " in the last ", kFlapDays, " days (", more, counted(downs, "down"), ", found on ",
                   some_of(dates), ")");
    }
};

Json describe_past(const FollowedLink& link, const Names& names, uint32_t now) {
    Json json = Json::object();
    for (const size_t side : {0, 1}) {
        const std::string& serial = link.past->ends[side].serial;
        Json& end = json["ends"][side];
        end["node"] = names.label(link.ends[side].node);
        end["port"] = link.ends[side].port;
        end["serial_number"] = serial.empty() ? Json() : Json(serial);
    }
    json["flaps"] = RecentFlaps(*link.past, now).flaps;
    for (size_t kind = 0; kind < kCountedKinds; ++kind)
        json["earlier"][name_of(static_cast<LinkEventKind>(kind))] = link.past->folded[kind];
    for (const LinkEvent& event : link.past->events) {
        Json& item = json["events"].emplace_back();
        item["kind"] = name_of(event.kind);
        item["at"] = event.at;
        if (!event.serial.empty()) item["serial_number"] = event.serial;
        if (event.is_fresh_start()) continue;
        item["scans"] = event.scans;
        item["count"] = event.count;
    }
    return json;
}

// Recent flaps, and then the latest of the most telling kind of event. The higher, the sooner it is listed.
uint64_t interest_in(const LinkHistory& link, uint32_t now) {
    constexpr std::array<uint64_t, 6> kWeights{3, 1, 2, 4, 2, 3};  // by LinkEventKind
    uint64_t interest = 0;
    for (const LinkEvent& event : link.events) {
        const uint64_t weight = kWeights[static_cast<size_t>(event.kind)] + (event.is_recent(now) ? 2 : 0);
        interest = std::max(interest, weight << 32 | event.at);
    }
    return RecentFlaps(link, now).flaps << 40 | interest;
}

}  // namespace

LinkPasts judge_pasts(const std::vector<FollowedLink>& links, const Topology& topology, uint32_t now) {
    LinkPasts pasts;
    for (const FollowedLink& link : links) {
        if (link.is_new) continue;
        LinkPast& past = pasts[std::min(link.ends[0], link.ends[1])];
        past.history = link.past;
        past.is_of_host = !topology.node(link.ends[1]).is_switch();
        const RecentFlaps recent(*link.past, now);
        if (recent.flaps > 0) past.flaps = recent.text(now);
        if (recent.flaps >= kFlapsOfABadLink || recent.downs > kDownsOfKnownRestarts)
            past.flapping = now - recent.last_at < kSecondsAsAnError ? Severity::error : Severity::warning;
    }
    return pasts;
}

Json describe_pasts(const History& history, const std::vector<FollowedLink>& links, const Names& names, size_t most) {
    std::vector<std::pair<uint64_t, size_t>> ranked;
    for (size_t index = 0; index < links.size(); ++index) {
        if (const LinkHistory& link = *links[index].past; !link.events.empty())
            ranked.emplace_back(~interest_in(link, history.scanned_at), index);
    }
    std::sort(ranked.begin(), ranked.end());
    Json json = Json::object();
    json["started_at"] = history.started_at;
    json["scanned_at"] = history.scanned_at;
    json["link_count"] = ranked.size();
    Json& listed = json["links"] = Json::array();
    for (size_t rank = 0; rank < std::min(most, ranked.size()); ++rank)
        listed.push_back(describe_past(links[ranked[rank].second], names, history.scanned_at));
    return json;
}

}  // namespace ibkit::fabric
