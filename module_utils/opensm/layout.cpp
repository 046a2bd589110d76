#include "opensm/layout.h"

#include <algorithm>
#include <array>

#include "system/error.h"
#include "system/services.h"

namespace ibkit::opensm {
namespace {

std::optional<std::string> unit_of(const std::string& control_groups) {
    for (const auto& line : lines(control_groups)) {
        const std::string unit = ibkit::name_of(line.substr(line.rfind(':') + 1));
        if (has_item(kPackageServices, unit) || unit.starts_with("opensm@") || unit.starts_with(kOwnUnitPrefix))
            return unit;
    }
    return std::nullopt;
}

}  // namespace

std::string name_of(Packager packager) {
    return std::array{"debian", "rhel", "nvidia"}.at(static_cast<size_t>(packager));
}

std::string Layout::unit_for(rdma::Guid port, size_t port_count) const {
    if (packager == Packager::debian) return cat("opensm@", port, ".service");
    return uses_own_units(port_count) ? cat(kOwnUnitPrefix, port, ".service") : service;
}

Layout read_layout(const Files& files) {
    const auto has_service = [&](const std::string& name) {
        return has_unit(files, name + ".service") || files.exists("/etc/init.d/" + name);
    };
    // The two that leave no file behind when they are replaced come first.
    if (has_unit(files, "opensm@.service")) return {Packager::debian, "/etc/opensm", "opensm.service"};
    if (files.exists("/usr/libexec/opensm-launch")) return {Packager::rhel, "/etc/rdma", "opensm.service"};
    for (const std::string name : {"opensmd", "opensm"}) {
        if (has_service(name)) return {Packager::nvidia, "/etc/opensm", name + ".service"};
    }
    throw Error(
        "OpenSM is installed, but has no service opensm or opensmd. Install the distribution's or NVIDIA's package.");
}

std::optional<std::string> Process::flag(std::string_view letter, std::string_view name) const {
    for (size_t index = 0; index < arguments.size(); ++index) {
        const std::string& word = arguments[index];
        if ((word == letter || word == name) && index + 1 < arguments.size()) return arguments[index + 1];
        if (word.starts_with(cat(name, "="))) return word.substr(name.size() + 1);
        if (word.starts_with(letter)) return word.substr(letter.size());
    }
    return std::nullopt;
}

std::vector<Process> read_processes(const Files& files) {
    std::vector<Process> found;
    for (const auto& name : files.list("/proc")) {
        const auto pid = parse_integer<int>(name);
        if (!pid || files.attribute(cat("/proc/", name, "/comm")) != "opensm") continue;
        const auto unit = unit_of(files.attribute(cat("/proc/", name, "/cgroup")).value_or(""));
        const auto command = files.attribute(cat("/proc/", name, "/cmdline"));  // one that has ended has none
        if (!unit || !command) continue;
        found.push_back({*pid, *unit, split(*command, '\0')});
    }
    return found;
}

std::string with_assignments(std::string_view text, const std::vector<std::pair<std::string, std::string>>& wanted) {
    Strings rows = lines(text);
    for (const auto& [name, value] : wanted) {
        const std::string start = name + "=";
        const std::string row = cat(start, "\"", value, "\"");
        std::erase_if(rows, [&](const std::string& old) {
            return old != row && (trim(old).starts_with(start) || trim(old).starts_with("export " + start));
        });
        if (!value.empty()) add_once(rows, row);
    }
    return rows.empty() ? "" : join(rows, "\n") + "\n";
}

}  // namespace ibkit::opensm
