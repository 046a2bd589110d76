// What a Rollout tells the user of its devices.
#include "firmware/rollout_run.h"

namespace ibkit::firmware {
namespace {

// The device's message, as if it had another name.
std::string with_name(const RolloutDevice& device, const std::string& name) {
    return replaced(device.message, device.name, name);
}

RolloutDevice as_one(const std::vector<RolloutDevice>& group) {
    RolloutDevice one = group.front();
    one.count = 0;
    std::set<std::string> cuts, barred_cuts;
    std::set<int> ports;
    bool share_a_holder = !one.holder.empty();
    for (const RolloutDevice& device : group) {
        one.count += device.count;
        cuts.insert(device.cuts.begin(), device.cuts.end());
        barred_cuts.insert(device.barred_cuts.begin(), device.barred_cuts.end());
        share_a_holder &= device.holder == one.holder && device.count == 1;
        if (device.part) ports.insert(device.part->ports.begin(), device.part->ports.end());
    }
    Strings numbers;
    for (const int port : ports) numbers.push_back(cat(port));
    one.name = share_a_holder ? cat(one.holder, " ports ", join(numbers, ","))
                              : cat(one.name, " and ", one.count - group.front().count, " more");
    one.message = with_name(group.front(), one.name);
    one.cuts.assign(cuts.begin(), cuts.end());
    one.barred_cuts.assign(barred_cuts.begin(), barred_cuts.end());
    return one;
}

std::string barred_message(const RolloutDevice& device) {
    const std::string start = cat(device.name, " waits for ", device.target.value_or("its image"), ": its ",
                                  device.needs.empty() ? "restart" : device.needs);
    if (device.barred_cuts.empty()) {
        return cat(start,
                   " might cut off hosts outside this run (in a bring-up: outside --limit or infiniband_hosts), ",
                   "since its place on the fabric is unknown. Work from a host that can scan its fabric, and give it ",
                   "the same name there, or in node_name_map (infiniband_node_name_map). ",
                   "Or run without may_cut_off (in a bring-up: on all hosts).");
    }
    const bool is_one = device.barred_cuts.size() == 1;
    const char* them = is_one ? "that host" : "those hosts";
    return cat(start, " would cut off ", some_of(device.barred_cuts), is_one ? ", which is" : ", which are",
               " outside this run (in a bring-up: outside --limit or infiniband_hosts). Add ", them,
               " to may_cut_off (in a bring-up: to the run), or to maintenance (infiniband_maintenance).");
}

}  // namespace

// AWX shows nothing of a result of more than 700,000 characters, and a large fabric has ten thousand cable ends.
void Rollout::fold_alike_devices() {
    constexpr size_t kMostUnfolded = 500;
    if (devices_.size() <= kMostUnfolded) return;
    std::map<Strings, size_t> places;
    std::vector<std::vector<RolloutDevice>> groups;
    for (RolloutDevice& device : devices_) {
        const Work& work = work_[device.id];
        const bool is_idle = !has_work_left(device) && !device.barred && !work.written && !work.restarted &&
                             device.status != UpdateStatus::failed;
        const Strings likeness{
            is_idle                 ? ""
            : device.holder.empty() ? device.id
                                    : device.holder,
            device.model,
            device.current.value_or(""),
            device.target.value_or(""),
            work.found.value_or(""),
            with_name(device, ""),
            cat(static_cast<int>(device.status), work.written ? "w" : "", work.restarted ? "r" : "")};
        const auto [place, is_new] = places.emplace(likeness, groups.size());
        if (is_new) groups.emplace_back();
        groups[place->second].push_back(std::move(device));
    }
    devices_.clear();
    for (const auto& group : groups) devices_.push_back(group.size() == 1 ? group.front() : as_one(group));
}

void Rollout::explain_the_rest(bool stopped) {
    fold_alike_devices();
    for (RolloutDevice& device : devices_) {
        if (device.barred) device.message = barred_message(device);
        if (!has_work_left(device)) continue;
        const std::string target = device.target.value_or("its image");
        const bool is_planned = device.status == UpdateStatus::planned;
        if (stopped && is_planned) {
            device.status = UpdateStatus::waiting;
            device.message = cat(device.name, " still lacks ", target, ": the rollout stopped before it.");
        } else if (!updater_.can_restart() || device.needs.empty() || work_[device.id].held) {
            continue;
        } else if (!settings_.allow_link_loss) {
            const std::string cuts = device.cuts.empty() ? "drops links" : cat("cuts off ", some_of(device.cuts));
            add_sentence(device, cat(device.name, is_planned ? " would hold " : " holds ", target, ", but its ",
                                     device.needs, " ", cuts, " for a while. To allow that, add the line ",
                                     "`infiniband_allow_link_loss: true`."));
        } else if (stopped) {
            add_sentence(device, cat(device.name, " holds ", target, ", but the rollout stopped before its ",
                                     device.needs, "."));
        }
    }
}

Strings Rollout::changes() const {
    Strings changes;
    for (const RolloutDevice& device : devices_) {
        const Work& work = work_.at(device.id);
        if (work.written) changes.push_back(cat("write ", device.target.value_or("the image"), " to ", device.name));
        if (work.restarted)
            changes.push_back(cat(device.needs == "activation" ? "activate" : device.needs, " ", device.name));
    }
    return changes;
}

std::pair<std::string, std::string> Rollout::diff() const {
    std::string before, after;
    for (const RolloutDevice& device : devices_) {
        const Work& work = work_.at(device.id);
        if (!work.written && !work.restarted) continue;
        const bool stays_pending = !work.restarted && !device.needs.empty();
        const char* remark = device.status == UpdateStatus::failed ? " (failed)" : stays_pending ? " (pending)" : "";
        before += cat(device.name, " ", work.found.value_or("unknown"), "\n");
        after += cat(device.name, " ", device.target.value_or("unknown"), remark, "\n");
    }
    return {before, after};
}

}  // namespace ibkit::firmware
