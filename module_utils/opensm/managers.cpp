#include "opensm/managers.h"

#include <thread>

#include "fabric/vocabulary.h"
#include "opensm/fabrics.h"
#include "opensm/installation.h"
#include "rdma/kernel_modules.h"
#include "system/download.h"
#include "system/error.h"
#include "system/services.h"
#include "system/wait.h"

namespace ibkit::opensm {
namespace {

constexpr std::chrono::seconds kHandoverTime{30};

Json describe_master(const SeenManager& master, bool is_ours) {
    return {{"guid", master.guid.text()},
            {"priority", master.priority},
            {"description", master.description},
            {"ours", is_ours}};
}

class Managers {
  public:
    Managers(Task& task, const Settings& settings, const Supervision& supervision)
        : task_(task),
          supervision_(supervision),
          setup_(task.host, settings),
          ours_(supervision.peers.value_or(std::vector<Guid>())) {
        const Files& files = task.host.files;
        prepare_ports(task, settings);
        setup_.devices = rdma::read_devices(files, settings.exclude);
        asks_ = supervision.verify != Verify::never && (!task.check_mode || rdma::has_mad_driver(files));
        former_m_key_ =
            number_of(parse_options_file(files.read(setup_.layout.options_path()).value_or("")), "m_key").value_or(0);
        choose(settings);
        for (const auto& port : cluster_ports(setup_.devices)) ours_.push_back(port.guid);
        if (setup_.configured_port) ours_.push_back(*setup_.configured_port);
        for (const auto& instance : setup_.instances) {
            logs_.emplace_back(files, instance);
            former_options_.push_back(parse_options_file(files.read(instance.options_path).value_or("")));
        }
        task.result["faults"] = Json::array();
        task.result["version"] = setup_.build.version();
        task.result["layout"] = name_of(setup_.layout.packager);
        task.result["partitions_checksum"] = cache_name(setup_.partitions_text);
        describe();
    }

    void run() {
        const Host& host = task_.host;
        const bool has_work = !plan_managers(host, setup_).steps.empty();
        if (asks_ && has_work) look_before_changing();
        task_.converge([&] { return plan_managers(host, setup_); });
        if (asks_ && !(has_work && task_.check_mode)) verify();
    }

  private:
    uint64_t m_key() const { return number_of(setup_.options, "m_key").value_or(0); }

    fabric::PortChoice from(const LocalPort& port) const { return {{}, {}, port.guid, exclude_, task_.check_mode}; }

    void choose(const Settings& settings) {
        exclude_ = settings.exclude;
        const auto ports = cluster_ports(setup_.devices);
        if (!asks_ && supervision_.verify != Verify::never && !setup_.ports_are_named &&
            std::ranges::count_if(ports, &LocalPort::has_link) > 1) {
            throw MissingTool("Without ib_umad, there is no telling which fabrics the ports are on.");
        }
        // Our key goes onto a fabric that may be a stranger's only if that does not answer without one.
        const Look look = [this](const LocalPort& port, bool is_configured) {
            return is_configured ? look_from(from(port), m_key(), former_m_key_) : look_from(from(port), 0, m_key());
        };
        choice_ = choose_fabrics(task_.host, setup_, settings, supervision_, asks_ ? look : Look());
        setup_.serve(choice_.served);
        for (const auto& warning : choice_.warnings) task_.warn(warning);
        Json& left_alone = task_.result["left_alone"] = Json::array();
        for (const auto& [port, master] : choice_.left_alone) {
            left_alone.push_back({{"guid", port.guid.text()},
                                  {"device", port.device},
                                  {"port", port.port.number},
                                  {"master", master ? describe_master(*master, false) : Json()}});
        }
    }

    // Nobody asked for this port, so its cable must not keep the other fabrics from their managers.
    bool is_idle(size_t index) const {
        return index > 0 && !setup_.ports_are_named && !setup_.instances[index].port.has_link();
    }

    // The fabric keeps the former key until its master has the new one.
    View look(size_t index) const {
        if (is_idle(index)) return View({});
        const OptionValues& former = former_options_[index];
        return look_from(from(setup_.instances[index].port), m_key(),
                         former.empty() ? former_m_key_ : number_of(former, "m_key").value_or(0));
    }

    bool returns_as_it_was(size_t index) const {
        const Instance& instance = setup_.instances[index];
        const OptionValues& present = former_options_[index];
        const auto has_our_files = [&](const std::string& unit) { return is_managed(task_.host.files, unit); };
        return std::ranges::any_of(setup_.units_of(instance), has_our_files) &&
               number_of(present, "guid") == instance.port.guid.value &&
               number_of(present, "sm_priority") == instance.priority();
    }

    void look_before_changing() {
        while (views_.size() < setup_.instances.size()) views_.push_back(look(views_.size()));
        describe();
        check_ports_are_free(task_.host, setup_, views_);
        check_no_fabric_is_orphaned(task_.host, setup_, views_, choice_.managed_by_others);
        for (size_t index = 0; index < views_.size(); ++index) {
            // Without peers, the standby that stood in for this manager cannot be told from a stranger.
            const bool may_take_over = supervision_.allow_takeover || (returns_as_it_was(index) && !supervision_.peers);
            if (!may_take_over) check_no_takeover(setup_.instances[index], views_[index], ours_);
        }
    }

    bool was_refreshed(const Instance& instance) const {
        const auto changes = task_.result["changes"].get<Strings>();
        for (const auto& unit : setup_.units_of(instance)) {
            for (const char* verb : {"start ", "restart ", "reload "}) {
                if (has_item(changes, verb + unit)) return true;
            }
        }
        return false;
    }

    std::optional<std::string> running_unit(const Instance& instance) const {
        for (const auto& process : read_processes(task_.host.files)) {
            if (has_item(setup_.units_of(instance), process.unit)) return process.unit;
        }
        return std::nullopt;
    }

    bool is_master(size_t index) const {
        return views_[index].master() != nullptr && views_[index].master()->guid == setup_.instances[index].port.guid;
    }

    bool is_still_sweeping(size_t index) const {
        return is_master(index) && was_refreshed(setup_.instances[index]) && !logs_[index].has_new_sweep();
    }

    // A reloaded standby tells the master of its higher priority in one trap, which can be lost. Its start announces it
    // anew, and costs the fabric nothing.
    void restart_if_overlooked(const Instance& instance, const View& view) {
        const SeenManager* awaited = awaited_master(view);
        const std::string change = cat("restart ", instance.unit, ", which the master has overlooked");
        if (awaited == nullptr || awaited->guid != instance.port.guid || !was_refreshed(instance) ||
            has_item(task_.result["changes"].get<Strings>(), change)) {
            return;
        }
        task_.result["changes"].push_back(change);
        if (const auto unit = running_unit(instance); unit && *unit != instance.unit)
            task_.host.tools.check({{"systemctl", "stop", *unit}});
        task_.host.tools.check({{"systemctl", "restart", instance.unit}});
    }

    // Gives the fault that is left when the time is up.
    std::optional<std::string> await(size_t index) {
        const Instance& instance = setup_.instances[index];
        const auto is_running = [&] { return running_unit(instance).has_value(); };
        std::optional<std::string> fault;
        const auto handover_is_due = std::chrono::steady_clock::now() + kHandoverTime;
        wait_until(supervision_.timeout, [&] {
            const auto started = std::chrono::steady_clock::now();
            const View& view = views_[index] = look(index);
            fault = fault_of(instance, view);
            if (!fault && awaited_master(view) == nullptr && !is_still_sweeping(index)) return true;
            if (!wait_until(std::chrono::seconds(1), is_running)) {  // A daemon changes its PID as it starts.
                fault = "it has ended";
                return true;
            }
            if (supervision_.timeout.count() == 0) return true;
            if (!fault && started > handover_is_due) restart_if_overlooked(instance, view);
            // The manager needs the fabric more than we do.
            std::this_thread::sleep_for(std::chrono::milliseconds(100) +
                                        2 * (std::chrono::steady_clock::now() - started));
            return false;
        });
        describe();
        return fault;
    }

    void report_fault(const std::string& fault) {
        if (supervision_.verify == Verify::strict) throw Error(fault);
        task_.result["faults"].push_back(fault);
    }

    void verify() {
        views_.resize(setup_.instances.size(), View({}));
        for (size_t index = 0; index < views_.size(); ++index) {
            const Instance& instance = setup_.instances[index];
            if (is_idle(index)) {
                task_.warn(cat("OpenSM on ", instance.port, " waits for that port's link."));
                continue;
            }
            if (const auto fault = await(index)) {
                report_fault(cat("OpenSM on ", instance.port, " is not at work: ", *fault, ". See ",
                                 instance.options.at("log_file"), "."));
                continue;
            }
            const SeenManager& master = *views_[index].master();
            if (const SeenManager* awaited = awaited_master(views_[index])) {
                task_.warn(cat(master, " has not yet handed the fabric over to ", *awaited, "."));
            }
            if (is_still_sweeping(index)) {
                task_.warn(cat("OpenSM on ", instance.port, " has not finished a sweep without errors yet. See ",
                               instance.options.at("log_file"), "."));
            }
            warn_of_fallback(index);
            if (is_ours(master)) continue;
            const std::string news = cat("OpenSM on ", instance.port, " is only a standby: the master is ", master);
            if (supervision_.peers) {
                report_fault(news +
                             ", which is none of yours. Turn that one off, or give yours a higher priority and allow a "
                             "takeover.");
            } else {
                task_.warn(news + ".");
            }
        }
    }

    void warn_of_fallback(size_t index) {
        const Instance& instance = setup_.instances[index];
        if (!is_master(index) || !has_value(instance.options, "routing_engine")) return;
        const std::string first = setup_.build.routing_engine(instance.options);
        if (const auto used = logs_[index].routing_engine(); used && used != first) {
            task_.warn(cat("The routing engine ", first, " could not route the fabric at ", instance.port,
                           ", so OpenSM fell back to ", *used,
                           ". Check root_guids (infiniband_opensm_root_guids in the ",
                           "role) and the cabling, and see ", instance.options.at("log_file"), "."));
        }
    }

    bool is_ours(const SeenManager& manager) const { return has_item(ours_, manager.guid); }

    void describe() {
        Json& all = task_.result["instances"] = Json::array();
        for (const auto& instance : setup_.instances) {
            const size_t index = all.size();
            Json& entry = all.emplace_back(Json{{"guid", instance.port.guid.text()},
                                                {"device", instance.port.device},
                                                {"port", instance.port.port.number},
                                                {"unit", instance.unit},
                                                {"priority", instance.priority()},
                                                {"subnet_prefix", instance.options.at("subnet_prefix")},
                                                {"prefix_is_settled", instance.prefix_is_settled},
                                                {"peer_ports", nullptr},
                                                {"state", nullptr},
                                                {"routing_engine", setup_.build.routing_engine(instance.options)},
                                                {"master", nullptr}});
            if (index >= views_.size()) continue;
            if (const SeenManager* own = views_[index].manager_at(instance.port.guid))
                entry["state"] = ibkit::name_of(own->state);
            if (const auto used = is_master(index) ? logs_[index].routing_engine() : std::nullopt)
                entry["routing_engine"] = *used;
            if (const SeenManager* master = views_[index].master())
                entry["master"] = describe_master(*master, is_ours(*master));
            Json& peer_ports = entry["peer_ports"] = Json::array();
            for (const Guid peer : supervision_.peers.value_or(std::vector<Guid>())) {
                if (has_item(views_[index].cabled_ports, peer)) peer_ports.push_back(peer.text());
            }
        }
    }

    Task& task_;
    Strings exclude_;
    const Supervision& supervision_;
    Setup setup_;
    Choice choice_;
    bool asks_ = false;
    uint64_t former_m_key_ = 0;
    std::vector<Guid> ours_;
    std::vector<OptionValues> former_options_;
    std::vector<Log> logs_;
    std::vector<View> views_;
};

}  // namespace

void run_managers(Task& task, const Settings& settings, const Supervision& supervision) {
    Managers(task, settings, supervision).run();
}

}  // namespace ibkit::opensm
