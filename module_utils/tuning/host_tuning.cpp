#include "tuning/host_tuning.h"

#include <algorithm>

#include "system/os.h"
#include "tuning/mpi.h"
#include "tuning/node_descriptions.h"

namespace ibkit::tuning {
namespace {

// The path goes into a login script.
std::string plain_folder(std::string_view option, std::string_view given) {
    std::string path = without_trailing(given, "/");
    if (path.starts_with('/') && is_plain_word(path.substr(1), "._-+/@")) return path;
    throw Error(option, " is '", path, "', but must be an absolute path of letters, digits and . _ - + @ only.");
}

void warn_of_ports_left_out(Task& task, const std::vector<MpiPort>& chosen, const Strings& exclude) {
    Strings left_out;
    for (const auto& device : rdma::read_devices(task.host.files, exclude)) {
        for (const auto& port : device.ports) {
            const std::string name = MpiPort{device.name, port.number, port.interface}.text();
            const auto is_it = [&](const MpiPort& other) { return other.text() == name; };
            if (port.is_cluster_port && std::none_of(chosen.begin(), chosen.end(), is_it)) left_out.push_back(name);
        }
    }
    if (left_out.empty()) return;
    task.warn(cat("The MPI defaults leave out ", join(left_out),
                  ", for lack of a link. Run this again once a link is up, or name the ports in mpi_ports ",
                  "(infiniband_mpi_ports in the role)."));
}

}  // namespace

HostTuning::HostTuning(const IbTuningOptions& options) : options_(options) {
    if (const auto& text = options.memlock; text && lower(*text) != "absent") {
        memory_lock_ = MemoryLock::from_option("memlock", *text);
    }
    for (const auto& text : options.firewall_ports) {
        const auto range = PortRange::parse(text);
        if (!range)
            throw Error("firewall_ports has '", text, "', but takes items such as 18515-18520/tcp or 4791/udp.");
        firewall_ports_.push_back(*range);
    }
    firewall_zone_ = options.word(options.firewall_zone);
    for (const auto& home : options.open_mpi_homes) homes_.push_back(plain_folder("open_mpi_homes", home));
    if (const auto& home = options.mpi_home) mpi_home_ = plain_folder("mpi_home", *home);
    if (mpi_home_ && !options.mpi_environment) {
        throw Error("mpi_home is set, but not mpi_environment. Add that, or list the folder in open_mpi_homes.");
    }
    if (!options.mpi_ports.empty() && !options.mpi_defaults) {
        throw Error("mpi_ports is set, but not mpi_defaults. Add mpi_defaults: true.");
    }
}

Plan HostTuning::plan(Task& task, const std::vector<ProtocolWish>& wishes) const {
    Plan plan;
    plan_mpi(plan, task, wishes);
    if (options_.memlock) plan_memory_lock(plan, task.host, memory_lock_);
    if (!firewall_ports_.empty()) plan_firewall(plan, task.host, firewall_ports_, firewall_zone_);
    if (!options_.node_descriptions) return plan;
    if (*options_.node_descriptions) {
        plan_node_descriptions(plan, task.host.files, own_host_name(), options_.exclude);
        if (options_.persist) plan_descriptions_at_boot(plan, task.host, options_.exclude);
    } else {
        plan_no_descriptions_at_boot(plan, task.host);
    }
    return plan;
}

void HostTuning::plan_mpi(Plan& plan, Task& task, const std::vector<ProtocolWish>& wishes) const {
    const Files& files = task.host.files;
    Strings homes = homes_;
    for (const auto& home : homes) {
        if (files.exists(home + "/etc") || files.exists(home + "/ompi/etc")) continue;
        throw MissingPrerequisite("open_mpi_homes has ", home, ", which holds no folder etc. Name Open MPI's prefix.");
    }
    const auto& environment = options_.mpi_environment;
    if (environment == "absent") {
        plan_no_mpi_environment(plan, files);
    } else if (environment) {
        const MpiFlavor flavor = environment == "doca" ? MpiFlavor::doca : MpiFlavor::hpcx;
        homes.push_back(find_mpi_home(files, flavor, mpi_home_));
        plan_mpi_environment(plan, files, flavor, homes.back());
        task.result["mpi_home"] = homes.back();
    }
    if (!options_.mpi_defaults) return;
    std::vector<MpiPort> ports;
    if (*options_.mpi_defaults) {
        const auto devices = rdma::read_devices(files, options_.mpi_ports.empty() ? options_.exclude : Strings());
        ports = choose_mpi_ports(files, with_protocols(devices, wishes), options_.mpi_ports);
    }
    const size_t steps = plan.steps.size();
    plan_mpi_defaults(plan, files, ports, homes);
    if (plan.steps.size() > steps && !ports.empty() && options_.mpi_ports.empty())
        warn_of_ports_left_out(task, ports, options_.exclude);
    task.result["mpi_ports"] = Json::array();
    for (const auto& port : ports) task.result["mpi_ports"].push_back(port.text());
}

}  // namespace ibkit::tuning
