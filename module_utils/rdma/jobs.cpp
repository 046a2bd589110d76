#include "rdma/jobs.h"

#include <algorithm>
#include <filesystem>

#include "rdma/kernel_modules.h"

namespace ibkit::rdma {
namespace {

bool is_of_a_user(const Files& files, const std::string& process) {
    for (const auto& line : lines(files.attribute(process + "/status").value_or(""))) {
        if (line.starts_with("Uid:")) return words(line).at(1) != "0";
    }
    return false;  // it has ended
}

// Empty if we may not look, as without CAP_SYS_PTRACE. It follows no link: an open file's server may hang.
std::optional<bool> has_verbs_device_open(const Files& files, const std::string& process) {
    for (const auto& number : files.list(process + "/fd")) {
        std::error_code error;
        const auto target = std::filesystem::read_symlink(files.outside(cat(process, "/fd/", number)), error);
        if (contains(target.native(), "/dev/infiniband/uverbs")) return true;
        // One that is just ending is refused too.
        if (error == std::errc::permission_denied && files.exists(process)) return std::nullopt;
    }
    return false;
}

}  // namespace

Strings read_job_names(const Files& files) {
    // Any user can choose a program's name, and it goes into messages.
    const auto is_odd = [](unsigned char letter) {
        return std::isalnum(letter) == 0 && std::string_view("._-").find(letter) == std::string_view::npos;
    };
    Strings names;
    bool has_hidden = false;
    for (const auto& entry : files.list("/proc")) {
        const std::string process = "/proc/" + entry;
        if (!parse_integer<int>(entry) || !is_of_a_user(files, process)) continue;
        std::string name = files.attribute(process + "/comm").value_or("");
        std::replace_if(name.begin(), name.end(), is_odd, '?');
        if (has_item(names, name)) continue;
        const auto is_job = has_verbs_device_open(files, process);
        has_hidden |= !is_job.has_value();
        if (is_job.value_or(false)) names.push_back(name);
    }
    if (names.empty() && has_hidden && count_module_users(files, "ib_uverbs") > 0)
        names.emplace_back("unknown programs");
    return names;
}

}  // namespace ibkit::rdma
