#include "packages/software_version.h"

#include "results/module_results.h"

namespace ibkit::packages {
namespace {

VersionRow driver_row(const OfedPlanner& planner) {
    const DriverFacts& driver = planner.driver();
    VersionRow row{VersionKind::driver, title_of(planner.settings().stack)};
    row.current = driver.stack == Stack::inbox ? "inbox" : driver.release;
    if (const auto wanted = planner.wanted_version()) row.target = wanted->text();
    return row;
}

// The release on disk is not yet the one that runs.
void mark_pending(VersionRow& row, const DriverFacts& driver, const RebootNeed& need) {
    row.status = VersionStatus::pending;
    row.message = cat("The driver waits for a reboot: ", need.reason, ".");
    row.target = row.current;
    if (driver.loaded) row.current = driver.loaded->out_of_tree ? driver.loaded->version : "inbox";
}

}  // namespace

Json as_versions(const VersionRow& row) { return Json::array({as_json(row)}); }

VersionRow describe_bundle(const Bundle& bundle, const std::optional<std::string>& installed, bool installs,
                           bool check_mode) {
    const Product product = bundle.request().product;
    constexpr std::array kKinds{VersionKind::driver, VersionKind::mft, VersionKind::hpcx, VersionKind::ufm_telemetry};
    VersionRow row{kKinds.at(static_cast<size_t>(product)), title_of(product), "", installed, installed};
    if (installs) row.status = check_mode ? VersionStatus::planned : VersionStatus::updated;
    if (installs && check_mode) row.target = bundle.version() ? std::optional(bundle.version()->text()) : std::nullopt;
    return row;
}

VersionRow describe_driver(const OfedPlanner& planner, const std::vector<RebootNeed>& needs, bool check_mode) {
    const DriverFacts& driver = planner.driver();
    VersionRow row = driver_row(planner);
    const bool is_planned = planner.changes_driver() && check_mode;
    if (planner.changes_driver()) row.status = is_planned ? VersionStatus::planned : VersionStatus::updated;
    if (is_planned && driver.loaded && planner.settings().kernel_modules) row.needs = Needs::reload;
    if (!needs.empty()) row.needs = Needs::reboot;
    if (!needs.empty() && !is_planned && driver.needs()) mark_pending(row, driver, needs[0]);
    return row;
}

VersionRow describe_awaited_driver(const OfedPlanner& planner) {
    VersionRow row = driver_row(planner);
    row.status = VersionStatus::planned;
    return row;
}

}  // namespace ibkit::packages
