#include "fabric/checks/manager_checks.h"

#include <thread>

namespace ibkit::fabric {
namespace {

bool is_waiting(const Port& port) { return port.state == PortState::init || port.state == PortState::armed; }

void check_absent_managers(Assessment& out, const std::vector<Manager>& running, const std::vector<Guid>& expected) {
    for (const Guid guid : expected) {
        const auto found = std::ranges::find(running, guid, &Manager::guid);
        if (found != running.end() && found->state != ManagerState::inactive) continue;
        std::string name = cat("port ", guid);
        std::vector<Place> places;
        for_each_port(out.topology, [&](PortRef ref, const Port& port) {
            if (port.guid != guid) return;
            name = cat(out.names.end(ref), " (", guid, ")");
            places = {out.cable_at(ref)};
        });
        out.add("manager_missing", Severity::warning,
                cat(name, ": no subnet manager runs here, so it cannot take over. Start it, and check its link."),
                places);
    }
}

}  // namespace

std::vector<Manager> ranked_managers(const Topology& topology) {
    auto managers = topology.managers.value_or(std::vector<Manager>());
    std::ranges::sort(managers, {}, [](const Manager& manager) {
        return std::tuple(manager.state != ManagerState::master, -manager.priority, manager.guid);
    });
    return managers;
}

bool has_wanted_master(const Topology& topology, const std::vector<Guid>& expected) {
    const auto managers = ranked_managers(topology);
    return !managers.empty() && managers[0].state == ManagerState::master &&
           (expected.empty() || has_item(expected, managers[0].guid));
}

std::vector<Cable> waiting_cables(const Topology& topology) {
    auto cables = topology.cables();
    std::erase_if(cables, [&](const Cable& cable) {
        return !is_waiting(topology.port(cable.one)) && !is_waiting(topology.port(cable.other));
    });
    return cables;
}

Topology wait_for_master(const ScanSettings& settings, const WantedManagers& managers, std::chrono::seconds timeout) {
    using std::chrono::seconds;
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    size_t waited_before = 0;
    for (std::chrono::milliseconds pause{250};; pause = std::min<decltype(pause)>(2 * pause, seconds(4))) {
        const bool last = std::chrono::steady_clock::now() >= deadline;
        try {
            Topology topology = scan_for_managers(settings);
            // A manager is master before its first sweep has made the links active. One may stay in Init for good.
            const bool active = topology.origin && topology.port(*topology.origin).state == PortState::active;
            const size_t waiting = waiting_cables(topology).size();
            const bool settled = std::exchange(waited_before, waiting) == waiting || waiting == 0;
            if (last || (active && settled && has_wanted_master(topology, managers.ports_in_use(topology))))
                return topology;
        } catch (const PortDown&) {
            if (last) throw;
        }
        std::this_thread::sleep_until(std::min(deadline, std::chrono::steady_clock::now() + pause));
    }
}

std::vector<Guid> WantedManagers::ports_in_use(const Topology& topology) const {
    std::set<std::optional<Guid>> here;
    for_each_port(topology, [&](PortRef /*ref*/, const Port& port) { here.insert(port.guid); });
    const auto running = ranked_managers(topology);
    std::vector<Guid> chosen;
    for (auto ports : hosts) {
        if (of_several_fabrics) std::erase_if(ports, [&](Guid port) { return !here.contains(port); });
        const size_t before = chosen.size();
        for (const Guid port : ports) {
            if (std::ranges::count(running, port, &Manager::guid) > 0) chosen.push_back(port);
        }
        if (chosen.size() == before && !ports.empty()) chosen.push_back(ports.front());
    }
    return chosen;
}

void check_managers(Assessment& out, const std::vector<Guid>& expected) {
    if (!out.topology.managers) return out.not_checked.push_back("Subnet managers: the source does not tell.");
    const auto managers = ranked_managers(out.topology);
    const auto describe = [&](const Manager& manager) {
        return cat(out.names.end(manager.port), " (", manager.guid, ", priority ", manager.priority, ")");
    };
    Strings masters;
    Strings others;
    for (const Manager& manager : managers) {
        const bool master = manager.state == ManagerState::master;
        (master ? masters : others).push_back(cat(describe(manager), master ? "" : " is " + name_of(manager.state)));
    }
    if (masters.empty() && !out.topology.unfinished.empty()) {
        return out.not_checked.push_back("Subnet managers: the scan did not get everywhere.");
    }
    out.checked.emplace_back("managers");
    if (masters.empty()) {
        const size_t waiting = waiting_cables(out.topology).size();
        return out.add(
            "no_master", Severity::error,
            cat("No subnet manager is master, so ",
                waiting == 0 ? "no link that comes up will become active"
                             : cat(counted(waiting, "link"), " cannot leave Init"),
                ". ", others.empty() ? "Start OpenSM on a host, or the manager of a switch." : some_of(others),
                others.empty() ? "" : ": see its log."));
    }
    if (masters.size() > 1) {
        out.add("masters_several", Severity::error,
                cat(some_of(masters), ": each is master. Give them the same sm_key, or stop all but one."));
    }
    if (!expected.empty()) out.checked.emplace_back("expected_managers");
    Strings wanted;
    for (const Guid guid : expected) wanted.push_back(guid.text());
    for (const Manager& manager : managers) {
        if (expected.empty() || has_item(expected, manager.guid) || manager.state == ManagerState::inactive) continue;
        if (manager.state == ManagerState::master) {
            out.add("master_unexpected", Severity::error,
                    cat(describe(manager), " is master, but is none of the expected subnet managers (", some_of(wanted),
                        "). Stop it, or give those a higher priority."),
                    {out.cable_at(manager.port)});
        } else {
            out.add(
                "manager_unexpected", Severity::warning,
                cat(describe(manager), " runs a subnet manager that is not expected, and may take over. Stop it, or ",
                    "add it to managers (in a playbook: the group ib_subnet_managers)."),
                {out.cable_at(manager.port)});
        }
    }
    if (out.topology.unfinished.empty()) check_absent_managers(out, managers, expected);
}

}  // namespace ibkit::fabric
