#include "ansible/task.h"
#include "firmware/mlnxos_commands.h"
#include "firmware/mlnxos_upgrade.h"
#include "system/host_range.h"

namespace ibkit {
namespace {
using namespace firmware::mlnxos;
using CommandsBySwitch = std::map<std::string, Strings>;

// Not a list option, which would split "sw[1,3]" at its comma, and quote a secret in its errors.
Strings texts_in(const Json& value, std::string_view option) {
    Strings texts;
    for (const Json& item : as_list(value)) {
        if (!item.is_string()) throw Error(option, " must be text, or a list of texts. Put each in quotes.");
        texts.push_back(item.get<std::string>());
    }
    return texts;
}

Strings read_switches(const Options& options) {
    Strings names = expand_host_ranges(join(texts_in(options.raw("switches"), "switches"), ","));
    for (const auto& name : names) {
        if (is_plain_word(name, "._-")) continue;
        throw Error("switches has '", name,
                    "', which is neither a host name nor an IPv4 address. Give the name alone.");
    }
    if (names.empty()) throw Error("switches is empty. Name at least one switch.");
    return names;
}

Access read_access(const Task& task) {
    const Options& options = task.options;
    const Json& password = options.raw("password");
    if (!password.is_string()) throw Error("password must be text. YAML read it as something else: put it in quotes.");
    // A block scalar, or a vault string made with echo, ends in a line break that no password has.
    Access access{options.text("username"),
                  without_trailing(password.get<std::string>(), "\r\n"),
                  static_cast<int>(options.number("https_port", 1, 65'535).value_or(0)),
                  options.flag("validate_certs"),
                  options.optional_text("ca_path"),
                  std::chrono::seconds(options.number("timeout", 1, 86'400).value_or(0))};
    if (access.ca_path && (contains(*access.ca_path, "\n") || !task.host.files.exists(*access.ca_path))) {
        throw Error("ca_path is ", *access.ca_path, ", which does not exist on this host. Copy it there first.");
    }
    return access;
}

std::vector<OsImage> read_hops(const Options& options) {
    const Json table{{"url", {{"required", true}}}, {"version", Json::object()}};
    const Json given = options.has("images") ? options.raw("images") : Json::array();
    std::vector<OsImage> images;
    for (const Json& item : as_list(given)) {
        const Json valid = validate_options(table, item.is_object() ? item : Json{{"url", item}});
        const Options image(valid);
        images.push_back(
            parse_os_image(cat("images[", images.size(), "]"), image.text("url"), image.optional_text("version")));
    }
    return order_hops(std::move(images));
}

CommandsBySwitch read_commands(const Options& options, const Strings& switches) {
    CommandsBySwitch commands;
    if (!options.has("commands")) return commands;
    const auto add = [&](const Strings& names, const Json& typed) {
        const Strings clean = clean_commands(texts_in(typed, "commands"));
        for (const auto& name : names) {
            if (!has_item(switches, name)) {
                throw Error("commands names ", name, ", which is not among the switches: ", join(switches), ".");
            }
            for (const auto& command : clean) commands[name].push_back(command);
        }
    };
    const Json& given = options.raw("commands");
    if (!given.is_object()) {
        add(switches, given);
        return commands;
    }
    for (const auto& [names, typed] : given.items()) add(expand_host_ranges(names), typed);
    return commands;
}

Strings secrets_in(const Access& access, const std::vector<OsImage>& hops, const CommandsBySwitch& commands) {
    // The factory's password is the user's name, and hiding that would only tell so.
    Strings secrets{access.password == access.username ? "" : access.password};
    for (const auto& image : hops) {
        const auto colon = image.url.find(':', image.url.find("://") + 1);
        const auto sign = image.url.rfind('@');
        if (sign != std::string::npos && colon < sign) secrets.push_back(image.url.substr(colon + 1, sign - colon - 1));
    }
    for (const auto& entry : commands) {
        for (const auto& command : entry.second) {
            for (const auto& secret : secrets_of_command(command)) add_once(secrets, secret);
        }
    }
    return secrets;
}

void configure(Task& task, const Access& access, const SwitchJobs& jobs, const CommandsBySwitch& commands) {
    task.lock("mlnxos-configuration");
    Strings names;
    for (const auto& entry : commands) names.push_back(entry.first);
    const auto work = [&](const std::string& name, std::string& note) {
        configure_switch(task.host, access, name, commands.at(name), task.check_mode, note);
    };

    Strings failures;
    const double limit = task.options.decimal("max_fail_percentage", 0, 100);
    const auto batch_size = static_cast<size_t>(task.options.number("batch_size", 1, 1000).value_or(1));
    const bool has_canary = task.options.flag("canary");
    for (size_t done = 0; done < names.size();) {
        const bool is_canary = has_canary && done == 0;
        Strings batch;
        while (done < names.size() && batch.size() < (is_canary ? 1 : batch_size)) batch.push_back(names[done++]);
        const auto outcomes = jobs.run(batch, work);
        for (size_t index = 0; index < batch.size(); ++index) {
            if (!outcomes[index].error.empty()) failures.push_back(outcomes[index].error);
            if (outcomes[index].note.empty()) continue;
            task.result["changed"] = true;
            task.result["changes"].push_back(cat("configure ", batch[index], ": ", outcomes[index].note));
        }
        task.result["configuration_errors"] = failures;
        const bool too_many = 100.0 * static_cast<double>(failures.size()) > limit * static_cast<double>(names.size());
        if (!too_many && (failures.empty() || !is_canary)) continue;
        const Strings left(names.begin() + static_cast<long>(done), names.end());
        throw Error(join(failures, " "), left.empty() ? "" : cat(" Not configured yet: ", join(left), "."));
    }
    for (const auto& failure : failures) task.warn(failure);
}

}  // namespace

void run_module(Task& task) {
    const Options& options = task.options;
    const Strings switches = read_switches(options);
    const Access access = read_access(task);
    const auto hops = read_hops(options);
    CommandsBySwitch commands = read_commands(options, switches);
    if (hops.empty() && commands.empty()) throw Error("There are neither images nor commands. Give one or both.");
    if (!task.host.tools.has("curl")) throw MissingTool("curl is not installed. Install it and run the task again.");
    const SwitchJobs jobs(task.host, task.check_mode, secrets_in(access, hops, commands));

    const Strings wanted = firmware::switches_not_excluded(task, switches);
    std::erase_if(commands, [&](const auto& entry) { return !has_item(wanted, entry.first); });

    task.result["changes"] = task.result["versions"] = Json::array();
    if (!hops.empty()) {
        OsUpdater updater(task.host, access, jobs,
                          {wanted, hops, options.flag("allow_downgrade"), options.flag("remove_old_images")});
        firmware::run_rollout(task, "managed_switch", updater);
    }
    if (!commands.empty()) configure(task, access, jobs, commands);
}

}  // namespace ibkit
