#include "packages/storage_users.h"

#include <glob.h>
#include <regex.h>

#include <memory>

#include "rdma/kernel_modules.h"
#include "system/error.h"

namespace ibkit::packages {
namespace {

constexpr const char* kAutofsMaps = "/etc/auto.* /etc/auto.master.d/* /etc/autofs/auto* /etc/auto_*";

// A line that shows a kind of storage.
struct StorageSign {
    std::string files;  // shell patterns
    std::string line;   // an extended regular expression, for the line with single blanks between its words
    std::string not_with = {};
};

struct StorageKind {
    std::string title;
    std::optional<StorageModules> modules;
    Strings holders;  // modules that show it when they hold the stack
    std::vector<StorageSign> signs;
};

std::vector<StorageKind> storage_kinds() {
    const std::string tables = "/etc/fstab /proc/mounts";
    const std::string maps = kAutofsMaps;
    const std::string mount_units = "/etc/systemd/system/*.mount /etc/systemd/system/*.mount.d/*.conf";
    const std::string scripts =
        "/etc/rc.local /etc/rc.d/rc.local /etc/systemd/system/*.service /etc/network/interfaces "
        "/etc/network/interfaces.d/*";
    // Not rdma-core's own lists, which load rpcrdma on every host.
    const std::string boot_modules = "/etc/modules /etc/modules-load.d/*.conf";
    const std::string rdma_option = "([^ ]*,)?(proto=)?rdma6?(,| |$)";
    const std::string gpfs_settings = "/var/mmfs/gen/mmfs.cfg";
    return {
        {"NFS over RDMA",
         all_storage_modules().at(0),
         {},
         {{tables, " nfs4? " + rdma_option},
          {maps, " -" + rdma_option},
          {mount_units, "^Options ?= ?" + rdma_option},
          {scripts, "mount.* -o ?" + rdma_option},
          {"/etc/nfsmount.conf /etc/nfsmount.conf.d/*.conf", "^(default)?proto ?= ?rdma"},
          {"/proc/fs/nfsd/portlist", "^rdma "},
          {boot_modules, "^(rpc|xprt|svc)rdma( |$)"}}},
        {"NVMe over RDMA",
         all_storage_modules().at(1),
         {"nvme_rdma", "nvmet_rdma"},
         {{"/sys/class/nvme/*/transport", "^rdma$"},
          {"/etc/nvme/discovery.conf", "(-t|--transport)[= ]?rdma"},
          {scripts, "nvme connect.* (-t|--transport)[= ]?rdma"},
          {"/etc/nvme/config.json /etc/nvmet/config.json", "\"(transport|trtype)\" ?: ?\"rdma\""},
          {"/etc/stas/*.conf", "transport ?= ?rdma"},
          {boot_modules, "^nvmet?[-_]rdma( |$)"}}},
        {"Lustre",
         std::nullopt,
         {"ko2iblnd", "lnet", "lustre"},
         {{join({tables, maps, mount_units, scripts}, " "), "@o2ib"},
          {"/etc/modprobe.d/*.conf", "^options lnet .*o2ib"},
          {"/etc/lnet.conf", "o2ib"}}},
        // A client that is loaded and does not hold the stack was built without RDMA.
        {"BeeGFS",
         std::nullopt,
         {"beegfs"},
         {{tables, "^[^ ]+ [^ ]+ beegfs( |$)", "/sys/module/beegfs"},
          {"/etc/beegfs/beegfs-mounts.conf", "^/", "/sys/module/beegfs"}}},
        {"GPFS",
         std::nullopt,
         {"mmfs26", "mmfslinux"},
         {{gpfs_settings, "^verbsRdma (enable|yes)"}, {tables, "^[^ ]+ [^ ]+ gpfs( |$)", gpfs_settings}}},
    };
}

Strings files_like(const Files& files, const std::string& pattern) {
    glob_t found{};
    const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
    ::glob(files.outside(pattern).c_str(), 0, nullptr, &found);
    Strings paths;
    for (size_t index = 0; index < found.gl_pathc; ++index)
        paths.emplace_back(found.gl_pathv[index] + files.outside("").size());
    return paths;
}

std::optional<std::string> file_with(const Files& files, const StorageSign& sign) {
    if (!sign.not_with.empty() && files.exists(sign.not_with)) return std::nullopt;
    regex_t expression{};
    if (::regcomp(&expression, sign.line.c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        throw Error("Cannot compile the pattern ", sign.line, ".");
    const std::unique_ptr<regex_t, void (*)(regex_t*)> owner(&expression, ::regfree);
    for (const auto& pattern : words(sign.files)) {
        for (const auto& path : files_like(files, pattern)) {
            for (const auto& raw : lines(files.attribute(path).value_or(""))) {
                const std::string line = join(words(raw.substr(0, raw.find('#'))), " ");
                if (!line.starts_with(';') && ::regexec(&expression, line.c_str(), 0, nullptr, 0) == 0) return path;
            }
        }
    }
    return std::nullopt;
}

std::optional<std::string> evidence_of(const Files& files, const StorageKind& kind) {
    for (const auto& sign : kind.signs) {
        if (auto path = file_with(files, sign)) return path;
    }
    for (const char* held : {"ib_core", "rdma_cm"}) {
        for (const auto& holder : rdma::read_module_holders(files, held)) {
            if (has_item(kind.holders, holder)) return "the loaded module " + holder;
        }
    }
    // Mounts of containers are in no table of the host's.
    if (kind.modules && rdma::count_module_users(files, kind.modules->transport) > 0)
        return "the users of the module " + kind.modules->transport;
    return std::nullopt;
}

// RHEL's stock nfs.conf has this line.
std::optional<std::string> nfs_server_setting(const Files& files) {
    if (!files.link_name("/etc/systemd/system/multi-user.target.wants/nfs-server.service")) return std::nullopt;
    return file_with(files, {"/etc/nfs.conf /etc/nfs.conf.d/*.conf", "^rdma ?= ?(y|t|on|[1-9]|nfsrdma)"});
}

// A map in LDAP, NIS or SSSD may say rdma, and an idle host has nothing of it mounted. The source of an autofs mount
// is its map's name.
std::optional<std::string> unread_autofs_map(const Files& files) {
    Strings known{"systemd-1", "-hosts"};
    for (const auto& pattern : words(kAutofsMaps)) {
        for (const auto& path : files_like(files, pattern)) {
            if (!file_with(files, {path, "^[+]"})) known.push_back(path);  // +NAME includes another map
        }
    }
    for (const auto& line : lines(files.attribute("/proc/mounts").value_or(""))) {
        const Strings fields = words(line);
        if (fields.size() > 2 && fields[2] == "autofs" && !has_item(known, fields[0]))
            return "the autofs map " + fields[0];
    }
    return std::nullopt;
}

// What may or may not be NFS over RDMA.
std::optional<std::string> doubtful_nfs(const Files& files) {
    const auto setting = nfs_server_setting(files);
    return setting ? setting : unread_autofs_map(files);
}

}  // namespace

const std::vector<StorageModules>& all_storage_modules() {
    static const std::vector<StorageModules> kModules{{"mlnx-nfsrdma", "--with-nfsrdma", "rpcrdma", "rpcrdma"},
                                                      {"mlnx-nvme", "--with-nvmf", "nvme_rdma", "nvme_core"}};
    return kModules;
}

std::vector<StorageUser> find_storage_users(const Host& host, const std::string& kernel) {
    std::vector<StorageUser> users;
    for (const auto& kind : storage_kinds()) {
        const bool is_nfs = kind.modules && kind.modules->transport == "rpcrdma";
        const auto evidence = evidence_of(host.files, kind);
        const auto sign = evidence || !is_nfs ? evidence : doubtful_nfs(host.files);
        if (!sign) continue;
        // NVIDIA's rpcrdma fits only the kernel's NFS, which some makers of storage replace as a whole.
        const auto own = is_nfs ? rdma::read_module_on_disk(host, "sunrpc", kernel) : std::nullopt;
        if (!own || !own->out_of_tree) {
            users.push_back({kind.title, *sign, kind.modules, !evidence});
        } else if (evidence) {
            users.push_back({"a vendor's own NFS over RDMA", own->file, std::nullopt});
        }
    }
    return users;
}

bool has_vendor_transport(const Host& host, const StorageModules& modules, const std::string& kernel) {
    const auto build = rdma::read_module_on_disk(host, modules.transport, kernel);
    // The driver's own package has a dummy under this name, which links against nothing.
    return build && build->out_of_tree &&
           contains(host.tools.run({{"modinfo", "-k", kernel, "-F", "depends", modules.transport}}).out, "ib_core");
}

void refuse_stranded_storage(const std::vector<StorageUser>& users) {
    Strings stranded;
    for (const auto& user : users) {
        if (!user.modules) stranded.push_back(user.text());
    }
    if (stranded.empty()) return;
    throw Error(
        "This host uses ", join(stranded, " and "), ", which must be rebuilt for another driver, or the host ",
        "comes back without its mounts. To keep the driver, use stack inbox or the installed version. To change ",
        "it, ", kSkipStorageCheck, ", set infiniband_allow_reboot to false, and rebuild the storage's client ",
        "before you reboot.");
}

}  // namespace ibkit::packages
