#include "firmware/mlnxos_upgrade.h"

#include <set>

namespace ibkit::firmware::mlnxos {
namespace {

struct RunningOs {
    Version release;
    std::optional<double> uptime;
};

RunningOs read_running_os(Session& session) {
    const Strings console = session.run("show version");
    const std::string product = labelled(console, "Product name").value_or("");
    const Version release(labelled(console, "Product release").value_or(""));
    // Onyx and MLNX-GW have the same API and like version numbers, but are not InfiniBand switches.
    if (lower(product) != "mlnx-os" || release.numbers().size() < 3 || !is_plain_word(release.text())) {
        throw Error("runs '", product.substr(0, 40), " ", release.text().substr(0, 40),
                    "', which is no release of MLNX-OS. Leave it out.");
    }
    return {release, parse_uptime(labelled(console, "Uptime").value_or(""))};
}

Partitions read_partitions(Session& session) { return parse_partitions(session.run("show images")); }

constexpr const char* kNoImage = "none";
constexpr const char* kNotTold = "unknown";

// The version that a reload would start, or one of those two words. Empty if it is the one that runs.
std::string read_other_next_boot(Session& session) {
    try {
        const Partitions found = read_partitions(session);
        if (found.boots_what_runs()) return "";
        return found.installed.contains(found.boots_next) ? found.installed.at(found.boots_next).text() : kNoImage;
    } catch (const Error&) {
        return kNotTold;  // a switch that was upgraded by hand for this very reason must pass
    }
}

// Of a switch that runs its target.
void judge_next_boot(RolloutDevice& device, const std::string& next, bool allow_downgrade) {
    const std::string runs = cat(device.name, " runs ", device.current.value());
    if (next == kNotTold) {
        device.message = cat(runs, ", but what it boots next cannot be read. Look at `show images` there.");
    } else if (Version(next) > Version(device.current.value()) && !allow_downgrade) {
        device.fail(cat(runs, ", but is set to boot the newer ", next,
                        ". Name that image, or set allow_downgrade (in a bring-up: infiniband_allow_downgrade)."));
    } else {
        device.status = UpdateStatus::planned;
        device.needs.clear();
        device.message = cat(runs, ", but was found set to boot ", next == kNoImage ? "an empty partition" : next,
                             ", so the running partition is chosen again.");
    }
}

void keep_running_partition(Session& session) {
    const Partitions before = read_partitions(session);
    if (before.boots_what_runs()) return;
    session.run(cat("image boot location ", before.booted));
    if (!read_partitions(session).boots_what_runs())
        throw Error("would still boot its other partition after `image boot location`. Look at `show images` there.");
}

// Only frees space, so its failure must neither fail an upgrade nor hide another error.
void discard_image_file(Session& session, const std::string& file) {
    try {
        session.run(cat("image delete ", file));
    } catch (const Error&) {
        return;
    }
}

}  // namespace

std::vector<RolloutDevice> OsUpdater::read_devices(const FabricView& fabric) {
    const Version& target = request_.hops.back().version;
    const Strings& names = request_.switches;
    const auto outcomes = jobs_.run(names, [&](const std::string& name, std::string& note) {
        Session session(host_, access_, name);
        const Version running = read_running_os(session).release;
        note = running.text();
        if (running > target && !request_.allow_downgrade) {
            throw Error("runs ", running, ", which is newer than ", target,
                        ". Name a newer image, or set allow_downgrade (in a bring-up: infiniband_allow_downgrade).");
        }
        const OsImage* hop = next_hop(request_.hops, running);
        if (hop == nullptr) note += " " + read_other_next_boot(session);
        if (hop != nullptr && read_partitions(session).is_ready_to_boot(hop->version)) note += " ready";
    });

    std::vector<RolloutDevice> devices;
    std::set<const OsImage*> needed;
    for (const auto& name : names) {
        const SwitchOutcome& outcome = outcomes[devices.size()];
        RolloutDevice& device = devices.emplace_back(RolloutDevice{
            .id = name, .name = name, .target = target.text(), .needs = "reload", .part = find_switch(fabric, name)});
        const Strings note = words(outcome.note);
        if (!note.empty()) device.current = note[0];
        if (!outcome.error.empty()) {
            device.fail(outcome.error);
            continue;
        }
        const OsImage* hop = next_hop(request_.hops, Version(note.at(0)));
        if (hop == nullptr) {
            device.status = UpdateStatus::current;
            if (note.size() > 1) judge_next_boot(device, note[1], request_.allow_downgrade);
            continue;
        }
        const bool ready = note.size() > 1;
        device.status = ready ? UpdateStatus::pending : UpdateStatus::planned;
        if (ready) hop = next_hop(request_.hops, hop->version);
        for (; hop != nullptr; hop = next_hop(request_.hops, hop->version)) needed.insert(hop);
    }
    for (const OsImage* image : needed) probe_os_image(host_, *image);
    return devices;
}

void OsUpdater::work_on(const RolloutBatch& batch, UpdateStatus afterwards, const SwitchWork& work) const {
    Strings names;
    for (const RolloutDevice* device : batch) names.push_back(device->id);
    const auto outcomes = jobs_.run(names, work);
    for (size_t index = 0; index < batch.size(); ++index) {
        RolloutDevice& device = *batch[index];
        const auto& [running, error] = outcomes[index];
        device.current = running.empty() ? std::nullopt : std::optional(running);
        device.status = afterwards;
        if (!error.empty()) device.fail(cat(error, running.empty() ? "" : cat(" It runs ", running, ".")));
    }
}

void OsUpdater::write(const RolloutBatch& batch, const FabricView& fabric) {
    work_on(batch, UpdateStatus::pending, [&](const std::string& name, std::string& running) {
        Session session(host_, access_, name);
        running = read_running_os(session).release.text();
        if (const OsImage* hop = next_hop(request_.hops, Version(running))) {
            install(session, name, *hop, fabric);
        } else {
            keep_running_partition(session);
        }
    });
    for (RolloutDevice* device : batch) {
        if (device->status != UpdateStatus::pending || !device->needs.empty()) continue;
        device->status = UpdateStatus::updated;
        if (Version(device->current.value_or("")) != request_.hops.back().version)
            device->fail(cat(device->name, " has restarted into another version since it was read. Run again."));
    }
}

void OsUpdater::restart(const RolloutBatch& batch, const FabricView& fabric) {
    work_on(batch, UpdateStatus::updated, [&](const std::string& name, std::string& running) {
        while (true) {
            const OsImage* hop = nullptr;
            {
                Session session(host_, access_, name);
                running = read_running_os(session).release.text();
                hop = next_hop(request_.hops, Version(running));
                if (hop == nullptr) return;
                install(session, name, *hop, fabric);
            }
            reload(name, *hop, running, fabric);
            if (hop == &request_.hops.back()) return;
        }
    });
}

void OsUpdater::fetch(Session& session, const Partitions& before, const OsImage& image) const {
    Strings others;
    for (const auto& entry : before.files) {
        if (!is_plain_word(entry.first, "._-+")) continue;
        if (entry.first == image.file || request_.remove_old_images) {
            session.run(cat("image delete ", entry.first));
        } else {
            others.push_back(entry.first);
        }
    }
    try {
        session.run_job({cat("image fetch ", image.url)});
    } catch (const Refusal& refusal) {
        if (!contains(lower(refusal.what()), "space")) {
            throw Error("could not fetch ", image.file, ": ", refusal.what(),
                        ". Check the URL, and that the switch can reach its server.");
        }
        throw Error(
            "has no room for ", image.file, ": ", refusal.what(), ". Its other image files: ", listing(others),
            ". Free some space, or set remove_old_images (in a bring-up: infiniband_mlnxos_remove_old_images).");
    }
    const auto found = read_partitions(session).files[image.file];
    if (found && *found != image.version) {
        discard_image_file(session, image.file);
        throw Error("finds version ", *found, " in ", image.file, ", not ", image.version, ". Name the right file.");
    }
}

void OsUpdater::install(Session& session, const std::string& name, const OsImage& image,
                        const FabricView& fabric) const {
    Partitions before = read_partitions(session);
    if (before.is_ready_to_boot(image.version)) return;
    // Or a power cut in the middle of the install would boot half an image.
    if (before.boots_next != before.booted) session.run(cat("image boot location ", before.booted));

    const bool is_there = before.files.contains(image.file) && before.files[image.file] == image.version;
    if (!is_there) {
        fabric.say(cat(name, " fetches ", image.file));
        fetch(session, before, image);
    }
    fabric.say(cat(name, " installs ", image.version));
    try {
        session.run_job({cat("image install ", image.file)});
    } catch (const Refusal& refusal) {
        discard_image_file(session, image.file);  // it may be damaged, so the next run fetches it anew
        throw Error("could not install ", image.file, ": ", refusal.what(), ". Check that the file is a whole MLNX-OS ",
                    "image for this switch, and whether its release notes ask for a version in between.");
    }
    if (!read_partitions(session).spare_holds(image.version)) {
        throw Error("says that it installed ", image.file, ", but its partition ", before.spare(), " does not hold ",
                    image.version, ". Look at `show images` there.");
    }
    session.run("image boot next");
    if (!read_partitions(session).is_ready_to_boot(image.version)) {
        throw Error("would not boot ", image.version, " after `image boot next`. Look at `show images` there.");
    }
    if (!is_there) discard_image_file(session, image.file);
}

void OsUpdater::reload(const std::string& name, const OsImage& image, std::string& running,
                       const FabricView& fabric) const {
    using Clock = std::chrono::steady_clock;
    constexpr double kClockSlackSeconds = 2;
    std::optional<double> uptime;
    Clock::time_point read_at;
    {
        Session session(host_, access_, name);
        try {
            session.run_job({"configuration write"});
        } catch (const Refusal& refusal) {
            throw Error("could not save its configuration, so it was not reloaded: ", refusal.what(), ".");
        }
        uptime = read_running_os(session).uptime;
        read_at = Clock::now();
        fabric.say(cat(name, " reloads into ", image.version));
        try {
            session.run("reload noconfirm");
        } catch (const NoAnswer&) {
            running.clear();  // it may go down before it answers
        }
    }

    // A switch goes on answering for a while after the command, so the old version alone does not prove a fallback.
    bool restarted = false;
    std::string silence;
    poll_switch(access_.timeout, [&] {
        const std::chrono::duration<double> since = Clock::now() - read_at;
        try {
            Session session(host_, access_, name);
            const RunningOs now = read_running_os(session);
            running = now.release.text();
            restarted = now.release == image.version ||
                        (uptime && now.uptime && *now.uptime + kClockSlackSeconds < *uptime + since.count());
        } catch (const Error& error) {
            running.clear();
            silence = error.what();
        }
        return restarted;
    });
    if (running.empty()) {
        throw Error("has not come back ", access_.timeout.count(), " s after its reload into ", image.version,
                    ". Look at its console, and do not cut its power while it updates its firmware. It ", silence);
    }
    if (!restarted) {
        throw Error("has not restarted ", access_.timeout.count(), " s after `reload`. Look at its log.");
    }
    if (Version(running) != image.version) {
        throw Error("fell back from ", image.version, " to its other partition, as it does when its configuration ",
                    "cannot be applied. Look at its log. If the step is too large, add an image in between.");
    }
}

}  // namespace ibkit::firmware::mlnxos
