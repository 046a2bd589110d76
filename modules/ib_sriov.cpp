#include "ansible/task.h"
#include "firmware/configuration.h"
#include "sriov/boot_restore.h"
#include "sriov/card_settings.h"
#include "sriov/functions.h"
#include "system/error.h"
#include "system/wait.h"

namespace ibkit {
namespace {

std::vector<sriov::PortRequest> read_requests(const Options& options) {
    std::vector<sriov::PortRequest> requests;
    for (const auto& item : options.items("devices")) {
        sriov::PortRequest& request = requests.emplace_back();
        request.place = item.place();
        request.device = item.word("device");
        if (const auto address = item.optional_text("pci_bus")) {
            request.pci_address = rdma::PciAddress::from_option(item.place() + ".pci_bus", *address);
        }
        request.enabled = item.flag("sriov_en");
        if (request.enabled && !item.has("num_of_vfs"))
            throw Error(item.place(), " has sriov_en but no num_of_vfs. Add it.");
        request.vf_count = static_cast<int>(item.number("num_of_vfs", 0, 65535).value_or(0));
        request.policy = rdma::parse_vf_policy(item.optional_text("policy").value_or(""));
    }
    sriov::validate(requests);
    return requests;
}

// At boot the devices appear one by one, and their interfaces after them.
void await_devices(const Task& task, const std::vector<sriov::PortRequest>& requests) {
    const auto is_ready = [&](const sriov::PortRequest& request, const rdma::Device& device) {
        const bool named =
            request.pci_address ? device.pci_address == request.pci_address : device.name == request.device;
        return named && !device.ports.empty() && device.ports[0].interface;
    };
    wait_until(std::chrono::seconds(task.check_mode ? 0 : task.options.number("wait", 0, 3600).value_or(0)), [&] {
        const auto devices = rdma::read_devices(task.host.files);
        return std::all_of(requests.begin(), requests.end(), [&](const auto& request) {
            return std::any_of(devices.begin(), devices.end(),
                               [&](const auto& device) { return is_ready(request, device); });
        });
    });
}

// By PCI address, since names can change from boot to boot. Every item stays, since its position is in its GUIDs.
std::optional<std::string> boot_arguments(const Options& options, const std::vector<sriov::Port>& ports) {
    Json devices = Json::array();
    bool has_vfs = false;
    for (const auto& port : ports) {
        devices.push_back(
            {{"pci_bus", port.address.text()}, {"sriov_en", port.request.enabled}, {"num_of_vfs", port.vf_count()}});
        if (port.request.policy) devices.back()["policy"] = rdma::name_of(*port.request.policy);
        has_vfs |= port.vf_count() > 0;
    }
    if (!has_vfs) return std::nullopt;
    const Json arguments{{"arguments_version", sriov::kArgumentsVersion},
                         {"scope", "boot"},
                         {"wait", 60},
                         {"devices", devices},
                         {"guid_scheme", options.text("guid_scheme")},
                         {"guid_prefix", options.text("guid_prefix")}};
    return to_text(arguments, 2) + "\n";
}

Strings with_colons(const std::vector<rdma::Guid>& guids, Strings texts = {}) {
    for (const auto guid : guids) texts.push_back(guid.with_colons());
    return texts;
}

// One port's trouble must not leave the others' guests without their VFs.
void restore_at_boot(Task& task, const std::vector<sriov::PortRequest>& requests,
                     std::optional<sriov::GuidPrefix> prefix) {
    const auto links = net::kernel_links();
    Strings failures;
    for (size_t position = 0; position < requests.size(); ++position) {
        try {
            const auto port =
                sriov::resolve_port(requests[position], position, rdma::read_devices(task.host.files), prefix);
            task.converge([&] {
                Plan plan;
                sriov::plan_functions(plan, task.host, *links, port, false);
                return plan;
            });
        } catch (const Error& error) {
            failures.emplace_back(error.what());
        }
    }
    if (!failures.empty()) throw Error(join(failures, " "));
}

Plan plan_all(const Task& task, net::Links& links, const std::vector<sriov::Port>& ports,
              const std::vector<rdma::Card>& cards) {
    Plan plan;
    const auto waiting = sriov::plan_card_settings(plan, task.host, ports, cards);
    if (task.options.text("scope") == "firmware") return plan;
    const bool allow_vf_loss = task.options.flag("allow_vf_loss");
    for (const auto& port : ports) {
        if (waiting.contains(port.address)) {
            if (!allow_vf_loss) sriov::refuse_resize_of_used_vfs(task.host, links, port);
            plan.warnings.push_back(cat("The VFs of ", port.device, " are pending until the host is rebooted."));
        } else {
            sriov::plan_functions(plan, task.host, links, port, allow_vf_loss);
        }
    }
    sriov::plan_boot_restore(plan, task.host, ports, boot_arguments(task.options, ports));
    return plan;
}

// A step is reported before it is applied. This one turned out to have done nothing.
void retract_last_step(Json& result) {
    for (const char* list : {"changes", "diff"}) {
        if (result.contains(list)) result[list].erase(result[list].size() - 1);
    }
    result["changed"] = !result["changes"].empty();
}

}  // namespace

void run_module(Task& task) {
    const Options& options = task.options;
    options.number("arguments_version", 1, sriov::kArgumentsVersion);
    const auto requests = read_requests(options);
    std::optional prefix = sriov::GuidPrefix::parse(options.text("guid_prefix"));
    if (options.text("guid_scheme") == "unique") prefix.reset();
    Strings guids;
    for (size_t position = 0; prefix && position < requests.size(); ++position) {
        guids = with_colons(sriov::guids_from_prefix(requests[position], position, *prefix), guids);
    }
    task.result["guids"] = guids;  // now, for the inventory check on a host that has no driver yet

    await_devices(task, requests);
    const auto devices = rdma::read_devices(task.host.files);
    const auto cards = rdma::read_cards(task.host.files, devices);
    for (const auto& card : cards) task.lock(card.lock_name());
    if (options.text("scope") == "boot") return restore_at_boot(task, requests, prefix);

    const auto ports = sriov::resolve_ports(requests, devices, prefix);
    task.result["devices"] = Json::array();
    for (const auto& port : ports) {
        task.result["devices"].push_back({{"device", port.device.name},
                                          {"pci_bus", port.address.text()},
                                          {"num_of_vfs", port.vf_count()},
                                          {"guids", with_colons(port.guids)}});
        if (!prefix) task.result["guids"] = guids = with_colons(port.guids, guids);
    }

    const auto links = net::kernel_links();
    try {
        task.ask_for_reboot(sriov::kLedger, task.converge([&] { return plan_all(task, *links, ports, cards); }));
    } catch (const firmware::ValueOutOfRange&) {
        retract_last_step(task.result);
        throw;
    }
}

}  // namespace ibkit
