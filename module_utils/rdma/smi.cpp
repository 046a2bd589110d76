#include "rdma/smi.h"

#include "rdma/netlink.h"
#include "system/error.h"
#include "system/lock.h"
#include "system/wait.h"

namespace ibkit::rdma {
namespace {

// udev makes the files in /dev/infiniband usable a moment after the kernel has announced them.
bool has_management_files(const Files& files, const std::string& device) {
    for (const auto& name : files.list("/sys/class/infiniband_mad")) {
        if (files.attribute(cat("/sys/class/infiniband_mad/", name, "/ibdev")) == device &&
            !files.exists("/dev/infiniband/" + name))
            return false;
    }
    return true;
}

}  // namespace

int add_smi_device(const std::string& name, const std::string& parent) {
    // From rdma/rdma_netlink.h of Linux 6.11, which is newer than the headers that we build with.
    constexpr uint16_t kDevices = 5 << 10, kGet = kDevices + 1, kNewDevice = kDevices + 26;
    constexpr uint16_t kIndex = 1, kName = 2, kType = 99;
    constexpr uint8_t kSmi = 1;

    std::optional<uint32_t> index;
    const int code = netlink::Request::for_rdma(kGet, NLM_F_DUMP).send([&](netlink::Payload reply) {
        const auto its_name = reply.first(kName), its_index = reply.first(kIndex);
        if (its_name && its_index && its_name->text() == parent) index = its_index->as<uint32_t>();
    });
    if (!index) return code != 0 ? code : ENODEV;
    return netlink::Request::for_rdma(kNewDevice, 0).put(kIndex, *index).put_text(kName, name).put(kType, kSmi).send();
}

Descriptor lock_smi_devices(const Host& host) { return take_lock(host, "smi-devices", std::chrono::minutes(1)); }

std::optional<std::string> make_smi_device(const Host& host, const Device& parent, const AddSmiDevice& add) {
    if (!parent.may_have_planes) return parent.smi_device;
    // The driver does not guard against two requests at once.
    const Descriptor lock = lock_smi_devices(host);
    if (auto existing = find_smi_device(host.files, parent)) return existing;

    std::string name = "smi0";
    for (int number = 1; host.files.exists("/sys/class/infiniband/" + name); ++number) name = cat("smi", number);
    const int code = add(name, parent.name);
    if (code == EOPNOTSUPP) return std::nullopt;
    if (code == 0) wait_until(std::chrono::seconds(5), [&] { return has_management_files(host.files, name); });
    // Also after EEXIST: another program may have been sooner.
    if (auto made = find_smi_device(host.files, parent)) return made;
    if (code == EINVAL) {
        throw MissingPrerequisite(parent.text(), " sends subnet MADs only through an SMI device, which this driver ",
                                  "cannot make. Install NVIDIA's driver, or Linux 6.11 or later.");
    }
    errno = code != 0 ? code : ENODEV;
    throw_errno("make an SMI device for", parent.text());
}

}  // namespace ibkit::rdma
