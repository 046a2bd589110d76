#pragma once

#include "opensm/layout.h"
#include "opensm/options.h"
#include "opensm/partitions.h"
#include "rdma/devices.h"
#include "system/plan.h"

// From what the user asked for to OpenSM's files and services.
namespace ibkit::opensm {

struct Settings {
    Strings ports;         // GUIDs as Guid::text() writes them, or DEVICE[:PORT]; none means choose
    OptionValues options;  // with the priority and the routing engine
    std::optional<Partitions> partitions;
    std::optional<std::string> partitions_conf;  // with neither, the host's file stays
    std::vector<rdma::Guid> root_guids;
    bool hosts_have_vfs = false;
};

struct LocalPort {
    std::string device;
    rdma::Port port;
    rdma::Guid guid;

    bool has_link() const { return port.state && port.state != rdma::PortState::down; }
    std::string text() const { return cat(device, " port ", port.number, " (", guid, ")"); }
};
// Of physical functions only: a VF cannot send subnet management packets.
std::vector<LocalPort> infiniband_ports(const std::vector<rdma::Device>& devices);
// With none named: the port that is configured already, or else the first that has a link.
std::vector<LocalPort> choose_ports(const std::vector<rdma::Device>& devices, const Strings& named,
                                    std::optional<rdma::Guid> configured);

// One OpenSM, on one port.
struct Instance {
    LocalPort port;
    std::string unit;
    std::string options_path;
    OptionValues options;

    bool has_on(const std::string& option) const { return options.contains(option) && options.at(option) == "TRUE"; }
    uint8_t priority() const { return static_cast<uint8_t>(number_of(options, "sm_priority").value_or(0)); }
};

// All that a host should have. Making one checks it against the installed OpenSM, and changes nothing.
struct Setup {
    Setup(const Host& host, const Settings& settings);

    Build build;
    Layout layout;
    std::vector<Instance> instances;
    std::string partitions_path, partitions_text;
    Partitions partitions;
    std::string roots_path, roots_text;
    Strings warnings;
};

// Keeps the package's service from starting, with its defaults, until plan_managers has put our files in place.
void plan_hold(Plan& plan, const Host& host);
bool is_held(const Files& files);
void plan_mad_driver(Plan& plan, const Host& host);

Plan plan_managers(const Host& host, const Setup& setup);
Plan plan_no_managers(const Host& host);

// Whether `unit` runs from files of ours.
bool is_managed(const Files& files, const std::string& unit);

}  // namespace ibkit::opensm
