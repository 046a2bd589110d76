// Preloaded in place of the kernel's RDMA netlink. Its messages go to the socket /dev/rdma-netlink instead.

#define _GNU_SOURCE
#include <linux/netlink.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static int ours = -1;

int socket(int domain, int type, int protocol) {
    const int is_rdma = domain == AF_NETLINK && protocol == NETLINK_RDMA;
    const int made =
        (int)(is_rdma ? syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET, 0) : syscall(SYS_socket, domain, type, protocol));
    if (is_rdma || made == ours) ours = is_rdma ? made : -1;
    const struct sockaddr_un kernel = {AF_UNIX, "/dev/rdma-netlink"};
    return is_rdma && syscall(SYS_connect, made, &kernel, sizeof kernel) != 0 ? -1 : made;
}

int bind(int file, __CONST_SOCKADDR_ARG address, socklen_t size) {
    return file == ours ? 0 : (int)syscall(SYS_bind, file, address.__sockaddr__, size);
}

int getsockname(int file, __SOCKADDR_ARG address, socklen_t* size) {
    return file == ours ? 0 : (int)syscall(SYS_getsockname, file, address.__sockaddr__, size);
}

ssize_t sendto(int file, const void* data, size_t length, int flags, __CONST_SOCKADDR_ARG address, socklen_t size) {
    if (file == ours) return write(file, data, length);
    return syscall(SYS_sendto, file, data, length, flags, address.__sockaddr__, size);
}

ssize_t recvmsg(int file, struct msghdr* message, int flags) {
    if (file == ours) return read(file, message->msg_iov->iov_base, message->msg_iov->iov_len);
    return syscall(SYS_recvmsg, file, message, flags);
}
