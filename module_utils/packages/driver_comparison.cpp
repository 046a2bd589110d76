#include "packages/driver_comparison.h"

#include "packages/stack_parts.h"

namespace ibkit::packages {
namespace {

VersionStatus status_by(bool is_as_asked) { return is_as_asked ? VersionStatus::current : VersionStatus::planned; }

// NVIDIA's modules alone do not tell DOCA's from MLNX_OFED's, and carry only the latter's release.
VersionStatus compare_modules(const rdma::ModuleBuild& build, Stack stack, const std::optional<Version>& release) {
    if (build.out_of_tree == (stack == Stack::inbox)) return VersionStatus::planned;
    if (!release) return VersionStatus::current;
    if (stack == Stack::doca || !build.version) return VersionStatus::unknown;
    return status_by(is_driver_of(*build.version, *release));
}

}  // namespace

VersionRow compare_driver(const DriverFacts& driver, const OfedSettings& settings,
                          const std::optional<Version>& release) {
    VersionRow row{.name = title_of(settings.stack), .status = VersionStatus::unknown};
    if (release) row.target = release->text();
    if (driver.stack && driver.stack != Stack::inbox && settings.user_space) {
        row.current = driver.release;
        if (driver.stack != settings.stack) {
            row.current = trim(cat(title_of(*driver.stack), " ", driver.release.value_or("")));
            row.status = VersionStatus::planned;
        } else if (!release || driver.release) {
            row.status = status_by(!release || without_epoch(driver.release.value_or("")).starts_with(*release));
        }
    } else if (driver.on_disk && (settings.kernel_modules || !driver.on_disk->out_of_tree)) {
        row.current = driver.on_disk->out_of_tree ? driver.on_disk->version : "inbox";
        row.status = compare_modules(*driver.on_disk, settings.stack, release);
    }
    return row;
}

}  // namespace ibkit::packages
