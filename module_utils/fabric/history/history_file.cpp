#include "fabric/history/history_file.h"

#include <filesystem>

#include "fabric/history/history_text.h"
#include "system/lock.h"
#include "system/place.h"
#include "system/stored_format.h"
#include "system/wait.h"

namespace ibkit::fabric {
namespace {

constexpr std::chrono::seconds kWaitForOtherScan{900};  // longer than a scan takes with the default limits

bool starts_as_history(std::string_view text) {
    return text.starts_with(kHistoryHeading) || kHistoryHeading.starts_with(text);
}

}  // namespace

HistoryFile::HistoryFile(Task& task, std::string path) : task_(task), files_(task.host.files), path_(std::move(path)) {
    const auto status = files_.status(path_);
    if (status && !S_ISREG(status->st_mode)) throw Error("history is ", path_, ", a device or a pipe. Name a file.");
    is_ours_ = status && files_.exists(lock_path());
    if (status && !is_ours_ && !starts_as_history(files_.read(path_).value_or(""))) {
        is_usable_ = false;
        report(cat(path_, " is not a history that ib_fabric wrote, and is left as it is. Name another file."));
    }
    if (task.check_mode || !is_usable_) return;
    open_place(files_.outside(path_));  // makes its folder, and refuses another user's link
    is_usable_ =
        wait_until(kWaitForOtherScan, [&] { return static_cast<bool>(lock_ = try_lock(files_, lock_path())); });
    if (!is_usable_) report(cat("Another scan holds ", path_, ". The next one will count what this one could not."));
}

// It stays, and so tells that the file beside it is ours, whatever has become of that.
std::string HistoryFile::lock_path() const {
    const std::string file = std::filesystem::weakly_canonical(path_);
    return cat(parent_of(file), "/.", ibkit::name_of(file), ".ibkit-lock");
}

std::optional<History> HistoryFile::read() {
    if (!is_usable_) return std::nullopt;
    const std::string text = files_.read(path_).value_or("");
    try {
        refuse_later_format(path_, text, kHistoryHeading);
    } catch (const Error& error) {
        report(error.what());
        return std::nullopt;
    }
    try {
        if (!text.empty()) return parse_history(text);
        if (is_ours_) throw Error("it is empty");
    } catch (const Error& error) {
        set_aside(text, error.what());
    }
    return History();
}

// By its content, so that copies from several hosts can share a folder. The file stays until a new one replaces it.
void HistoryFile::set_aside(std::string_view text, std::string_view cause) {
    std::string copy = cat(path_, ".damaged-", hex(digest_of(text), 8));
    while (files_.exists(copy) && files_.read(copy) != text) copy += '_';
    const auto status = files_.status(path_);
    if (!task_.check_mode && !files_.exists(copy)) files_.replace(copy, text, status ? status->st_mode & 0666 : 0600);
    written_.push_back(copy);
    report(cat(path_, " is damaged: ", cause, ". It ", task_.check_mode ? "would be" : "is", " set aside as ", copy,
               ", and the history starts anew."));
}

void HistoryFile::write(const History& history) {
    if (!task_.check_mode) files_.replace(path_, render_history(history));
    written_.push_back(path_);
    for (const auto& path : written_) task_.result["written"].push_back(path);
}

void HistoryFile::report(std::string trouble) {
    trouble_ = std::move(trouble);
    task_.warn(trouble_);
}

}  // namespace ibkit::fabric
