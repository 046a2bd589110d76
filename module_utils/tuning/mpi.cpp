#include "tuning/mpi.h"

#include <algorithm>
#include <filesystem>

#include "rdma/slots.h"
#include "system/version.h"

namespace ibkit::tuning {
namespace {
constexpr const char* kUcxFile = "/etc/ucx/ucx.conf";
constexpr const char* kNcclFile = "/etc/nccl.conf";
constexpr const char* kIntelProfile = "/etc/profile.d/ibkit-mpi-ports.sh";
constexpr const char* kEnvironmentProfile = "/etc/profile.d/ibkit-mpi.sh";
constexpr std::string_view kUcxKey = "UCX_NET_DEVICES";
constexpr std::string_view kMark =
    "# Managed by ibkit.infiniband (format 1): the next line. A setting of your own replaces it.\n";

// A file of KEY=VALUE lines that others own too, with our one line taken out.
struct SharedFile {
    std::string ours;
    std::string theirs;

    SharedFile(const Files& files, const std::string& path) : theirs(files.read(path).value_or("")) {
        const size_t mark = theirs.find(kMark);
        if (mark == std::string::npos) return;
        const size_t start = mark + kMark.size();
        const size_t end = std::min(theirs.find('\n', start), theirs.size());
        ours = theirs.substr(start, end - start);
        theirs.erase(mark, end + 1 - mark);
    }
};

// `rivals` are keys that the library refuses to see beside ours.
void plan_default(Plan& plan, const Files& files, const std::string& path, std::string_view key,
                  const std::string& value, const Strings& rivals = {}) {
    SharedFile file(files, path);
    if (!file.ours.empty() && !file.ours.starts_with(cat(key, "="))) file.theirs.insert(0, file.ours + "\n");
    bool wanted = !value.empty();
    for (const auto& line : lines(file.theirs)) {
        if (line.starts_with('[')) break;  // UCX's sections apply to some machines only
        const std::string name = trim(split(line, '=')[0]);
        if (!wanted || (name != key && !has_item(rivals, name))) continue;
        wanted = false;
        if (join(words(line), "") == cat(key, "=", value)) continue;
        plan.warnings.push_back(
            cat(path, " has the line '", trim(line), "', which is kept. Remove it to get ", key, "=", value, "."));
    }
    // At the top, so that it is in no section.
    const std::string content = (wanted ? cat(kMark, key, "=", value, "\n") : "") + file.theirs;
    if (!content.empty()) {
        plan.write_file(files, path, content);
    } else if (!file.ours.empty()) {
        plan.remove_file(files, path);
    }
}

// The entries of `folder` that start with `prefix` and hold `proof`, oldest version first.
Strings installations(const Files& files, const std::string& folder, std::string_view prefix, std::string_view proof) {
    Strings homes;
    for (const auto& name : files.list(folder)) {
        const std::string home = cat(folder, "/", name);
        if (name.starts_with(prefix) && is_plain_word(name, "._-+") && files.exists(cat(home, proof)))
            homes.push_back(home);
    }
    std::ranges::stable_sort(homes, {}, [](const std::string& home) { return Version(home); });
    return homes;
}

struct Layout {
    const char *title, *folder, *prefix, *proof, *advice;

    Strings homes(const Files& files) const { return installations(files, folder, prefix, proof); }
};
constexpr Layout kDoca{"DOCA's Open MPI", "/usr/mpi/gcc", "openmpi-", "/bin/mpirun", "Install doca-ofed"};
constexpr Layout kHpcx{"HPC-X", "/opt", "hpcx", "/hpcx-init.sh", "Unpack it there"};

// Only of installations that exist: a file that is there before its package makes dpkg stop and ask.
Strings open_mpi_folders(const Files& files, Strings homes) {
    Strings folders;
    for (const auto& name : files.list("/etc")) {
        if (name == "openmpi" || name.starts_with("openmpi-")) folders.push_back("/etc/" + name);
    }
    for (const Layout& layout : {kDoca, kHpcx}) {
        for (const auto& home : layout.homes(files)) homes.push_back(home);
    }
    for (const auto& home : homes) {
        add_once(folders, cat(home, files.exists(cat(home, kHpcx.proof)) ? "/ompi/etc" : "/etc"));
    }
    // By identity, since /opt/hpcx is often a link to a release. The link may be a user's, so the release wins.
    std::map<std::pair<dev_t, ino_t>, std::string> distinct;
    for (const auto& folder : folders) {
        const auto status = files.status(folder + "/.");
        if (!status) continue;
        std::string& known = distinct[{status->st_dev, status->st_ino}];
        if (known.empty() || std::filesystem::canonical(files.outside(known)) != files.outside(known)) known = folder;
    }
    folders.clear();
    for (const auto& [identity, folder] : distinct) folders.push_back(folder);
    std::ranges::sort(folders);
    return folders;
}

// libfabric takes one name, or the start of several.
std::string interface_prefix(const std::vector<MpiPort>& ports) {
    std::string prefix;
    for (const auto& port : ports) {
        const std::string name = port.interface.value_or("");
        if (!is_plain_word(name)) return "ib";  // how the kernel and udev start the name that is yet to come
        const std::string shared(name.begin(), std::ranges::mismatch(name, prefix).in1);
        if (prefix.empty() || !shared.empty()) prefix = prefix.empty() ? name : shared;
    }
    return prefix;
}

std::string prepend_to(std::string_view variable, const std::string& folder, std::string_view tail) {
    return cat("case \":${", variable, ":-}:\" in *:", folder, ":*) ;; *) export ", variable, "=\"", folder, tail,
               "\" ;; esac\n");
}

std::string doca_profile(const Files& files, const std::string& home) {
    const std::string libraries = home + (files.exists(home + "/lib64") ? "/lib64" : "/lib");
    return cat("export OPENMPI_HOME=", home, "\n", prepend_to("PATH", home + "/bin", "${PATH:+:$PATH}"),
               prepend_to("LD_LIBRARY_PATH", libraries, "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"),
               // An empty element stands for the system's manuals.
               prepend_to("MANPATH", home + "/share/man", ":${MANPATH:-}"));
}

std::string hpcx_profile(const std::string& home) {
    return cat("# HPC-X's script needs bash.\n", R"(if [ -n "${BASH_VERSION:-}" ] && [ -r )", home, kHpcx.proof,
               " ]; then\n", "    case \":$PATH:\" in *:", home, "/ompi/bin:*) ;; *) . ", home, kHpcx.proof,
               " && hpcx_load ;; esac\n", "    # Its UCX was built to look elsewhere for the site's defaults.\n",
               R"(    export UCX_CONFIG_DIR="${UCX_CONFIG_DIR:-/etc/ucx}")", "\nfi\n");
}

}  // namespace

std::vector<MpiPort> choose_mpi_ports(const Files& files, const std::vector<rdma::Device>& devices,
                                      const Strings& names) {
    const Strings earlier = split(split(SharedFile(files, kUcxFile).ours, '=').back(), ',');
    std::vector<MpiPort> all;
    std::vector<MpiPort> chosen;
    Strings present;
    Strings ethernet;
    Strings unmatched = names;
    for (const auto& device : devices) {
        for (const auto& port : device.ports) {
            const MpiPort candidate{device.name, port.number, port.interface};
            const bool named = has_item(names, candidate.text()) || has_item(names, device.name);
            if (port.link_layer == rdma::LinkLayer::ethernet) ethernet.push_back(candidate.text());
            const bool is_named_vf = named && device.is_virtual_function && port.is_infiniband();
            if (!(port.is_cluster_port || is_named_vf) || !is_plain_word(device.name)) continue;
            all.push_back(candidate);
            present.push_back(candidate.text());
            // UCX warns in every job of a port that is down.
            const bool cabled = port.state != rdma::PortState::down || has_item(earlier, candidate.text());
            if (names.empty() ? cabled : named) chosen.push_back(candidate);
            std::erase_if(unmatched, [&](const auto& name) { return name == candidate.text() || name == device.name; });
        }
    }
    if (unmatched.empty() && !all.empty()) return chosen.empty() ? all : chosen;

    const std::string message = cat(
        unmatched.empty() ? "mpi_defaults needs an InfiniBand port"
                          : cat("mpi_ports names ", unmatched[0], ", which is not an InfiniBand port of the cluster"),
        ". InfiniBand ports on this host: ", listing(present), ".",
        ethernet.empty() ? "" : cat(" In Ethernet mode, which port_protocols can change: ", join(ethernet), "."));
    if (!ethernet.empty()) throw rdma::EthernetPort(message);
    // A driver yet to be installed makes devices, and NVIDIA's brings the kernel's names back.
    if (present.empty() || !present[0].starts_with("mlx")) throw MissingPrerequisite(message);
    throw Error(message);
}

void plan_mpi_defaults(Plan& plan, const Files& files, const std::vector<MpiPort>& ports, const Strings& homes) {
    Strings names;
    for (const auto& port : ports) names.push_back(port.text());
    const std::string list = join(names, ",");
    const Strings folders = open_mpi_folders(files, homes);
    for (const auto& folder : folders) {
        plan_default(plan, files, folder + "/openmpi-mca-params.conf", "btl_openib_if_include", list,
                     {"btl_openib_if_exclude", "btl_openib_ipaddr_include", "btl_openib_ipaddr_exclude"});
    }
    plan_default(plan, files, kUcxFile, kUcxKey, list);
    // Without the second equals sign, mlx5_1 would also choose mlx5_10.
    plan_default(plan, files, kNcclFile, "NCCL_IB_HCA", ports.empty() ? "" : "=" + list);
    if (ports.empty()) {
        plan.remove_file(files, kIntelProfile);
        return;
    }
    plan.write_file(files, kIntelProfile,
                    cat(kManagedHeader, "# For Intel MPI's provider verbs. Its provider mlx follows ", kUcxFile, ".\n",
                        "export FI_VERBS_IFACE=\"${FI_VERBS_IFACE:-", interface_prefix(ports), "}\"\n"));
    if (folders.empty()) {
        plan.warnings.emplace_back(
            "No Open MPI was found, so none got its defaults. Run the task again once it is "
            "installed, or name its folder in open_mpi_homes (infiniband_open_mpi_homes in the role).");
    }
}

std::string find_mpi_home(const Files& files, MpiFlavor flavor, const std::optional<std::string>& home) {
    const Layout& layout = flavor == MpiFlavor::doca ? kDoca : kHpcx;
    if (home) {
        if (files.exists(*home + layout.proof)) return *home;
        throw MissingPrerequisite("mpi_home is ", *home, ", but there is no ", *home, layout.proof, ". Install ",
                                  layout.title, " there, or correct the path.");
    }
    const Strings homes = layout.homes(files);
    if (!homes.empty()) return homes.back();
    throw MissingPrerequisite(layout.title, " is not in ", layout.folder, "/", layout.prefix, "*. ", layout.advice,
                              ", or set mpi_home.");
}

void plan_mpi_environment(Plan& plan, const Files& files, MpiFlavor flavor, const std::string& home) {
    plan.write_file(files, kEnvironmentProfile,
                    cat(kManagedHeader, flavor == MpiFlavor::doca ? doca_profile(files, home) : hpcx_profile(home)));
}

void plan_no_mpi_environment(Plan& plan, const Files& files) { plan.remove_file(files, kEnvironmentProfile); }

}  // namespace ibkit::tuning
