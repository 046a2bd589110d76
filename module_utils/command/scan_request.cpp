#include "command/scan_request.h"

#include <unistd.h>

#include "command/flags.h"
#include "command/last_run.h"
#include "rdma/devices.h"
#include "system/error.h"

namespace ibkit::command {
namespace {

constexpr const char* kStandardInput = "/dev/stdin";
constexpr const char* kKeyVariable = "IBKIT_M_KEY";

bool is_given(const Arguments& arguments, const char* name) {
    const Json& flags = arguments.own.contains(name) ? arguments.own : arguments.options;
    return flags.contains(name) && flags[name] != false;
}

void refuse_flags_together(const Arguments& arguments) {
    const auto refuse = [&](const char* one, const char* other, std::string_view why) {
        if (is_given(arguments, one) && is_given(arguments, other))
            throw Error(flag_of(one), " and ", flag_of(other), " do not go together: ", why, ". Drop one.");
    };
    refuse("watch", "json", "there is no one result");
    refuse("watch", "report", "a report is of one scan");
    refuse("watch", "since", "each plug that is pulled would count as an error for good");
    refuse("watch", "history", "each plug that is pulled would count as a flap");
    refuse("watch", "clear_counters", "each scan would clear them");
    refuse("watch", "managers_only", "that looks at no cable");
    refuse("report", "managers_only", "a report takes a whole scan");
    if (is_given(arguments, "interval") && !is_given(arguments, "watch")) throw Error("--interval needs --watch.");
}

void take_standard_input(const Arguments& arguments, Json& options) {
    Strings readers;
    if (arguments.own.value("m_key_file", "") == "-") readers.push_back(flag_of("m_key_file"));
    for (const char* name : {"source", "expected"}) {
        if (options.value(name, "") != "-") continue;
        if (arguments.is_on("watch"))
            throw Error("--watch cannot read standard input again. Give ", flag_of(name), " a file.");
        options[name] = kStandardInput;
        readers.push_back(flag_of(name));
    }
    if (readers.size() > 1) throw Error(join(readers, " and "), " cannot share standard input. Name a file.");
}

void take_m_key(const Files& files, const Arguments& arguments, Json& options) {
    if (const char* key = std::getenv(kKeyVariable); key != nullptr && *key != '\0') options["m_key"] = key;
    ::unsetenv(kKeyVariable);  // mstlink and gzip need not have it
    const std::string path = arguments.own.value("m_key_file", "");
    if (path.empty()) return;
    const std::string key = trim(files.read(path == "-" ? kStandardInput : path).value_or(""));
    if (key.empty())
        throw Error("The file of --m-key-file is missing or empty. It must hold the M_Key, such as 0x1234.");
    options["m_key"] = key;
}

// Empty unless `guid`, `device` and `port` leave just one.
std::optional<rdma::Guid> port_named_by(const Json& options, const std::vector<rdma::Device>& devices) {
    if (const Json guid = options.value("guid", Json()); !guid.is_null())
        return guid.is_number_unsigned() ? rdma::Guid{guid.get<uint64_t>()} : rdma::Guid::parse(plain_text(guid));
    const auto fits = [&](const char* name, const std::string& value) {
        return !options.contains(name) || plain_text(options[name]) == value;
    };
    std::vector<std::optional<rdma::Guid>> guids;
    for (const rdma::Device& device : devices) {
        for (const rdma::Port& port : device.ports) {
            if (port.is_infiniband() && fits("device", device.name) && fits("port", cat(port.number)))
                guids.push_back(port.guid);
        }
    }
    return guids.size() == 1 ? guids[0] : std::nullopt;
}

// Each fabric has its own, and only the port that the bring-up scanned from is known to be on it.
void take_last_managers(const Files& files, const LastScan& last, ScanRequest& request) {
    if (request.options.contains("managers")) return;
    Strings excluded;
    for (const Json& item : as_list(request.options.value("exclude", last.options.value("exclude", Json::array()))))
        excluded.push_back(plain_text(item));
    const auto devices = rdma::read_devices(files, excluded);
    const auto chosen = port_named_by(request.options, devices);
    bool has_any = false;
    for (const Json& fabric : last.fabrics) {
        const Json& stored = fabric.at("options");
        const Json managers = stored.value("managers", Json::array());
        has_any |= !managers.empty();
        if (!chosen || port_named_by(stored, devices) != chosen) continue;
        request.options["managers"] = managers;
        return;
    }
    if (!has_any) return;
    request.notes.push_back({"",
                             "That run's subnet managers are left out, since it is not known to have scanned from "
                             "this port. So any master passes, unless you give --managers."});
}

// The port that the bring-up scanned from, unless a flag names one.
void take_last_port(const Files& files, const LastScan& last, ScanRequest& request) {
    Json& options = request.options;
    const bool is_chosen = options.contains("device") || options.contains("port") || options.contains("guid");
    if (last.fabrics.empty()) return;
    if (is_chosen) return take_last_managers(files, last, request);
    for (const auto& option : last.fabrics[0].at("options").items()) options.emplace(option.key(), option.value());
    if (!last.options.value("one_of_several", false)) return;
    Strings others;
    for (size_t index = 1; index < last.fabrics.size(); ++index) {
        const Json& other = last.fabrics[index];
        others.push_back(cat(" For fabric ", plain_text(other.at("number")), ", give --guid ",
                             other.at("options").value("guid", ""), "."));
    }
    request.notes.push_back({"", cat("This is fabric ", plain_text(last.fabrics[0].at("number")), " of that run.",
                                     others.empty() ? " --device chooses another port." : join(others, ""))});
}

void refuse_unreadable_plan(const Files& files, const std::string& path) {
    if (::access(files.outside(path).c_str(), R_OK) == 0 || errno != EACCES) return;
    throw Error("Only root can read the last bring-up's plan, ", path,
                ". Use sudo, or give --expected or --no-last-run.");
}

void take_last_scan(const Files& files, LastScan last, ScanRequest& request) {
    Json& options = request.options;
    if (options.value("managers_only", false)) last.options.erase("expected");
    const bool takes_plan = last.options.contains("expected") && !options.contains("expected");
    if (takes_plan) refuse_unreadable_plan(files, last.options["expected"]);
    std::string time = last.run.substr(0, std::string_view("2026-01-31T12:00").size());
    std::ranges::replace(time, 'T', ' ');
    request.notes.push_back({"", cat("With the ", takes_plan ? "plan and the " : "", "settings of the bring-up of ",
                                     time, " UTC. --no-last-run leaves them out.")});
    if (!options.contains("source")) take_last_port(files, last, request);
    for (const auto& option : last.options.items()) options.emplace(option.key(), std::move(option.value()));
    if (last.has_m_key && !options.contains("m_key") && !options.contains("source"))
        request.notes.push_back(
            {"", cat("That run had an M_Key, which is not stored. Give it with --m-key-file or ", kKeyVariable, ".")});
}

}  // namespace

ScanRequest read_scan_request(const Files& files, const Arguments& arguments) {
    refuse_flags_together(arguments);
    ScanRequest request{arguments.options};
    take_standard_input(arguments, request.options);
    take_m_key(files, arguments, request.options);
    // mstlink takes seconds for each end of a suspect cable.
    if (arguments.is_on("watch")) request.options.emplace("cable_details", "never");
    // A file may be of any fabric, so it meets this site's plan only if that is asked for.
    if (!arguments.own.value("last_run", !request.options.contains("source"))) return request;
    if (auto last = read_last_scan(files)) {
        take_last_scan(files, std::move(*last), request);
    } else if (arguments.is_on("last_run")) {
        throw Error("No bring-up has scanned from this host, so --last-run has nothing to take. Give --expected.");
    }
    return request;
}

}  // namespace ibkit::command
