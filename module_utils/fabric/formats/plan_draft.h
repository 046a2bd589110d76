#pragma once

#include "fabric/formats/topology_file.h"
#include "fabric/untrusted_text.h"
#include "system/error.h"

namespace ibkit::fabric::sheet {

// What the readers of plans share: the plan so far, the place that they are at, and what they have to say.
struct PlanDraft {
    CablePlan plan;
    Strings read_as = {}, warnings = {}, unread = {};
    static constexpr size_t kMostWarnings = 100;
    uint32_t sheet = 0, line = 0;

    std::string place() const { return plan.place_of({.line = line, .sheet = sheet}); }

    template <typename... Parts>
    [[noreturn]] void refuse(const Parts&... parts) const {
        throw Error(plan.file, ", ", place(), ": ", parts...);
    }
    template <typename... Parts>
    void warn(const std::string& where, const Parts&... parts) {
        if (warnings.size() < kMostWarnings) warnings.push_back(cat(plan.file, ", ", where, ": ", parts...));
    }
    // Of cables that are not compared, which counts in the verdict.
    template <typename... Parts>
    void note_unread(const std::string& where, const Parts&... parts) {
        if (unread.size() < kMostWarnings) unread.push_back(cat(plan.file, ", ", where, ": ", parts...));
    }
    template <typename... Parts>
    void tell(const Parts&... parts) {
        const std::string& name = plan.sheets.at(sheet);
        read_as.push_back(cat(name.empty() ? "Read as " : cat("Sheet ", excerpt(name), " was read as "), parts...));
    }

    void add(PlannedCable cable) {
        constexpr size_t kMostCables = 500'000;
        if (plan.cables.size() == kMostCables)
            refuse("more than ", kMostCables, " cables are listed. Give each fabric its own plan.");
        cable.line = line;
        cable.sheet = sheet;
        plan.cables.push_back(std::move(cable));
    }

    TopologyFile finish() {
        TopologyFile file;
        file.cables = std::move(plan);
        file.read_as = std::move(read_as);
        file.warnings = std::move(warnings);
        file.unread = std::move(unread);
        return file;
    }
};

}  // namespace ibkit::fabric::sheet
