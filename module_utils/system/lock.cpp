#include "system/lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include "system/error.h"
#include "system/wait.h"

namespace ibkit {

Descriptor try_lock(const Files& files, const std::string& path) {
    files.make_folder(parent_of(path), 0700);
    Descriptor file(::open(files.outside(path).c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
    if (!file) throw_errno("lock", path);
    return ::flock(file.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(file) : Descriptor();
}

Descriptor await_lock(const Files& files, const std::string& path, std::string_view subject,
                      std::chrono::seconds timeout) {
    Descriptor lock;
    if (!wait_until(timeout, [&] { return static_cast<bool>(lock = try_lock(files, path)); })) {
        throw Error("Another run has been working on ", subject, " for more than ", timeout.count(), " s (it holds ",
                    path, "). Let it finish, then run the task again.");
    }
    return lock;
}

Descriptor take_lock(const Host& host, std::string_view subject, std::chrono::seconds timeout) {
    return await_lock(host.files, cat(host.run_folder, "/locks/", subject), subject, timeout);
}

}  // namespace ibkit
