#include "command/installation.h"

#include <unistd.h>

#include "command/last_run.h"
#include "options/ib_host_check.h"
#include "options/ibkit.h"
#include "system/error.h"
#include "system/services.h"

namespace ibkit::command {
namespace {

// Every release of this program holds it, by holding this very text.
constexpr std::string_view kOwnMark = "This is the command of the collection ibkit.infiniband.";

// Why the command cannot go there; empty if it can.
std::string obstacle_at(const Files& files, const std::string& path) {
    struct stat found {};
    if (::lstat(files.outside(path).c_str(), &found) == 0) {
        const std::string content = S_ISREG(found.st_mode) ? files.read(path).value_or("") : "";
        if (!content.starts_with("\177ELF") || !contains(content, kOwnMark))
            return cat("something else is at ", path, ". Remove that, or");
    }
    std::string folder = parent_of(path);
    while (!files.exists(folder)) folder = parent_of(folder);
    if (::access(files.outside(folder).c_str(), W_OK) == 0) return "";
    return cat(folder, " cannot be written (", std::strerror(errno), "). Change that, or");
}

void plan_installation(Plan& plan, const Files& files, const std::string& path) {
    const std::string obstacle = obstacle_at(files, path);
    if (obstacle.empty()) return plan_own_copy(plan, files, path);
    if (files.status(path) && S_ISREG(files.status(path)->st_mode) && files.read(path) == files.read("/proc/self/exe"))
        return;
    plan.warnings.push_back(
        cat("The command ibkit is not installed, since ", obstacle,
            " set infiniband_command_path. To do without it, set infiniband_install_command to false."));
}

// Those that differ from their defaults, in one spelling.
Json host_options_of(const Json& given) {
    const Json table = Json::parse(IbHostCheckOptions::kTable);
    const Json valid = validate_options(table, given);
    Json options = Json::object();
    for (const auto& option : valid.items()) {
        if (option.value() != table[option.key()].value("default", Json())) options[option.key()] = option.value();
    }
    return options;
}

}  // namespace

void run_installation(Task& task) {
    const IbkitOptions options(task.options);
    const Files& files = task.host.files;
    if (!options.path.starts_with('/') || options.path.ends_with('/') ||
        !is_plain_word(options.path.substr(1), "._-+/@")) {
        throw Error("The command's path is '", options.path,
                    "', but must be a file's absolute path, of letters, digits and . _ - + @ only. Correct "
                    "infiniband_command_path.");
    }
    task.lock("command");
    if (options.read_host_ports) {
        const auto last = read_last_scan(files);
        task.result["host_ports"] = last ? last->options.value("host_ports", Json::array()) : Json::array();
    }
    if (const auto& scan = options.scan; scan && !task.check_mode)
        store_last_scan(files, {scan->run, scan->options, Json(scan->fabrics), scan->has_m_key});
    task.converge([&] {
        Plan plan;
        if (options.host_options) plan_host_options(plan, files, host_options_of(*options.host_options));
        if (options.install) plan_installation(plan, files, options.path);
        return plan;
    });
}

}  // namespace ibkit::command
