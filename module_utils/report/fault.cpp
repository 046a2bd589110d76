#include "report/fault.h"

namespace ibkit::report {

std::vector<Place> Fault::places() const {
    if (!own_cable.empty()) return {own_cable};
    const auto& ends = location.ends;
    const bool cables = check_named(check).is(Check::ends_are_cables) && ends.size() % 2 == 0 &&
                        std::ranges::all_of(ends, [](const FabricEnd& end) { return end.port > 0; });
    std::vector<Place> places;
    for (const FabricEnd& end : ends) {
        if (!cables || places.empty() || places.back().size() == 2) places.emplace_back();
        places.back().push_back(end);
    }
    return places;
}

}  // namespace ibkit::report
