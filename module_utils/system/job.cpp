#include "system/job.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>

#include <csignal>

#include "system/error.h"
#include "system/lock.h"
#include "system/stored_format.h"
#include "system/wait.h"

namespace ibkit {
namespace {
constexpr std::string_view kStatusFormat = "1";  // the file `status` reads "FORMAT EXIT_STATUS TIMED_OUT"
}

Job::Job(const Host& host, std::string_view name)
    : host_(host), name_(name), folder_(cat(host.run_folder, "/jobs/", name)) {}

void Job::start(const std::function<Output()>& work) const {
    // The supervisor inherits this lock, so "running" is true from here on and cannot outlast the process.
    const Descriptor alive = try_lock(host_.files, file("alive"));
    if (!alive) throw Error("The job ", name_, " is still running. Collect or cancel it first.");
    host_.files.remove(file("status"));

    const pid_t starter = ::fork();
    if (starter < 0) throw_errno("start", name_);
    if (starter == 0) {
        ::setsid();
        end_commands_on_termination();
        const pid_t supervisor = ::fork();
        if (supervisor == 0) supervise(work);
        try {
            if (supervisor > 0) host_.files.replace(file("pid"), cat(supervisor));
        } catch (const std::exception&) {
            ::_exit(1);
        }
        ::_exit(supervisor > 0 ? 0 : 1);
    }
    int status = 0;
    ::waitpid(starter, &status, 0);
    if (status != 0) throw Error("Cannot start the job ", name_, ". Check free memory, and space in ", folder_, ".");
}

void Job::supervise(const std::function<Output()>& work) const {
    // ssh waits for whoever holds its streams.
    const int nothing = ::open("/dev/null", O_RDWR);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(nothing, stream);
    Output output;
    try {
        output = work();
    } catch (const std::exception& error) {
        output = {.status = 1, .err = error.what()};
    }
    try {
        host_.files.replace(file("out"), output.out);
        host_.files.replace(file("err"), output.err);
        host_.files.replace(file("status"), cat(kStatusFormat, " ", output.status, " ", output.timed_out ? 1 : 0));
    } catch (const std::exception&) {
        ::_exit(1);
    }
    ::_exit(0);
}

bool Job::running() const { return host_.files.exists(file("alive")) && !try_lock(host_.files, file("alive")); }

Output Job::collect() const {
    if (const Descriptor alive{::open(host_.files.outside(file("alive")).c_str(), O_RDONLY | O_CLOEXEC)}) {
        wait_until(std::chrono::hours(48), [&] { return ::flock(alive.get(), LOCK_EX | LOCK_NB) == 0; });
    }
    const std::string text = host_.files.read(file("status")).value_or("");
    refuse_later_format(file("status"), text);
    const Strings status = words(text);
    Output output{.status = 1, .err = cat("the job ", name_, " was killed or never started")};
    if (status.size() == 3 && status[0] == kStatusFormat) {
        output = {parse_integer<int>(status[1]).value_or(1), host_.files.read(file("out")).value_or(""),
                  host_.files.read(file("err")).value_or(""), status[2] == "1"};
    }
    host_.files.remove(folder_);
    return output;
}

void Job::cancel() const {
    const auto supervisor = parse_integer<pid_t>(host_.files.attribute(file("pid")).value_or(""));
    if (supervisor && *supervisor > 1 && running()) ::kill(*supervisor, SIGTERM);
    if (!wait_until(std::chrono::seconds(30), [&] { return !running(); })) {
        throw Error("The job ", name_, " does not end. Look at process ", supervisor.value_or(0), ".");
    }
    host_.files.remove(folder_);
}

Output run_detached(const Host& host, std::string_view name, const Command& command) {
    const Job job(host, name);
    job.start([&] { return host.tools.run(command); });
    return job.collect();
}

void check_detached(const Host& host, std::string_view name, const Command& command) {
    const Output output = run_detached(host, name, command);
    if (!output.ok()) throw Error("`", join(command.argv, " "), "` failed (", output.error_summary(), ").");
}

}  // namespace ibkit
