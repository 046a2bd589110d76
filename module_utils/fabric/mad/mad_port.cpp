#include "fabric/mad/mad_port.h"

#include <endian.h>
#include <infiniband/umad.h>
#include <poll.h>

#include <map>

#include "rdma/smi.h"
#include "system/library.h"

namespace ibkit::fabric {
namespace {

Library load_umad() {
    const Library library("libibumad.so.3");
    if (!library) {
        throw MissingTool(
            "libibumad.so.3 cannot be loaded, and the fabric is reached through it. Install the package libibumad3 "
            "(Debian, Ubuntu) or libibumad (RHEL).");
    }
    return library;
}

int default_partition_index(std::span<const uint16_t> pkeys) {
    for (const uint16_t wanted : {0xffff, 0x7fff}) {
        if (const auto found = std::ranges::find(pkeys, wanted); found != pkeys.end()) return found - pkeys.begin();
    }
    return 0;
}

LocalPort describe(const std::string& device, const umad_port_t& port) {
    constexpr unsigned kLinkUp = 5, kManagementDisabled = 0x400;
    const std::string_view layer = port.link_layer;
    return {.device = device,
            .number = port.portnum,
            .guid = {be64toh(port.port_guid)},
            .infiniband = layer == "InfiniBand" || layer == "IB",
            .link_up = port.phys_state == kLinkUp,
            .may_manage = (be32toh(port.capmask) & kManagementDisabled) == 0,
            .pkey_index = default_partition_index({port.pkeys, port.pkeys_size})};
}

std::vector<LocalPort> ports_of(const Library& library, const std::string& name) {
    umad_ca_t device{};
    // This also drops the name that the library makes up when there is no device.
    if (IBKIT_FUNCTION(library, umad_get_ca)(name.c_str(), &device) < 0) return {};
    std::vector<LocalPort> ports;
    for (const umad_port_t* port : device.ports) {
        if (port != nullptr) ports.push_back(describe(name, *port));
    }
    IBKIT_FUNCTION(library, umad_release_ca)(&device);
    return ports;
}

void add_planes(const Library& library, const std::string& smi_device, LocalPort& port) {
    auto planes = ports_of(library, smi_device);
    std::stable_partition(planes.begin(), planes.end(), std::mem_fn(&LocalPort::link_up));
    for (const LocalPort& plane : planes) {
        if (plane.guid == port.guid) port.planes.push_back({plane.device, plane.number});
    }
    port.may_manage |= !port.planes.empty();
}

bool can_manage(const LocalPort& port) { return port.may_manage || port.lacks_smi_device; }

// The device stays: a subnet manager or another scan may be using it by the time that this one ends.
LocalPort with_new_smi_device(LocalPort port, const PortChoice& choice) {
    if (choice.check_mode) {
        throw MissingPrerequisite(port.text(), " sends subnet MADs only through an SMI device, and check mode makes ",
                                  "none. Scan once without check mode, or run `rdma dev add smi0 type SMI parent ",
                                  port.device, "`.");
    }
    const Host host = local_host();
    for (const auto& device : rdma::read_devices(host.files, choice.exclude)) {
        if (device.name != port.device) continue;
        if (const auto smi_device = rdma::make_smi_device(host, device)) add_planes(load_umad(), *smi_device, port);
    }
    if (!port.may_manage) {
        throw Error(port.text(), " may not send subnet MADs (IsSMdisabled), and its driver has no SMI device for it. ",
                    "Choose another port, or another host.");
    }
    return port;
}

// An SMI device, with the number of a plane, stands for its parent.
bool keep_if_chosen(const PortChoice& choice, LocalPort& port) {
    if (choice.guid.value_or(port.guid) != port.guid) return false;
    if (choice.device.value_or(port.device) == port.device) return choice.port.value_or(port.number) == port.number;
    std::erase_if(port.planes, [&](const LocalPort::Plane& plane) {
        return plane.device != choice.device || choice.port.value_or(plane.number) != plane.number;
    });
    return !port.planes.empty();
}

std::string list(const std::vector<LocalPort>& ports) {
    Strings items;
    for (const LocalPort& port : ports) {
        const char* state = port.is_nvlink_bridge ? "NVLink bridge"
                            : !can_manage(port)   ? "cannot manage"
                            : port.link_up        ? "up"
                                                  : "down";
        items.push_back(cat(port, " (", port.infiniband ? cat(port.guid, ", ", state) : "Ethernet", ")"));
    }
    return listing(items);
}

std::string describe_choice(const PortChoice& choice) {
    Strings parts;
    if (choice.device) parts.push_back(cat("device ", *choice.device));
    if (choice.port) parts.push_back(cat("port ", *choice.port));
    if (choice.guid) parts.push_back(cat("GUID ", *choice.guid));
    return join(parts, " and ");
}

[[noreturn]] void explain_failure_to_open(const LocalPort& port, int result, int cause) {
    if (result == -EOPNOTSUPP || result == -EINVAL) {
        throw MissingPrerequisite(port.text(),
                                  " has no management device: the kernel module ib_umad is not loaded. Run `modprobe "
                                  "ib_umad`.",
                                  result == -EINVAL ? " If it is, choose an earlier port: libibumad may reach only the "
                                                      "first 64, virtual functions included."
                                                    : "");
    }
    if (cause == EACCES || cause == EPERM) {
        throw Error("No permission to open the management device of ", port,
                    " in /dev/infiniband. Run the task as root (become: true).");
    }
    throw Error("Cannot open the management device of ", port, " in /dev/infiniband: ", std::strerror(cause), ".",
                cause == ENOENT ? " In a container, pass the umad devices in." : "");
}

// An open file of /dev/infiniband.
class UmadFile {
  public:
    explicit UmadFile(LocalPort port) : port_(std::move(port)), handle_(open()) {}
    UmadFile(const UmadFile&) = delete;
    UmadFile& operator=(const UmadFile&) = delete;
    ~UmadFile() {
        // The kernel drops them with the file, but ibsim does not, and has room for only 32.
        for (const auto& [kind, agent] : agents_) unregister_(handle_, agent);
        close_(handle_);
    }

    int descriptor() const { return IBKIT_FUNCTION(library_, umad_get_fd)(handle_); }
    bool await(std::chrono::milliseconds wait) const { return poll_(handle_, wait.count()) == 0; }

    void send(const mad::Request& request, const mad::Packet& packet, std::chrono::milliseconds timeout) {
        constexpr auto kWellKnownQkey = static_cast<int>(0x80010000);
        const bool directed = request.kind == mad::Class::directed;
        Buffer buffer{};
        set_address_(&buffer, request.lid, directed ? 0 : 1, 0, directed ? 0 : kWellKnownQkey);
        set_pkey_(&buffer, directed ? 0 : port_.pkey_index);
        std::memcpy(packet_in_(&buffer), packet.data(), packet.size());
        if (send_(handle_, agent_for(request.kind), &buffer, packet.size(), timeout.count(), 0) < 0) {
            throw_errno("send a management packet from", port_.text());
        }
    }

    std::optional<Transport::Received> read() {
        Buffer buffer{};
        int length = sizeof(mad::Packet);
        const int result = receive_(handle_, &buffer, &length, 0);
        if (result == -EAGAIN || result == -EINTR) return std::nullopt;
        if (result < 0) throw_errno("receive a management packet on", port_.text());
        Transport::Received received{{}, status_(&buffer) == 0};
        std::memcpy(received.packet.data(), packet_in_(&buffer), received.packet.size());
        // The administrator's answer ends with its record.
        received.whole &=
            length == sizeof(mad::Packet) || received.packet[1] == static_cast<uint8_t>(mad::Class::administration);
        return received;
    }

  private:
    struct alignas(ib_user_mad_t) Buffer {
        std::array<uint8_t, sizeof(ib_user_mad_t) + sizeof(mad::Packet)> bytes;
    };

    int open() const {
        const int handle = IBKIT_FUNCTION(library_, umad_open_port)(port_.device.c_str(), port_.number);
        if (handle < 0) explain_failure_to_open(port_, handle, errno);
        return handle;
    }

    // With no methods named it gets only replies to its own requests, and takes nothing from a subnet manager here.
    int agent_for(mad::Class kind) {
        if (const auto known = agents_.find(kind); known != agents_.end()) return known->second;
        const int agent =
            IBKIT_FUNCTION(library_, umad_register)(handle_, static_cast<int>(kind), mad::version_of(kind), 0, nullptr);
        if (agent < 0) {
            throw Error("The driver lets ", port_, " send no management packets: ", std::strerror(errno),
                        ". Use a physical port, not a virtual function.");
        }
        return agents_[kind] = agent;
    }

    const Library library_ = load_umad();
    decltype(&umad_close_port) close_ = IBKIT_FUNCTION(library_, umad_close_port);
    decltype(&umad_unregister) unregister_ = IBKIT_FUNCTION(library_, umad_unregister);
    decltype(&umad_get_mad) packet_in_ = IBKIT_FUNCTION(library_, umad_get_mad);
    decltype(&umad_set_addr) set_address_ = IBKIT_FUNCTION(library_, umad_set_addr);
    decltype(&umad_set_pkey) set_pkey_ = IBKIT_FUNCTION(library_, umad_set_pkey);
    decltype(&umad_send) send_ = IBKIT_FUNCTION(library_, umad_send);
    decltype(&umad_recv) receive_ = IBKIT_FUNCTION(library_, umad_recv);
    decltype(&umad_poll) poll_ = IBKIT_FUNCTION(library_, umad_poll);
    decltype(&umad_status) status_ = IBKIT_FUNCTION(library_, umad_status);
    LocalPort port_;
    int handle_;
    std::map<mad::Class, int> agents_;
};

// On a multi-plane port, subnet MADs go through the SMI device, and all others through its parent.
class UmadTransport : public Transport {
  public:
    explicit UmadTransport(const LocalPort& port) : own_(port) {
        if (port.planes.empty()) return;
        plane_.emplace(LocalPort{.device = port.planes[0].device, .number = port.planes[0].number, .guid = port.guid});
    }

    void send(const mad::Request& request, const mad::Packet& packet, std::chrono::milliseconds timeout) override {
        (plane_ && request.kind == mad::Class::directed ? *plane_ : own_).send(request, packet, timeout);
    }

    std::optional<Received> receive(std::chrono::milliseconds wait) override {
        // While many are in flight a reply is mostly there already, which saves the poll.
        if (auto received = read()) return received;
        return await(wait) ? read() : std::nullopt;
    }

  private:
    std::optional<Received> read() {
        auto received = own_.read();
        return received || !plane_ ? received : plane_->read();
    }

    bool await(std::chrono::milliseconds wait) const {
        if (!plane_) return own_.await(wait);
        std::array<pollfd, 2> both{{{own_.descriptor(), POLLIN, 0}, {plane_->descriptor(), POLLIN, 0}}};
        return ::poll(both.data(), both.size(), static_cast<int>(wait.count())) > 0;
    }

    UmadFile own_;
    std::optional<UmadFile> plane_;
};
}  // namespace

std::vector<LocalPort> local_ports(const PortChoice& choice) {
    constexpr int kMostDevices = 1024;  // virtual functions count too
    const Library library = load_umad();
    IBKIT_FUNCTION(library, umad_init)();
    const Host host = local_host();
    auto devices = rdma::read_devices(host.files, choice.exclude);
    const bool may_be_growing = !choice.check_mode && std::ranges::any_of(devices, &rdma::Device::may_have_planes);
    const Descriptor lock = may_be_growing ? rdma::lock_smi_devices(host) : Descriptor();
    if (may_be_growing) devices = rdma::read_devices(host.files, choice.exclude);
    char names[kMostDevices][UMAD_CA_NAME_LEN] = {};
    const int count = IBKIT_FUNCTION(library, umad_get_cas_names)(names, kMostDevices);

    const Strings in_sysfs = host.files.list("/sys/class/infiniband");
    std::vector<LocalPort> ports;
    for (int index = 0; index < count; ++index) {
        rdma::Device device;
        device.name = names[index];
        const auto found = std::ranges::find(devices, device.name, &rdma::Device::name);
        if (found != devices.end()) {
            device = *found;
        } else if (has_item(in_sysfs, device.name) || rdma::is_excluded(device, choice.exclude)) {
            continue;  // excluded, or an SMI device
        }
        if (device.is_other_fabric) continue;
        for (LocalPort& port : ports_of(library, device.name)) {
            port.is_nvlink_bridge = device.is_nvlink_bridge;
            if (device.smi_device) add_planes(library, *device.smi_device, port);
            port.lacks_smi_device = device.may_have_planes && !port.may_manage;
            ports.push_back(std::move(port));
        }
    }
    // mlx5_2 before mlx5_10
    std::ranges::stable_sort(ports, {}, [](const LocalPort& port) { return port.device.size(); });
    return ports;
}

LocalPort choose_port(const std::vector<LocalPort>& ports, const PortChoice& choice) {
    const std::string excluded = choice.exclude.empty() ? "" : cat(" Excluded: ", join(choice.exclude), ".");
    if (ports.empty()) {
        throw MissingPrerequisite(
            "This host has no InfiniBand adapter, or its driver is not loaded: /sys/class/infiniband shows no port. "
            "Run the task on a host that is on the fabric.",
            excluded);
    }
    std::vector<LocalPort> left;
    for (LocalPort port : ports) {
        if (keep_if_chosen(choice, port)) left.push_back(std::move(port));
    }
    const auto none_left_after_dropping = [&](auto unfit) { return std::erase_if(left, unfit), left.empty(); };
    const std::string wanted = describe_choice(choice);
    const std::string with_wanted = wanted.empty() ? "" : " with " + wanted;
    const std::string others = cat(" Ports of this host: ", list(ports), ".", excluded);

    if (left.empty()) throw Error("This host has no port", with_wanted, ".", others);
    if (none_left_after_dropping([](const LocalPort& port) { return !port.infiniband; })) {
        throw MissingPrerequisite("Every port", with_wanted,
                                  " is Ethernet. Choose a port whose link layer is InfiniBand.", others);
    }
    if (!choice.device && !choice.guid && none_left_after_dropping(std::mem_fn(&LocalPort::is_nvlink_bridge))) {
        throw MissingPrerequisite("Every InfiniBand port", with_wanted,
                                  " is an NVLink bridge's, and leads only to this ",
                                  "host's NVSwitches. Run the task on a host that is on the fabric.", others);
    }
    if (none_left_after_dropping(std::not_fn(can_manage))) {
        throw Error("No InfiniBand port", with_wanted, " may send subnet MADs (IsSMdisabled), as is usual for a ",
                    "virtual function or a BlueField's host side. Use a physical port, or another host.", others);
    }
    if (none_left_after_dropping([](const LocalPort& port) { return !port.link_up; })) {
        throw PortDown("Every InfiniBand port", with_wanted,
                       " is down. Check its cable, and the port at the other end.", others);
    }
    // One that works as it is comes before one that needs a device to be made.
    const auto ready = std::ranges::find_if(left, &LocalPort::may_manage);
    return ready != left.end() ? *ready : left.front();
}

std::unique_ptr<Transport> open_port(const LocalPort& port, const PortChoice& choice) {
    return std::make_unique<UmadTransport>(port.lacks_smi_device ? with_new_smi_device(port, choice) : port);
}

std::unique_ptr<Transport> open_port(const PortChoice& choice) {
    return open_port(choose_port(local_ports(choice), choice), choice);
}

}  // namespace ibkit::fabric
