#include "firmware/configuration.h"

#include "firmware/toolset.h"
#include "system/job.h"

namespace ibkit::firmware {
namespace {

// 8, 0x8 or True(1).
std::optional<long> number_of(std::string value) {
    if (const auto open = value.rfind('('); open != std::string::npos && value.ends_with(')')) {
        value = value.substr(open + 1, value.size() - open - 2);
    }
    return parse_decimal_or_hex<long>(value);
}

}  // namespace

Settings parse_settings(const std::string& output) {
    Settings settings;
    Strings columns;
    for (const auto& line : lines(output)) {
        Strings parts = words(line);
        if (!parts.empty() && parts[0] == "Configurations:") {
            columns.assign(parts.begin() + 1, parts.end());
            std::erase(columns, "Boot");  // "Next Boot" is one column
            continue;
        }
        while (!parts.empty() && has_item({"*", "RO", "*RO"}, parts[0])) parts.erase(parts.begin());
        if (columns.empty() || parts.size() != columns.size() + 1 || !is_plain_word(parts[0], "_[]")) continue;
        Setting& setting = settings[parts[0]];
        for (size_t column = 0; column < columns.size(); ++column) {
            if (columns[column] == "Current") setting.current = number_of(parts[column + 1]);
            if (columns[column] == "Next") setting.next_boot = number_of(parts[column + 1]);
        }
    }
    return settings;
}

Settings query_settings(const Host& host, const rdma::PciAddress& card, const Strings& names) {
    Strings argv{choose_tool(host, "mlxconfig", "mstconfig"), "-d", card.text(), "-e", "query"};
    argv.insert(argv.end(), names.begin(), names.end());
    // The exit status is not judged: it can be 3 beside a good table.
    const Output output = host.tools.run({argv});
    Settings settings = parse_settings(output.out);
    for (const auto& name : names) {
        if (settings[name].next_boot) continue;
        throw Error(argv[0], " cannot read ", name, " of the card ", card, ": ", tool_errors(output),
                    " Leave this card out, or try a newer mstflint or MFT.");
    }
    return settings;
}

void store_settings(const Host& host, const rdma::PciAddress& card, const std::map<std::string, long>& values,
                    const std::function<void()>& note_power_cycle) {
    Strings assignments;
    for (const auto& [name, value] : values) assignments.push_back(cat(name, "=", value));
    Strings argv{choose_tool(host, "mlxconfig", "mstconfig"), "-d", card.text(), "-y", "set"};
    argv.insert(argv.end(), assignments.begin(), assignments.end());
    const Job job(host, cat("settings-", card));
    job.start([&] {
        Output said = host.tools.run({argv, std::chrono::minutes(5)});
        if (said.ok() && contains(lower(said.out), "power cycle")) note_power_cycle();
        return said;
    });
    const Output output = job.collect();
    if (!output.ok()) {
        const std::string refusal =
            cat("The card ", card, " refused ", join(assignments, " "), ": ", tool_errors(output));
        if (contains(refusal, "than maximum allowed")) throw ValueOutOfRange(refusal, " Ask for no more than that.");
        throw Error(refusal, " Cure the cause and run the task again.");
    }
}

}  // namespace ibkit::firmware
