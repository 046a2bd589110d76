#include <algorithm>
#include <csignal>

#include "opensm/opensm.h"
#include "system/error.h"
#include "system/services.h"
#include "system/stored_format.h"
#include "system/wait.h"

namespace ibkit::opensm {
namespace {

constexpr const char* kUnits = "/etc/systemd/system";
constexpr const char* kDebianSettings = "/etc/default/opensm";
constexpr const char* kRhelSettings = "/etc/sysconfig/opensm";
constexpr const char* kBootModules = "/etc/modules-load.d/ibkit-opensm.conf";

std::string hold_path(const std::string& service) { return cat(kUnits, "/", service, ".d/ibkit-hold.conf"); }
std::string drop_in_path(const std::string& unit) { return cat(kUnits, "/", unit, ".d/ibkit.conf"); }

void systemctl(const Host& host, Strings arguments) {
    arguments.insert(arguments.begin(), "systemctl");
    host.tools.check({arguments});
}

std::vector<int> pids_of(const std::vector<Process>& processes, const std::string& unit) {
    std::vector<int> pids;
    for (const auto& process : processes) {
        if (process.unit == unit) pids.push_back(process.pid);
    }
    return pids;
}

// What a unit is owed is noted before its files change, so that the next run finishes a killed one. A reboot pays it.
class Debt {
  public:
    Debt(const Host& host, const std::string& unit)
        : files_(host.files), path_(cat(host.run_folder, "/opensm-owed/", unit)) {}

    Refresh read() const {
        const auto text = files_.read(path_);
        refuse_later_format(path_, text.value_or(""), "format ");
        return !text ? Refresh::none : (*text == kReload ? Refresh::reload : Refresh::restart);
    }
    void raise(Refresh owed) const {
        if (owed > read()) files_.replace(path_, owed == Refresh::reload ? kReload : kRestart);
    }
    void clear() const { files_.remove(path_); }

  private:
    static constexpr std::string_view kReload = "format 1: reload\n", kRestart = "format 1: restart\n";
    const Files& files_;
    std::string path_;
};

std::string drop_in(const Setup& setup, const Instance& instance) {
    std::string text = cat(kManagedHeader, "[Service]\n");
    if (instance.unit != setup.layout.service) {
        // It ends if its port is not there yet, as can happen at boot.
        text += cat("ExecStart=\nExecStart=/usr/sbin/opensm --config ", instance.options_path, " --guid ",
                    instance.port.guid, "\nRestart=on-failure\nRestartSec=30\n");
    }
    if (instance.port.guid != setup.instances.front().port.guid) {
        const std::string own = cat("opensm/", instance.port.guid);
        text += cat("CacheDirectory=", own, "\nEnvironment=OSM_CACHE_DIR=/var/cache/", own, " OSM_TMP_DIR=/var/cache/",
                    own, "\n");
    }
    if (has_secrets(render_options(instance.options)))
        text += "# OpenSM prints its keys when it reads them.\nLogLevelMax=notice\n";
    return text;
}

std::string own_unit(const Instance& instance) {
    return cat(kManagedHeader, "[Unit]\nDescription=OpenSM on ", instance.port.guid,
               "\nAfter=openibd.service rdma-hw.target\n\n[Install]\nWantedBy=multi-user.target\n");
}

void plan_retirement(Plan& plan, const Host& host, const std::string& unit, bool running) {
    const bool own = unit.starts_with(kOwnUnitPrefix);
    const bool starts_at_boot = !unit.starts_with("opensm@") && unit_is_enabled(host, unit);
    if (!running && !starts_at_boot && !is_managed(host.files, unit)) return;
    plan.add(
        {cat("stop ", unit), unit, running ? "running\n" : "configured\n", "off\n", [&host, unit, own, starts_at_boot] {
             if (starts_at_boot) systemctl(host, {"disable", unit});
             host.tools.run({{"systemctl", "stop", unit}});  // fails if the unit went with its package
             if (own) host.files.remove(cat(kUnits, "/", unit));
             host.files.remove(drop_in_path(unit));
             forget_smi_at_start(host.files, unit);
             Debt(host, unit).clear();
             systemctl(host, {"daemon-reload"});
         }});
}

void plan_retirements(Plan& plan, const Host& host, const std::vector<Process>& processes, Strings candidates,
                      const Strings& wanted) {
    for (const auto& process : processes) add_once(candidates, process.unit);
    for (const auto& name : host.files.list(kUnits)) {
        if ((name.starts_with("opensm@0x") || name.starts_with(kOwnUnitPrefix)) && name.ends_with(".service.d")) {
            add_once(candidates, name.substr(0, name.size() - 2));
        }
    }
    for (const auto& unit : candidates) {
        if (!has_item(wanted, unit)) plan_retirement(plan, host, unit, !pids_of(processes, unit).empty());
    }
}

class Planner {
  public:
    Planner(const Host& host, const Setup& setup)
        : host_(host),
          files_(host.files),
          setup_(setup),
          processes_(read_processes(host.files)),
          service_carries_on_(service_runs_the_first()) {}

    Plan plan() {
        plan_.warnings = setup_.warnings;
        Strings wanted;
        for (const auto& instance : setup_.instances) wanted.push_back(instance.unit);
        if (!has_own_units() || service_carries_on_ || service_has_ended()) wanted.push_back(setup_.layout.service);
        plan_retirements(plan_, host_, processes_, {setup_.layout.service}, wanted);

        plan_private_cache();
        const size_t first_write = plan_.steps.size();
        const Refresh shared = std::max(plan_shared_files(), plan_port_list());
        std::vector<std::pair<Debt, Refresh>> debts;
        for (const auto& instance : setup_.instances) {
            const Debt debt(host_, instance.unit);
            debts.emplace_back(debt, std::max({debt.read(), Debt(host_, running_unit(instance)).read(), shared,
                                               plan_files_of(instance)}));
        }
        if (first_write < plan_.steps.size()) {
            plan_.steps[first_write].begin_with([debts] {
                for (const auto& [debt, owed] : debts) debt.raise(owed);
            });
        }
        plan_smi_devices();
        plan_boot();
        for (size_t index = 0; index < debts.size(); ++index)
            plan_service(setup_.instances[index], debts[index].second);
        plan_debian_service();
        return std::move(plan_);
    }

  private:
    bool has_own_units() const { return setup_.layout.uses_own_units(setup_.instances.size()); }
    bool is_debian() const { return setup_.layout.packager == Packager::debian; }
    OptionValues present_options(const Instance& instance) const {
        return parse_options_file(files_.read(instance.options_path).value_or(""));
    }

    // When a host gets a further fabric, its first OpenSM changes over from the package's service to a unit of ours.
    // That is not worth a restart, so the service carries on until the next one, or the next boot.
    bool service_runs_the_first() const {
        const Instance& first = setup_.instances.front();
        return has_own_units() && is_managed(files_, setup_.layout.service) &&
               setup_.configured_port == first.port.guid && !pids_of(processes_, setup_.layout.service).empty() &&
               pids_of(processes_, first.unit).empty();
    }
    bool service_has_ended() const {
        const std::string& unit = setup_.layout.service;
        return pids_of(processes_, unit).empty() && !unit_is_enabled(host_, unit) && !unit_is_active(host_, unit);
    }
    std::string running_unit(const Instance& instance) const {
        return service_carries_on_ ? setup_.units_of(instance).back() : instance.unit;
    }

    // The first file that we replace may be someone's work.
    bool replace_keeping_original(const std::string& path, const std::string& text, std::optional<mode_t> mode = {}) {
        const auto old = files_.read(path);
        const std::string copy = path + ".before-ibkit";
        if (old && *old != text && !old->starts_with(kManagedHeader) && !files_.exists(copy)) {
            plan_.add({cat("keep ", copy), copy, "", cat("a copy of ", path, "\n"),
                       [&files = files_, copy, old] { files.replace(copy, *old, 0600); }});
        }
        return plan_.write_file(files_, path, text, mode);
    }

    bool partitions_need_restart() const {
        const auto text = files_.read(setup_.partitions_path);
        try {
            return alters_existing_groups(text ? parse_partitions(*text, "").partitions : with_default_rule({}),
                                          setup_.partitions);
        } catch (const Error&) {
            return true;  // There is no telling which groups it has made.
        }
    }

    // OpenSM writes each port's M_Key to guid2mkey there, for all to read.
    void plan_private_cache() {
        constexpr const char* kCache = "/var/cache/opensm";
        const auto has_key = [](const Instance& instance) {
            return number_of(instance.options, "m_key").value_or(0) != 0;
        };
        const auto status = files_.status(kCache);
        if (std::ranges::none_of(setup_.instances, has_key) || (status && (status->st_mode & 077) == 0)) return;
        plan_.add({cat("close ", kCache, " to other users"), kCache, "open\n", "for root only\n", [&files = files_] {
                       files.make_folder(kCache, 0700);
                       if (::chmod(files.outside(kCache).c_str(), 0700) != 0) throw_errno("close", kCache);
                   }});
    }

    Refresh plan_shared_files() {
        Refresh needed = Refresh::none;
        if (!setup_.roots_text.empty() && plan_.write_file(files_, setup_.roots_path, setup_.roots_text))
            needed = Refresh::reload;
        if (replace_keeping_original(setup_.partitions_path, setup_.partitions_text)) {
            needed = partitions_need_restart() ? Refresh::restart : Refresh::reload;
        }
        return needed;
    }

    Refresh plan_port_list() {
        if (is_debian()) {
            Strings guids;
            for (const auto& instance : setup_.instances) guids.push_back(instance.port.guid.text());
            plan_.write_file(
                files_, kDebianSettings,
                with_assignments(files_.read(kDebianSettings).value_or(""), {{"PORTS", join(guids, " ")}}));
        }
        if (setup_.layout.packager != Packager::rhel || has_own_units()) return Refresh::none;
        // Each of these would win over opensm.conf.
        for (const auto& name : files_.list(setup_.layout.folder)) {
            constexpr std::string_view kStem = "opensm.conf.";
            if (name.starts_with(kStem) && std::isdigit(static_cast<unsigned char>(name[kStem.size()])) != 0) {
                throw Error(setup_.layout.folder, "/", name,
                            " starts an OpenSM of its own. Move it away, and list its port in guid.");
            }
        }
        const auto text = files_.read(kRhelSettings);
        const bool changed =
            text && plan_.write_file(files_, kRhelSettings, with_assignments(*text, {{"GUIDS", ""}, {"PRIORITY", ""}}));
        return changed ? Refresh::restart : Refresh::none;
    }

    Refresh plan_files_of(const Instance& instance) {
        Refresh needed = setup_.build.refresh_for(present_options(instance), instance.options);
        const std::string text = render_options(instance.options) + instance.note;
        if (replace_keeping_original(instance.options_path, text, has_secrets(text) ? 0600 : 0644)) {
            Step& step = plan_.steps.back();
            step.before = without_secrets(step.before);
            step.after = without_secrets(step.after);
            if (step.before == step.after) step.after += "# A key, or the file's mode, is new.\n";
        }
        bool unit_is_new =
            has_own_units() && plan_.write_file(files_, cat(kUnits, "/", instance.unit), own_unit(instance));
        unit_is_new |= plan_.write_file(files_, drop_in_path(instance.unit), drop_in(setup_, instance));
        if (running_unit(instance) != instance.unit) {
            Instance running = instance;
            running.unit = running_unit(instance);
            unit_is_new = files_.read(drop_in_path(running.unit)) != drop_in(setup_, running);
        }
        return unit_is_new ? Refresh::restart : needed;
    }

    void plan_smi_devices() {
        const bool has_planes = std::ranges::any_of(setup_.instances, &LocalPort::has_planes, &Instance::port);
        if (has_planes) plan_own_copy(plan_, files_, kOwnCopy);
        for (const auto& instance : setup_.instances) plan_smi_at_start(plan_, files_, instance.unit, instance.port);
        if (!has_planes) plan_.remove_file(files_, kOwnCopy);
    }

    void plan_enabled(const std::string& unit) {
        // Debian's is wanted only by network-online.target, which a host need not ever reach.
        const bool linked = !is_debian() || files_.exists(cat(kUnits, "/multi-user.target.wants/", unit));
        if (linked && unit_is_enabled(host_, unit)) return;
        plan_.add({cat("enable ", unit), unit, "disabled\n", "starts at boot\n", [&host = host_, unit, linked] {
                       systemctl(host, {"enable", unit});
                       if (!linked) systemctl(host, {"add-wants", "multi-user.target", unit});
                   }});
    }

    void plan_boot() {
        plan_.write_file(files_, kBootModules, cat(kManagedHeader, "ib_umad\n"));
        for (const auto& service : kPackageServices) plan_.remove_file(files_, hold_path(service));
        if (!has_own_units()) {
            plan_enabled(setup_.layout.service);
            return;
        }
        for (const auto& instance : setup_.instances) plan_enabled(instance.unit);
        const std::string& service = setup_.layout.service;
        if (!service_carries_on_ || !unit_is_enabled(host_, service)) return;
        plan_.add({cat("disable ", service), service, "starts at boot\n", "disabled\n", [&host = host_, service] {
                       systemctl(host, {"disable", service});
                   }});
    }

    void plan_service(const Instance& instance, Refresh owed) {
        const std::string unit = owed == Refresh::restart ? instance.unit : running_unit(instance);
        if (unit != running_unit(instance)) plan_retirement(plan_, host_, running_unit(instance), true);
        const std::vector<int> pids = pids_of(processes_, unit);
        if (pids.empty() || owed == Refresh::restart) {
            plan_.add({cat(pids.empty() ? "start " : "restart ", unit), unit,
                       pids.empty() ? "not running\n" : "running with other settings\n", "running\n",
                       [&host = host_, unit, pids] {
                           systemctl(host, {"daemon-reload"});
                           host.tools.run({{"systemctl", "reset-failed", unit}});  // lifts the limit on starts
                           systemctl(host, {"restart", unit});
                           const auto runs_anew = [&] {
                               const std::vector<int> now = pids_of(read_processes(host.files), unit);
                               return !now.empty() && now != pids;
                           };
                           if (!wait_until(std::chrono::seconds(10), runs_anew)) {
                               throw Error(unit, " does not keep a new OpenSM running. See 'systemctl status ", unit,
                                           "' and /var/log/opensm*.log.");
                           }
                           Debt(host, unit).clear();
                       }});
        } else if (owed == Refresh::reload) {
            // Not through systemd: Debian's unit cannot reload, and RHEL's holds shells that the signal would end.
            plan_.add({cat("reload ", unit), unit, "running with other settings\n", "running\n",
                       [&host = host_, unit, own = instance.unit, pids] {
                           for (const int pid : pids) {
                               if (::kill(pid, SIGHUP) != 0) throw_errno("signal", unit);
                           }
                           Debt(host, unit).clear();
                           Debt(host, own).clear();
                       }});
        }
    }

    // It only starts the ports' units, but operators ask it for the state.
    void plan_debian_service() {
        const std::string& unit = setup_.layout.service;
        if (!is_debian() || unit_is_active(host_, unit)) return;
        plan_.add({cat("start ", unit), unit, "inactive\n", "active\n", [&host = host_, unit] {
                       systemctl(host, {"start", unit});
                   }});
    }

    const Host& host_;
    const Files& files_;
    const Setup& setup_;
    std::vector<Process> processes_;
    bool service_carries_on_;
    Plan plan_;
};

}  // namespace

void plan_hold(Plan& plan, const Host& host) {
    const std::string text =
        cat(kManagedHeader, "# Until ib_opensm has configured it.\n[Unit]\nConditionPathExists=!/\n");
    for (const auto& service : kPackageServices) plan.write_file(host.files, hold_path(service), text);
}

bool is_held(const Files& files) { return files.exists(hold_path(kPackageServices.front())); }
bool is_managed(const Files& files, const std::string& unit) { return files.exists(drop_in_path(unit)); }

Plan plan_managers(const Host& host, const Setup& setup) { return Planner(host, setup).plan(); }

Plan plan_no_managers(const Host& host) {
    Plan plan;
    plan_retirements(plan, host, read_processes(host.files), kPackageServices, {});
    plan.remove_file(host.files, kOwnCopy);
    return plan;
}

}  // namespace ibkit::opensm
