#include "host_checks/host_task.h"

#include "ansible/results.h"
#include "rdma/kernel_modules.h"
#include "results/module_results.h"
#include "system/error.h"
#include "system/os.h"

namespace ibkit::host_checks {
namespace {

std::vector<ExpectedAddress> read_addresses(const char* option, const Strings& texts) {
    std::vector<ExpectedAddress> addresses;
    for (const auto& text : texts) addresses.push_back(ExpectedAddress::from_option(option, text));
    return addresses;
}

void require_plain_names(const char* option, const Strings& names) {
    for (const auto& name : names) {
        if (!is_plain_word(name, "._-@")) throw Error(option, " has '", name, "', which is not a name. Correct it.");
    }
}

MemoryLockWish read_memory_lock(const IbHostCheckOptions& options) {
    require_plain_names("services", options.services);
    MemoryLockWish wish{{}, options.word(options.user, "._-@").value_or(""), options.services};
    if (options.memlock) wish.least_bytes = parse_memory_lock(*options.memlock);
    return wish;
}

}  // namespace

InstalledVersions read_installed(const Host& host, const std::vector<rdma::Device>& devices) {
    InstalledVersions installed{read_os(host.files).kernel};
    for (const rdma::Device& device : devices) {
        if (device.is_virtual_function || !device.is_on_cluster()) continue;
        installed.devices.push_back({device.name,
                                     device.pci_address ? std::optional(device.pci_address->text()) : std::nullopt,
                                     device.psid, device.firmware_version});
        if (!device.driver || installed.module) continue;
        installed.module = device.driver;
        if (const auto loaded = rdma::read_loaded_module(host.files, *device.driver))
            installed.driver = loaded->out_of_tree ? loaded->version : "inbox";
    }
    return installed;
}

Json describe_gpudirect(const GpuDirect& state) {
    Json gpus = Json::array();
    for (const Gpu& gpu : state.gpus) {
        Json redirects = gpu.acs_redirects ? Json::array() : Json();
        for (const auto& bridge : gpu.acs_redirects.value_or(std::vector<rdma::PciAddress>()))
            redirects.push_back(bridge.text());
        gpus.push_back({{"pci_address", gpu.address.text()},
                        {"numa_node", or_null(gpu.numa_node)},
                        {"iommu", or_null(gpu.iommu)},
                        {"nearest_devices", gpu.nearest_devices},
                        {"shares", or_null(gpu.shares)},
                        {"acs_redirects", redirects}});
    }
    if (gpus.empty()) return {{"gpus", gpus}};
    return {{"gpus", gpus},
            {"peer_memory", state.peer_memory},
            {"open_driver", or_null(state.open_driver)},
            {"virtual_machine", state.virtual_machine}};
}

HostReport check_host(const Host& host, const IbHostCheckOptions& options, const std::vector<rdma::Device>& devices) {
    const auto addresses = read_addresses("addresses", options.addresses);
    const auto peers = read_addresses("peers", options.peers);
    const std::chrono::seconds peer_timeout(options.within(options.peer_timeout, 1, 600));
    require_plain_names("modules", options.modules);
    if (options.rate_gbps && *options.rate_gbps <= 0)
        throw Error("rate_gbps must be above 0, such as 200. Or leave it out.");
    const MemoryLockWish memory_lock = read_memory_lock(options);

    const PortChoice ports = choose_ports(devices, options.ports);
    const auto links = [] { return net::kernel_links()->list(); };

    HostReport report;
    // One check's trouble must not cost the others' findings, nor pass for health.
    const auto run = [&](const char* check, const std::function<void()>& action) {
        if (has_item(options.skip_checks, check))
            return report.not_checked.push_back({check, "It is in skip_checks.", SkipCause::skip_checks});
        try {
            action();
        } catch (const Error& error) {
            report.leave_out(check, error.what());
            report.add(check, Severity::warning, "This check could not be finished. ", error.what());
        }
    };
    run("modules", [&] { check_modules(report, host.files, devices, options.modules, options.exclude); });
    run("driver", [&] { check_driver(report, host, devices); });
    run("port_state", [&] { check_port_states(report, devices, ports, links); });
    if (ports.ports.empty() && has_item(options.skip_checks, "port_state"))
        report.add("port_state", Severity::warning, "There is no InfiniBand port to check.");
    run("port_rate", [&] { check_port_rates(report, ports, options.rate_gbps); });
    run("pcie", [&] { check_pcie(report, host.files, ports); });
    run("gpudirect", [&] {
        const Os os = read_os(host.files);
        report.gpudirect = read_gpudirect(host.files, ports.devices(), os.kernel);
        check_gpudirect(report, *report.gpudirect, os.architecture);
    });
    run("memory_registration", [&] { check_registration(report, ports, rdma::try_registration); });
    run("memory_lock", [&] { check_memory_lock(report, host, memory_lock); });
    run("address", [&] { check_addresses(report, links(), addresses, devices); });
    run("peer", [&] { check_peers(report, host.tools, links(), peers, peer_timeout, devices); });
    sort_worst_first(report.findings);
    return report;
}

void run_host_task(Task& task) {
    const IbHostCheckOptions options(task.options);
    const auto devices = rdma::read_devices(task.host.files, options.exclude);
    const auto [findings, not_checked, gpudirect] = check_host(task.host, options, devices);
    task.result.update({{"verdict", verdict_of(findings)},
                        {"findings", returned_list(findings)},
                        {"finding_count", findings.size()},
                        {"installed", as_json(read_installed(task.host, devices))},
                        {"not_checked", returned_list(not_checked)}});
    if (gpudirect) task.result["gpudirect"] = describe_gpudirect(*gpudirect);

    if ((options.fail_on == "error" && has_error(findings)) || (options.fail_on == "warning" && !findings.empty())) {
        throw Error(findings[0].message,
                    findings.size() > 1 ? cat(" There is more in findings, which has ", findings.size(), ".") : "");
    }
}

}  // namespace ibkit::host_checks
