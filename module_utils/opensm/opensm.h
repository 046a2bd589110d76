#pragma once

#include "opensm/layout.h"
#include "opensm/options.h"
#include "opensm/partitions.h"
#include "opensm/ports.h"
#include "system/plan.h"

// From what the user asked for to OpenSM's files and services.
namespace ibkit::opensm {

struct Settings {
    Strings ports;    // GUIDs as Guid::text() writes them, or DEVICE[:PORT]; none means choose
    Strings exclude;  // empty if ports are named
    std::map<rdma::Guid, uint64_t> agreed_prefixes;
    OptionValues options;  // with the priority and the routing engine
    std::optional<Partitions> partitions;
    std::optional<std::string> partitions_conf;  // with neither, the host's file stays
    std::vector<rdma::Guid> root_guids;
    bool hosts_have_vfs = false;
};

enum class Verify : uint8_t { never, report, strict };

// How the managers are judged against the fabric.
struct Supervision {
    Verify verify = Verify::strict;
    std::optional<std::vector<rdma::Guid>> peers;  // the ports of the site's other managers, if they are known
    bool allow_takeover = false;
    std::chrono::seconds timeout{0};
};

// A fabric to serve.
struct Assignment {
    LocalPort port;
    uint64_t subnet_prefix = 0;
    bool prefix_is_settled = false;  // by the user, an earlier run or the fabric, and not just the next free one
};

// One OpenSM, on one port.
struct Instance {
    LocalPort port;
    std::string unit;
    std::string options_path;
    OptionValues options;
    bool prefix_is_settled = false;
    std::string note = {};  // a comment in its file

    bool has_on(const std::string& option) const { return options.contains(option) && options.at(option) == "TRUE"; }
    uint8_t priority() const { return static_cast<uint8_t>(number_of(options, "sm_priority").value_or(0)); }
};

// All that a host should have. Making one checks it against the installed OpenSM, and changes nothing.
struct Setup {
    Setup(const Host& host, const Settings& settings);
    // Makes the instances.
    void serve(const std::vector<Assignment>& fabrics);
    // The units that may be running it. See plan.cpp for the second.
    Strings units_of(const Instance& instance) const;

    Build build;
    Layout layout;
    std::vector<rdma::Device> devices;
    bool ports_are_named;
    std::optional<rdma::Guid> configured_port;  // that of opensm.conf
    OptionValues options;                       // what all instances share
    uint64_t first_prefix = 0;                  // from which the fabrics are numbered
    std::vector<Instance> instances;
    std::string partitions_path, partitions_text;
    Partitions partitions;
    std::string roots_path, roots_text;
    Strings warnings;
};
// The first_prefix with which an options file was written, if its note tells.
std::optional<uint64_t> noted_first_prefix(const std::string& text);

// Keeps the package's service from starting, with its defaults, until plan_managers has put our files in place.
void plan_hold(Plan& plan, const Host& host);
bool is_held(const Files& files);

Plan plan_managers(const Host& host, const Setup& setup);
Plan plan_no_managers(const Host& host);

// Whether `unit` runs from files of ours.
bool is_managed(const Files& files, const std::string& unit);

}  // namespace ibkit::opensm
