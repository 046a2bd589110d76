#include "bringup/socket_caller.h"

#include <unistd.h>

#include "system/error.h"

namespace ibkit::bringup {

SocketCaller::SocketCaller(int socket) : stream_(::fdopen(socket, "r"), std::fclose) {
    if (!stream_) throw_errno("open", "the planner's socket");
}

ModuleResult SocketCaller::make(const Call& call, const std::optional<std::string>& host) {
    const std::string request =
        to_text({{"label", call.label}, {"options", call.options}, {"dry", call.dry}, {"host", or_null(host)}});
    if (::dprintf(::fileno(stream_.get()), "%s\n", request.c_str()) < 0) throw_errno("ask for", call.label);
    char* line = nullptr;
    size_t room = 0;
    const ssize_t length = ::getline(&line, &room, stream_.get());
    const std::unique_ptr<char, void (*)(void*)> owner(line, std::free);
    if (length < 0) throw Error("Ansible gave no result of ", call.label, ".");
    return {parse_json({line, static_cast<size_t>(length)}, cat("The result of ", call.label))};
}

}  // namespace ibkit::bringup
