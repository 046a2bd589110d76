#pragma once

#include <linux/netlink.h>

#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <vector>

// Requests and replies of rtnetlink and RDMA netlink, on libmnl.
namespace ibkit::netlink {

// The payload of a message or of an attribute.
struct Payload {
    std::string_view bytes;

    // The fixed structure at the start; zero where the payload is shorter.
    template <typename Value>
    Value as() const {
        Value value{};
        if (!bytes.empty()) std::memcpy(&value, bytes.data(), std::min(sizeof value, bytes.size()));
        return value;
    }
    std::string text() const { return std::string(bytes.substr(0, bytes.find('\0'))); }

    // The attributes of one type, which follow a fixed header of `header_size` bytes.
    std::vector<Payload> all(int type, size_t header_size = 0) const;
    std::optional<Payload> first(int type, size_t header_size = 0) const;
};

class Request {
  public:
    template <typename Header>
    Request(uint16_t type, uint16_t flags, const Header& header) : Request(type, flags, &header, sizeof header) {}
    // RDMA netlink's messages have no fixed header.
    static Request for_rdma(uint16_t type, uint16_t flags);

    template <typename Value>
    Request& put(uint16_t type, const Value& value) {
        return put(type, &value, sizeof value);
    }
    Request& put_bytes(uint16_t type, std::string_view bytes) { return put(type, bytes.data(), bytes.size()); }
    Request& put_text(uint16_t type, const std::string& text) { return put(type, text.c_str(), text.size() + 1); }
    Request& nest(uint16_t type, const std::function<void()>& fill);

    // Calls `on_reply` for each message of the answer. Gives 0, or the kernel's errno.
    int send(const std::function<void(Payload)>& on_reply = {});
    // Throws "Cannot ACTION SUBJECT: ..." if the kernel refuses.
    void check(std::string_view action, std::string_view subject, const std::function<void(Payload)>& on_reply = {});

  private:
    Request(uint16_t type, uint16_t flags, const void* header, size_t size);
    Request& put(uint16_t type, const void* value, size_t size);
    nlmsghdr* message() { return reinterpret_cast<nlmsghdr*>(buffer_.data()); }

    int protocol_ = NETLINK_ROUTE;
    std::vector<char> buffer_;
};

}  // namespace ibkit::netlink
