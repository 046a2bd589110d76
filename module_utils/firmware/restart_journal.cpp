#include "firmware/restart_journal.h"

#include "ansible/json.h"

namespace ibkit::firmware {
namespace {
constexpr int kRestartJournalFormat = 1;

std::string restart_journal_path(const Host& host, const std::string& kind) {
    return cat(host.state_folder, "/rollout/", kind, ".json");
}

// Of a switch that is not known on the fabric, it can only be said that the fabric's core has to come back.
std::vector<fabric::PortRef> ports_to_await(const RolloutDevice& device, const FabricView& view) {
    if (device.part) return view.linked_ports(*device.part);
    std::vector<fabric::PortRef> ports;
    for (const auto& [one, other] : view.topology.cables()) {
        const bool is_core = view.topology.node(one).is_switch() && view.topology.node(other).is_switch();
        if (is_core || view.topology.origin == one || view.topology.origin == other) ports.push_back(one);
    }
    return ports;
}

}  // namespace

OpenRestart OpenRestart::of(const RolloutDevice& device, bool canary, const FabricView& before) {
    const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    OpenRestart restart{device.id, device.name, device.model, canary, false, now, {}};
    for (const fabric::PortRef here : ports_to_await(device, before)) {
        const fabric::Port& port = before.topology.port(here);
        const auto guid = before.topology.node(here).guid;
        if (!port.peer || !guid) continue;
        Strings keys = before.names.keys(here.node);
        for (const auto& key : before.names.keys(port.peer->node)) keys.push_back(key);
        restart.links.push_back({*guid, here.port, before.topology.node(*port.peer).guid.value_or(rdma::Guid()),
                                 port.state == fabric::PortState::active, fabric::Rate::of(port),
                                 before.names.link(here, *port.peer), keys});
    }
    return restart;
}

Strings OpenRestart::missing_links(const FabricView& now, const std::vector<OpenRestart>& open) const {
    const auto is_lost_by_another = [&](rdma::Guid node) {
        return !now.find(node) && std::ranges::any_of(open, [&](const OpenRestart& other) {
            return other.id != id && std::ranges::count(other.links, node, &AwaitedLink::node) > 0;
        });
    };
    Strings missing;
    for (const AwaitedLink& link : links) {
        if (now.access.may_be_off(link.keys)) continue;
        const auto node = now.find(link.node);
        if (node && is_lost_by_another(link.peer)) continue;
        const fabric::Port* port = node ? now.topology.nodes[*node].find_port(link.port) : nullptr;
        if (port == nullptr || !port->peer) {
            missing.push_back(cat(link.label, " is down"));
        } else if (link.active && port->state != fabric::PortState::active) {
            missing.push_back(cat(link.label, " is not active"));
        } else if (fabric::Rate::of(*port).falls_short_of(link.rate)) {
            missing.push_back(cat(link.label, " runs at ", fabric::Rate::of(*port), " instead of ", link.rate));
        }
    }
    return missing;
}

std::vector<OpenRestart> load_open_restarts(const Host& host, const std::string& kind) {
    const std::string path = restart_journal_path(host, kind);
    const auto text = host.files.read(path);
    std::vector<OpenRestart> restarts;
    if (!text) return restarts;
    try {
        const Json stored = parse_json(*text, path);
        if (stored.at("format") != kRestartJournalFormat) throw Error("another format");
        for (const Json& item : stored.at("restarts")) {
            const std::chrono::sys_seconds began(std::chrono::seconds(item.at("began").get<int64_t>()));
            OpenRestart& restart = restarts.emplace_back(OpenRestart{
                item.at("id"), item.at("name"), item.at("model"), item.at("canary"), item.at("watched"), began, {}});
            if (!item.at("partners").is_null()) restart.partners = item.at("partners").get<Strings>();
            for (const Json& link : item.at("links")) {
                const auto guid_at = [&](const char* key) {
                    return rdma::Guid::parse(link.at(key).get<std::string>()).value();
                };
                const fabric::Rate rate{fabric::parse_lanes(link.at("lanes").get<std::string>()),
                                        from_name<fabric::Speed>(link.at("speed").get<std::string>())};
                restart.links.push_back({guid_at("node"), link.at("port"), guid_at("peer"), link.at("active"), rate,
                                         link.at("label"), link.at("keys")});
            }
        }
    } catch (const std::exception&) {
        throw Error(path, " is damaged, or from a later release. It lists the devices that had not come back from a ",
                    "restart: make sure that the fabric is whole, and delete it.");
    }
    return restarts;
}

void store_open_restarts(const Host& host, const std::string& kind, const std::vector<OpenRestart>& restarts) {
    Json items = Json::array();
    for (const OpenRestart& restart : restarts) {
        Json links = Json::array();
        for (const AwaitedLink& link : restart.links) {
            links.push_back({{"node", link.node.text()},
                             {"port", link.port},
                             {"peer", link.peer.text()},
                             {"active", link.active},
                             {"lanes", fabric::Rate{link.rate.lanes, {}}.text()},
                             {"speed", fabric::Rate{{}, link.rate.speed}.text()},
                             {"label", link.label},
                             {"keys", link.keys}});
        }
        items.push_back({{"id", restart.id},
                         {"name", restart.name},
                         {"model", restart.model},
                         {"canary", restart.canary},
                         {"watched", restart.watched},
                         {"began", restart.began.time_since_epoch().count()},
                         {"links", links},
                         {"partners", or_null(restart.partners)}});
    }
    host.files.replace(restart_journal_path(host, kind),
                       to_text({{"format", kRestartJournalFormat}, {"restarts", items}}, 1));
}

std::string journal_name(const std::string& kind, long fabric) {
    return fabric > 1 ? cat("fabric-", fabric, "/", kind) : kind;
}

std::chrono::sys_seconds latest_unwatched_restart(const Host& host, long fabric) {
    std::chrono::sys_seconds latest{};
    for (const char* kind : kFabricDeviceKinds) {
        for (const OpenRestart& restart : load_open_restarts(host, journal_name(kind, fabric))) {
            if (!restart.watched) latest = std::max(latest, restart.began);
        }
    }
    return latest;
}

}  // namespace ibkit::firmware
