#include "opensm/status.h"

#include <fcntl.h>

#include <algorithm>

#include "fabric/mad/scanner.h"
#include "fabric/untrusted_text.h"
#include "system/descriptor.h"
#include "system/error.h"

namespace ibkit::opensm {
namespace {

constexpr off_t kLogTail = 1 << 20;
constexpr uint64_t kLogsInfo = 0x02;

// OpenSM does not yield to a manager whose sm_key is not its own, and a stranger's is not known.
bool may_ignore_master(const Instance& instance) {
    return instance.has_on("ignore_other_sm") || number_of(instance.options, "sm_key").value_or(1) > 1;
}

}  // namespace

View::View(const Topology& topology) : unfinished(topology.unfinished) {
    for (const auto& manager : topology.managers.value_or(std::vector<fabric::Manager>())) {
        managers.push_back({manager.guid, manager.priority, manager.state,
                            fabric::printable(topology.node(manager.port).description)});
    }
    for (const auto& node : topology.nodes) {
        for (const auto& port : node.ports) {
            if (port.guid && port.peer) cabled_ports.push_back(*port.guid);
            if (port.guid && has_item(node.unanswered, cat("SMInfo of port ", static_cast<int>(port.number))))
                mute_managers.push_back(*port.guid);
            has_silent_nodes = has_silent_nodes || port.peer_silent;
        }
    }
    own_port_is_active = topology.origin && topology.port(*topology.origin).state == fabric::PortState::active;
}

const SeenManager* View::manager_at(Guid port) const {
    const auto found = std::ranges::find(managers, port, &SeenManager::guid);
    return found == managers.end() ? nullptr : &*found;
}

const SeenManager* View::master() const {
    const auto found = std::ranges::find(managers, ManagerState::master, &SeenManager::state);
    return found == managers.end() ? nullptr : &*found;
}

View look_from(const fabric::PortChoice& port, uint64_t m_key, uint64_t other_m_key) {
    fabric::ScanSettings settings;
    settings.from = port;
    settings.m_key = m_key;
    if (other_m_key == m_key) return View(fabric::scan_for_managers(settings));
    try {
        View view(fabric::scan_for_managers(settings));
        if (view.unfinished.empty()) return view;
    } catch (const Error&) {
        // Our own port may insist on the other key. Any other cause shows again below.
    }
    settings.m_key = other_m_key;
    return View(fabric::scan_for_managers(settings));
}

void check_no_takeover(const Instance& instance, const View& view, const std::vector<Guid>& ours) {
    const SeenManager* master = view.master();
    if (master == nullptr && !view.unfinished.empty()) {
        throw Error("Cannot tell whether the fabric at ", instance.port, " has a master: ", join(view.unfinished, " "));
    }
    // An active port has had a master, which may be the one that did not answer.
    const auto is_foreign = [&](Guid guid) { return !has_item(ours, guid); };
    if (master == nullptr && view.own_port_is_active &&
        (view.has_silent_nodes || std::ranges::any_of(view.mute_managers, is_foreign))) {
        throw Error(
            "Cannot tell whether the fabric at ", instance.port, " has a master: a node or a subnet ",
            "manager does not answer, and ib_fabric names it. To start OpenSM all the same, set allow_takeover ",
            "(infiniband_opensm_allow_takeover in the role).");
    }
    const SeenManager wanted{instance.port.guid, instance.priority(), ManagerState::standby, ""};
    if (master != nullptr && !has_item(ours, master->guid) &&
        (wanted.outranks(*master) || may_ignore_master(instance))) {
        throw Error("The fabric at ", instance.port, " is managed by ", *master, ", and OpenSM with priority ",
                    instance.priority(),
                    " could take it over. If that manager is one of yours, list it in peers. To replace it, set "
                    "allow_takeover ",
                    "(infiniband_opensm_allow_takeover in the role).");
    }
}

void check_ports_are_free(const Host& host, const Setup& setup, const std::vector<View>& views) {
    const bool service_runs = !read_processes(host.files).empty();
    for (size_t index = 0; index < views.size(); ++index) {
        const LocalPort& port = setup.instances[index].port;
        if (!service_runs && views[index].manager_at(port.guid) != nullptr) {
            throw Error("A subnet manager that OpenSM's service has not started runs on ", port, ". Stop it first.");
        }
        for (size_t later = index + 1; later < views.size(); ++later) {
            if (has_item(views[index].cabled_ports, setup.instances[later].port.guid)) {
                throw Error(port.text(), " and ", setup.instances[later].port,
                            " are on the same fabric. List one port for each fabric in guid.");
            }
        }
    }
}

void check_no_fabric_is_orphaned(const Host& host, const Setup& setup, const std::vector<View>& views,
                                 const std::vector<Guid>& managed_by_others) {
    const auto ports = cluster_ports(setup.devices);
    for (const auto& process : read_processes(host.files)) {
        const auto guid = process.port() ? process.port() : setup.configured_port;
        if (!guid || has_item(managed_by_others, *guid) ||
            std::ranges::any_of(views, [&](const View& view) { return has_item(view.cabled_ports, *guid); })) {
            continue;
        }
        const bool is_ours = is_managed(host.files, process.unit);
        const auto port = std::ranges::find(ports, *guid, &LocalPort::guid);
        if (port != ports.end() && port->has_link() && !is_ours) {
            throw Error(process.unit, " also serves another fabric, at ", *port, ". List that port in guid after ",
                        setup.instances.front().port.guid, ", or stop the unit.");
        }
        // Excluding its device is how a further fabric is given up. The first may be what the cluster runs on.
        const bool is_read = std::ranges::any_of(setup.devices, [&](const rdma::Device& device) {
            return std::ranges::count(device.ports, guid, &rdma::Port::guid) > 0;
        });
        if (!is_read && !setup.ports_are_named && (!is_ours || guid == setup.configured_port)) {
            throw Error(process.unit, " runs on the port ", *guid, ", which is excluded or gone, and no other port ",
                        "leads to its fabric. To keep it, name it in guid (infiniband_opensm_guid in the role). To ",
                        "give that fabric up, stop the unit.");
        }
    }
}

std::optional<std::string> fault_of(const Instance& instance, const View& view) {
    const SeenManager* own = view.manager_at(instance.port.guid);
    if (own == nullptr) return "no subnet manager answers on that port";
    if (own->priority != instance.priority())
        return cat("it has priority ", own->priority, " instead of ", instance.priority());
    if (!view.unfinished.empty())
        return cat("the fabric could not be searched for managers: ", join(view.unfinished, " "));
    Strings masters;
    for (const auto& manager : view.managers) {
        if (manager.state == ManagerState::master) masters.push_back(manager.text());
    }
    if (masters.empty()) return "the fabric has no master";
    if (masters.size() > 1)
        return cat("the fabric has several masters, ", join(masters, " and "), "; compare their sm_key");
    if (own->state == ManagerState::discovering) return "it is still discovering the fabric";
    if (own->state == ManagerState::inactive && !instance.has_on("sm_inactive")) return "it is inactive";
    if (!view.own_port_is_active) return "the port has not become active";
    return std::nullopt;
}

const SeenManager* awaited_master(const View& view) {
    const SeenManager* best = view.master();
    for (const auto& manager : view.managers) {
        if (best != nullptr && manager.state == ManagerState::standby && manager.outranks(*best)) best = &manager;
    }
    return best == view.master() ? nullptr : best;
}

Log::Log(const Files& files, const Instance& instance)
    : files_(files),
      path_(instance.options.at("log_file")),
      shows_sweeps_(path_.starts_with('/') && !path_.starts_with("/dev/") && instance.has_on("force_log_flush") &&
                    (number_of(instance.options, "log_flags").value_or(kLogsInfo) & kLogsInfo) != 0) {
    if (const auto status = files.status(path_)) end_ = status->st_size;
}

std::string Log::read_from(off_t start) const {
    const auto status = files_.status(path_);
    if (!shows_sweeps_ || !status) return "";
    const Descriptor file(::open(files_.outside(path_).c_str(), O_RDONLY | O_CLOEXEC));
    if (start > status->st_size) start = 0;  // It has been rotated or emptied.
    if (!file || ::lseek(file.get(), std::max(start, status->st_size - kLogTail), SEEK_SET) < 0) return "";
    return read_all(file.get()).value_or("");
}

bool Log::has_new_sweep() const { return !shows_sweeps_ || contains(read_from(end_), "SUBNET UP"); }

std::optional<std::string> Log::routing_engine() const {
    const std::string text = read_from(0);
    const auto end = text.rfind(" tables configured on all switches");
    if (end == std::string::npos || end == 0) return std::nullopt;
    const auto start = text.rfind(' ', end - 1) + 1;
    return text.substr(start, end - start);
}

}  // namespace ibkit::opensm
