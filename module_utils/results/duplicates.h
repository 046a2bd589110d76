#pragma once

#include <map>

#include "results/finding.h"

namespace ibkit {

// What a host has, or is about to get, that no other may have.
struct Claims {
    std::string host;
    Strings addresses, port_guids, vf_guids;
};

struct Duplicates {
    Findings findings;
    std::map<std::string, std::string> faults;  // by host: why it must not be configured
};

Duplicates find_duplicates(const std::vector<Claims>& hosts);

}  // namespace ibkit
