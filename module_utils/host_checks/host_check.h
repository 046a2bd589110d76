#pragma once

#include <functional>

#include "host_checks/gpudirect.h"
#include "net/links.h"
#include "rdma/verbs.h"
#include "results/finding.h"
#include "results/not_checked.h"
#include "system/host.h"

// The checks of ib_host_check. They only read.
namespace ibkit::host_checks {

struct HostReport {
    Findings findings;
    std::vector<NotChecked> not_checked;
    std::optional<GpuDirect> gpudirect;

    template <typename... Parts>
    void add(const char* check, Severity severity, const Parts&... parts) {
        findings.push_back({check, severity, cat(parts...)});
    }
    template <typename... Parts>
    void add_at(const HostPort& at, const char* check, Severity severity, const Parts&... parts) {
        findings.push_back({check, severity, cat(parts...), {at}});
    }
    template <typename... Parts>
    void leave_out(const std::string& check, const Parts&... parts) {
        not_checked.push_back({check, cat(parts...)});
    }
};

struct ChosenPort {
    const rdma::Device* device;
    const rdma::Port* port;

    std::string text() const;  // mlx5_0 port 1 (ib0)
    HostPort location() const { return {"", device->name, port->number}; }
};

struct PortChoice {
    std::vector<ChosenPort> ports;
    Strings unmatched;  // names that stand for no port
    bool is_named = false;

    std::vector<const rdma::Device*> devices() const;
};

PortChoice choose_ports(const std::vector<rdma::Device>& devices, const Strings& names);

// adapters.cpp
std::string short_number(double value);                     // 16, 2.5
using ReadLinks = std::function<std::vector<net::Link>()>;  // called only if they matter
void check_modules(HostReport& report, const Files& files, const std::vector<rdma::Device>& devices,
                   const Strings& modules, const Strings& exclude);
void check_driver(HostReport& report, const Host& host, const std::vector<rdma::Device>& devices);
void check_port_states(HostReport& report, const std::vector<rdma::Device>& devices, const PortChoice& choice,
                       const ReadLinks& read_links);
void check_port_rates(HostReport& report, const PortChoice& choice, std::optional<double> least_gbps);

// pcie.cpp
void check_pcie(HostReport& report, const Files& files, const PortChoice& choice);

// gpudirect.cpp
void check_gpudirect(HostReport& report, const GpuDirect& state, const std::string& architecture);

// memory.cpp
constexpr uint64_t kUnlimited = UINT64_MAX;
struct MemoryLockWish {
    std::optional<uint64_t> least_bytes;
    std::string user;
    Strings services;
};
uint64_t parse_memory_lock(const std::string& option);
void check_registration(HostReport& report, const PortChoice& choice,
                        const std::function<rdma::Registration(const std::string&)>& attempt);
void check_memory_lock(HostReport& report, const Host& host, const MemoryLockWish& wish);

// network.cpp
struct ExpectedAddress {
    net::Ip ip;
    std::optional<int> prefix;

    static ExpectedAddress from_option(std::string_view option, const std::string& text);
    std::string text() const { return prefix ? cat(ip, "/", *prefix) : ip.text(); }
};
void check_addresses(HostReport& report, const std::vector<net::Link>& links,
                     const std::vector<ExpectedAddress>& expected, const std::vector<rdma::Device>& devices = {});
void check_peers(HostReport& report, const Tools& tools, const std::vector<net::Link>& links,
                 const std::vector<ExpectedAddress>& peers, std::chrono::seconds timeout,
                 const std::vector<rdma::Device>& devices = {});

}  // namespace ibkit::host_checks
