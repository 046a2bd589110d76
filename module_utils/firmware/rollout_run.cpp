#include "firmware/rollout_run.h"

#include <thread>

#include "ansible/json.h"
#include "firmware/outage_map.h"

namespace ibkit::firmware {
namespace {

RolloutBatch those_that_are(UpdateStatus status, RolloutBatch batch) {
    std::erase_if(batch, [&](const RolloutDevice* device) { return device->status != status; });
    return batch;
}

std::string not_back_message(const std::string& name, const Strings& missing) {
    return cat(name, " is not back in order since its restart: ", some_of(missing, 3, "; "),
               ". Check its power and cables and the subnet manager. To give it up, name it in maintenance ",
               "(in a bring-up: infiniband_maintenance) for one run.");
}

// Also a device whose work takes no restart: its next one would start what was written.
void bar_if_due(RolloutDevice& device, const OutageMap& map) {
    RolloutDevice placed = device;
    if (device.needs.empty()) map.place(placed);
    if (placed.barred_cuts.empty() && placed.turn != Turn::unplaced) return;
    device.barred_cuts = std::move(placed.barred_cuts);
    device.barred = true;
    device.status = UpdateStatus::waiting;
    device.message.clear();
}

}  // namespace

Rollout::Rollout(const Host& host, std::string kind, RolloutSettings settings, DeviceUpdater& updater,
                 FabricView fabric)
    : host_(host),
      kind_(std::move(kind)),
      settings_(settings),
      updater_(updater),
      fabric_(std::move(fabric)),
      open_(load_open_restarts(host, journal_name(kind_, settings_.fabric))) {}

void Rollout::predict() {
    try {
        read_devices();
    } catch (const std::exception&) {
        explain_the_rest(true);
        throw;
    }
    for (RolloutDevice* device : queue()) {
        Work& work = work_[device->id];
        work.written = device->status == UpdateStatus::planned;
        work.restarted = restarts() && !device->needs.empty() && !hold_for_absent_partner(*device);
        if (work.restarted) device->status = UpdateStatus::planned;
    }
    explain_the_rest(false);
}

void Rollout::carry_out() {
    try {
        await_interrupted_restarts();
        const size_t were_open = open_.size();
        read_devices();
        // Also shows a full disk before any device is written.
        if (were_open > 0 || !queue().empty()) store_journal();
        for (RolloutBatch waiting = queue(); !waiting.empty(); waiting = queue()) update(next_batch(waiting));
    } catch (const std::exception&) {
        explain_the_rest(true);
        throw;
    }
    explain_the_rest(false);
}

void Rollout::await_interrupted_restarts() {
    constexpr std::chrono::seconds kUntilDown{20};  // a switch resets itself 15 s after it is told to
    const auto interrupted = std::ranges::find(open_, false, &OpenRestart::watched);
    if (interrupted == open_.end()) return;
    view().say("waiting for the restarts that an interrupted run began");
    const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    std::this_thread::sleep_for(std::min({interrupted->began + kUntilDown - now, kUntilDown, view().settle_timeout}));
    view().watch(view().settle_timeout, [&](const FabricView& seen) {
        return std::ranges::all_of(open_, [&](const OpenRestart& restart) {
            return restart.watched || restart.missing_links(seen, open_).empty();
        });
    });
    for (OpenRestart& restart : open_) restart.watched = true;
    store_journal();
    look_again();
}

void Rollout::read_devices() {
    view().say("reading the versions");
    auto found = updater_.read_devices(view());
    if (updater_.works_in_band()) {
        Strings names;
        for (const RolloutDevice& device : found) names.push_back(device.name);
        for (const OpenRestart& restart : open_) names.push_back(restart.name);
        view().require_excluded(names);
    }
    devices_ = std::move(found);
    std::erase_if(devices_, [&](const RolloutDevice& device) {
        return view().access.excludes(fabric::Names::keys_of(device.name)) ||
               (device.part && view().is_excluded(*device.part));
    });
    recall_open_restarts();

    for (const RolloutDevice& device : devices_) work_[device.id].found = device.current;

    const OutageMap map(view());
    for (RolloutDevice& device : devices_) {
        if (!has_work_left(device)) device.needs.clear();
        if (!device.needs.empty() && updater_.can_restart()) map.place(device);
        if (view().access.may_cut_off && has_work_left(device) && updater_.can_restart()) bar_if_due(device, map);
    }
    std::ranges::stable_sort(devices_, {},
                             [](const RolloutDevice& device) { return std::pair(device.turn, -device.hops); });

    const RolloutDevice* lost_canary = nullptr;
    for (const OpenRestart& restart : open_) {
        if (restart.canary) lost_canary = &*std::ranges::find(devices_, restart.id, &RolloutDevice::id);
    }
    stop_if_due(settings_.canary ? lost_canary : nullptr);

    const auto is_unknown = [](const RolloutDevice& device) { return device.status == UpdateStatus::unknown; };
    if (!devices_.empty() && std::ranges::all_of(devices_, is_unknown))
        throw Error("No device could be read. ", devices_.front().message);
}

void Rollout::recall_open_restarts() {
    const auto all = open_;
    const auto is_closed = [&](const OpenRestart& restart) {
        return view().access.excludes(fabric::Names::keys_of(restart.name)) ||
               restart.missing_links(view(), all).empty();
    };
    std::erase_if(open_, is_closed);
    for (const char* kind : kFabricDeviceKinds) {
        if (kind == kind_) continue;
        for (const OpenRestart& restart : load_open_restarts(host_, journal_name(kind, settings_.fabric))) {
            if (!is_closed(restart)) lost_of_other_kinds_.push_back(restart.name);
        }
    }
    for (const OpenRestart& restart : open_) {
        const auto known = std::ranges::find(devices_, restart.id, &RolloutDevice::id);
        RolloutDevice& device = known != devices_.end()
                                    ? *known
                                    : devices_.emplace_back(RolloutDevice{restart.id, restart.name, restart.model});
        device.fail(not_back_message(restart.name, restart.missing_links(view(), all)));
    }
}

RolloutBatch Rollout::queue() {
    RolloutBatch waiting;
    for (RolloutDevice& device : devices_) {
        const bool is_due = device.status == UpdateStatus::pending && restarts() && !work_[device.id].held;
        if (is_due || device.status == UpdateStatus::planned) waiting.push_back(&device);
    }
    return waiting;
}

RolloutBatch Rollout::next_batch(const RolloutBatch& waiting) const {
    const auto goes_alone = [&](const RolloutDevice* device) { return restarts() && device->turn != Turn::ordinary; };
    if (goes_alone(waiting.front())) return {waiting.front()};
    const RolloutBatch ordinary(waiting.begin(), std::ranges::find_if(waiting, goes_alone));
    const auto canary = std::ranges::find_if(ordinary, [&](const RolloutDevice* one) { return is_unproven(*one); });
    return canary != ordinary.end() ? RolloutBatch{*canary} : safe_together(ordinary);
}

// The first candidate, and as many of the next as may go with it. None overtakes one that is farther away.
RolloutBatch Rollout::safe_together(const RolloutBatch& candidates) const {
    const OutageMap map(view());
    OutageMap::Company company(map);
    RolloutBatch batch;
    std::set<std::string> units;
    std::optional<int> passed_over;
    for (RolloutDevice* device : candidates) {
        const std::string& unit = device->unit.empty() ? device->id : device->unit;
        if (passed_over > device->hops) break;
        const bool has_room = units.size() < settings_.batch_size || units.contains(unit);
        const bool drops_links = restarts() && device->part && !device->needs.empty();
        if (has_room && (!drops_links || company.try_join(*device->part))) {
            batch.push_back(device);
            units.insert(unit);
        } else if (!passed_over) {
            passed_over = device->hops;
        }
    }
    return batch;
}

void Rollout::update(const RolloutBatch& batch) {
    const RolloutDevice* canary = is_unproven(*batch.front()) ? batch.front() : nullptr;
    // A switch that only has its next boot corrected takes no image, and so proves none.
    const bool tries_image = canary != nullptr && canary->current != canary->target;
    write(those_that_are(UpdateStatus::planned, batch));
    stop_if_due(canary);
    if (restarts()) restart(release_for_restart(those_that_are(UpdateStatus::pending, batch)), canary != nullptr);
    stop_if_due(canary);
    if (canary == nullptr || canary->status == UpdateStatus::uncovered) return;
    if (restarts() ? work_[canary->id].restarted : tries_image) proven_.insert(canary->model);
}

void Rollout::write(const RolloutBatch& batch) {
    if (batch.empty()) return;
    say("writing", batch);
    for (const RolloutDevice* device : batch) work_[device->id].written = true;
    updater_.write(batch, view());
    for (const RolloutDevice* device : those_that_are(UpdateStatus::uncovered, batch))
        work_[device->id].written = false;
    for (RolloutDevice* device : those_that_are(UpdateStatus::planned, batch))
        device->fail(cat("The image was not written to ", device->name, "."));
    look_again();
}

// Writing takes minutes and earlier batches may have left gaps, so the plan is checked against the fabric of now.
RolloutBatch Rollout::release_for_restart(const RolloutBatch& batch) {
    const OutageMap map(view());
    RolloutBatch released;
    for (RolloutDevice* device : batch) {
        if (hold_for_absent_partner(*device)) continue;
        RolloutDevice now = *device;
        map.place(now);
        Strings more;
        std::ranges::set_difference(now.cuts, device->cuts, std::back_inserter(more));
        if (more.empty()) more = now.barred_cuts;  // two hosts may go by one name
        if (now.turn == Turn::unplaced && device->turn != Turn::unplaced) {
            hold(*device, "it cannot be seen on the fabric any more");
        } else if (!more.empty()) {
            hold(*device, cat("by now that would also cut off ", some_of(more)));
        } else {
            released.push_back(device);
        }
    }
    return safe_together(released);
}

// Only the fabric from before a device went missing tells who stands in for it.
Strings Rollout::partners_of(const FabricPart& part) const {
    Strings partners;
    const OutageMap map(view());
    OutageMap::Company alone(map);
    alone.try_join(part);
    for (const RolloutDevice& other : devices_) {
        const bool may_restart = has_work_left(other) || other.barred;  // in a later run
        if (may_restart && (!other.part || !OutageMap::Company(alone).try_join(*other.part)))
            partners.push_back(other.id);
    }
    return partners;
}

bool Rollout::hold_for_absent_partner(RolloutDevice& device) {
    const auto absent = std::ranges::find_if(
        open_, [&](const OpenRestart& restart) { return !restart.partners || has_item(*restart.partners, device.id); });
    // Who stands in for a device of another kind is not known, but a restart that cuts nobody off is safe.
    const bool may_cut = !device.cuts.empty() || device.turn == Turn::unplaced;
    if (absent == open_.end() && (lost_of_other_kinds_.empty() || !may_cut)) return false;
    const std::string& name = absent != open_.end() ? absent->name : lost_of_other_kinds_.front();
    hold(device, cat("it may have to stand in for ", name, ", which is not back in order"));
    return true;
}

void Rollout::hold(RolloutDevice& device, const std::string& why) {
    work_[device.id].held = true;
    add_sentence(device, cat("The ", device.needs, " of ", device.name, " is left out, so that ",
                             device.target.value_or("its image"), " stays pending: ", why,
                             ". Repair the fabric, and run again."));
}

void Rollout::restart(const RolloutBatch& batch, bool canary) {
    if (batch.empty()) return;
    say("restarting", batch);
    const size_t first = open_.size();
    for (const RolloutDevice* device : batch) open_.push_back(OpenRestart::of(*device, canary, view()));
    store_journal();
    for (const RolloutDevice* device : batch) work_[device->id].restarted = true;
    updater_.restart(batch, view());
    for (RolloutDevice* device : batch) {
        if (device->status == UpdateStatus::uncovered) work_[device->id].restarted = false;
        if (has_work_left(*device)) device->fail(cat(device->name, " does not run its new image."));
    }

    say("waiting for the links of", batch);
    std::vector<Strings> missing(batch.size());
    view().watch(view().settle_timeout, [&](const FabricView& seen) {
        bool settled = true;
        for (size_t index = 0; index < batch.size(); ++index) {
            missing[index] = open_[first + index].missing_links(seen, open_);
            settled &= missing[index].empty() || batch[index]->status == UpdateStatus::failed;  // was waited for
        }
        return settled;
    });
    for (size_t index = batch.size(); index-- > 0;) {
        RolloutDevice& device = *batch[index];
        open_[first + index].watched = true;
        if (missing[index].empty()) {
            open_.erase(open_.begin() + static_cast<std::ptrdiff_t>(first + index));
            continue;
        }
        if (device.status != UpdateStatus::failed) device.fail(not_back_message(device.name, missing[index]));
        if (device.part) open_[first + index].partners = partners_of(*device.part);
    }
    store_journal();
    look_again();
}

void Rollout::stop_if_due(const RolloutDevice* canary) const {
    if (canary != nullptr && canary->status == UpdateStatus::failed) {
        throw Error("The rollout stopped, since its canary failed. ", canary->message);
    }
    Strings failures;
    size_t concerned = 0;
    for (const RolloutDevice& device : devices_) {
        if (device.status == UpdateStatus::failed) failures.push_back(device.message);
        if (device.status == UpdateStatus::failed || (device.target && !device.barred)) ++concerned;
    }
    if (100 * static_cast<double>(failures.size()) <= settings_.max_fail_percentage * static_cast<double>(concerned))
        return;
    throw Error("The rollout stopped: ", failures.size(), " of ", counted(concerned, "device"),
                " failed, which is more than max_fail_percentage (",
                to_text(compact_number(settings_.max_fail_percentage)), ") allows. ", some_of(failures, 4, " "));
}

void Rollout::say(std::string_view doing, const RolloutBatch& batch) const {
    Strings names;
    for (const RolloutDevice* device : batch) names.push_back(device->name);
    const auto left = std::ranges::count_if(devices_, [&](const RolloutDevice& device) {
        return restarts() ? has_work_left(device) : device.status == UpdateStatus::planned;
    });
    view().say(
        cat(doing, is_unproven(*batch.front()) ? " the canary " : " ", some_of(names), " (", left, " not yet done)"));
}

}  // namespace ibkit::firmware
