#include "rdma/netlink.h"

#include <libmnl/libmnl.h>

#include <memory>

#include "system/library.h"

namespace ibkit::netlink {
namespace {
constexpr size_t kRequestSize = 1024;
constexpr size_t kReplySize = size_t{256} << 10;  // one message describes all of a link's VFs
constexpr unsigned kSequence = 1;                 // each request has its own socket

const Library& mnl() {
    static const Library library("libmnl.so.0");
    return library;
}
#define MNL(name) IBKIT_FUNCTION(mnl(), name)

}  // namespace

std::vector<Payload> Payload::all(int type, size_t header_size) const {
    struct Search {
        int type;
        std::vector<Payload> found;
    } search{type, {}};
    const auto visit = [](const nlattr* attribute, void* data) {
        auto& state = *static_cast<Search*>(data);
        if ((attribute->nla_type & NLA_TYPE_MASK) == state.type) {
            const char* start = reinterpret_cast<const char*>(attribute);
            state.found.push_back({std::string_view(start, attribute->nla_len).substr(MNL_ATTR_HDRLEN)});
        }
        return MNL_CB_OK;
    };
    if (bytes.empty()) return {};
    const std::string_view attributes = bytes.substr(std::min(bytes.size(), MNL_ALIGN(header_size)));
    MNL(mnl_attr_parse_payload)(attributes.data(), attributes.size(), visit, &search);
    return search.found;
}

std::optional<Payload> Payload::first(int type, size_t header_size) const {
    const auto found = all(type, header_size);
    return found.empty() ? std::nullopt : std::optional(found.front());
}

Request::Request(uint16_t type, uint16_t flags, const void* header, size_t size) : buffer_(kRequestSize) {
    MNL(mnl_nlmsg_put_header)(buffer_.data());
    message()->nlmsg_type = type;
    message()->nlmsg_flags = flags | NLM_F_REQUEST | NLM_F_ACK;
    message()->nlmsg_seq = kSequence;
    std::memcpy(MNL(mnl_nlmsg_put_extra_header)(message(), size), header, size);
}

Request Request::for_rdma(uint16_t type, uint16_t flags) {
    Request request(type, flags, "", 0);
    request.protocol_ = NETLINK_RDMA;
    return request;
}

Request& Request::put(uint16_t type, const void* value, size_t size) {
    MNL(mnl_attr_put)(message(), type, size, value);
    return *this;
}

Request& Request::nest(uint16_t type, const std::function<void()>& fill) {
    nlattr* start = MNL(mnl_attr_nest_start)(message(), type);
    fill();
    MNL(mnl_attr_nest_end)(message(), start);
    return *this;
}

int Request::send(const std::function<void(Payload)>& on_reply) {
    const std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket(MNL(mnl_socket_open)(protocol_),
                                                                   MNL(mnl_socket_close));
    if (!socket || MNL(mnl_socket_bind)(socket.get(), 0, MNL_SOCKET_AUTOPID) < 0 ||
        MNL(mnl_socket_sendto)(socket.get(), message(), message()->nlmsg_len) < 0) {
        return errno;
    }
    // Replies are handed on after libmnl has returned, so that no exception passes through its C frames.
    Strings replies;
    const auto keep = [](const nlmsghdr* reply, void* data) {
        const std::string_view whole(reinterpret_cast<const char*>(reply), reply->nlmsg_len);
        static_cast<Strings*>(data)->emplace_back(whole.substr(MNL_NLMSG_HDRLEN));
        return MNL_CB_OK;
    };
    std::vector<char> buffer(kReplySize);
    for (int state = MNL_CB_OK; state > MNL_CB_STOP;) {
        const ssize_t size = MNL(mnl_socket_recvfrom)(socket.get(), buffer.data(), buffer.size());
        if (size < 0) return errno;
        state = MNL(mnl_cb_run)(buffer.data(), static_cast<size_t>(size), kSequence, 0, keep, &replies);
        if (state == MNL_CB_ERROR) return errno;
    }
    for (const auto& reply : replies) {
        if (on_reply) on_reply({reply});
    }
    return 0;
}

void Request::check(std::string_view action, std::string_view subject, const std::function<void(Payload)>& on_reply) {
    int code = send(on_reply);
    // libmnl gives EINTR when the list changed while the kernel was dumping it.
    for (int attempt = 0; code == EINTR && attempt < 20; ++attempt) code = send(on_reply);
    errno = code;
    if (code != 0) throw_errno(action, subject);
}

}  // namespace ibkit::netlink
