#pragma once

#include <chrono>
#include <functional>

#include "system/descriptor.h"
#include "system/text.h"

// The handshake of net/rendezvous.h in two halves, for a timetable. perftest's server takes the first connection that
// comes, so a client of a later round must not keep calling its TCP port. Therefore all of a host's partners connect
// before its first test. Each connection then stays open until its round, when both sides say that they are ready.
namespace ibkit::perftest {

using Deadline = std::chrono::steady_clock::time_point;

struct Meeting {
    std::string name;  // the same on both sides
    int tcp_port = 0;
    std::optional<std::string> peer = {};  // whom to call; without one, this side listens
    Descriptor connection = Descriptor();
    std::string failure = {};  // why there is no connection
    bool cannot_listen = false;
    bool has_said_all_started = false;

    void say_all_started();  // once
    bool has_heard_all_started() const;

    void say_ready() const;
    // Whether the other side has said that it is ready, or has left.
    bool await_news(Deadline deadline) const;
    // False if the other side leaves instead, or its host dies.
    bool await_ready(Deadline deadline) const;
    // Also for the copies that other processes have.
    void leave() const;
};

// Connects as many as come while `keep_waiting` holds. No port is listened on afterwards.
void connect_meetings(const std::vector<Meeting*>& meetings, const std::function<bool()>& keep_waiting);

// A caller gives up after reaching another program so often, for that may be perftest, whose test it spoils.
constexpr int kMostStrayCalls = 2;

}  // namespace ibkit::perftest
