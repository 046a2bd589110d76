#pragma once

#include "rdma/identifiers.h"
#include "system/files.h"

// Where each packager keeps OpenSM's files, and how systemd starts it there.
namespace ibkit::opensm {

enum class Packager : uint8_t { debian, rhel, nvidia };
std::string name_of(Packager packager);

struct Layout {
    Packager packager = Packager::debian;
    std::string folder;   // of opensm.conf and partitions.conf
    std::string service;  // the package's own

    // Debian's service starts a unit for each port. The others can run only one OpenSM well, so that several ports
    // get units of ours instead.
    bool uses_own_units(size_t port_count) const { return packager != Packager::debian && port_count > 1; }
    std::string unit_for(rdma::Guid port, size_t port_count) const;
    std::string options_path() const { return folder + "/opensm.conf"; }
    std::string options_path(rdma::Guid further_port) const { return cat(folder, "/opensm.", further_port, ".conf"); }
};
Layout read_layout(const Files& files);

inline const Strings kPackageServices{"opensm.service", "opensmd.service"};
inline constexpr std::string_view kOwnUnitPrefix = "ibkit-opensm-";

struct Process {
    int pid = 0;
    std::string unit;
    Strings arguments;

    std::optional<std::string> flag(std::string_view letter, std::string_view name) const;
    // If its command line names one.
    std::optional<rdma::Guid> port() const { return rdma::Guid::parse(flag("-g", "--guid").value_or("")); }
};
// The OpenSMs that the packages' units or ours have started.
std::vector<Process> read_processes(const Files& files);

// The shell settings file with these variables set, or taken out where they have no value.
std::string with_assignments(std::string_view text, const std::vector<std::pair<std::string, std::string>>& wanted);

}  // namespace ibkit::opensm
