#include "fabric/mad/mad_port.h"

#include <endian.h>
#include <infiniband/umad.h>

#include "rdma/devices.h"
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

std::string list(const std::vector<LocalPort>& ports) {
    Strings items;
    for (const LocalPort& port : ports) {
        const char* state = !port.may_manage ? "cannot manage" : port.link_up ? "up" : "down";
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

class UmadTransport : public Transport {
  public:
    explicit UmadTransport(LocalPort port) : port_(std::move(port)), handle_(open()) {}
    UmadTransport(const UmadTransport&) = delete;
    UmadTransport& operator=(const UmadTransport&) = delete;
    ~UmadTransport() override { close_(handle_); }

    void send(const mad::Request& request, const mad::Packet& packet, std::chrono::milliseconds timeout) override {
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

    std::optional<Received> receive(std::chrono::milliseconds wait) override {
        // While many are in flight a reply is mostly there already, which saves the poll.
        if (auto received = read()) return received;
        return poll_(handle_, wait.count()) == 0 ? read() : std::nullopt;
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
        int& agent = kind == mad::Class::directed ? directed_agent_ : performance_agent_;
        if (agent < 0) agent = IBKIT_FUNCTION(library_, umad_register)(handle_, static_cast<int>(kind), 1, 0, nullptr);
        if (agent < 0 && kind != mad::Class::directed && rdma::is_plane_device(port_.device)) {
            throw Error(port_.text(), " is one plane of a multi-plane port, from which no counters can be read. ",
                        "Scan from a host with another adapter, or set counters: false.");
        }
        if (agent < 0) {
            throw Error("The driver lets ", port_, " send no management packets: ", std::strerror(errno),
                        ". Use a physical port, not a virtual function.");
        }
        return agent;
    }

    std::optional<Received> read() {
        Buffer buffer{};
        int length = sizeof(mad::Packet);
        const int result = receive_(handle_, &buffer, &length, 0);
        if (result == -EAGAIN || result == -EINTR) return std::nullopt;
        if (result < 0) throw_errno("receive a management packet on", port_.text());
        Received received{{}, status_(&buffer) == 0 && length == sizeof(mad::Packet)};
        std::memcpy(received.packet.data(), packet_in_(&buffer), received.packet.size());
        return received;
    }

    const Library library_ = load_umad();
    decltype(&umad_close_port) close_ = IBKIT_FUNCTION(library_, umad_close_port);
    decltype(&umad_get_mad) packet_in_ = IBKIT_FUNCTION(library_, umad_get_mad);
    decltype(&umad_set_addr) set_address_ = IBKIT_FUNCTION(library_, umad_set_addr);
    decltype(&umad_set_pkey) set_pkey_ = IBKIT_FUNCTION(library_, umad_set_pkey);
    decltype(&umad_send) send_ = IBKIT_FUNCTION(library_, umad_send);
    decltype(&umad_recv) receive_ = IBKIT_FUNCTION(library_, umad_recv);
    decltype(&umad_poll) poll_ = IBKIT_FUNCTION(library_, umad_poll);
    decltype(&umad_status) status_ = IBKIT_FUNCTION(library_, umad_status);
    LocalPort port_;
    int handle_;
    int directed_agent_ = -1, performance_agent_ = -1;
};
}  // namespace

std::vector<LocalPort> local_ports() {
    constexpr int kMostDevices = 1024;  // virtual functions count too
    const Library library = load_umad();
    IBKIT_FUNCTION(library, umad_init)();
    char names[kMostDevices][UMAD_CA_NAME_LEN] = {};
    const int count = IBKIT_FUNCTION(library, umad_get_cas_names)(names, kMostDevices);

    std::vector<LocalPort> ports;
    for (int index = 0; index < count; ++index) {
        umad_ca_t device{};
        // This also drops the name that the library makes up when there is no device.
        if (IBKIT_FUNCTION(library, umad_get_ca)(names[index], &device) < 0) continue;
        for (const umad_port_t* port : device.ports) {
            if (port != nullptr) ports.push_back(describe(names[index], *port));
        }
        IBKIT_FUNCTION(library, umad_release_ca)(&device);
    }
    // mlx5_2 before mlx5_10
    std::ranges::stable_sort(ports, {}, [](const LocalPort& port) { return port.device.size(); });
    return ports;
}

LocalPort choose_port(const std::vector<LocalPort>& ports, const PortChoice& choice) {
    if (ports.empty()) {
        throw MissingPrerequisite(
            "This host has no InfiniBand adapter, or its driver is not loaded: /sys/class/infiniband shows no port. "
            "Run the task on a host that is on the fabric.");
    }
    std::vector<LocalPort> left = ports;
    const auto none_left_after_dropping = [&](auto unfit) { return std::erase_if(left, unfit), left.empty(); };
    const std::string wanted = describe_choice(choice);
    const std::string with_wanted = wanted.empty() ? "" : " with " + wanted;
    const std::string others = cat(" Ports of this host: ", list(ports), ".");

    if (none_left_after_dropping([&](const LocalPort& port) {
            return choice.device.value_or(port.device) != port.device ||
                   choice.port.value_or(port.number) != port.number || choice.guid.value_or(port.guid) != port.guid;
        })) {
        throw Error("This host has no port", with_wanted, ".", others);
    }
    if (none_left_after_dropping([](const LocalPort& port) { return !port.infiniband; })) {
        throw MissingPrerequisite("Every port", with_wanted,
                                  " is Ethernet. Choose a port whose link layer is InfiniBand.", others);
    }
    if (none_left_after_dropping([](const LocalPort& port) { return !port.may_manage; })) {
        throw Error("No InfiniBand port", with_wanted,
                    " may send management packets, as is usual for a virtual function. Use a physical port, or a ",
                    "multi-plane adapter's smi device.", others);
    }
    if (none_left_after_dropping([](const LocalPort& port) { return !port.link_up; })) {
        throw PortDown("Every InfiniBand port", with_wanted,
                       " is down. Check its cable, and the port at the other end.", others);
    }
    return left.front();
}

std::unique_ptr<Transport> open_port(const LocalPort& port) { return std::make_unique<UmadTransport>(port); }

}  // namespace ibkit::fabric
