#include "report/fault.h"

#include "fabric/names.h"

namespace ibkit::report {

std::string key_of_host(const std::string& name) {
    return fabric::Names::keys_of(name.substr(0, name.find(' '))).at(1);
}

std::string device_in(const FabricEnd& end) {
    const Strings parts = words(end.node);
    return parts.size() < 2 ? "" : parts[1];
}

std::string in_technicians_words(const FabricEnd& end) {
    Strings known;
    if (!end.label.empty()) known.push_back("label " + end.label);
    if (!end.rack.empty()) known.push_back(cat(lower(end.rack).starts_with("rack") ? "" : "rack ", end.rack));
    if (!end.unit.empty()) known.push_back("U" + end.unit);
    return known.empty() ? end.text() : cat(end, " (", join(known), ")");
}

std::vector<Place> Fault::places() const {
    if (!own_cable.empty()) return {own_cable};
    const auto& ends = location.ends;
    const bool cables = check_named(check).is(Check::ends_are_cables) && !single_ends && ends.size() % 2 == 0 &&
                        std::ranges::all_of(ends, [](const FabricEnd& end) { return end.port > 0; });
    std::vector<Place> places;
    for (const FabricEnd& end : ends) {
        if (!cables || places.empty() || places.back().size() == 2) places.emplace_back();
        places.back().push_back(end);
    }
    return places;
}

}  // namespace ibkit::report
