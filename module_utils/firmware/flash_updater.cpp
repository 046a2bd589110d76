#include "firmware/flash_updater.h"

#include "firmware/in_band.h"
#include "firmware/toolset.h"
#include "system/stored_format.h"

namespace ibkit::firmware {
namespace {

constexpr std::string_view kBurnNoteFormat = "1";  // then the version burnt, and the one that ran

Version running_version(const Firmware& firmware) { return firmware.running.value_or(firmware.version); }

// A version that starts with another number is another product's, and so a failed read.
std::optional<Version> scanned_version(const FabricView& fabric, rdma::Guid node, const Version& flash) {
    const auto index = fabric.find(node);
    if (!index) return std::nullopt;
    const Version told(fabric.topology.nodes[*index].firmware.value_or(""));
    const Version product(flash.text().substr(0, flash.text().find('.')));
    return told.starts_with(product) ? std::optional(told) : std::nullopt;
}

// Each port of a card is a node of its own, and the card's system GUID is that of its first. Some makers give one
// system GUID to all cards of a host, whose node GUIDs are then farther from it.
rdma::Guid card_of(const fabric::Node& node) {
    const rdma::Guid own = node.guid.value();
    return node.system_guid && own >= *node.system_guid && own.may_share_card_with(*node.system_guid)
               ? *node.system_guid
               : own;
}

}  // namespace

FlashUpdater::FlashUpdater(const Host& host, std::vector<Image> images, bool allow_downgrade, std::string needs,
                           bool check_mode)
    : host_(host),
      images_(std::move(images)),
      allow_downgrade_(allow_downgrade),
      needs_(std::move(needs)),
      check_mode_(check_mode) {}

const Image* FlashUpdater::image_for(const std::string& psid) const {
    const auto found = std::ranges::find_if(images_, [&](const Image& image) { return image.firmware.psid == psid; });
    return found == images_.end() ? nullptr : &*found;
}

RolloutDevice FlashUpdater::device_at(const FabricView& fabric, uint32_t node) const {
    const rdma::Guid guid = fabric.topology.nodes[node].guid.value();
    return {.id = guid.text(), .name = fabric.names.label(node), .needs = needs_, .part = FabricPart{guid}};
}

std::string FlashUpdater::note_of(const RolloutDevice& device) const {
    return cat(host_.state_folder, "/rollout/burnt/", device.id);
}

void FlashUpdater::write_note(const RolloutDevice& device, const std::string& burnt, const std::string& running) const {
    host_.files.replace(note_of(device), cat(kBurnNoteFormat, " ", burnt, " ", running, "\n"));
}

// The next scan may lose the device's answer, which must not pass for a restart.
void FlashUpdater::update_note(const RolloutDevice& device, const Reading& reading) const {
    if (check_mode_ || !reading.firmware || !reading.firmware->running) return;
    const Firmware& firmware = *reading.firmware;
    if (reading.running_is_scanned && running_version(firmware) != firmware.version) {
        write_note(device, firmware.version.text(), running_version(firmware).text());
    } else {
        host_.files.remove(note_of(device));
    }
}

std::optional<Version> FlashUpdater::ran_before(const RolloutDevice& device, const Firmware& firmware) const {
    if (firmware.running) return std::nullopt;
    const std::string text = host_.files.read(note_of(device)).value_or("");
    refuse_later_format(note_of(device), text);
    const Strings note = words(text);
    if (note.size() != 3 || note[0] != kBurnNoteFormat || Version(note[1]) != firmware.version) return std::nullopt;
    return Version(note[2]);
}

std::vector<FlashUpdater::Reading> FlashUpdater::read(const RolloutBatch& batch, const FabricView& fabric) const {
    std::vector<Reading> readings(batch.size());
    NodeCommands queries(host_, fabric);
    for (size_t index = 0; index < batch.size(); ++index) {
        queries.add(
            batch[index]->part.value().node,
            [&](const std::string& name) {
                return flint_command(host_, {"-d", name, "query"});
            },
            [&reading = readings[index]](const Output& output) {
                try {
                    reading.firmware = firmware_in(output);
                } catch (const Error& error) {
                    reading.error = error.what();
                }
            });
    }
    queries.run();
    for (size_t index = 0; index < batch.size(); ++index) {
        auto& firmware = readings[index].firmware;
        if (!firmware || firmware->running) continue;
        firmware->running = scanned_version(fabric, batch[index]->part.value().node, firmware->version);
        readings[index].running_is_scanned = firmware->running.has_value();
    }
    return readings;
}

void FlashUpdater::assess(std::vector<RolloutDevice>& devices, const FabricView& fabric) const {
    RolloutBatch all;
    for (RolloutDevice& device : devices) all.push_back(&device);
    auto readings = read(all, fabric);
    for (size_t index = 0; index < devices.size(); ++index) {
        RolloutDevice& device = devices[index];
        auto& firmware = readings[index].firmware;
        if (!firmware) {
            device.message = cat("The firmware of ", device.name, " cannot be read: ", readings[index].error);
            continue;
        }
        update_note(device, readings[index]);
        if (const auto before = ran_before(device, *firmware)) firmware->running = before;
        device.model = firmware->psid;
        device.current = running_version(*firmware).text();
        const Image* image = image_for(firmware->psid);
        if (image == nullptr) {
            device.status = UpdateStatus::uncovered;
            device.message = cat("No image covers ", device.name, " (PSID ", firmware->psid, "), which stays at ",
                                 *device.current, ".");
            continue;
        }
        const Version& target = image->firmware.version;
        device.target = target.text();
        const Version newest = std::max(firmware->version, running_version(*firmware));
        if (target < newest && !allow_downgrade_) {
            device.fail(cat("The image ", image->origin, " holds firmware ", target, ", which is older than ", newest,
                            " on ", device.name, ". Use a newer image, exclude the device, or set allow_downgrade ",
                            "(in a bring-up: infiniband_allow_downgrade)."));
            continue;
        }
        // By the flash, not by what runs: a device that waits for its restart must not be burnt again.
        device.status = firmware->version != target ? UpdateStatus::planned : UpdateStatus::current;
        if (running_version(*firmware) == target) {
            device.needs.clear();
        } else if (firmware->version == target) {
            mark_written(device, *firmware);
        }
    }
}

void FlashUpdater::mark_written(RolloutDevice& device, const Firmware& firmware) const {
    device.status = device.needs.empty() ? UpdateStatus::updated : UpdateStatus::pending;
    if (device.needs.empty() || can_restart()) return;
    device.message = cat(device.name, " holds ", firmware.version, ", and runs it once its host has rebooted.");
}

void FlashUpdater::write(const RolloutBatch& batch, const FabricView& fabric) {
    NodeCommands burns(host_, fabric);
    for (RolloutDevice* device : batch) {
        if (can_restart() && !device->needs.empty())
            write_note(*device, device->target.value(), device->current.value());
        burns.add(
            device->part.value().node,
            [&](const std::string& name) { return burn_command(host_, name, image_for(device->model)->path); },
            [device](const Output& output) {
                if (output.ok()) return;
                device->fail(cat("Burning ", device->name, " failed: ", tool_errors(output), " It still runs ",
                                 device->current.value_or("its old firmware"), ". Cure the cause, and run again."));
            });
    }
    burns.run_detached();

    const auto readings = read(batch, fabric.rescanned());
    for (size_t index = 0; index < batch.size(); ++index) {
        RolloutDevice& device = *batch[index];
        const auto& firmware = readings[index].firmware;
        update_note(device, readings[index]);
        if (device.status == UpdateStatus::failed) continue;
        if (!firmware) {
            device.fail(cat(device.name, " cannot be read back after its burn: ", readings[index].error));
        } else if (firmware->version != Version(device.target.value())) {
            device.fail(cat("After its burn, the flash of ", device.name, " holds ", firmware->version, " instead of ",
                            device.target.value(), ". Run again."));
        } else {
            mark_written(device, *firmware);
        }
    }
}

std::vector<RolloutDevice> SwitchUpdater::read_devices(const FabricView& fabric) {
    require_routes(fabric);
    const auto managed = ask_which_are_managed(fabric);
    std::vector<RolloutDevice> devices, silent;
    for (uint32_t index = 0; index < fabric.topology.nodes.size(); ++index) {
        const fabric::Node& node = fabric.topology.nodes[index];
        // The modules of a chassis have MLNX-OS's description, whatever their port 0 is.
        if (!node.is_switch() || !takes_firmware_tools(node) || node.description.starts_with("MF0;")) continue;
        RolloutDevice device = device_at(fabric, index);
        if (fabric.is_excluded(device.part.value())) continue;
        if (!managed.contains(index)) {
            device.message = cat(device.name, " does not tell whether it is managed, and is left alone.");
            silent.push_back(device);
        } else if (!managed.at(index)) {
            devices.push_back(device);
        }
    }
    assess(devices, fabric);
    devices.insert(devices.end(), silent.begin(), silent.end());
    return devices;
}

void SwitchUpdater::restart(const RolloutBatch& batch, const FabricView& fabric) {
    std::map<const RolloutDevice*, std::string> refusals;
    NodeCommands resets(host_, fabric);
    for (const RolloutDevice* device : batch) {
        resets.add(
            device->part.value().node,
            [&](const std::string& name) {
                return flint_command(host_, {"-d", name, "swreset"});
            },
            [&refusals, device](const Output& output) {
                if (!output.ok()) refusals[device] = tool_errors(output);
            });
    }
    resets.run_detached_in_order();

    // A switch answers for 15 s more, so only its running version shows that it has been down. One whose answer got
    // lost may still reset.
    const auto limit =
        refusals.size() < batch.size() ? fabric.settle_timeout : std::min(fabric.settle_timeout, kTimeoutAfterRefusal);
    RolloutBatch awaited = batch;
    std::set<const RolloutDevice*> seen_away, reticent;
    std::map<const RolloutDevice*, std::string> unreadable;  // those that the last scan found, with the tool's words
    fabric.watch(limit, [&](const FabricView& seen) {
        const auto readings = read(awaited, seen);
        unreadable.clear();
        for (size_t index = 0; index < awaited.size(); ++index) {
            RolloutDevice& device = *awaited[index];
            const auto& firmware = readings[index].firmware;
            const bool is_there = seen.find(device.part.value().node).has_value();
            if (!is_there && seen_away.insert(&device).second) fabric.say(cat(device.name, " is away for its reset"));
            if (is_there && !firmware) unreadable[&device] = readings[index].error;
            device.current = std::nullopt;
            if (!firmware) continue;
            const auto before = ran_before(device, *firmware);
            if (before && (!seen_away.contains(&device) || refusals.contains(&device))) {
                reticent.insert(&device);
                device.current = before->text();
                continue;
            }
            device.current = running_version(*firmware).text();
            if (running_version(*firmware) != Version(device.target.value())) continue;
            device.status = UpdateStatus::updated;
            host_.files.remove(note_of(device));
            if (before) {
                device.message = cat(device.name, " holds ", firmware->version,
                                     " and was seen to restart, but does not tell which firmware it runs.");
            }
        }
        std::erase_if(awaited, [](const RolloutDevice* device) { return device->status == UpdateStatus::updated; });
        return awaited.empty();
    });
    for (RolloutDevice* device : awaited) {
        const std::string holds = cat(device->name, " holds ", device->target.value(), ", but ");
        if (refusals.contains(device)) {
            device->fail(cat(holds, "its reset failed: ", refusals[device], " Run again, or power cycle it."));
        } else if (device->current && reticent.contains(device)) {
            device->fail(cat(holds, "does not tell which firmware it runs, and was not seen to restart. Run again; ",
                             "or power cycle it, and delete ", note_of(*device), "."));
        } else if (const auto current = device->current) {
            device->fail(cat(holds, "still runs ", *current, " after its reset. Power cycle it."));
        } else if (unreadable.contains(device)) {
            device->fail(cat(holds, "cannot be read after its reset, though it is on the fabric: ", unreadable[device],
                             " If its links are in Init, have the subnet manager sweep (SIGHUP). Then run again."));
        } else {
            device->fail(cat(holds, "did not come back within ", limit.count(), " s of its reset. Power cycle it."));
        }
    }
}

std::vector<RolloutDevice> AdapterUpdater::read_devices(const FabricView& fabric) {
    require_routes(fabric);
    std::map<rdma::Guid, std::vector<uint32_t>> cards;
    Strings hosts;
    for (uint32_t index = 0; index < fabric.topology.nodes.size(); ++index) {
        const fabric::Node& node = fabric.topology.nodes[index];
        if (node.kind != fabric::NodeKind::adapter || !takes_firmware_tools(node)) continue;
        cards[card_of(node)].push_back(index);
        hosts.push_back(fabric.names.label(index));
    }
    std::map<std::string, Strings> names_by_key;
    for (const auto& name : wanted_) {
        for (const auto& key : fabric::Names::keys_of(name)) names_by_key[key].push_back(name);
    }

    std::vector<RolloutDevice> devices;
    std::set<std::string> unseen(wanted_.begin(), wanted_.end());
    for (const auto& [card, nodes] : cards) {
        bool is_wanted = wanted_.empty(), is_excluded = false;
        for (const uint32_t node : nodes) {
            const Strings keys = fabric.names.keys(node);
            is_excluded |= fabric.access.excludes(keys);
            for (const auto& key : keys) {
                if (!names_by_key.contains(key)) continue;
                is_wanted = true;
                for (const auto& name : names_by_key[key]) unseen.erase(name);
            }
        }
        if (is_wanted && !is_excluded) devices.push_back(device_at(fabric, nodes.front()));
    }
    assess(devices, fabric);
    for (RolloutDevice& device : devices) {
        if (!wanted_.empty() && device.status == UpdateStatus::unknown) device.status = UpdateStatus::failed;
    }
    for (const auto& name : unseen) {
        devices.emplace_back(RolloutDevice{name, name})
            .fail(
                cat("devices names ", name,
                    ", but no adapter on the fabric goes by that. Check the name, and that the host is on. There are: ",
                    some_of(hosts, 8), "."));
    }
    return devices;
}

}  // namespace ibkit::firmware
