#pragma once

#include "fabric/vocabulary.h"

// A link's rate as people and tools write it.
namespace ibkit::fabric::sheet {

struct WrittenRate {
    Rate rate = {};
    uint16_t gbps = 0;  // only if the speed is not known: exactly that of 1, 2 or 4 lanes

    // Whether `other` says nothing else than this: "200G HDR cable" beside "200G".
    bool is_repeated_by(const WrittenRate& other) const;
};

// "4xHDR", "HDR100", "NDR 400G", "200 Gb/s" or "200000" in Mb/s. Words after it, such as "cable", are passed over.
// Empty if the text starts with no rate, contradicts itself, or may mean two.
std::optional<WrittenRate> parse_rate(std::string_view text);
// Whether it would be a rate under any title: "NDR" and "200G" are, "200" and "4x" are not.
bool looks_like_rate(std::string_view text);

// Of a lane's Gb/s, rounded or exact: 50 and 53.125 are HDR.
std::optional<Speed> speed_of_lane(double gbps);

}  // namespace ibkit::fabric::sheet
