#include "tuning/node_descriptions.h"

#include <algorithm>

#include "ansible/json.h"
#include "rdma/device_settings.h"
#include "system/services.h"

namespace ibkit::tuning {
namespace {
constexpr const char* kService = "ibkit-node-descriptions.service";
constexpr const char* kTimer = "ibkit-node-descriptions.timer";
constexpr const char* kRule = "/etc/udev/rules.d/90-ibkit-node-descriptions.rules";
constexpr const char* kProgram = "/usr/local/libexec/ibkit/ib_tuning";
constexpr const char* kArguments = "/etc/ibkit/node-descriptions.json";

std::string service_text() {
    return cat(kManagedHeader, R"([Unit]
Description=InfiniBand node descriptions
After=network-online.target openibd.service
StartLimitIntervalSec=0

[Service]
Type=oneshot
ExecStart=)",
               kProgram, " ", kArguments, "\n\n[Install]\nWantedBy=multi-user.target\n");
}

constexpr std::string_view kTimerText = R"([Unit]
Description=InfiniBand node descriptions, once more after a late host name or the driver's own start script

[Timer]
OnActiveSec=3min

[Install]
WantedBy=multi-user.target
)";

}  // namespace

std::string node_description(const std::string& host_name, const std::string& device) {
    constexpr size_t kLongest = 63;
    const std::string tail = (" " + device).substr(0, kLongest);
    return host_name.substr(0, std::min(host_name.find('.'), kLongest - tail.size())) + tail;
}

void plan_node_descriptions(Plan& plan, const Files& files, const std::string& host_name, const Strings& exclude) {
    for (const auto& device : rdma::read_devices(files, exclude)) {
        if (!device.has_cluster_port()) continue;
        const std::string current = rdma::read_node_description(files, device);
        const std::string wanted = node_description(host_name, device.name);
        if (current == wanted) continue;
        plan.add({cat("describe ", device.name, " as '", wanted, "'"), cat("node description of ", device.name),
                  current + "\n", wanted + "\n",
                  [&files, device, wanted] { rdma::set_node_description(files, device, wanted); }});
    }
}

void plan_descriptions_at_boot(Plan& plan, const Host& host, const Strings& exclude) {
    plan_own_copy(plan, host.files, kProgram);
    plan.write_file(host.files, kArguments,
                    cat(R"({"arguments_version": 1, "node_descriptions": true, "persist": false)",
                        exclude.empty() ? "" : R"(, "exclude": )" + to_text(Json(exclude)), "}\n"));
    plan_boot_unit(plan, host, kService, service_text());
    plan_boot_unit(plan, host, kTimer, cat(kManagedHeader, kTimerText));
    plan.write_file(host.files, kRule,
                    cat(kManagedHeader, R"(ACTION=="add|move", SUBSYSTEM=="infiniband", TAG+="systemd", )",
                        R"(ENV{SYSTEMD_WANTS}+=")", kService, "\"\n"));
}

void plan_no_descriptions_at_boot(Plan& plan, const Host& host) {
    plan.remove_file(host.files, kRule);
    plan_no_boot_unit(plan, host, kTimer);
    plan_no_boot_unit(plan, host, kService);
    plan.remove_file(host.files, kArguments);
    plan.remove_file(host.files, kProgram);
}

}  // namespace ibkit::tuning
