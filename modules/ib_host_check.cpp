#include "ansible/results.h"
#include "ansible/task.h"
#include "host_checks/host_check.h"
#include "rdma/kernel_modules.h"
#include "system/error.h"
#include "system/os.h"

namespace ibkit {
namespace {
using namespace host_checks;

std::vector<ExpectedAddress> read_addresses(const Options& options, const char* name) {
    std::vector<ExpectedAddress> addresses;
    for (const auto& text : options.texts(name)) addresses.push_back(ExpectedAddress::from_option(name, text));
    return addresses;
}

Strings read_names(const Options& options, const char* option) {
    Strings names = options.texts(option);
    for (const auto& name : names) {
        if (!is_plain_word(name, "._-@")) throw Error(option, " has '", name, "', which is not a name. Correct it.");
    }
    return names;
}

std::optional<double> read_rate(const Options& options) {
    if (!options.has("rate_gbps")) return std::nullopt;
    if (options.decimal("rate_gbps") <= 0) throw Error("rate_gbps must be above 0, such as 200. Or leave it out.");
    return options.decimal("rate_gbps");
}

MemoryLockWish read_memory_lock(const Options& options) {
    MemoryLockWish wish{{}, options.word("user", "._-@").value_or(""), read_names(options, "services")};
    if (const auto text = options.optional_text("memlock")) wish.least_bytes = parse_memory_lock(*text);
    return wish;
}

// For the report, which looks for the odd ones among all hosts' versions.
Json describe_installed(const Host& host, const std::vector<rdma::Device>& devices) {
    Json installed{{"kernel", read_os(host.files).kernel}, {"devices", Json::array()}};
    for (const rdma::Device& device : devices) {
        if (device.is_virtual_function) continue;
        installed["devices"].push_back({{"name", device.name},
                                        {"pci_address", or_null(device.pci_address)},
                                        {"psid", or_null(device.psid)},
                                        {"firmware_version", or_null(device.firmware_version)}});
        if (!device.driver || installed.contains("module")) continue;
        installed["module"] = *device.driver;
        if (const auto loaded = rdma::read_loaded_module(host.files, *device.driver))
            installed["driver"] = loaded->out_of_tree ? or_null(loaded->version) : Json("inbox");
    }
    return installed;
}

HostReport check_host(const Host& host, const Options& options, const std::vector<rdma::Device>& devices) {
    const auto addresses = read_addresses(options, "addresses");
    const auto peers = read_addresses(options, "peers");
    const std::chrono::seconds peer_timeout(options.number("peer_timeout", 1, 600).value_or(1));
    const Strings modules = read_names(options, "modules");
    const auto rate = read_rate(options);
    const MemoryLockWish memory_lock = read_memory_lock(options);

    const PortChoice ports = choose_ports(devices, options.texts("ports"));
    const auto links = [] { return net::kernel_links()->list(); };

    HostReport report;
    // One check's trouble must not cost the others' findings, nor pass for health.
    const auto run = [&](const char* check, const std::function<void()>& action) {
        if (has_item(options.texts("skip_checks"), check)) return report.leave_out(check, "It is in skip_checks.");
        try {
            action();
        } catch (const Error& error) {
            report.leave_out(check, error.what());
            report.add(check, Severity::warning, "This check could not be finished. ", error.what());
        }
    };
    run("modules", [&] { check_modules(report, host.files, devices, modules, options.texts("exclude")); });
    run("driver", [&] { check_driver(report, host, devices); });
    run("port_state", [&] { check_port_states(report, devices, ports, links); });
    run("port_rate", [&] { check_port_rates(report, ports, rate); });
    run("pcie", [&] { check_pcie(report, host.files, ports); });
    run("memory_registration", [&] { check_registration(report, ports, rdma::try_registration); });
    run("memory_lock", [&] { check_memory_lock(report, host, memory_lock); });
    run("address", [&] { check_addresses(report, links(), addresses); });
    run("peer", [&] { check_peers(report, host.tools, links(), peers, peer_timeout); });
    sort_worst_first(report.findings);
    return report;
}

}  // namespace

void run_module(Task& task) {
    const auto devices = rdma::read_devices(task.host.files, task.options.texts("exclude"));
    const HostReport report = check_host(task.host, task.options, devices);
    const std::string verdict = verdict_of(report.findings);
    task.result.update({{"verdict", verdict},
                        {"findings", returned_list(report.findings)},
                        {"finding_count", report.findings.size()},
                        {"installed", describe_installed(task.host, devices)},
                        {"not_checked", Json::array()}});
    for (const auto& [check, reason] : report.not_checked)
        task.result["not_checked"].push_back({{"check", check}, {"reason", reason}});

    const std::string level = task.options.text("fail_on");
    if ((level == "error" && verdict == "fail") || (level == "warning" && verdict != "pass")) {
        throw Error(report.findings[0].message,
                    report.findings.size() > 1
                        ? cat(" There is more in findings, which has ", report.findings.size(), ".")
                        : "");
    }
}

}  // namespace ibkit
