#include "fabric/history/history.h"

namespace ibkit::fabric {
namespace {

template <typename Number>
void add_up_to_ceiling(Number& sum, Number more) {
    sum += std::min<Number>(more, std::numeric_limits<Number>::max() - sum);
}

}  // namespace

void LinkHistory::add(LinkEvent event) {
    for (size_t index = events.size(); index-- > 0 && !event.is_fresh_start();) {
        const LinkEvent& earlier = events[index];
        if (earlier.is_fresh_start() || earlier.at / kDaySeconds != event.at / kDaySeconds) break;
        if (earlier.kind != event.kind) continue;
        add_up_to_ceiling(event.scans, earlier.scans);
        add_up_to_ceiling(event.count, earlier.count);
        events.erase(events.begin() + static_cast<long>(index));
        break;
    }
    const uint32_t now = event.at;
    events.reserve(events.size() + 1);  // doubling would waste megabytes
    events.push_back(std::move(event));
    if (events.size() <= kMostLinkEvents) return;

    // Nightly errors or reboots must not push out what the verdict rests on.
    auto spare = std::ranges::find_if(events, [&](const LinkEvent& one) {
        return !one.is_recent(now) || one.kind == LinkEventKind::restart || one.kind == LinkEventKind::errors;
    });
    if (spare == events.end()) spare = events.begin();
    if (!spare->is_fresh_start()) add_up_to_ceiling(folded[static_cast<size_t>(spare->kind)], spare->count);
    events.erase(spare);
}

uint32_t digest_of(std::string_view bytes) {
    uint32_t digest = 2'166'136'261;
    for (const unsigned char byte : bytes) digest = (digest ^ byte) * 16'777'619;
    return digest;
}

std::string kept_serial(std::string_view serial) {
    std::string word(serial.substr(0, kLongestSerial));
    for (char& letter : word) {
        if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '-' && letter != '.') letter = '_';
    }
    return word == "-" ? "" : word;
}

}  // namespace ibkit::fabric
