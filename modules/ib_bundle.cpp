#include "ansible/task.h"
#include "packages/bundle_edges.h"
#include "packages/bundle_plan.h"
#include "rdma/cards.h"

namespace ibkit {
namespace {
using packages::Product;

packages::BundleRequest read_request(const Options& options) {
    auto request = packages::read_bundle_request(packages::parse_product(options.text("name")), options);
    request.stack = packages::parse_stack(options.text("stack"));
    const std::string folder = options.text("folder");
    request.folder = without_trailing(folder, "/");
    if (!request.folder.starts_with('/') || !is_plain_word(request.folder.substr(1), "._-+/")) {
        throw Error("folder is '", folder,
                    "', but must be an absolute path of letters, digits and ._-+, such as /opt.");
    }
    if (request.product != Product::mft && !request.installer_options.empty()) {
        throw Error(title_of(request.product), " has no installer. Leave installer_options out.");
    }
    return request;
}

}  // namespace

void run_module(Task& task) {
    const packages::BundleRequest request = read_request(task.options);
    const Os os = read_supported_os(task.host.files);
    const auto manager = packages::open_package_manager(task.host, os, task.check_mode);
    task.lock("packages");
    if (request.product == Product::mft) {
        // The installer first removes the tools that a burn may be running.
        for (const auto& card : rdma::read_cards(task.host.files)) task.lock(card.lock_name());
    }
    packages::Bundle bundle(task.host, os, request, task.check_mode);
    bool installs = false;
    task.converge([&] {
        packages::BundlePlan next = packages::plan_bundle(task.host, os, *manager, bundle);
        installs |= next.installs;
        return std::move(next.plan);
    });

    const packages::InstalledBundle found = packages::read_installed_bundle(task.host, bundle);
    packages::SoftwareVersion row{name_of(request.product), title_of(request.product), found.version, found.version};
    if (installs) row.status = task.check_mode ? "planned" : "updated";
    if (installs && task.check_mode)
        row.target = bundle.version() ? std::optional(bundle.version()->text()) : std::nullopt;
    task.result["versions"] = packages::as_versions(row);
    task.result["home"] = or_null(found.home);
}

}  // namespace ibkit
