#include "firmware/linkx.h"

#include "firmware/flash.h"
#include "firmware/toolset.h"

namespace ibkit::firmware {
namespace {

Command linkx_burn(const Host& host, const std::string& device, CageRange cages, const Strings& what,
                   std::chrono::seconds time_limit) {
    Strings arguments{"-d", device, "--linkx", "--downstream_device_id_start_index", cat(cages.first)};
    arguments.insert(arguments.end(), {"--num_of_downstream_devices", cat(cages.count)});
    arguments.insert(arguments.end(), what.begin(), what.end());
    arguments.emplace_back("burn");
    return flint_command(host, arguments, time_limit);
}

}  // namespace

Command plug_identity_command(const Host& host, const std::string& device, const std::string& port) {
    Command command{{choose_tool(host, "mlxlink", "mstlink"), "-d", device, "-m", "--json"}};
    if (!port.empty()) command.argv.insert(command.argv.end(), {"-p", port});
    return command;
}

Command plug_slots_command(const Host& host, const std::string& device, int cage) {
    return flint_command(host, {"-d", device, "--linkx", "--downstream_device_ids", cat(cage), "query"});
}

PlugSlots parse_plug_slots(const Output& output) {
    if (!output.ok()) throw Error(tool_errors(output));
    std::map<std::string, std::string> fields;
    for (const auto& line : lines(output.out)) {
        const auto colon = line.find(':');
        if (colon != std::string::npos) fields.emplace(trim(line.substr(0, colon)), trim(line.substr(colon + 1)));
    }
    const Version a(fields["FW A Version"]), b(fields["FW B Version"]);
    const bool runs_a = contains(fields["Running state is"], "Image A is running");
    const bool runs_b = contains(fields["Running state is"], "Image B is running");
    if (runs_a == runs_b || a.numbers().size() != 3 || b.numbers().size() != 3)
        throw Error("The query does not tell which firmware runs.");
    // What a transfer that broke off has left must not be taken for an image.
    if (contains(fields["Running state is"], "is erased")) return {runs_a ? a : b, Version("0.0.0")};
    return runs_a ? PlugSlots{a, b} : PlugSlots{b, a};
}

Command plug_transfer_command(const Host& host, const std::string& device, CageRange cages, const std::string& image,
                              std::chrono::seconds time_limit_of_each) {
    return linkx_burn(host, device, cages, {"--download_transfer", "-i", host.files.outside(image)},
                      time_limit_of_each * cages.count);
}

Command plug_activation_command(const Host& host, const std::string& device, CageRange cages,
                                std::chrono::seconds time_limit) {
    // The delay lets the answer out, which may have to take the very link that drops.
    return linkx_burn(host, device, cages, {"--activate", "--activate_delay_sec", "5"}, time_limit);
}

}  // namespace ibkit::firmware
