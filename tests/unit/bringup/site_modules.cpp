// The modules' side of the stand-in.
#include "bringup/site.h"
#include "report/from_records.h"
#include "report/summary.h"

namespace ibkit::bringup {

Json Site::inventory() const {
    Strings all;
    for (const auto& entry : servers) all.push_back(entry.first);
    Json every_group = groups;
    every_group["all"] = all;
    const Strings chosen = cluster.empty() ? all : cluster;
    return {{"cluster", chosen},
            {"lost", lost_},
            {"in_play", limit.empty() ? chosen : limit},
            {"groups", every_group},
            {"check_mode", check_mode},
            {"working_folder", "/site"},
            {"process", process},
            {"tags", {{"own", {"always"}}, {"wanted", tags}, {"unwanted", skip_tags}}}};
}

Json Site::variables_of(const std::string& host, const Json& names) const {
    Json all = variables;
    if (!host.empty()) all.update(servers.at(host).variables);
    Json values = Json::object();
    for (const std::string name : names) {
        if (all.contains(name)) values[name] = all[name];
    }
    return {{"values", values}, {"undefined", Json::object()}, {"broken", Json::object()}};
}

Json Site::facts_of(const std::string& host) const {
    const Server& server = servers.at(host);
    Json devices = Json::array();
    for (size_t card = 0; server.has_card && card < server.cabling.size(); ++card) {
        const Json port{{"number", 1},
                        {"link_layer", server.has_infiniband ? "infiniband" : "ethernet"},
                        {"cluster_port", server.has_infiniband},
                        {"state", server.has_link && server.cabling[card] != '-' ? "active" : "down"},
                        {"rate_gbps", server.rate_gbps},
                        {"guid", server.guid_of(card)}};
        devices.push_back({{"name", cat("mlx5_", card)},
                           {"pci_address", cat("0000:4", card + 1, ":00.0")},
                           {"psid", server.psid},
                           {"firmware_version", "1.0"},
                           {"node_guid", server.guid_of(card)},
                           {"system_image_guid", server.guid_of(server.is_socket_direct ? 0 : card)},
                           {"virtual_function", false},
                           {"ports", Json::array({port})}});
    }
    const Json interface {
        {
            "addresses", server.address.empty() ? Strings() : Strings { server.address }
        }
    };
    return {{"ansible_facts",
             {{"infiniband",
               {{"devices", devices},
                {"cards", server.has_card ? Strings{"0000:41:00.0"} : Strings()},
                {"interfaces", Json::array({interface})},
                {"default_ipv4", nullptr},
                {"hostname", server.hostname},
                {"os", {{"id", "debian"}}},
                {"rdma_jobs", server.rdma_jobs},
                {"reboot_reasons", server.needs_reboot ? Strings{"firmware"} : Strings()}}}}}};
}

// What a module that changes the host returns, in check mode or once it `is_done`.
Json Site::preview(const std::string& host, const std::string& label, bool is_done) const {
    const Server& server = servers.at(host);
    const auto outcome = [](bool changes) {
        return Json{{"changed", changes}, {"settled", !changes}, {"changes", changes ? Strings{"change"} : Strings()}};
    };
    Json result;
    if (label == "ib_ofed") {
        result = outcome(server.old_driver);
        result["disrupts"] = server.old_driver;
        result["versions"].push_back({{"kind", "driver"},
                                      {"target", "2"},
                                      {"status", !server.old_driver ? "current"
                                                 : is_done          ? "updated"
                                                                    : "planned"}});
    } else if (label == "ib_repo" && server.old_repository) {
        result = outcome(true);
    } else if (label == "ib_hca_fw") {
        result = outcome(server.old_firmware);
        const bool fails = is_done && server.old_firmware && server.burn_fails;
        const char* status = !server.old_firmware ? "up_to_date" : is_done && !fails ? "pending" : "outdated";
        result["cards"].push_back({{"pci_address", "0000:41:00.0"}, {"psid", server.psid}, {"status", status}});
        if (server.old_firmware || server.needs_reboot)
            result.update({{"reboot_reasons", {"firmware"}}, {"settled", false}});
        if (fails) result.update({{"failed", true}, {"msg", "The burn failed."}, {"reboot_reasons", Strings()}});
    } else if (label == "ib_ipoib" && server.variables.contains("infiniband_ipoib_interfaces")) {
        const std::string address = server.variables["infiniband_ipoib_interfaces"][0].at("address");
        result = outcome(address != server.address);
        result["addresses"] = Strings{address};
        result["interfaces"].push_back({{"name", "ib0"}, {"addresses", Strings{address}}});
    }
    return result;
}

Json Site::keep_records(const std::string& host, const Json& given) {
    auto& stored = servers.at(host).files[given.value("scope", "host")];
    const auto added = read_record_list(given.value("records", Json::array()));
    auto records = given.value("replace", false) ? added : merge_records(stored, added, given.value("run", ""));
    if (given.contains("records") && !check_mode) stored = records;
    if (given.value("fabric_only", false)) std::erase_if(records, [](const Record& one) { return !one.host.empty(); });
    return {{"records", as_json(records)}};
}

Json Site::set_up_command(const std::string& host, const Call& call) {
    Server& server = servers.at(host);
    Json result{{"host_ports", server.last_scan.value("/options/host_ports"_json_pointer, Json::array())}};
    if (call.dry || check_mode) return result;
    server.has_command |= call.options.value("install", true);
    server.last_scan = call.options.value("scan", server.last_scan);
    return result;
}

// One timetable for all hosts, and then one retest of the first slow host.
Json Site::plan_pairs(const Json& given) {
    Strings due;
    if (given.contains("hosts")) {
        options["first ib_perf_plan"] = given;
        paired_.clear();
        for (const Json& host : given["hosts"]) paired_.push_back(host["name"]);
        if (paired_.size() > 1) due = paired_;
    } else if (given.value("results", Json()).size() == paired_.size() && paired_.size() > 2) {
        const auto slow = std::ranges::find_if(paired_, [&](const auto& name) { return servers.at(name).is_slow; });
        if (slow != paired_.end()) due = {*slow, paired_[slow == paired_.begin() ? 1 : 0]};
    }
    Json plan{{"finished", due.empty()}, {"timetables", 1}};
    for (const auto& name : due) plan["ends"][name] = Json::array();
    for (const auto& name : paired_.size() > 1 ? paired_ : Strings()) {
        const bool is_slow = servers.at(name).is_slow;
        plan["judgement"]["ports"].push_back({{"host", name}, {"gbps", 1}, {"status", is_slow ? "slow" : "good"}});
        plan["judgement"]["pairs"].push_back(
            {{"server", {{"host", name}}}, {"client", {{"host", name}}}, {"gbps", 1}, {"ok", true}});
        if (is_slow)
            plan["judgement"]["findings"].push_back(
                {{"check", "slow_port"}, {"severity", "error"}, {"message", "slow"}, {"host", name}});
    }
    plan["judgement"]["verdict"] = plan["judgement"].contains("findings") ? "fail" : "pass";
    return plan;
}

// One timetable for all hosts.
Json Site::plan_soak(const Json& given) {
    Json plan{{"finished", !given.contains("hosts")}, {"timetables", 1}, {"duration", 60}};
    for (const Json& host : given.value("hosts", Json())) plan["ends"][plain_text(host["name"])] = Strings{"soak"};
    plan["judgement"] = {{"verdict", "pass"}, {"soak", {{"minutes", given["soak_minutes"]}}}};
    return plan;
}

Json Site::update_switch(const Call& call) {
    if (const char fabric = fabric_calls.back().fabric; fabric != 'a') {
        const bool fails = !call.dry && fabric == fatal_fabric;
        Json result{{"changed", fails},
                    {"versions", {{{"kind", "switch"}, {"name", "leaf"}, {"status", fails ? "failed" : "current"}}}}};
        if (fails) result.update({{"failed", true}, {"msg", "leaf did not come back."}});
        return result;
    }
    const bool restarts = old_switch && !call.dry && !check_mode && call.options.at("allow_link_loss") == true;
    Json result{{"changed", old_switch}};
    const char* status = !old_switch ? "current" : !restarts ? "planned" : switch_fails ? "failed" : "updated";
    result["versions"].push_back({{"kind", "switch"}, {"name", "leaf"}, {"status", status}});
    if (restarts) log.emplace_back("leaf restart");
    if (restarts && switch_fails) result.update({{"failed", true}, {"msg", "leaf did not come back."}});
    old_switch &= !restarts;
    return result;
}

Json Site::report(const Json& given) {
    report::Settings settings;
    settings.check_mode = check_mode;
    settings.flow = from_name<report::Flow>(plain_text(given.at("flow"))).value_or(report::Flow::bringup);
    settings.required = given.value("required_stages", Strings());
    const report::Report report =
        report::build_report(read_record_list(given.at("records")), given.at("hosts"), settings);
    Strings summary = report::render_summary(report);
    for (const auto& finding : report.findings) summary.push_back(finding.message);
    return {{"verdict", report.verdict()}, {"summary", summary}, {"written", {"report.json"}}};
}

Json Site::run_module(const std::string& host, const Call& call) {
    const std::string module = words(call.label)[0];
    if (outcomes.contains(module)) return outcomes.at(module);
    if (module == "ib_record") return keep_records(host, call.options);
    if (module == "ib_facts") return facts_of(host);
    if (module == "ib_opensm") {
        Json instances = Json::array();
        const Server& server = servers.at(host);
        for (size_t card = 0; !server.routing_engine.empty() && card < server.cabling.size(); ++card)
            instances.push_back({{"guid", server.guid_of(card)}, {"routing_engine", server.routing_engine}});
        if (!server.manager_state.empty())
            instances.push_back({{"guid", server.guid}, {"state", server.manager_state}});
        return {{"instances", instances}};
    }
    if (module == "ib_host_check") {
        log.push_back(host + " check");
        options[host] = call.options;
        Json result{{"verdict", "pass"}};
        if (servers.at(host).fails_checks)
            result["findings"].push_back({{"check", "pcie"}, {"severity", "error"}, {"message", "narrow slot"}});
        return result;
    }
    if (module == "ib_perftest") {
        if (call.options.at("state") == "started")
            log.push_back(host + (call.options["ends"].empty() ? " load" : " soak"));
        return {{"results", {1}}};
    }
    if (module != "ib_clusterkit") throw Error("No host has the module ", module);
    options[module] = call.options;
    for (const std::string loaded : call.options.at("hosts")) log.push_back(split(loaded, '-')[0] + " clusterkit");
    return {{"verdict", "pass"}};
}

// '-' if the port has no link.
char Site::fabric_of(const std::string& host, const Json& given) const {
    const Server& server = servers.at(host);
    for (size_t card = 0; server.has_link && card < server.cabling.size(); ++card) {
        const bool is_meant = given.value("guid", server.guid_of(card)) == server.guid_of(card) &&
                              given.value("device", cat("mlx5_", card)) == cat("mlx5_", card);
        if (is_meant && server.cabling[card] != '-') return server.cabling[card];
    }
    return '-';
}

Json Site::scan(const std::optional<std::string>& host, const Call& call) {
    const Json& given = call.options;
    auto& snapshots = host ? servers.at(*host).snapshots : own_snapshots;
    const char fabric = given.contains("source") ? ' ' : fabric_of(host.value(), given);
    if (fabric != ' ') {
        const std::string since = given.value("since", "");
        fabric_calls.push_back({*host, fabric, call, snapshots.contains(since) ? snapshots.at(since) : Strings()});
        if (servers.at(*host).cannot_scan) return {{"failed", true}, {"msg", "libibumad is not installed."}};
    }
    if (locked.contains(fabric) && !given.contains("m_key")) return {{"failed", true}, {"msg", "No answer."}};
    if (scan_fails || fabric == '-') return {{"failed", true}, {"msg", "No port has a link."}};
    Strings unmatched = given.value("maintenance", Strings());
    std::erase_if(unmatched,
                  [&](const auto& name) { return on_the_fabric.contains(name) || has_item(names_on[fabric], name); });
    Json result{{"verdict", "pass"}, {"unmatched_maintenance", unmatched}, {"summary", {{"switches", 1}}}};
    result["maintenance_guids"] = on_the_fabric;
    if (fabric == ' ') {
        const std::string source = given["source"];
        if (snapshots.contains(source)) result["reached_ports"] = snapshots.at(source);
        return snapshots.contains(source) || !source.ends_with("fabric.json") ? result : Json{{"failed", true}};
    }

    Strings reached;
    Json master{{"name", "leaf"}, {"guid", "0x1"}, {"priority", 1}};
    for (const auto& [name, server] : servers) {
        for (size_t card = 0; server.has_link && card < server.cabling.size(); ++card) {
            if (server.cabling[card] != fabric) continue;
            reached.push_back(server.guid_of(card));
            if (server.flaps_in_soak && given.value("steady_links", false))
                result["findings"].push_back(
                    {{"check", "link_flapping"}, {"severity", "error"}, {"message", "Down."}, {"host", name}});
            if (!server.routing_engine.empty()) master["guid"] = reached.back();
        }
    }
    result["managers"] = Json::array();
    if (has_master && !masterless.contains(fabric)) {
        result["managers"].push_back(result["master"] = master);
    } else {
        result["findings"].push_back({{"check", "no_master"}, {"severity", "error"}, {"message", "No master."}});
    }
    for (const auto& [name, server] : servers) {
        if (!server.manager_state.empty())
            result["managers"].push_back({{"guid", server.guid}, {"state", server.manager_state}});
    }
    if (given.value("one_of_several", false)) result["reached_ports"] = reached;
    if (given.contains("snapshot") && !call.dry && !check_mode) {
        snapshots[given["snapshot"]] = reached;
        result["written"].push_back(given["snapshot"]);
    }
    if (hiccups.erase(fabric) > 0)
        result["findings"].push_back({{"check", "scan_unfinished"}, {"severity", "error"}, {"message", "Timed out."}});
    if (scan_results.contains(fabric)) result.update(scan_results.at(fabric));
    if (result.contains("findings")) result["verdict"] = "fail";
    return result;
}

// Of the files, only snapshots exist.
Json Site::copy_files(const std::string& host, const Call& call) {
    const Json& given = call.options;
    auto& own = servers.at(host).snapshots;
    const auto& from = call.label == "upload"  ? own_snapshots
                       : call.label == "relay" ? servers.at(given.at("source")).snapshots
                                               : own;
    auto& to = call.label == "download" ? own_snapshots : own;
    for (const std::string path : given.at("files")) {
        const std::string copy = given.value("dest", "") + path.substr(std::min(path.rfind('/'), path.size()));
        if (from.contains(path)) to[copy] = from.at(path);
    }
    return call.label == "upload" ? Json{{"paths", given.at("files")}} : Json::object();
}

ModuleResult Site::make(const Call& call, const std::optional<std::string>& host) {
    const std::string& label = call.label;
    if (!call.dry) options[label] = call.options;
    if (!call.dry && outcomes.contains(label)) return {outcomes.at(label)};
    if (label == "inventory") return {inventory()};
    if (label == "declarations") {
        static const Json declarations = Json::parse(
#include "declarations.inc"
        );
        return {declarations};
    }
    if (label == "variables" && call.options.contains("prefix")) {
        Json handed = Json::object();
        for (const auto& artifact : artifacts_.items()) {
            if (artifact.key().starts_with(plain_text(call.options["prefix"])))
                handed[artifact.key()] = artifact.value();
        }
        return {{{"values", handed}}};
    }
    if (label == "variables") return {variables_of(call.options.value("host", ""), call.options["names"])};
    if (label == "variable_names") {
        Json all = variables, found{{"maintenance", Json::array()}};
        for (const auto& [name, server] : servers) {
            all.update(server.variables);
            if (server.variables.contains("infiniband_maintenance"))
                found["maintenance"].push_back(server.variables["infiniband_maintenance"]);
        }
        for (const auto& variable : all.items()) found["names"].push_back(variable.key());
        return {found};
    }
    if (label == "is_running") return {{{"running", has_item(running, plain_text(call.options.at("process")))}}};
    if (label == "convert_plan") return {{{"path", call.options.at("plan")}}};
    if (label == "ib_perf_plan")
        return {call.options.contains("soak_minutes") ? plan_soak(call.options) : plan_pairs(call.options)};
    if (label == "ib_report") return {report(call.options)};
    if (host && servers.at(*host).is_unreachable)
        return {{{"failed", true}, {"connection_lost", true}, {"msg", "No route to host"}}};
    if (label == "ib_fabric") return {scan(host, call)};
    if (!host) throw Error("The controller does not run ", label);
    if (call.options.contains("allow_link_loss"))
        fabric_calls.push_back({*host, fabric_of(*host, call.options), call, {}});
    if (label == "ibkit") return {set_up_command(*host, call)};
    if (label == "ib_mlnxos") return {};
    if (label == "ib_switch_fw") return {update_switch(call)};
    if (label == "ib_hca_fw")
        return {{{"versions", {{{"kind", "adapter"}, {"name", "n2 mlx5_0"}, {"status", "planned"}}}}}};
    if (label == "upload" || label == "download" || label == "relay") return {copy_files(*host, call)};
    return {run_module(*host, call)};
}

}  // namespace ibkit::bringup
