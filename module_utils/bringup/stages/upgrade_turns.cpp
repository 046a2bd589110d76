// Decides which hosts an upgrade drains, changes and gives back. A host enters `held` before its drain tasks start, and
// leaves it only after its resume tasks have ended.
#include "bringup/disruption.h"
#include "bringup/stages/prepare.h"
#include "bringup/stages/upgrade.h"

namespace ibkit::bringup {
namespace {

using Phase = UpgradePhase;
using Turn = std::vector<UpgradeHost*>;

constexpr size_t kSmallestWindow = 32;
constexpr size_t kWindowPerPlace = 4;  // hosts for each that may be out of service
constexpr long kPollsOfFirstTry = 10;  // and four times as many in each further try
constexpr size_t kMostChecks = 3;

UpgradeHost& in_window(Job& job, const std::string& name) {
    return *std::ranges::find(job.state.upgrade.window, name, &UpgradeHost::name);
}

Turn hosts_in(Job& job, Phase phase) {
    Turn hosts;
    for (UpgradeHost& host : job.state.upgrade.window) {
        if (host.phase == phase) hosts.push_back(&host);
    }
    return hosts;
}

bool has_stopped(const Job& job) { return !job.state.rollout.stop.empty(); }
bool has_one_window(const Job& job) { return job.state.rollout.batches.size() == 1; }
size_t free_places(const UpgradeState& upgrade) { return upgrade.limit - std::min(upgrade.limit, upgrade.held.size()); }
bool has_unfinished(const UpgradeState& upgrade) { return upgrade.unfinished.size() > upgrade.set_aside.size(); }

// Its kinds of change that no host has passed.
Strings unproven_kinds(const UpgradeState& upgrade, const UpgradeHost& host) {
    Strings kinds;
    for (const auto& [kind, rank] : host.kinds) {
        if (!upgrade.proven.contains(kind) || rank < upgrade.proven.at(kind)) kinds.push_back(kind);
    }
    return kinds;
}

// Whether no other host has to go first.
bool may_go(Job& job, const UpgradeHost& host) {
    UpgradeState& upgrade = job.state.upgrade;
    if (has_stopped(job)) return false;
    if (upgrade.unfinished.contains(host.name)) return true;
    if (has_unfinished(upgrade)) return false;
    if (!upgrade.managers.contains(host.name) || !host.needs_change) return true;
    if (upgrade.masters.contains(host.name) && upgrade.managers.size() > upgrade.masters.size()) return false;
    return std::ranges::all_of(unproven_kinds(upgrade, host),
                               [&](auto& kind) { return upgrade.candidates[kind] == 0; });
}

// Of hosts that could all go, those that go together: a canary for each kind that needs one, or else all but the subnet
// managers, or else one of those.
Turn next_together(const UpgradeState& upgrade, const Turn& hosts) {
    Turn canaries, others;
    std::set<std::string> covered;
    for (UpgradeHost* host : hosts) {
        if (upgrade.managers.contains(host->name)) continue;
        const Strings kinds = unproven_kinds(upgrade, *host);
        if (kinds.empty()) {
            others.push_back(host);
        } else if (std::ranges::none_of(kinds, [&](auto& kind) { return covered.contains(kind); })) {
            canaries.push_back(host);
            covered.insert(kinds.begin(), kinds.end());
        }
    }
    if (!canaries.empty()) return canaries;
    return others.empty() && !hosts.empty() ? Turn{hosts.front()} : others;
}

// Those in service that are worth draining, as `is_busy` or not. The ones that have been tried least come first.
Turn waiting_hosts(Job& job, bool is_busy) {
    Turn hosts = hosts_in(job, Phase::waiting);
    // A first pass through several windows looks for idle hosts in all of them before it waits for any.
    const bool waits = !has_waited_enough(job) && (has_one_window(job) || job.state.upgrade.passes > 1);
    std::erase_if(hosts, [&](const UpgradeHost* host) {
        return host->is_busy != is_busy || !may_go(job, *host) || (is_busy && (!waits || host->has_had_its_try));
    });
    std::stable_sort(hosts.begin(), hosts.end(), [](auto* one, auto* other) { return one->tries < other->tries; });
    return hosts;
}

bool was_just_asked(const UpgradeState& upgrade, const UpgradeHost& host) { return host.asked_at == upgrade.pauses; }

// Never busy hosts along with idle ones, since the user's drain tasks may wait for the jobs.
Turn next_to_drain(Job& job) {
    const UpgradeState& upgrade = job.state.upgrade;
    if (!hosts_in(job, Phase::ready).empty() || !hosts_in(job, Phase::changed).empty()) return {};
    Turn hosts = next_together(upgrade, waiting_hosts(job, false));
    if (hosts.empty()) hosts = waiting_hosts(job, true);
    std::erase_if(hosts, [&](const UpgradeHost* host) { return was_just_asked(upgrade, *host); });
    hosts.resize(std::min(hosts.size(), free_places(upgrade)));
    return hosts;
}

Turn next_to_ask_again(Job& job) {
    Turn hosts = hosts_in(job, Phase::draining);
    std::erase_if(hosts, [&](const UpgradeHost* host) { return was_just_asked(job.state.upgrade, *host); });
    return hosts;
}

void leave_rollout(Job& job, UpgradeHost& host) {
    UpgradeState& upgrade = job.state.upgrade;
    if (std::exchange(host.phase, Phase::over) == Phase::over) return;
    upgrade.masters.erase(host.name);
    if (upgrade.managers.erase(host.name) > 0) return;
    for (const auto& kind : host.kinds) --upgrade.candidates[kind.first];
}

// After its record has failed. It keeps its place in `held`.
void stop_at(Job& job, UpgradeHost& host) {
    leave_rollout(job, host);
    if (!job.state.upgrade.set_aside.contains(host.name))
        stop_upgrade(job, cat("The upgrade stopped at ", host.name, ". Cure the cause, and run again."));
}

void yield_to_other_run(Job& job, UpgradeHost& host) {
    const std::string why =
        cat("Another run has taken ", host.name, " over. Let that one end, and then run the upgrade again.");
    job.fail(job.cluster.host(host.name), why);
    leave_rollout(job, host);
    stop_upgrade(job, why);
}

// A run on another controller cannot tell this one from a killed one, and carries on with the hosts that it has
// drained. So the note must still be ours before a host is asked again, changed or resumed.
Turn still_ours(Job& job, Turn hosts) {
    std::erase_if(hosts, [&](UpgradeHost* host) {
        if (job.cluster.host(host->name).drain != Drain::drained) return false;
        const Holder holder = read_holder(job, host->name);
        if (holder == Holder::this_run || holder == Holder::unknown) return false;
        if (holder == Holder::nobody) job.state.upgrade.held.erase(host->name);
        yield_to_other_run(job, *host);
        return true;
    });
    return hosts;
}

void fail_as_lost(Job& job, ClusterHost& host) {
    job.fail(host, "Ansible has dropped it, after a lost connection.", RecordStatus::unreachable);
}

// Those that are out of service go first, then the likeliest canaries, and the managers last.
Strings in_upgrade_order(Job& job) {
    const UpgradeState& upgrade = job.state.upgrade;
    std::vector<RolloutEntry> entries;
    Strings held, managers, masters;
    for (ClusterHost* host : hosts_to_upgrade(job)) {
        const std::string& name = host->name;
        if (job.cluster.member(name).is_lost) {
            fail_as_lost(job, *host);
        } else if (upgrade.held.contains(name)) {
            held.insert(upgrade.unfinished.contains(name) ? held.begin() : held.end(), name);
        } else if (upgrade.managers.contains(name)) {
            (upgrade.masters.contains(name) ? masters : managers).push_back(name);
        } else {
            entries.push_back(rollout_entry_of(job, *host));
        }
    }
    if (has_stopped(job) || (held.empty() && free_places(upgrade) == 0)) return held;
    std::vector<Strings> parts = plan_batches(entries, {}, true, job.state.manager).batches;
    parts.insert(parts.end(), {managers, masters});
    for (const Strings& part : parts) held.insert(held.end(), part.begin(), part.end());
    return held;
}

void plan_pass(Job& job) {
    UpgradeState& upgrade = job.state.upgrade;
    HostRollout& rollout = job.state.rollout;
    const bool is_over = has_one_window(job) || has_stopped(job) || has_waited_enough(job);
    if (job.settings.check_mode || (upgrade.passes > 0 && is_over)) return;
    ++upgrade.passes;
    const Strings hosts = in_upgrade_order(job);
    // Windows of one size, since Ansible ends the playbook if it loses all hosts of one.
    const size_t most = std::max(kSmallestWindow, kWindowPerPlace * upgrade.limit);
    const size_t count = (hosts.size() + most - 1) / most;
    rollout.batches.assign(count, {});
    rollout.started = 0;
    for (size_t index = 0; index < hosts.size(); ++index)
        rollout.batches[index * count / hosts.size()].push_back(hosts[index]);
    Play& play = job.state.play;
    play.hosts = hosts;
    for (const Strings& window : rollout.batches) play.serial.push_back(window.size());
    if (count != 1) return;
    add_idle_host(job);
    play.serial = {play.hosts.size()};
}

void open_window(Job& job) {
    UpgradeState& upgrade = job.state.upgrade;
    upgrade.window.clear();
    upgrade.turns = 0;
    for (const auto& name : job.state.rollout.batches.at(job.state.rollout.started++)) {
        const ClusterHost& host = job.cluster.host(name);
        upgrade.window.push_back({.name = name,
                                  .phase = upgrade.held.contains(name) ? Phase::draining : Phase::waiting,
                                  .needs_change = needs_change(job, host),
                                  .tries = std::max<size_t>(upgrade.passes, 2) - 2,
                                  .drained_at = upgrade.waited});
        if (job.variables().is_on("infiniband_host_canary"))
            upgrade.window.back().kinds = rollout_entry_of(job, host).kinds;
    }
    job.result["turns"] = 2;
}

// The seconds to wait before this turn; none if the window is over.
std::optional<long> pause_before_turn(Job& job) {
    UpgradeState& upgrade = job.state.upgrade;
    if (!hosts_in(job, Phase::changed).empty()) return job.variables().number("infiniband_link_timeout") / 4;
    if (!hosts_in(job, Phase::ready).empty() || !next_to_ask_again(job).empty() || !next_to_drain(job).empty())
        return 0;
    const bool is_draining = !hosts_in(job, Phase::draining).empty();
    if (is_draining && (has_stopped(job) || has_waited_enough(job))) return 0;  // to give them back
    if (!is_draining && (free_places(upgrade) == 0 || waiting_hosts(job, true).empty())) return std::nullopt;
    const long seconds = job.variables().number("infiniband_busy_poll_seconds");
    upgrade.waited += seconds;
    ++upgrade.pauses;
    return seconds;
}

// While hosts are known to be idle, it looks only at the next of those.
void order_looks(Job& job) {
    const UpgradeState& upgrade = job.state.upgrade;
    Turn hosts = waiting_hosts(job, false);
    if (upgrade.turns > 1 && !hosts.empty()) {
        hosts.resize(std::min(hosts.size(), 2 * upgrade.limit));
    } else {
        hosts = hosts_in(job, Phase::waiting);
    }
    for (const UpgradeHost* host : has_stopped(job) ? Turn() : hosts) {
        if (job.cluster.host(host->name).variables.is_on("infiniband_busy_tasks") && !was_just_asked(upgrade, *host))
            job.order(host->name, {{"look", {}}, {"busy", {{}, {"infiniband_host_busy"}}}});
    }
}

void start_turn(Job& job) {
    UpgradeState& upgrade = job.state.upgrade;
    for (UpgradeHost& host : upgrade.window) {
        if (host.phase == Phase::over || !job.cluster.member(host.name).is_lost) continue;
        fail_as_lost(job, job.cluster.host(host.name));
        upgrade.held.contains(host.name) ? stop_at(job, host) : leave_rollout(job, host);
    }
    const auto pause = pause_before_turn(job);
    job.result.update({{"is_over", !pause}, {"pause", pause.value_or(0)}, {"turns", 2 + ++upgrade.turns / 2}});
    if (pause) order_looks(job);
}

// Whatever is not a plain no counts as yes.
bool says_busy(const Replies& replies) {
    if (!replies.has("busy") || !replies.variables.at("values").contains("infiniband_host_busy")) return true;
    const std::string answer = lower(trim(plain_text(replies.variables["values"]["infiniband_host_busy"])));
    return !has_item({"false", "no", "off", "0"}, answer);
}

void take_look(Job& job, ClusterHost& host, const Replies& replies) {
    UpgradeHost& own = in_window(job, host.name);
    own.is_busy = says_busy(replies);
    if (!job.cluster.member(host.name).is_lost) return;
    job.got_through(host, replies, "busy");
    leave_rollout(job, own);
}

void drain_next(Job& job) {
    UpgradeState& upgrade = job.state.upgrade;
    Turn hosts = next_to_drain(job);
    for (const UpgradeHost* host : hosts) upgrade.held.insert(host->name);
    if (!hosts.empty() && !list_held_hosts(job)) {
        for (const UpgradeHost* host : std::exchange(hosts, {})) upgrade.held.erase(host->name);
    }
    for (UpgradeHost* host : hosts) {
        const Holder holder = read_holder(job, host->name);
        if (holder == Holder::other_upgrade) {
            yield_to_other_run(job, *host);
            continue;
        }
        if (holder == Holder::other_playbook) {
            job.fail(job.cluster.host(host->name), "Left as it is. Another run has drained it since this one began.");
            leave_rollout(job, *host);
            continue;
        }
        host->phase = Phase::draining;
        host->drained_at = upgrade.waited;
    }
    for (UpgradeHost* own : still_ours(job, next_to_ask_again(job))) {
        ClusterHost& host = job.cluster.host(own->name);
        own->asked_at = upgrade.pauses;
        if (!host.variables.is_on("infiniband_drain_tasks")) {
            own->phase = Phase::ready;
            continue;
        }
        host.drain = Drain::left_earlier;  // an operator may have taken it over since the last answer
        Order order{{"may_defer", {}}, {"busy", {{}, {"infiniband_host_busy"}}}};
        add_drain(job, host, order);
        // Its note must outlast that of our drain, which then goes.
        if (auto& calls = order["found_drained"].calls; upgrade.unfinished.contains(host.name))
            calls.insert(calls.begin(), write_upgrade_note(job, host));
        job.order(own->name, order);
    }
}

void take_drained(Job& job, ClusterHost& host, const Replies& replies) {
    UpgradeHost& own = in_window(job, host.name);
    fail_unless_drained(job, host, replies);
    if (!job.got_through(host, replies, "busy")) {
        if (host.has_drain_note || job.state.upgrade.unfinished.contains(host.name)) return stop_at(job, own);
        // The note comes first, so its drain has not begun. It may just be switched off.
        job.state.upgrade.held.erase(host.name);
        return leave_rollout(job, own);
    }
    own.is_busy = says_busy(replies);
    if (!own.is_busy || !own.needs_change) own.phase = Phase::ready;  // a check disturbs no job
}

// It may have waited for days since it was read. Gives whether it can go.
bool look_before_change(Job& job, ClusterHost& host) {
    if (job.state.upgrade.unfinished.contains(host.name)) return true;
    host.take_facts(job.caller.on_host(host.name, read_facts(host)));
    remember_links(host);
    const std::string objection = manager_objection(job, host);
    if (!objection.empty()) stop_upgrade(job, cat("The upgrade stopped before ", host.name, ". ", objection));
    return objection.empty();
}

void change_next(Job& job) {
    UpgradeState& upgrade = job.state.upgrade;
    if (!hosts_in(job, Phase::changed).empty()) return;
    Turn ready = hosts_in(job, Phase::ready);
    std::erase_if(ready, [&](const UpgradeHost* host) { return !may_go(job, *host); });
    const Turn going = next_together(upgrade, ready);
    if (still_ours(job, going).size() < going.size()) return;
    for (const UpgradeHost* own : going) {
        if (own->needs_change && !look_before_change(job, job.cluster.host(own->name))) return;
    }
    const auto earlier = upgrade.unfinished;
    for (const UpgradeHost* own : going) {
        if (own->needs_change) upgrade.unfinished.insert(own->name);
        upgrade.owes_scan |= own->needs_change;
    }
    if (!going.empty() && !list_held_hosts(job)) {
        upgrade.unfinished = earlier;
        return;
    }
    for (UpgradeHost* own : going) {
        own->phase = Phase::changed;
        if (!own->needs_change) continue;
        ClusterHost& host = job.cluster.host(own->name);
        Order order = install_order(job, host);
        order.insert({{"note", {{write_upgrade_note(job, host)}}}, {"configure", {}}});
        if (host.variables.is_on("infiniband_allow_reboot")) order["reboot"];
        job.order(own->name, order);
    }
}

void take_changed(Job& job, ClusterHost& host, const Replies& replies) {
    take_installed(job, host, replies);
    const Strings missed = missed_targets(host, replies["change"]);
    if (job.got_through(host, replies, "change") && !missed.empty()) job.fail(host, join(missed, " "));
    if (!job.record(host).ok()) stop_at(job, in_window(job, host.name));
}

void check_changed(Job& job) {
    for (const UpgradeHost* own : hosts_in(job, Phase::changed))
        job.order(own->name, {{"check", upgrade_check(job, job.cluster.host(own->name), own->checks)}});
}

// A subnet manager, or an interface's carrier, may come a little after the link. So a check is repeated.
void take_checked(Job& job, ClusterHost& host, const Replies& replies) {
    UpgradeState& upgrade = job.state.upgrade;
    UpgradeHost& own = in_window(job, host.name);
    const Strings faults = replies.has("check") ? faults_after_upgrade(job, host, replies["check"])
                                                : Strings{replies.failure.value_or(ModuleResult()).message()};
    if (!faults.empty()) {
        if (++own.checks < kMostChecks) return;
        job.fail(host, "It has failed its check: " + some_of(faults, 4, " "));
        return stop_at(job, own);
    }
    own.phase = Phase::passed;
    job.record(host).data.verdict = VerdictKind::pass;
    job.record(host).data.disturbed = own.needs_change || upgrade.unfinished.contains(host.name);
    for (const auto& kind : unproven_kinds(upgrade, own)) upgrade.proven[kind] = own.kinds.at(kind);
    upgrade.unfinished.erase(host.name);
    upgrade.set_aside.erase(host.name);
    if (host.drain != Drain::found_drained) upgrade.peer = linked_addresses(host);
}

long patience_with(Job& job, const UpgradeHost& host) {
    if (!has_one_window(job) && job.state.upgrade.passes == 1) return 0;
    const long first = kPollsOfFirstTry * job.variables().number("infiniband_busy_poll_seconds");
    return first << (2 * std::min<size_t>(host.tries, 10));
}

// The drained hosts that go back unchanged: those that cannot go on, and the busy ones whose place another host can
// use.
Turn hosts_to_give_back(Job& job) {
    const UpgradeState& upgrade = job.state.upgrade;
    Turn back, drained = hosts_in(job, Phase::ready);
    std::ranges::copy(hosts_in(job, Phase::draining), std::back_inserter(drained));
    const size_t free = free_places(upgrade) + hosts_in(job, Phase::passed).size();
    const size_t idle = next_together(upgrade, waiting_hosts(job, false)).size();
    const size_t others = waiting_hosts(job, false).size() + waiting_hosts(job, true).size();
    const bool is_checking = !hosts_in(job, Phase::changed).empty();
    for (UpgradeHost* host : drained) {
        const bool is_busy = host->phase == Phase::draining;
        if (is_busy && host->asked_at < 0) continue;
        if (upgrade.unfinished.contains(host->name)) {
            if (has_stopped(job) || (is_busy && has_waited_enough(job))) host->phase = Phase::over;
            continue;
        }
        const bool is_tired = is_busy && upgrade.waited - host->drained_at >= patience_with(job, *host) &&
                              (!has_one_window(job) || others > free + back.size());
        const bool is_in_the_way = is_busy && (has_waited_enough(job) || idle > free + back.size());
        if (!is_tired && !is_in_the_way && (may_go(job, *host) || (is_checking && !has_stopped(job)))) continue;
        host->tries += is_tired ? 1 : 0;
        host->has_had_its_try = is_tired && !has_one_window(job);
        back.push_back(host);
    }
    return back;
}

void resume_next(Job& job) {
    Turn hosts = hosts_to_give_back(job);
    std::ranges::copy(hosts_in(job, Phase::passed), std::back_inserter(hosts));
    for (UpgradeHost* own : still_ours(job, hosts)) {
        const ClusterHost& host = job.cluster.host(own->name);
        Order order;
        if (own->phase == Phase::passed) order["passed"] = {{remove_upgrade_note()}};
        if (host.drain == Drain::drained) {
            order_resume(job, host, order);
            continue;
        }
        if (host.drain == Drain::left_earlier)
            job.warn(cat(host.name, " was drained by an earlier run, and has no tasks to resume it."));
        job.order(own->name, order);
    }
}

void take_resumed(Job& job, ClusterHost& host, const Replies& replies) {
    UpgradeHost& own = in_window(job, host.name);
    const bool was_ours = host.drain == Drain::drained;
    if (was_ours) take_resume(job, host, replies);
    // The scheduler's own check may have rejected the change, and would then take out one host after the other.
    if (was_ours && host.drain == Drain::found_drained && job.record(host).data.disturbed) {
        job.fail(host,
                 "It has passed, but its resume tasks have left it out of service. See who took it out, and why.");
        return stop_at(job, own);
    }
    if (host.drain == Drain::attempted) {
        job.fail(host, host.records.at("resume").message);
        return stop_at(job, own);
    }
    if (host.drain != Drain::left_earlier) job.state.upgrade.held.erase(host.name);
    if (own.phase == Phase::passed || host.drain == Drain::left_earlier) return leave_rollout(job, own);
    own.phase = Phase::waiting;
    own.is_busy = true;
}

}  // namespace

bool has_waited_enough(Job& job) {
    return job.state.upgrade.waited >= 60 * job.variables().number("infiniband_busy_wait_minutes");
}

void stop_upgrade(Job& job, const std::string& why) {
    if (!has_stopped(job)) job.state.rollout.stop = why;
}

std::vector<Step> upgrade_turns() {
    return {{"upgrade.pass", plan_pass},
            {"upgrade.window", open_window},
            {"upgrade.look", start_turn, take_look},
            {"upgrade.drain", drain_next, take_drained},
            {"upgrade.change", change_next, take_changed},
            {"upgrade.check", check_changed, take_checked},
            {"upgrade.resume", resume_next, take_resumed}};
}

}  // namespace ibkit::bringup
