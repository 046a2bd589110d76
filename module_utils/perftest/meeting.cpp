#include "perftest/meeting.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <list>
#include <map>

#include "system/error.h"

namespace ibkit::perftest {
namespace {
using std::chrono::milliseconds;
using std::chrono::seconds;
using std::chrono::steady_clock;

constexpr std::string_view kMeetingGreeting = "ibkit.infiniband rendezvous 2 ";  // the name and a newline follow
constexpr char kReady = 'R';
constexpr char kAllStarted = 'S';
constexpr size_t kLongestGreeting = 256;
constexpr milliseconds kBetweenCalls{500};
constexpr seconds kTimeToConnect{3};
constexpr seconds kTimeToAnswer{30};

// IPv4, as perftest's handshake is. The kernel closes it a minute after the other host has died.
Descriptor meeting_socket() {
    constexpr int kUserTimeout = 18;  // TCP_USER_TIMEOUT, which the headers of glibc 2.17 lack
    Descriptor opened(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!opened) throw_errno("open", "a TCP socket");
    const auto set = [&](int level, int name, int value) {
        ::setsockopt(opened.get(), level, name, &value, sizeof value);
    };
    set(SOL_SOCKET, SO_REUSEADDR, 1);
    set(SOL_SOCKET, SO_KEEPALIVE, 1);
    set(IPPROTO_TCP, TCP_KEEPIDLE, 20);
    set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
    set(IPPROTO_TCP, kUserTimeout, 60'000);
    return opened;
}

void send_greeting(const Descriptor& connection, const std::string& name) {
    const std::string line = cat(kMeetingGreeting, name, "\n");
    ::send(connection.get(), line.data(), line.size(), MSG_NOSIGNAL);
}

// A connection on which the other side's greeting is due.
struct Attempt {
    enum class Heard { nothing_yet, greeting, something_else };

    Descriptor connection;
    Deadline deadline = {};
    std::string line = {};

    // By the byte, since the sign of readiness may follow at once.
    Heard listen() {
        for (char letter = 0; line.size() < kLongestGreeting; line += letter) {
            if (!std::string_view(line).starts_with(kMeetingGreeting) && !kMeetingGreeting.starts_with(line)) break;
            const ssize_t size = ::recv(connection.get(), &letter, 1, MSG_DONTWAIT);
            if (size < 0 && errno == EAGAIN && steady_clock::now() < deadline) return Heard::nothing_yet;
            if (size <= 0) break;
            if (letter == '\n' && line.starts_with(kMeetingGreeting)) return Heard::greeting;
        }
        return Heard::something_else;
    }
    std::string name() const { return line.substr(kMeetingGreeting.size()); }
};

class Caller {
  public:
    explicit Caller(Meeting& meeting) : meeting_(meeting) { meeting.failure = std::strerror(ETIMEDOUT); }

    bool is_done() const { return meeting_.connection || stray_calls_ == kMostStrayCalls; }

    void advance() {
        if (is_done()) return;
        if (!attempt_.connection && steady_clock::now() >= attempt_.deadline) dial();
        if (attempt_.connection && !has_greeted_) greet_once_connected();
        if (attempt_.connection && has_greeted_) hear_answer();
    }

  private:
    void try_again_later(std::string failure) {
        meeting_.failure = std::move(failure);
        attempt_ = {Descriptor(), steady_clock::now() + kBetweenCalls};
        has_greeted_ = false;
    }

    void dial() {
        if (!address_) {
            addrinfo hints{};
            hints.ai_family = AF_INET;
            hints.ai_socktype = SOCK_STREAM;
            addrinfo* found = nullptr;
            const int code =
                ::getaddrinfo(meeting_.peer.value_or("").c_str(), cat(meeting_.tcp_port).c_str(), &hints, &found);
            if (code != 0) return try_again_later(::gai_strerror(code));
            address_ = *found->ai_addr;
            ::freeaddrinfo(found);
        }
        attempt_ = {meeting_socket(), steady_clock::now() + kTimeToConnect};
        if (::connect(attempt_.connection.get(), &*address_, sizeof *address_) != 0 && errno != EINPROGRESS)
            try_again_later(std::strerror(errno));
    }

    void greet_once_connected() {
        pollfd writable{attempt_.connection.get(), POLLOUT, 0};
        if (::poll(&writable, 1, 0) <= 0) {
            if (steady_clock::now() >= attempt_.deadline) try_again_later(std::strerror(ETIMEDOUT));
            return;
        }
        int error = 0;
        socklen_t size = sizeof error;
        ::getsockopt(attempt_.connection.get(), SOL_SOCKET, SO_ERROR, &error, &size);
        if (error != 0) return try_again_later(std::strerror(error));
        send_greeting(attempt_.connection, meeting_.name);
        has_greeted_ = true;
        attempt_.deadline = steady_clock::now() + kTimeToAnswer;
    }

    void hear_answer() {
        const Attempt::Heard heard = attempt_.listen();
        if (heard == Attempt::Heard::something_else) {
            ++stray_calls_;
            try_again_later("Another program answers");
        } else if (heard == Attempt::Heard::greeting && attempt_.name() != meeting_.name) {
            try_again_later("It has another timetable");
        } else if (heard == Attempt::Heard::greeting) {
            meeting_.connection = std::move(attempt_.connection);
        }
    }

    Meeting& meeting_;
    std::optional<sockaddr> address_;
    Attempt attempt_{Descriptor()};
    bool has_greeted_ = false;
    int stray_calls_ = 0;
};

class Listener {
  public:
    Listener(int tcp_port, std::vector<Meeting*> expected) : expected_(std::move(expected)) {
        sockaddr_in address{};
        address.sin_family = AF_INET;
        address.sin_port = htons(static_cast<uint16_t>(tcp_port));
        if (::bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 &&
            ::listen(socket_.get(), SOMAXCONN) == 0) {
            return;
        }
        const std::string failure = cat("Cannot listen on TCP port ", tcp_port, ": ", std::strerror(errno), ".");
        for (Meeting* meeting : std::exchange(expected_, {})) {
            meeting->failure = failure;
            meeting->cannot_listen = true;
        }
    }

    bool is_done() const { return expected_.empty(); }

    void advance() {
        // An accepted connection has the listener's options.
        while (Descriptor accepted{::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)})
            attempts_.push_back({std::move(accepted), steady_clock::now() + kTimeToAnswer});
        attempts_.remove_if([&](Attempt& attempt) {
            const Attempt::Heard heard = attempt.listen();
            if (heard == Attempt::Heard::greeting) answer(attempt);
            return heard != Attempt::Heard::nothing_yet;
        });
    }

  private:
    void answer(Attempt& attempt) {
        const auto meeting = std::ranges::find(expected_, attempt.name(), &Meeting::name);
        send_greeting(attempt.connection, meeting == expected_.end() ? "" : attempt.name());
        if (meeting == expected_.end()) return;
        (*meeting)->connection = std::move(attempt.connection);
        expected_.erase(meeting);
    }

    std::vector<Meeting*> expected_;
    Descriptor socket_ = meeting_socket();
    std::list<Attempt> attempts_;
};

}  // namespace

void Meeting::say_all_started() {
    if (connection && !std::exchange(has_said_all_started, true))
        ::send(connection.get(), &kAllStarted, 1, MSG_NOSIGNAL);
}

bool Meeting::has_heard_all_started() const {
    std::array<char, 2> signs{};  // at most one sign of readiness is ahead of it
    ::recv(connection.get(), signs.data(), signs.size(), MSG_PEEK | MSG_DONTWAIT);
    return std::ranges::count(signs, kAllStarted) > 0;
}

void Meeting::say_ready() const { ::send(connection.get(), &kReady, 1, MSG_NOSIGNAL); }

bool Meeting::await_news(Deadline deadline) const {
    if (!connection) return true;
    pollfd readable{connection.get(), POLLIN, 0};
    do {
        const auto left = std::chrono::ceil<milliseconds>(deadline - steady_clock::now()).count();
        if (::poll(&readable, 1, static_cast<int>(std::clamp<long>(left, 0, 60'000))) <= 0) continue;
        char sign = 0;
        ::recv(connection.get(), &sign, 1, MSG_PEEK | MSG_DONTWAIT);
        if (sign != kAllStarted) return true;
        ::recv(connection.get(), &sign, 1, MSG_DONTWAIT);
    } while (steady_clock::now() < deadline);
    return false;
}

bool Meeting::await_ready(Deadline deadline) const {
    char sign = 0;
    return await_news(deadline) && ::recv(connection.get(), &sign, 1, MSG_DONTWAIT) == 1;
}

void Meeting::leave() const { ::shutdown(connection.get(), SHUT_RDWR); }

void connect_meetings(const std::vector<Meeting*>& meetings, const std::function<bool()>& keep_waiting) {
    std::list<Caller> callers;
    std::map<int, std::vector<Meeting*>> by_port;
    for (Meeting* meeting : meetings) {
        if (meeting->peer) {
            callers.emplace_back(*meeting);
        } else {
            by_port[meeting->tcp_port].push_back(meeting);
        }
    }
    std::list<Listener> listeners;
    for (const auto& [port, expected] : by_port) listeners.emplace_back(port, expected);
    for (;;) {
        for (Caller& caller : callers) caller.advance();
        for (Listener& listener : listeners) listener.advance();
        const bool is_done =
            std::ranges::all_of(callers, &Caller::is_done) && std::ranges::all_of(listeners, &Listener::is_done);
        if (is_done || !keep_waiting()) return;
        ::usleep(50'000);
    }
}

}  // namespace ibkit::perftest
