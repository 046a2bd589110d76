// The playbooks' side of the stand-in.
#include "bringup/site.h"

#include <fstream>

#include "bringup/stage.h"

namespace ibkit::bringup {

Site::Site(size_t count)
    : controller_(test::TestHost::Tree{{"/drain.yml", ""}}), mailbox_(controller_.files().outside("/job")) {
    for (size_t number = 1; number <= count; ++number) servers[cat("n", number)].guid = "0x" + hex(number * 16, 16);
    variables = {{"infiniband_drain_tasks", controller_.files().outside("/drain.yml")},
                 {"infiniband_resume_tasks", controller_.files().outside("/drain.yml")},
                 {"infiniband_firmware_images", {"image.bin"}}};
}

std::string Site::done_to(const std::string& host) const {
    Strings done;
    for (const auto& line : log) {
        if (words(line)[0] == host) done.push_back(words(line)[1]);
    }
    return join(done, " ");
}

Record Site::record(const std::string& host, const std::string& stage) const {
    for (const Record& one : records()) {
        if (one.host == host && one.stage == stage) return one;
    }
    throw Error("No record of ", host, " in ", stage);
}

bool Site::is_killed() { return is_over_ = is_over_ || steps_left-- == 0; }

bool Site::step(const std::string& name, size_t batch) {
    is_over_ |= name == interrupted_at;
    next_play_ = {{"hosts", Json::array()}, {"serial", Json::array()}, {"outside", Json::array()}};
    if (is_killed()) return false;
    if (each_step) each_step(name);
    const Json result = last_result_ = take_step(mailbox_, *this, {name, playbook_, batch, lost_});
    for (const char* key : {"warnings", "summary"}) output += join(result.value(key, Strings()), "\n") + "\n";
    artifacts_.update(result.value("artifacts", Json::object()));
    next_play_ = mailbox_.read("play.json");
    if (!next_play_["hosts"].empty()) play_hosts[name] = next_play_["hosts"];
    if (!next_play_["serial"].empty()) serial = next_play_["serial"];
    failed |= result.value("failed", false) || (name == "verdict" && !next_play_["hosts"].empty());
    return !result.at("refused").get<bool>();
}

Json Site::order_of(const std::string& host) const { return mailbox_.read(Mailbox::file_of("orders", host)); }

void Site::reply(const std::string& host, const Json& content) const {
    std::ofstream(controller_.files().outside("/job/" + Mailbox::file_of("replies", host)), std::ios::app)
        << to_text(content) << "\n";
}

bool Site::visit(const std::string& host, const std::string& task) {
    const Json order = order_of(host);
    if (is_over_ || !order.contains(task)) return false;
    if (servers.at(host).is_unreachable) {
        reply(host, {{"failure", {{"connection_lost", true}, {"msg", "No route to host"}}}});
        return false;
    }
    Json results = Json::object();
    for (const Json& call : order[task]["calls"])
        results[call["label"]] = run_module(host, {call["label"], call["options"]});
    reply(host, {{"task", task}, {"results", results}, {"variables", variables_of(host, order[task]["variables"])}});
    return true;
}

void Site::visit_all(const std::string& task) {
    for (const Json& host : next_play_["hosts"]) visit(host, task);
}

bool Site::drain(const std::string& host) {
    if (!order_of(host).contains("drain")) return true;
    if (!visit(host, "drain")) return false;
    Server& server = servers.at(host);
    if (!std::exchange(server.is_drained, !server.drained_by_operator) || playbook_ != "upgrade")
        log.push_back(host + " drain");
    most_drained =
        std::max<size_t>(most_drained, std::ranges::count_if(servers, [](auto& one) { return one.second.is_drained; }));
    if (is_killed()) return false;
    if (server.drain_loses_connection) lost_.push_back(host);
    if (server.drain_fails) reply(host, {{"failure", {{"msg", "Its jobs did not end."}}}});
    return !server.drain_fails && !server.drain_loses_connection &&
           visit(host, server.drained_by_operator ? "found_drained" : "drained");
}

void Site::drain_all() {
    for (const Json& host : next_play_["hosts"]) drain(host);
    step("record");
}

// As roles/infiniband_stage/tasks/change.yml.
void Site::change(const std::string& host) {
    const Json order = order_of(host);
    if (!order.contains("change") || !drain(host)) return;
    Server& server = servers.at(host);
    visit(host, "note");
    if (server.busy_for > waited) log.push_back(host + " KILLED");
    const auto does = [&](bool& is_due, const char* what) {
        if (!is_due || check_mode || is_killed()) return false;
        log.push_back(cat(host, " ", what));
        is_due = false;
        return true;
    };
    Json results = Json::object();
    if (order.contains("install")) {
        results["ib_ofed"] = preview(host, "ib_ofed", !check_mode);
        does(server.old_driver, "driver");
        if (order.contains("cards")) {
            results["ib_hca_fw"] = preview(host, "ib_hca_fw", !check_mode);
            if (results["ib_hca_fw"].contains("failed")) {
                reply(host, {{"task", "install"}, {"results", results}, {"failure", results["ib_hca_fw"]}});
                return;
            }
            server.needs_reboot |= does(server.old_firmware, "burn");
        }
        reply(host, {{"task", "install"}, {"results", results}});
    }
    if (order.contains("reboot") && does(server.needs_reboot, "reboot")) {
        if (server.dies_in_reboot) return reply(host, {{"failure", {{"connection_lost", true}, {"msg", "Timed out"}}}});
        server.has_link = !server.loses_link;
        if (server.loses_rate) server.rate_gbps = 50;
        if (server.manager_stays_down) server.manager_state.clear();
        results = {{"reboot", {{"changed", true}}}};
    }
    visit(host, "links");
    reply(host, {{"task", "change"}, {"results", results}});
}

void Site::resume_all() {
    for (const std::string host : next_play_["hosts"]) {
        if (is_over_ || !order_of(host).contains("resume") || servers.at(host).resume_fails) continue;
        if (!servers.at(host).is_unreachable) servers.at(host).is_drained = false;
        if (!is_killed() && visit(host, "resume")) log.push_back(host + " resume");
        if (order_of(host).contains("any_reason")) servers.at(host).drained_by_operator = false;
    }
}

void Site::roll_out(const std::string& stage) {
    step(stage + ".rollout");
    const Json play = next_play_;
    size_t first = 0;
    for (const size_t size : play["serial"]) {
        const Json loop = mailbox_.read(Mailbox::file_of("loops", play["hosts"][first]));
        for (size_t batch = loop["first"]; batch < loop["first"].get<size_t>() + loop["count"].get<size_t>(); ++batch) {
            step(stage + ".batch", batch);
            for (size_t index = first; index < first + size && !is_over_; ++index) change(play["hosts"][index]);
            step(stage + ".resume");
            resume_all();
        }
        step("record");
        first += size;
    }
}

// As roles/infiniband_stage/tasks/ask.yml.
void Site::ask(const std::string& host) {
    Server& server = servers.at(host);
    if (!drain(host)) return;
    if (!drain_defers && order_of(host).contains("drain")) waited = std::max(waited, server.busy_for);
    server.variables["infiniband_host_busy"] = server.busy_for > waited;
    visit(host, "busy");
}

bool Site::take_turn(size_t window) {
    if (!step("upgrade.look") || last_result_.at("is_over") == true) return false;
    waited += last_result_.at("pause").get<size_t>();
    tasks_run += window;
    if (each_turn) each_turn();
    for (const Json& host : next_play_["hosts"]) ask(host);
    step("upgrade.drain");
    for (const Json& host : next_play_["hosts"]) ask(host);
    step("upgrade.change");
    for (const Json& host : next_play_["hosts"]) change(host);
    step("upgrade.check");
    visit_all("check");
    step("upgrade.resume");
    visit_all("passed");
    resume_all();
    return true;
}

void Site::upgrade() {
    step("upgrade");
    visit_all("read");
    if (!step("upgrade.plan")) {
        step("report");
        return;
    }
    for (int pass = 0; pass < 6; ++pass) {
        step("upgrade.pass");
        const Json windows = next_play_["serial"];
        if (windows.empty()) break;
        for (const size_t window : windows) {
            step("upgrade.window");
            while (take_turn(window)) {
                if (tasks_run > 100'000) throw Error("The upgrade does not end.");
            }
        }
    }
    step("upgrade.summary");
}

void Site::run_stage(const std::string& stage) {
    if (stage == "reboot") return roll_out(stage);
    if (!step(stage)) return;
    if (stage == "check" && playbook_ == "return_to_service") {
        drain_all();
    } else if (stage == "prepare") {
        visit_all("note");
        roll_out(stage);
    } else if (stage == "subnet_managers") {
        for (const Json& host : next_play_["hosts"]) reply(host, {{"task", "opensm"}, {"results", Json::object()}});
        step("subnet_managers.master");
        visit_all("links");
    } else if (stage == "configure") {
        for (const std::string host : next_play_["hosts"]) {
            const Json result = preview(host, "ib_ipoib", true);
            if (result.value("changed", false) && !check_mode) {
                log.push_back(host + " configure");
                servers.at(host).address = result["addresses"][0];
            }
            reply(host, {{"task", "configure"}, {"results", {{"ib_ipoib", result}}}});
        }
    } else if (stage == "firmware" && next_play_["step"] == stage) {
        drain_all();
        for (const char* part : {"mlnxos", "commands", "switches", "adapters", "cables", "discover"})
            step(cat("firmware.", part));
    } else if (stage == "host_checks") {
        visit_all("check");
    } else if (stage == "verify") {
        drain_all();
        for (const auto& [first, last] :
             {std::pair("verify.timetable", "verify.judge"), {"verify.soak", "verify.judge_soak"}}) {
            for (step(first); !next_play_["hosts"].empty(); step("verify.next")) {
                visit_all("start");
                visit_all("collect");
            }
            step(last);
        }
    } else if (stage == "clusterkit") {
        drain_all();
        step("clusterkit.run");
        visit_all("clusterkit");
    }
}

void Site::play(const std::string& playbook) {
    playbook_ = playbook;
    static size_t processes = 0;
    process = cat("process ", ++processes);
    is_over_ = failed = false;
    lost_.clear();
    if (!in_workflow_) {
        log.clear();
        fabric_calls.clear();
        options.clear();
        play_hosts.clear();
        output.clear();
        artifacts_ = Json::object();
    }
    step("start");
    visit_all("read");
    step("cluster");
    if (step("join")) {
        for (const std::string host : next_play_["hosts"]) {
            Json results = Json::object();
            const Json order = order_of(host);
            for (const auto& task : order.items()) {
                if (Json result = preview(host, task.key(), false); !result.is_null())
                    results[task.key()] = std::move(result);
            }
            reply(host, {{"task", "dry_run"}, {"results", results}});
        }
        step("outside");
        for (const Json& host : next_play_["outside"]) visit(host, "read");
        step("duplicates");
        if (playbook == "upgrade") {
            upgrade();
            step("verdict");
            return;
        }
        for (const Stage& stage : all_stages()) {
            const bool is_imported =
                playbook == "bringup" || playbook == stage.name ||
                (playbook == "return_to_service" && !has_item({"firmware", "clusterkit"}, stage.name)) ||
                (playbook == "adapters" && stage.name == "prepare") ||
                (playbook == "health" && has_item({"host_checks", "verify"}, stage.name));
            if (is_imported && stage.is_of_bringup && (has_item(tags, "all") || has_item(tags, stage.name)) &&
                !has_item(skip_tags, stage.name))
                run_stage(stage.name);
        }
        step("resume");
        resume_all();
        step("record");
        step("store");
        visit_all("store");
    }
    step("report");
    step("verdict");
}

void Site::run_workflow(const std::function<void(const std::string&)>& between) {
    variables["infiniband_stage_in_bringup"] = true;
    for (const char* job : {"check", "prepare", "adapters", "reboot", "subnet_managers", "configure", "discover",
                            "firmware", "host_checks", "verify", "clusterkit", "health", "report"}) {
        variables["infiniband_stage_leave_adapters"] = std::string(job) == "prepare";
        if (!has_item(lost_jobs, job)) play(job);
        in_workflow_ = true;
        if (between) between(job);
    }
    in_workflow_ = false;
    variables.erase("infiniband_stage_in_bringup");
}

}  // namespace ibkit::bringup
