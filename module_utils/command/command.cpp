#include "command/command.h"

#include "command/flags.h"
#include "command/help.h"
#include "command/result_page.h"
#include "fabric/untrusted_text.h"
#include "system/error.h"

namespace ibkit::command {
namespace {

Status dispatch(const Strings& words) {
    const std::vector<Subcommand> all{scan_subcommand(), host_subcommand(), export_subcommand()};
    const bool wants_help =
        has_item(words, "--help") || has_item(words, "-h") || (!words.empty() && words[0] == "help");
    const size_t position = !words.empty() && words[0] == "help" ? 1 : 0;
    const std::string name = position < words.size() ? words[position] : "";
    const auto chosen = std::ranges::find(all, name, &Subcommand::name);
    if (chosen == all.end()) {
        if (!wants_help && !words.empty())
            throw Error("There is no command ", fabric::excerpt(split(name, '=')[0]), ". See `ibkit --help`.");
        print_overview(all);
        return wants_help ? Status::pass : Status::unchecked;
    }
    if (!wants_help) return chosen->run(parse_flags(*chosen, {words.begin() + 1, words.end()}));
    print_help(*chosen);
    return Status::pass;
}

}  // namespace

int run_command(const Strings& words) {
    ::umask(022);
    try {
        return static_cast<int>(dispatch(words));
    } catch (const std::exception& error) {
        if (has_item(words, "--json"))
            std::puts(to_text({{"changed", false}, {"failed", true}, {"msg", error.what()}}, 2).c_str());
        std::fputs(Terminal(STDERR_FILENO).render({{"ibkit: ", error.what(), Style::error}}, SIZE_MAX).c_str(), stderr);
        return static_cast<int>(Status::unchecked);
    }
}

}  // namespace ibkit::command
