
#include <algorithm>

#include "ansible/task.h"
#include "system/os.h"
#include "tuning/firewall.h"
#include "tuning/memory_lock.h"
#include "tuning/mpi.h"
#include "tuning/node_descriptions.h"
#include "tuning/port_protocol.h"

namespace ibkit {
namespace {
using namespace tuning;

std::vector<ProtocolRequest> read_protocols(const Options& options) {
    std::vector<ProtocolRequest> requests;
    for (const auto& item : options.items("port_protocols")) {
        ProtocolRequest& request = requests.emplace_back();
        request.place = item.place();
        request.device = item.word("device");
        if (const auto text = item.optional_text("pci_address")) {
            request.pci_address = rdma::PciAddress::from_option(item.place() + ".pci_address", *text);
        }
        if (const auto text = item.optional_text("slot")) {
            request.slot = rdma::NicName::from_option(item.place() + ".slot", *text);
        }
        if (const auto port = item.number("port", 1, 2)) request.port = static_cast<int>(*port);
        if (item.text("protocol") == "ethernet") request.protocol = rdma::LinkLayer::ethernet;
    }
    return requests;
}

// The path goes into a login script.
std::string plain_folder(std::string_view option, std::string_view given) {
    std::string path = without_trailing(given, "/");
    if (path.starts_with('/') && is_plain_word(path.substr(1), "._-+/@")) return path;
    throw Error(option, " is '", path, "', but must be an absolute path of letters, digits and . _ - + @ only.");
}

// Everything but the ports' protocols.
class HostTuning {
  public:
    explicit HostTuning(const Options& options) : options_(options) {
        if (const auto text = options.optional_text("memlock"); text && lower(*text) != "absent") {
            memory_lock_ = MemoryLock::from_option("memlock", *text);
        }
        for (const auto& text : options.texts("firewall_ports")) {
            const auto range = PortRange::parse(text);
            if (!range)
                throw Error("firewall_ports has '", text, "', but takes items such as 18515-18520/tcp or 4791/udp.");
            firewall_ports_.push_back(*range);
        }
        firewall_zone_ = options.word("firewall_zone");
        for (const auto& home : options.texts("open_mpi_homes")) homes_.push_back(plain_folder("open_mpi_homes", home));
        if (const auto home = options.optional_text("mpi_home")) mpi_home_ = plain_folder("mpi_home", *home);
        if (mpi_home_ && !options.has("mpi_environment")) {
            throw Error("mpi_home is set, but not mpi_environment. Add that, or list the folder in open_mpi_homes.");
        }
        if (!options.texts("mpi_ports").empty() && !options.has("mpi_defaults")) {
            throw Error("mpi_ports is set, but not mpi_defaults. Add mpi_defaults: true.");
        }
    }

    Plan plan(Task& task, const std::vector<ProtocolWish>& wishes) const {
        Plan plan;
        plan_mpi(plan, task, wishes);
        if (options_.optional_text("memlock")) plan_memory_lock(plan, task.host, memory_lock_);
        if (!firewall_ports_.empty()) plan_firewall(plan, task.host, firewall_ports_, firewall_zone_);
        if (!options_.has("node_descriptions")) return plan;
        if (options_.flag("node_descriptions")) {
            plan_node_descriptions(plan, task.host.files, own_host_name());
            if (options_.flag("persist")) plan_descriptions_at_boot(plan, task.host);
        } else {
            plan_no_descriptions_at_boot(plan, task.host);
        }
        return plan;
    }

  private:
    void plan_mpi(Plan& plan, Task& task, const std::vector<ProtocolWish>& wishes) const {
        const Files& files = task.host.files;
        Strings homes = homes_;
        for (const auto& home : homes) {
            if (files.exists(home + "/etc") || files.exists(home + "/ompi/etc")) continue;
            throw MissingPrerequisite("open_mpi_homes has ", home,
                                      ", which holds no folder etc. Name Open MPI's prefix.");
        }
        const auto environment = options_.optional_text("mpi_environment");
        if (environment == "absent") {
            plan_no_mpi_environment(plan, files);
        } else if (environment) {
            const MpiFlavor flavor = environment == "doca" ? MpiFlavor::doca : MpiFlavor::hpcx;
            homes.push_back(find_mpi_home(files, flavor, mpi_home_));
            plan_mpi_environment(plan, files, flavor, homes.back());
            task.result["mpi_home"] = homes.back();
        }
        if (!options_.has("mpi_defaults")) return;
        std::vector<MpiPort> ports;
        if (options_.flag("mpi_defaults")) {
            ports =
                choose_mpi_ports(files, with_protocols(rdma::read_devices(files), wishes), options_.texts("mpi_ports"));
        }
        const size_t steps = plan.steps.size();
        plan_mpi_defaults(plan, files, ports, homes);
        if (plan.steps.size() > steps && !ports.empty() && options_.texts("mpi_ports").empty())
            warn_of_ports_left_out(task, ports);
        task.result["mpi_ports"] = Json::array();
        for (const auto& port : ports) task.result["mpi_ports"].push_back(port.text());
    }

    static void warn_of_ports_left_out(Task& task, const std::vector<MpiPort>& chosen) {
        Strings left_out;
        for (const auto& device : rdma::read_devices(task.host.files)) {
            for (const auto& port : device.ports) {
                const std::string name = MpiPort{device.name, port.number, port.interface}.text();
                const auto is_it = [&](const MpiPort& other) { return other.text() == name; };
                if (port.is_infiniband() && !device.is_virtual_function &&
                    std::none_of(chosen.begin(), chosen.end(), is_it))
                    left_out.push_back(name);
            }
        }
        if (left_out.empty()) return;
        task.warn(cat("The MPI defaults leave out ", join(left_out),
                      ", for lack of a link. Run this again once a link is up, or name the ports in mpi_ports."));
    }

    const Options& options_;
    std::optional<MemoryLock> memory_lock_;
    std::vector<PortRange> firewall_ports_;
    std::optional<std::string> firewall_zone_, mpi_home_;
    Strings homes_;
};

}  // namespace

void run_module(Task& task) {
    task.options.number("arguments_version", 1, 1);
    const auto requests = read_protocols(task.options);
    const HostTuning host_tuning(task.options);
    task.lock("tuning");
    task.result["reboot_required"] = false;
    task.result["reboot_reasons"] = Json::array();

    std::vector<ProtocolWish> wishes;
    if (!requests.empty()) {
        wishes = resolve_ports(task.host.files, requests);
        for (const auto& card : rdma::read_cards(task.host.files)) {
            const auto is_on_card = [&](const ProtocolWish& wish) { return card.has(wish.function); };
            if (std::ranges::any_of(wishes, is_on_card)) task.lock(card.lock_name());
        }
        const auto links = net::kernel_links();
        ProtocolSwitcher switcher(task.host, *links,
                                  {task.options.flag("activate"), task.options.flag("allow_disconnect")});
        bool checked = false;
        const auto needs = task.converge([&] {
            Plan plan = switcher.plan(wishes);
            // The rest is planned after the reset, which makes new devices, but must be refused before it.
            if (!std::exchange(checked, true) && !plan.steps.empty()) host_tuning.plan(task, wishes);
            return plan;
        });
        task.ask_for_reboot(kLedger, needs);
    }
    task.converge([&] { return host_tuning.plan(task, wishes); });
}

}  // namespace ibkit
