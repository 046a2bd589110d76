#include "bringup/job.h"

#include <filesystem>

namespace ibkit::bringup {

const Variables& Job::variables() {
    if (!variables_)
        variables_ =
            state.run_table.check(caller.on_controller({"variables", {{"names", state.run_table.names()}}}).json);
    return *variables_;
}

Json Job::variable_of(const std::string& host, const char* name) {
    if (const auto known = variables_by_host_.find({host, name}); known != variables_by_host_.end())
        return known->second;
    const ModuleResult found = caller.on_controller({"variables", {{"host", host}, {"names", Strings{name}}}});
    const bool is_own = host.empty() || found["values"].contains(name);
    Json value = is_own ? state.run_table.check(found.json)[name] : variables()[name];
    return variables_by_host_[{host, name}] = std::move(value);
}

Json Job::host_variable(const std::string& host, const char* name) {
    const ModuleResult found = caller.on_controller({"variables", {{"host", host}, {"names", Strings{name}}}});
    return found["values"].contains(name) ? found["values"][name] : Json();
}

std::string Job::local_path(const std::string& path) const {
    const char* home = std::getenv("HOME");
    if (path.starts_with("~/") && home != nullptr) return cat(home, path.substr(1));
    return path.empty() ? "" : std::filesystem::path(settings.working_folder) / path;
}

Json Job::exclusions_of(const std::string& host, const char* option) {
    const Json devices = host_variable(host, "infiniband_exclude_devices");
    return devices.empty() ? Json::object() : Json{{option, devices}};
}

std::optional<std::string> Job::uploaded(const std::string& host, const char* name) {
    const auto& copies = state.uploads[host];
    return copies.contains(name) ? std::optional(copies.at(name)) : std::nullopt;
}

ModuleResult Job::upload(const std::string& host, const std::vector<const char*>& names) {
    Json files = Json::object();
    for (const char* name : names) {
        const Json& path = variables()[name];
        if (path.is_string() && !contains(plain_text(path), "://") && !uploaded(host, name))
            files[name] = local_path(trim(plain_text(path)));
    }
    if (files.empty()) return {};
    ModuleResult sent = on_host(host, {"upload", {{"files", files}}});
    for (const auto& copy : sent["paths"].items()) state.uploads[host][copy.key()] = copy.value();
    return sent;
}

ModuleResult Job::on_host(const std::string& host, const Call& call) {
    ModuleResult outcome = caller.on_host(host, call);
    if (call.dry) return outcome;
    for (const auto& warning : outcome.texts("warnings")) warn(warning);
    if (outcome.changed() && !outcome.lacks_prerequisite()) result["changed"] = true;
    return outcome;
}

void Job::warn(const std::string& message) { result["warnings"].push_back(message); }

void Job::order(const std::string& host, const Order& order) {
    mailbox_.send(host, order);
    state.ordered.push_back(host);
}

void Job::set_loop(const std::string& host, size_t first, size_t count) const {
    mailbox_.write(Mailbox::file_of("loops", host), {{"first", first}, {"count", count}});
}

std::vector<ClusterHost*> Job::hosts_in_stage() {
    auto hosts = cluster.in_run();
    std::erase_if(hosts, [&](const ClusterHost* host) {
        const Record* own = host->find(state.stage);
        return own == nullptr || !own->ok();
    });
    return hosts;
}

Record& Job::record(ClusterHost& host) {
    return host.records.try_emplace(state.stage, Record{host.run, state.stage, host.name}).first->second;
}

Record& Job::new_fabric_record(const std::string& stage) {
    return cluster.fabric().records[stage] = {state.run, stage, ""};
}

void Job::fail(ClusterHost& host, const std::string& message, RecordStatus status) {
    Record& own = record(host);
    if (!own.ok()) return;  // the first cause is the one to tell
    own.status = status;
    own.message = message;
}

void Job::fail(ClusterHost& host, const ModuleResult& failure) {
    host.is_unreachable |= failure.connection_lost();
    fail(host, failure.message(), failure.connection_lost() ? RecordStatus::unreachable : RecordStatus::failed);
}

bool Job::got_through(ClusterHost& host, const Replies& own, const std::string& task) {
    if (own.failure) {
        fail(host, *own.failure);
    } else if (!own.has(task)) {
        fail(host, "Its tasks did not come to their end.");
    }
    return record(host).ok();
}

bool Job::lacks_master() {
    const Record* scan = cluster.fabric().find("master");
    return scan != nullptr && ibkit::lacks_master(*scan);
}

bool Job::is_halted() {
    const Record* firmware = cluster.fabric().find("firmware");
    return lacks_master() || (firmware != nullptr && firmware->data.stopped);
}

}  // namespace ibkit::bringup
