#pragma once

#include "fabric/checks/matching.h"

namespace ibkit::fabric {

// Reports what the fabric lacks of the `wanted` one, with one finding for each cause.
class Absences {
  public:
    enum class Source : uint8_t { plan, earlier_scan };

    Absences(Assessment& assessment, const NamedFabric& wanted, const Matching& matching, Source source)
        : out_(assessment), wanted_(wanted), matching_(matching), source_(source) {}

    // A wanted end, as the fabric knows it if it does.
    End end_for(PortRef wanted) const;
    void report_cable(Place cable);
    // With their cables.
    void report_nodes();

  private:
    const Port* find(PortRef port) const;
    bool is_silent(PortRef port) const;
    bool is_unknown(PortRef port) const;
    bool all_unknown(const std::vector<Place>& cables) const;
    bool any_silent(const std::vector<Place>& cables) const;
    std::string advice_for(const std::vector<Place>& cables, const std::string& otherwise) const;
    std::vector<Place> cables_to(uint32_t missing) const;
    std::vector<Place> cables_of(const std::vector<uint32_t>& group) const;
    void report_host(const std::vector<Place>& cables);
    void report_switch(const std::vector<uint32_t>& group);

    Assessment& out_;
    const NamedFabric& wanted_;
    const Matching& matching_;
    Source source_;
};

// "2 switches and 20 adapters (a, b and 18 more)", of all but the first.
std::string those_behind(const NamedFabric& fabric, const std::vector<uint32_t>& nodes);

}  // namespace ibkit::fabric
