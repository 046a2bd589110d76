#include "system/services.h"

#include "system/error.h"

namespace ibkit {
namespace {

std::string unit_path(std::string_view unit) { return cat("/etc/systemd/system/", unit); }
std::string boot_link(std::string_view unit) { return cat("/etc/systemd/system/multi-user.target.wants/", unit); }

bool holds(const Host& host, const char* question, const std::string& unit) {
    return host.tools.run({{"systemctl", question, "--quiet", unit}}).ok();
}

}  // namespace

bool systemd_is_running(const Files& files) { return files.exists("/run/systemd/system"); }

bool has_unit(const Files& files, std::string_view unit) {
    return files.exists(unit_path(unit)) || files.exists(cat("/usr/lib/systemd/system/", unit)) ||
           files.exists(cat("/lib/systemd/system/", unit));
}

bool unit_is_active(const Host& host, const std::string& unit) { return holds(host, "is-active", unit); }
bool unit_is_enabled(const Host& host, const std::string& unit) { return holds(host, "is-enabled", unit); }

void reload_systemd(const Host& host) {
    if (systemd_is_running(host.files)) host.tools.check({{"systemctl", "daemon-reload"}});
}

void plan_own_copy(Plan& plan, const Files& files, const std::string& path) {
    const auto program = files.read("/proc/self/exe");
    if (!program) throw Error("/proc is not mounted, so the module cannot install itself for the next boot. Mount it.");
    plan.write_file(files, path, *program, 0755);
}

void plan_boot_unit(Plan& plan, const Host& host, const std::string& unit, const std::string& content) {
    if (!plan.write_file(host.files, unit_path(unit), content) && host.files.link_name(boot_link(unit))) return;
    plan.add({cat("enable ", unit), unit, "not loaded\n", "starts at boot\n", [&host, unit] {
                  host.files.symlink(unit_path(unit), boot_link(unit));
                  reload_systemd(host);
              }});
}

void plan_no_boot_unit(Plan& plan, const Host& host, const std::string& unit) {
    if (!host.files.exists(unit_path(unit))) return;
    plan.add({cat("remove ", unit), unit, "starts at boot\n", "", [&host, unit] {
                  host.files.remove(boot_link(unit));
                  host.files.remove(unit_path(unit));
                  reload_systemd(host);
              }});
}

}  // namespace ibkit
