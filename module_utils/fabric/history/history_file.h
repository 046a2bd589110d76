#pragma once

#include "ansible/task.h"
#include "fabric/history/history.h"

namespace ibkit::fabric {

// The history on disk. Other scans wait from when this is made until it ends, so that they count in their order.
class HistoryFile {
  public:
    // Throws if `path` is no regular file, or cannot be locked. Check mode neither locks nor writes.
    HistoryFile(Task& task, std::string path);

    // Empty if the file must be left alone. One that is damaged is set aside, and gives a new history.
    std::optional<History> read();
    // Also lists it in the result's `written`.
    void write(const History& history);
    // Why the links' past is not known, if it is not. The task has a warning of it.
    const std::string& trouble() const { return trouble_; }

  private:
    std::string lock_path() const;
    void set_aside(std::string_view text, std::string_view cause);
    void report(std::string trouble);

    Task& task_;
    const Files& files_;
    std::string path_, trouble_;
    Strings written_;
    Descriptor lock_;
    bool is_usable_ = true, is_ours_ = false;
};

}  // namespace ibkit::fabric
