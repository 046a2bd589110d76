#include "facts/software.h"

#include "facts/named.h"

namespace ibkit::facts {
namespace {

Json describe_build(const std::optional<rdma::ModuleBuild>& build) {
    if (!build) return nullptr;
    return {{"version", or_null(build->version)},
            {"srcversion", or_null(build->source_hash)},
            {"inbox", !build->out_of_tree}};
}

}  // namespace

Json describe_driver(const packages::DriverFacts& driver) {
    Json installed = describe_build(driver.on_disk);
    if (driver.on_disk) installed["file"] = driver.on_disk->file;
    return {{"module", driver.module},
            {"stack", named(driver.stack)},
            {"release", or_null(driver.release)},
            {"installed", installed},
            {"loaded", describe_build(driver.loaded)},
            {"needs", or_null(driver.needs())}};
}

Json describe_os(const Os& os) {
    const Strings families{"Debian", "RedHat", "other"};
    return {{"id", os.id.empty() ? Json() : Json(os.id)},
            {"version", os.version.empty() ? Json() : Json(os.version)},
            {"family", families.at(static_cast<size_t>(os.family))},
            {"architecture", os.architecture}};
}

}  // namespace ibkit::facts
