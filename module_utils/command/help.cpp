#include "command/help.h"

#include "command/flags.h"
#include "command/terminal.h"

namespace ibkit::command {
namespace {

constexpr size_t kSummaryColumn = 10, kHelpColumn = 28, kHelpWidth = 110;
constexpr const char* kExitStatuses = "Exit status: 0 pass, 1 warn, 2 fail, 3 could not check.";

std::string placeholder_of(const Json& option) {
    const std::string type = option.value("type", "str");
    if (type == "bool") return "";
    if (type == "path") return "FILE";
    if (type == "dict" || option.value("elements", "") == "dict") return "JSON";
    if (type == "list") return "LIST";
    return type == "int" || type == "float" ? "NUMBER" : "TEXT";
}

// Its choices and default.
std::string values_of(const Json& option) {
    std::string text;
    if (option.contains("choices")) text = cat(" Choices: ", join(option["choices"].get<Strings>()), ".");
    const Json preset = option.value("default", Json());
    if (preset.empty() || preset.is_boolean() || preset == 0) return text;
    return cat(text, " Default: ", preset.is_array() ? join(preset.get<Strings>(), ",") : plain_text(preset), ".");
}

void add_row(Page& page, const std::string& name, const std::string& text) {
    std::string start = "  " + name;
    if (start.size() + 2 > kHelpColumn) page.push_back({std::exchange(start, "")});
    start.resize(kHelpColumn, ' ');
    page.push_back({start, text});
}

void add_flag(Page& page, const Subcommand& subcommand, const Json& summaries, const std::string& name,
              const Json& option) {
    const auto own = std::ranges::find(subcommand.own_flags, name, &OwnFlag::name);
    const bool is_own = own != subcommand.own_flags.end();
    if (is_own && !own->refusal.empty()) return;
    const std::string value = is_own && !own->value.empty() ? own->value : placeholder_of(option);
    const bool is_mostly_on = option.value("default", Json()) == true || name == "last_run";
    add_row(page, cat(flag_of(is_mostly_on ? "[no-]" + name : name), value.empty() ? "" : " ", value),
            (is_own ? own->help : summaries.value(name, "")) + values_of(option));
}

void print_manual(const Page& page) {
    const Terminal out(STDOUT_FILENO);
    out.write(out.render(page, std::min(kHelpWidth, out.is_live() ? out.size().columns : kHelpWidth)));
}

}  // namespace

void print_overview(const std::vector<Subcommand>& subcommands) {
    Page page{{"Usage: ibkit COMMAND [FLAG]..."}, {}};
    for (const Subcommand& subcommand : subcommands) {
        page.push_back({"  " + subcommand.name, subcommand.summary});
        page.back().start.resize(kSummaryColumn, ' ');
    }
    page.insert(page.end(), {{}, {"`ibkit COMMAND --help` lists its flags."}, {kExitStatuses}});
    print_manual(page);
}

void print_help(const Subcommand& subcommand) {
    const Json table = flag_table(subcommand);
    const Json summaries = Json::parse(kOptionSummaries).at(subcommand.module);
    Page page{{cat("Usage: ibkit ", subcommand.name, " [FLAG]...")}, {"", subcommand.summary}, {}};
    for (const auto& example : subcommand.examples) page.push_back({"  " + example});
    page.insert(page.end(), {{}, {"Common flags:", "", Style::heading}});
    for (const auto& name : subcommand.common_flags) add_flag(page, subcommand, summaries, name, table.at(name));
    page.insert(page.end(), {{}, {"Other flags:", "", Style::heading}});
    for (const auto& flag : table.items()) {
        if (!has_item(subcommand.common_flags, flag.key()))
            add_flag(page, subcommand, summaries, flag.key(), flag.value());
    }
    page.push_back({});
    page.push_back({"", cat("A LIST has commas, or its flag is repeated. `ansible-doc ibkit.infiniband.",
                            subcommand.module, "` has each option in full.")});
    page.push_back({subcommand.exit_statuses.empty() ? kExitStatuses : subcommand.exit_statuses});
    print_manual(page);
}

}  // namespace ibkit::command
