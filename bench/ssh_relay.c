// Stands in for ssh: hands its arguments and its standard streams to the socket that BENCH_SSH_SOCKET names, and exits
// with the byte that comes back. It is C because its processor time counts as the controller's, as ssh's does.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { kUnreachable = 255 };

static int give_streams(int server) {
    const int streams[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof streams)];
    } control = {{.cmsg_len = CMSG_LEN(sizeof streams), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), streams, sizeof streams);
    struct iovec byte = {"", 1};
    struct msghdr message = {
        .msg_iov = &byte, .msg_iovlen = 1, .msg_control = control.bytes, .msg_controllen = sizeof control.bytes};
    return sendmsg(server, &message, 0) == 1;
}

int main(int count, char** arguments) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char* path = getenv("BENCH_SSH_SOCKET");
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path ? path : "");
    const int server = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(server, (struct sockaddr*)&address, sizeof address) != 0 || !give_streams(server)) {
        perror("BENCH_SSH_SOCKET");
        return kUnreachable;
    }
    for (int index = 1; index < count; ++index) dprintf(server, "%s%c", arguments[index], '\0');
    shutdown(server, SHUT_WR);
    unsigned char status = 0;
    return read(server, &status, 1) == 1 ? status : kUnreachable;
}
