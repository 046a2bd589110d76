// `ibkit host`
#include <csignal>

#include "command/flags.h"
#include "command/last_run.h"
#include "command/result_page.h"
#include "host_checks/host_task.h"
#include "results/checks.h"
#include "results/module_results.h"
#include "system/error.h"

namespace ibkit::command {
namespace {

// A scheduler waits for the answer, so a program that hangs, as on a dead directory server, costs only its own check.
class ImpatientTools : public Tools {
  public:
    Output run(const Command& command) const override {
        constexpr std::chrono::seconds kLongest{5};
        Command bounded = command;
        bounded.ends_with_parent = true;
        if (command.argv.at(0) == "ping") return Tools::run(bounded);  // peer_timeout is its limit
        bounded.time_limit = std::min(command.time_limit, kLongest);
        Output output = Tools::run(bounded);
        if (output.timed_out) throw Error(command.argv[0], " did not end within ", kLongest.count(), " s.");
        return output;
    }
};

void give_up_after(long seconds) {
    std::signal(SIGALRM, [](int) {
        constexpr std::string_view kMessage = "ibkit: The checks did not end in time. See --time-limit.\n";
        [[maybe_unused]] const auto size = ::write(STDERR_FILENO, kMessage.data(), kMessage.size());
        ::_exit(static_cast<int>(Status::unchecked));
    });
    ::alarm(seconds);
}

// The stored options that no flag replaces, as flags.
Strings take_stored_options(const Files& files, Json& options) {
    const Json stored = read_host_options(files).value_or(Json::object());
    Strings flags;
    for (const auto& option : stored.items()) {
        if (!options.emplace(option.key(), option.value()).second) continue;
        Strings items;
        for (const Json& item : as_list(option.value())) items.push_back(plain_text(item));
        flags.push_back(cat(flag_of(option.key()), " ", join(items, ",")));
    }
    return flags;
}

Status check_this_host(const Arguments& arguments) {
    give_up_after(Options(arguments.own).number("time_limit", 1, 86'400).value_or(0));
    const ImpatientTools tools;
    const Host local = local_host();
    const Host host{local.files, tools, local.cache_folder, local.run_folder, local.state_folder};
    Json options = arguments.options;
    const Strings stored = arguments.own.value("last_run", true) ? take_stored_options(host.files, options) : Strings();

    Outcome outcome{run_check(host, IbHostCheckOptions::kTable, options, host_checks::run_host_task)};
    ::alarm(0);
    outcome.findings = read_findings(outcome.result);
    if (!stored.empty()) outcome.heading.push_back({"From the last bring-up: ", join(stored, " "), Style::heading});
    for (const Json& item : outcome.result.value("not_checked", Json::array())) {
        if (item.at("cause") == name_of(SkipCause::not_asked_for)) continue;
        const std::string check = item.at("check");
        outcome.not_checked.push_back(cat(check_named(check).title, ": ", plain_text(item.at("reason"))));
    }
    return conclude(outcome, arguments);
}

}  // namespace

Subcommand host_subcommand() {
    auto flags =
        verdict_flags("Take the excluded devices, skipped checks, ports and rate of the last bring-up. On by default.");
    flags.push_back({"time_limit", "SECONDS", "Give up after this long.", {{"type", "int"}, {"default", 30}}});
    return {.name = "host",
            .summary =
                "Check that this host is ready to use InfiniBand: its driver, ports, PCIe links, memory and addresses.",
            .module = "ib_host_check",
            .option_table = IbHostCheckOptions::kTable,
            .own_flags = flags,
            .common_flags = {"ports", "rate_gbps", "exclude", "skip_checks", "fail_on", "json", "last_run"},
            .examples = {"ibkit host", "ibkit host --ports mlx5_0,mlx5_1 --rate-gbps 400 --fail-on error"},
            .run = check_this_host};
}

}  // namespace ibkit::command
