#include "firmware/flash.h"

#include <algorithm>

#include "firmware/toolset.h"
#include "system/job.h"

namespace ibkit::firmware {
namespace {

std::string flint(const Host& host) { return choose_tool(host, "flint", "mstflint"); }

std::string reset_tool(const Host& host) { return host.tools.has("mlxfwreset") ? "mlxfwreset" : "mstfwreset"; }

std::optional<Version> known_version(const std::string& text) {
    const Version version(text);
    if (version.numbers().size() != 3 || version == Version("0.0.0")) return std::nullopt;
    return version;
}

}  // namespace

std::optional<Firmware> parse_query(const std::string& output) {
    std::map<std::string, std::string> fields;
    for (const auto& line : lines(output)) {
        const auto colon = line.find(':');
        if (colon != std::string::npos) fields.emplace(line.substr(0, colon), trim(line.substr(colon + 1)));
    }
    const auto version = known_version(fields["FW Version"]);
    if (!version || !is_plain_word(fields["PSID"])) return std::nullopt;
    return Firmware{fields["PSID"], *version, known_version(fields["FW Version(Running)"])};
}

Command flint_command(const Host& host, Strings arguments, std::chrono::seconds time_limit) {
    arguments.insert(arguments.begin(), flint(host));
    return {std::move(arguments), time_limit};
}

Firmware firmware_in(const Output& query) {
    if (!query.ok()) throw Error(tool_errors(query));
    const auto firmware = parse_query(query.out);
    if (!firmware) throw Error("The query printed no PSID or no firmware version.");
    return *firmware;
}

Firmware query_card(const Host& host, const rdma::PciAddress& card) {
    return firmware_in(host.tools.run(flint_command(host, {"-d", card.text(), "query"})));
}

Firmware query_image(const Host& host, const std::string& path) {
    return firmware_in(host.tools.run(flint_command(host, {"-i", host.files.outside(path), "query"})));
}

void verify_image(const Host& host, const std::string& path) {
    const Output output = host.tools.run({{flint(host), "-i", host.files.outside(path), "verify"}});
    // Only the card can check an encrypted image, and it does so before it switches to it.
    if (!output.ok() && !contains(lower(tool_errors(output)), "encrypted")) throw Error(tool_errors(output));
}

Command burn_command(const Host& host, const std::string& device, const std::string& image_path) {
    return flint_command(host, {"-d", device, "-i", host.files.outside(image_path), "-y", "burn"},
                         std::chrono::hours(1));
}

bool supports_pci_reset(const std::string& reset_query_output) {
    // The reset types further down are numbered too.
    const Strings levels = lines(reset_query_output.substr(0, reset_query_output.find("Reset-types")));
    return std::any_of(levels.begin(), levels.end(), [](const std::string& line) {
        return trim(line).starts_with("3:") && contains(line, "-Supported");
    });
}

bool takes_hot_reset(const std::string& reset_query_output) {
    const Strings rows = lines(reset_query_output);
    return std::any_of(rows.begin(), rows.end(), [](const std::string& row) {
        // From 4.35 on, it is not marked as the default where it is the only method.
        return (contains(row, "Hot reset") && contains(row, "(default)")) ||
               (contains(row, "Link Disable") && contains(row, "-Not Supported"));
    });
}

std::optional<std::string> why_no_reset(const Host& host, const rdma::PciAddress& card) {
    const std::string tool = reset_tool(host);
    if (!host.tools.has(tool)) return tool + " is not installed";
    const Output levels = host.tools.run({{tool, "-d", card.text(), "query"}});
    if (!levels.ok()) return tool_errors(levels);
    if (!supports_pci_reset(levels.out)) return "it does not support a PCI reset";
    if (takes_hot_reset(levels.out)) return "that takes a hot reset of its PCI bus, which may have disks or GPUs on it";
    return std::nullopt;
}

std::optional<std::string> reset_card(const Host& host, const rdma::PciAddress& card) {
    if (auto reason = why_no_reset(host, card)) return reason;
    // Always with a level: the default can be 4, which reboots the host.
    const Output output =
        run_detached(host, cat("reset-", card),
                     {{reset_tool(host), "-d", card.text(), "-y", "-l", "3", "reset"}, std::chrono::minutes(15)});
    return output.ok() ? std::nullopt : std::optional(tool_errors(output));
}

}  // namespace ibkit::firmware
