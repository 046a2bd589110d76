#include "host_checks/host_check.h"
#include "system/error.h"
#include "system/services.h"

namespace ibkit::host_checks {
namespace {
constexpr uint64_t kKibibyte = 1024;
constexpr uint64_t kKernelDefaultBytes = 64 * kKibibyte;  // before Linux 5.16; more since

// The soft limit in the text of /proc/PID/limits, which is the one that a program meets.
std::optional<uint64_t> locked_memory_limit(const std::string& limits) {
    for (const auto& line : lines(limits)) {
        const Strings parts = words(line);
        if (!line.starts_with("Max locked memory") || parts.size() < 4) continue;
        return parts[3] == "unlimited" ? kUnlimited : parse_integer<uint64_t>(parts[3]);
    }
    return std::nullopt;
}

uint64_t memory_bytes(const Files& files) {
    const Strings parts = words(files.attribute("/proc/meminfo").value_or(""));
    const auto total = parts.size() > 1 && parts[0] == "MemTotal:" ? parse_integer<uint64_t>(parts[1]) : std::nullopt;
    return total ? *total * kKibibyte : kUnlimited;
}

// Of a unit, or of systemd itself.
std::string systemd_property(const Host& host, const std::string& name, const std::string& unit = "") {
    if (!systemd_is_running(host.files) || !host.tools.has("systemctl")) return "";
    Strings argv{"systemctl", "show", "--property=" + name};
    if (!unit.empty()) argv.push_back(unit);
    return trim(split(host.tools.run({argv}).out, '=').back());
}

// A login starts with the limit that sshd got from systemd, not with ours, which may be meant for root alone.
Output open_session(const Host& host, const std::string& user) {
    const std::string inherited = systemd_property(host, "DefaultLimitMEMLOCK");
    const std::string start =
        inherited == "infinity" ? "unlimited" : cat(parse_integer<uint64_t>(inherited).value_or(kKernelDefaultBytes));
    return host.tools.run({{"prlimit", "--memlock=" + start, "runuser", "-u", user, "--", "cat", "/proc/self/limits"}});
}

}  // namespace

uint64_t parse_memory_lock(const std::string& option) {
    if (has_item({"unlimited", "infinity"}, lower(option))) return kUnlimited;
    const auto kibibytes = parse_integer<uint64_t>(option);
    if (!kibibytes || *kibibytes > kUnlimited / kKibibyte)
        throw Error("memlock is '", option, "', but must be unlimited or a number of KiB.");
    return *kibibytes * kKibibyte;
}

void check_registration(HostReport& report, const PortChoice& choice,
                        const std::function<rdma::Registration(const std::string&)>& attempt) {
    using Outcome = rdma::Registration::Outcome;
    constexpr const char* kCheck = "memory_registration";
    for (const rdma::Device* device : choice.devices()) {
        const auto [outcome, error] = attempt(device->name);
        if (outcome == Outcome::no_library) {
            report.leave_out(kCheck, "libibverbs is not installed.");
            return report.add(kCheck, Severity::warning,
                              "libibverbs is not installed, so only the kernel can use RDMA. ",
                              "For MPI and other programs, install it with its providers.");
        }
        const HostPort at{.device = device->name};
        if (outcome == Outcome::not_listed) {
            report.add_at(at, kCheck, Severity::error, "libibverbs does not find ", *device,
                          ". Load ib_uverbs, and install ",
                          "the providers (ibverbs-providers on Debian and Ubuntu) of the same stack as libibverbs.");
        } else if (outcome == Outcome::cannot_open) {
            report.add_at(at, kCheck, Severity::error, "libibverbs cannot open ", *device, ": ", std::strerror(error),
                          ". Check the files in /dev/infiniband, and that the driver and libibverbs are of one stack.");
        } else if (outcome == Outcome::refused) {
            report.add_at(
                at, kCheck, Severity::error, "Memory cannot be registered with ", *device, ": ", std::strerror(error),
                error == ENOMEM || error == EPERM ? ". Raise the memory lock limit (ulimit -l)."
                                                  : ". Look for the driver's errors in the kernel's log (dmesg).");
        }
    }
}

void check_memory_lock(HostReport& report, const Host& host, const MemoryLockWish& wish) {
    constexpr const char* kCheck = "memory_lock";
    const uint64_t least = wish.least_bytes.value_or(memory_bytes(host.files));
    const auto judge = [&](uint64_t limit, const std::string& whose, const std::string& cure) {
        if (limit >= least) return;
        report.add(kCheck, wish.least_bytes ? Severity::error : Severity::warning, whose, " may lock only ",
                   limit / kKibibyte, " KiB, so jobs will fail to register their memory. ", cure);
    };

    if (host.tools.has("prlimit") && host.tools.has("runuser")) {
        const Output session = open_session(host, wish.user);
        if (const auto limit = locked_memory_limit(session.out)) {
            judge(*limit, "A login of " + wish.user, "Raise memlock in /etc/security/limits.d, as ib_tuning does.");
        } else {
            report.leave_out(kCheck, "No session of ", wish.user, " could be opened: ", session.error_summary());
        }
    } else {
        report.leave_out(kCheck, "The limit of logins is read with prlimit and runuser, which are not both installed.");
    }

    // A service keeps the limit that it was started with, whatever its unit says by now.
    for (const auto& service : wish.services) {
        const int process = parse_integer<int>(systemd_property(host, "MainPID", service)).value_or(0);
        if (process == 0) continue;
        if (const auto limit =
                locked_memory_limit(host.files.attribute(cat("/proc/", process, "/limits")).value_or(""))) {
            judge(*limit, "The service " + service, "Set its LimitMEMLOCK=infinity if need be, and restart it.");
        } else {
            report.leave_out(kCheck, "The limit of the service ", service, " cannot be read.");
        }
    }
}

}  // namespace ibkit::host_checks
