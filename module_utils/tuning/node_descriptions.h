#pragma once

#include "system/host.h"
#include "system/plan.h"

// What an adapter calls itself on the fabric. Only this ties a port there to a host.
namespace ibkit::tuning {

// "HOST DEVICE", with the short host name, cut so that the device's name fits.
std::string node_description(const std::string& host_name, const std::string& device);

void plan_node_descriptions(Plan& plan, const Files& files, const std::string& host_name, const Strings& exclude);

// Has this very program set them again at boot, and whenever a device appears.
void plan_descriptions_at_boot(Plan& plan, const Host& host, const Strings& exclude);
void plan_no_descriptions_at_boot(Plan& plan, const Host& host);

}  // namespace ibkit::tuning
