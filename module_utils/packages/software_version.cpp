#include "packages/software_version.h"

#include "ansible/json.h"

namespace ibkit::packages {
namespace {

SoftwareVersion driver_row(const OfedPlanner& planner) {
    const DriverFacts& driver = planner.driver();
    const auto stack = static_cast<size_t>(planner.settings().stack);
    SoftwareVersion row{"driver", Strings{"MLNX_OFED", "DOCA-OFED", "inbox driver"}.at(stack)};
    row.current = driver.stack == Stack::inbox ? "inbox" : driver.release;
    if (const auto wanted = planner.wanted_version()) row.target = wanted->text();
    return row;
}

// The release on disk is not yet the one that runs.
void mark_pending(SoftwareVersion& row, const DriverFacts& driver, const RebootNeed& need) {
    row.status = "pending";
    row.message = cat("The driver waits for a reboot: ", need.reason, ".");
    row.target = row.current;
    if (driver.loaded) row.current = driver.loaded->out_of_tree ? driver.loaded->version : "inbox";
}

}  // namespace

Json as_versions(const SoftwareVersion& row) {
    return Json::array({{{"kind", row.kind},
                         {"name", row.name},
                         {"model", ""},
                         {"current", or_null(row.current)},
                         {"target", or_null(row.target)},
                         {"status", row.status},
                         {"needs", row.needs},
                         {"cuts", Json::array()},
                         {"message", row.message}}});
}

SoftwareVersion describe_bundle(const Bundle& bundle, const std::optional<std::string>& installed, bool installs,
                                bool check_mode) {
    const Product product = bundle.request().product;
    SoftwareVersion row{name_of(product), title_of(product), installed, installed};
    if (installs) row.status = check_mode ? "planned" : "updated";
    if (installs && check_mode) row.target = bundle.version() ? std::optional(bundle.version()->text()) : std::nullopt;
    return row;
}

SoftwareVersion describe_driver(const OfedPlanner& planner, const std::vector<RebootNeed>& needs, bool check_mode) {
    const DriverFacts& driver = planner.driver();
    SoftwareVersion row = driver_row(planner);
    const bool is_planned = planner.changes_driver() && check_mode;
    if (planner.changes_driver()) row.status = is_planned ? "planned" : "updated";
    if (is_planned && driver.loaded && planner.settings().kernel_modules) row.needs = "reload";
    if (!needs.empty()) row.needs = "reboot";
    if (!needs.empty() && !is_planned && driver.needs()) mark_pending(row, driver, needs[0]);
    return row;
}

SoftwareVersion describe_awaited_driver(const OfedPlanner& planner) {
    SoftwareVersion row = driver_row(planner);
    row.status = "planned";
    return row;
}

}  // namespace ibkit::packages
