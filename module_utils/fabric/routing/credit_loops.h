#pragma once

#include "fabric/mad/route_reader.h"
#include "fabric/routing/route_survey.h"

namespace ibkit::fabric {

struct Flow {
    uint32_t source;  // a terminal
    Destination destination;
};

struct CreditLoop {
    enum class Proof : uint8_t {
        none,            // there is no loop
        shown,           // the cycle is on one VL, or passes through several
        lanes_unknown,   // nothing is known of the VLs
        levels_unknown,  // several VLs are set up, and not every route's SL is known
        too_many_routes  // to ask for the SL of each
    };
    Proof proof = Proof::none;
    std::vector<uint32_t> channels;  // of the cycle
    std::vector<Flow> flows;         // one that leads from each channel to the next
};

inline constexpr size_t kMostPathQueries = 50'000;

// `reader` is null for a snapshot, whose routes have what the scan read.
CreditLoop find_credit_loop(const SwitchGraph& graph, const RouteSurvey& survey, RouteReader* reader);

}  // namespace ibkit::fabric
