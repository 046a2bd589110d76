#include "firmware/cable_updater.h"

#include "fabric/checks/cable_details.h"
#include "firmware/in_band.h"
#include "firmware/toolset.h"

namespace ibkit::firmware {
namespace {

// A large fabric has thousands of ends that are none of this image's business: one row for each kind of them.
std::vector<RolloutDevice> summarise_other_plugs(const std::vector<RolloutDevice>& others) {
    std::map<std::pair<std::string, std::string>, std::vector<const RolloutDevice*>> kinds;
    for (const RolloutDevice& device : others) kinds[{device.model, device.current.value_or("")}].push_back(&device);
    std::vector<RolloutDevice> rows;
    for (const auto& [kind, devices] : kinds) {
        RolloutDevice& row = rows.emplace_back(*devices.front());
        if (devices.size() > 1) row.name = cat(row.name, " and ", counted(devices.size() - 1, "more cable end"));
        row.count = devices.size();
        row.status = UpdateStatus::uncovered;
        row.message = cat("No image covers the cable at ", row.name, " (", kind.first, "), at ", kind.second, ".");
    }
    return rows;
}

// Two chips may share one plug. Both can read it, but only the primary one may write to it.
bool is_refused_as_secondary(const Output& output) {
    return !output.ok() && contains(output.out, "not supported by secondary");
}

void leave_to_primary(RolloutDevice& device) {
    device.status = UpdateStatus::uncovered;
    device.target.reset();
    device.needs.clear();
    device.message = cat("The cable at ", device.name, " can be updated only through the other device that shares ",
                         "its plug. Run again to see its version.");
}

}  // namespace

std::vector<RolloutDevice> CableUpdater::find_plugs(const FabricView& fabric) {
    std::vector<RolloutDevice> devices;
    for (uint32_t index = 0; index < fabric.topology.nodes.size(); ++index) {
        const fabric::Node& node = fabric.topology.nodes[index];
        if (!takes_firmware_tools(node)) continue;
        const rdma::Guid guid = node.guid.value();
        for (const fabric::PortRef port : fabric.linked_ports({guid})) {
            std::optional<std::string> label;
            if (node.is_switch() || port.port == 1)
                label = node.is_switch() ? fabric::front_label(node, port.port) : "";
            // A split cable, or a twin plug, serves several ports from one cage.
            const int cage = parse_integer<int>(split(label.value_or(""), '/').front()).value_or(port.port);
            const std::string id = cat(guid, "/", cage);
            if (!plugs_.contains(id)) {
                const std::string far_end = fabric.names.end(fabric.topology.port(port).peer.value());
                plugs_.emplace(id, Plug{guid, cage, label.value_or("")});
                if (!label) plugs_.at(id).error = "The tools' number for this port is not known.";
                devices.push_back({.id = id,
                                   .name = cat(fabric.names.end(port), " (to ", far_end, ")"),
                                   .needs = "activation",
                                   .part = FabricPart{guid},
                                   .unit = request_.by_device ? guid.text() : "",
                                   .holder = fabric.names.label(index)});
            }
            devices.back().part.value().ports.push_back(port.port);
        }
    }
    std::erase_if(devices, [&](const RolloutDevice& device) {
        return fabric.is_excluded(device.part.value()) && plugs_.erase(device.id) > 0;
    });
    return devices;
}

void CableUpdater::read_identities(const RolloutBatch& batch, const FabricView& fabric) {
    NodeCommands queries(host_, fabric);
    for (const RolloutDevice* device : batch) {
        Plug& plug = plugs_.at(device->id);
        plug.part_number = plug.version = std::nullopt;
        queries.add(
            plug.node, [&](const std::string& name) { return plug_identity_command(host_, name, plug.port); },
            [&plug](const Output& output) {
                try {
                    const fabric::CableEnd end = fabric::parse_mstlink(output);
                    plug.part_number = end.part_number;
                    if (end.firmware && Version(*end.firmware) > Version("0.0.0")) plug.version = end.firmware;
                    plug.error = end.part_number ? "" : "It tells no part number.";
                } catch (const Error& error) {
                    plug.error = error.what();
                }
            });
    }
    queries.run();
}

void CableUpdater::read_slots(const RolloutBatch& batch, const FabricView& fabric) {
    NodeCommands queries(host_, fabric);
    for (const RolloutDevice* device : batch) {
        Plug& plug = plugs_.at(device->id);
        plug.slots.reset();
        queries.add(
            plug.node, [&](const std::string& name) { return plug_slots_command(host_, name, plug.cage); },
            [&plug](const Output& output) {
                try {
                    plug.slots = parse_plug_slots(output);
                } catch (const Error& error) {
                    plug.error = error.what();
                }
            });
    }
    queries.run();
}

std::set<std::string> CableUpdater::select_part_numbers() const {
    std::set<std::string> seen;
    Strings errors;
    for (const auto& [id, plug] : plugs_) {
        if (plug.part_number) seen.insert(*plug.part_number);
        if (!plug.part_number) errors.push_back(plug.error);
    }
    auto selected = request_.part_number.select(seen);
    if (!selected.empty()) return selected;
    throw Error("part_number is '", request_.part_number,
                "', which matches the whole part number of no cable. Seen: ", listing({seen.begin(), seen.end()}), ".",
                errors.empty() ? "" : cat(" ", counted(errors.size(), "end"), " could not be read: ", errors[0]));
}

std::vector<RolloutDevice> CableUpdater::read_devices(const FabricView& fabric) {
    require_routes(fabric);
    std::vector<RolloutDevice> found = find_plugs(fabric);
    RolloutBatch readable;
    for (RolloutDevice& device : found) {
        if (plugs_.at(device.id).error.empty()) readable.push_back(&device);
    }
    read_identities(readable, fabric);
    const auto selected = select_part_numbers();

    std::vector<RolloutDevice> devices, others;
    for (RolloutDevice& device : found) {
        const Plug& plug = plugs_.at(device.id);
        device.model = plug.part_number.value_or("");
        device.current = plug.version;
        if (!plug.part_number || selected.contains(device.model)) {
            judge_by_version(devices.emplace_back(device));
        } else if (plug.version) {  // passive copper has no firmware
            others.push_back(device);
        }
    }
    RolloutBatch outdated;
    for (RolloutDevice& device : devices) {
        if (device.status == UpdateStatus::planned) outdated.push_back(&device);
    }
    read_slots(outdated, fabric);
    for (RolloutDevice* device : outdated) judge_by_slots(*device);
    for (const RolloutDevice& row : summarise_other_plugs(others)) devices.push_back(row);
    return devices;
}

void CableUpdater::judge_by_version(RolloutDevice& device) const {
    if (!device.current) {
        const std::string& error = plugs_.at(device.id).error;
        device.message = cat("The cable at ", device.name,
                             " cannot be read: ", error.empty() ? "It tells no firmware version." : error);
        return;
    }
    const Version running(*device.current);
    if (running.numbers().front() != request_.version.numbers().front()) {
        device.status = UpdateStatus::uncovered;
        device.message = cat("The cable at ", device.name, " (", device.model, ") stays at ", running, ": ",
                             request_.version, " is for another product, as its first number tells.");
        return;
    }
    device.target = request_.version.text();
    device.status = running == request_.version ? UpdateStatus::current : UpdateStatus::planned;
    if (request_.version < running && !request_.allow_downgrade) {
        device.fail(cat("version is ", request_.version, ", which is older than ", running, " in the cable at ",
                        device.name, ". Use a newer image, exclude the cable, or set allow_downgrade ",
                        "(in a bring-up: infiniband_allow_downgrade)."));
    }
}

void CableUpdater::judge_by_slots(RolloutDevice& device) const {
    const Plug& plug = plugs_.at(device.id);
    // NVIDIA describes an adapter's plug only as updated from its own host.
    if (!plug.slots && (plug.port.empty() || contains(plug.error, "is not supported"))) {
        device.status = UpdateStatus::uncovered;
        device.target.reset();
        device.message = cat("The cable at ", device.name, " cannot be updated through the fabric, and stays at ",
                             device.current.value(), ": ", plug.error);
    } else if (!plug.slots) {
        device.fail(cat("The firmware of the cable at ", device.name, " cannot be read: ", plug.error));
    } else if (plug.slots->running != Version(device.current.value())) {
        device.fail(cat("The cable at ", device.name, " runs ", device.current.value(),
                        ", but the firmware tool reads ", plug.slots->running, " in cage ", plug.cage,
                        ". That may be another cable: it is left alone."));
    } else if (plug.slots->spare == request_.version) {
        device.status = UpdateStatus::pending;
    }
}

std::vector<CableUpdater::Neighbours> CableUpdater::group(const RolloutBatch& batch) const {
    std::vector<Neighbours> groups;
    for (RolloutDevice* device : batch) {
        const Plug& plug = plugs_.at(device->id);
        const bool follows = request_.by_device && !groups.empty() && groups.back().node == plug.node &&
                             groups.back().cages.first + groups.back().cages.count == plug.cage;
        if (!follows) groups.push_back({plug.node, {plug.cage, 0}, {}});
        ++groups.back().cages.count;
        groups.back().devices.push_back(device);
    }
    return groups;
}

void CableUpdater::write(const RolloutBatch& batch, const FabricView& fabric) {
    // A rollout takes hours, in which people swap cables.
    read_identities(batch, fabric);
    RolloutBatch unchanged;
    for (RolloutDevice* device : batch) {
        const Plug& plug = plugs_.at(device->id);
        if (plug.part_number == device->model && plug.version == device->current) {
            unchanged.push_back(device);
        } else if (plug.part_number == device->model && Version(plug.version.value_or("")) == request_.version) {
            device->current = plug.version;  // through the other device that shares the plug
            device->status = UpdateStatus::updated;
        } else {
            device->fail(trim(cat("The cable at ", device->name, " is not as it was found. Run again. ", plug.error)));
        }
    }

    std::map<const RolloutDevice*, Output> outputs;
    NodeCommands burns(host_, fabric);
    for (const Neighbours& neighbours : group(unchanged)) {
        burns.add(
            neighbours.node,
            [&](const std::string& name) {
                return plug_transfer_command(host_, name, neighbours.cages, request_.image, request_.time_limit);
            },
            [&outputs, devices = neighbours.devices](const Output& output) {
                for (const RolloutDevice* device : devices) outputs[device] = output;
            });
    }
    burns.run_detached();

    // The tool's own verdict is not to be trusted either way.
    read_slots(unchanged, fabric.rescanned());
    for (RolloutDevice* device : unchanged) {
        const Plug& plug = plugs_.at(device->id);
        const Output& output = outputs.at(device);
        const std::string burn = cat("The burn of the cable at ", device->name);
        const std::string overran = cat(" was stopped at its time limit of ", request_.time_limit.count(), " s");
        if (plug.slots && plug.slots->spare == request_.version) {
            device->status = UpdateStatus::pending;
            if (output.timed_out) device->message = cat(burn, overran, ", but the image had arrived.");
        } else if (is_refused_as_secondary(output)) {
            leave_to_primary(*device);
        } else if (!output.ok()) {
            device->fail(cat(burn, output.timed_out ? overran + "." : " failed: " + tool_errors(output),
                             " It still runs ", device->current.value(), ". Cure the cause, and run again."));
        } else if (plug.slots) {
            device->fail(cat(burn, " left ", plug.slots->spare, " in it instead of ", request_.version,
                             ". Check that version is what the image holds."));
        } else {
            device->fail(cat(burn, " cannot be read back: ", plug.error));
        }
    }
}

// One command at a time: a switch takes no second one meanwhile, and the way to the next may lead over these links.
void CableUpdater::restart(const RolloutBatch& batch, const FabricView& fabric) {
    for (const Neighbours& neighbours : group(batch)) activate(neighbours, fabric);
}

void CableUpdater::activate(const Neighbours& neighbours, const FabricView& fabric) {
    Output activation{.status = 1, .out = "-E- It cannot be reached."};
    fabric.watch(fabric.settle_timeout, [&](const FabricView& seen) {
        read_slots({neighbours.devices.front()}, seen);
        if (!plugs_.at(neighbours.devices.front()->id).slots) return false;
        NodeCommands command(host_, seen);
        command.add(
            neighbours.node,
            [&](const std::string& name) {
                return plug_activation_command(host_, name, neighbours.cages, request_.time_limit);
            },
            [&](const Output& output) { activation = output; });
        command.run_detached();
        return true;
    });

    const bool is_secondary = is_refused_as_secondary(activation);
    const std::chrono::seconds after_refusal = is_secondary ? std::chrono::seconds(0) : kTimeoutAfterRefusal;
    const auto limit = activation.ok() ? fabric.settle_timeout : std::min(fabric.settle_timeout, after_refusal);
    RolloutBatch awaited = neighbours.devices;
    fabric.watch(limit, [&](const FabricView& seen) {
        read_identities(awaited, seen);
        for (RolloutDevice* device : awaited) {
            device->current = plugs_.at(device->id).version;
            if (Version(device->current.value_or("")) == request_.version) device->status = UpdateStatus::updated;
        }
        std::erase_if(awaited, [](const RolloutDevice* device) { return device->status == UpdateStatus::updated; });
        return awaited.empty();
    });
    for (RolloutDevice* device : awaited) {
        if (is_secondary) {
            leave_to_primary(*device);
            continue;
        }
        std::string trouble = cat("did not answer within ", limit.count(), " s of its activation.");
        if (const auto current = device->current) trouble = cat("still runs ", *current, " after its activation.");
        if (!activation.ok()) trouble = cat("its activation failed: ", tool_errors(activation));
        device->fail(cat("The cable at ", device->name, " holds ", request_.version, ", but ", trouble,
                         " Reseat it, and run again."));
    }
}

}  // namespace ibkit::firmware
