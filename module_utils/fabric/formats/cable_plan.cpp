#include "fabric/formats/cable_plan.h"

#include "fabric/untrusted_text.h"

namespace ibkit::fabric {

std::string CablePlan::place_of(const PlannedCable& cable) const {
    const std::string& sheet = sheets.at(cable.sheet);
    return sheet.empty() ? cat("line ", cable.line) : cat("sheet ", excerpt(sheet), ", row ", cable.line);
}

}  // namespace ibkit::fabric
