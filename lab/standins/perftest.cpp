// Stands in for ib_{write,read,send}_{bw,lat}. The TCP handshake is real; the figures come from both ends' links.
// Ports that have no path between them get through the handshake, and fail then.

#include <getopt.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

namespace {

enum class Verb { Write, Read, Send };

// What both ends must agree on.
struct Test {
    Verb verb = Verb::Write;
    bool latency = false;
    bool bidirectional = false;
    bool all_sizes = false;
    long size = 0;
    long iterations = 0;
    long seconds = 0;
    long queue_pairs = 1;

    bool operator==(const Test&) const = default;
};

struct Options {
    Test test;
    std::string device;
    std::string server;
    long port = 1;
    long tcp_port = 18515;
    bool gigabits = false;
};

struct Link {
    double gbps = 0;
    double latency_us = 0;
    bool hangs = false;
    unsigned lid = 0;
};

// Equal for ports that have a path between them, and empty for one that is not active.
using Island = std::array<char, 64>;

struct Greeting {
    Test test;
    Link link;
    Island island{};
};

constexpr double kMessagesPerSecond = 5e6;  // of one queue pair: the limit for small messages
constexpr long kLargestSweptSize = 1L << 23;

[[noreturn]] void fail(const std::string& message) {
    std::fprintf(stderr, "%s\n", message.c_str());
    std::exit(1);
}

void print_rule() { std::puts(std::string(87, '-').c_str()); }

void log_call(const std::string& program, int argc, char** argv) {
    std::string line = program;
    for (int index = 1; index < argc; ++index) {
        line += std::string(" ") + argv[index];
    }
    std::ofstream("/lab/state/calls.log", std::ios::app) << line + "\n";
}

// Only some builds of perftest have it.
bool has_cuda() { return access("/lab/state/perftest-has-cuda", F_OK) == 0; }

long positive(const char* text) {
    char* end = nullptr;
    const long number = std::strtol(text, &end, 0);
    if (*end != '\0' || number <= 0) {
        fail(std::string(" Invalid value ") + text + "\n Parser function exited with Error");
    }
    return number;
}

Options parse(const std::string& program, int argc, char** argv) {
    static const std::array<option, 17> names{{
        {"ib-dev", required_argument, nullptr, 'd'},
        {"ib-port", required_argument, nullptr, 'i'},
        {"port", required_argument, nullptr, 'p'},
        {"size", required_argument, nullptr, 's'},
        {"iters", required_argument, nullptr, 'n'},
        {"duration", required_argument, nullptr, 'D'},
        {"qp", required_argument, nullptr, 'q'},
        {"gid-index", required_argument, nullptr, 'x'},
        {"mtu", required_argument, nullptr, 'm'},
        {"all", no_argument, nullptr, 'a'},
        {"bidirectional", no_argument, nullptr, 'b'},
        {"CPU-freq", no_argument, nullptr, 'F'},
        {"report_gbits", no_argument, nullptr, 'G'},
        {"use_cuda", required_argument, nullptr, 'C'},
        {"help", no_argument, nullptr, 'h'},
        {"version", no_argument, nullptr, 'V'},
        {},
    }};
    Options options;
    Test& test = options.test;
    test.verb = program.starts_with("ib_write")  ? Verb::Write
                : program.starts_with("ib_read") ? Verb::Read
                                                 : Verb::Send;
    test.latency = program.ends_with("_lat");
    test.size = test.latency ? 2 : 65536;
    test.iterations = program == "ib_write_bw" ? 5000 : 1000;
    for (int letter = 0; (letter = getopt_long(argc, argv, "d:i:p:s:n:D:q:x:m:abFV", names.data(), nullptr)) != -1;) {
        switch (letter) {
            case 'd':
                options.device = optarg;
                break;
            case 'i':
                options.port = positive(optarg);
                break;
            case 'p':
                options.tcp_port = positive(optarg);
                break;
            case 's':
                test.size = positive(optarg);
                break;
            case 'n':
                test.iterations = positive(optarg);
                break;
            case 'D':
                test.seconds = positive(optarg);
                break;
            case 'q':
                test.queue_pairs = positive(optarg);
                break;
            case 'a':
                test.all_sizes = true;
                break;
            case 'b':
                test.bidirectional = true;
                break;
            case 'G':
                options.gigabits = true;
                break;
            case 'F':
            case 'm':
            case 'x':
                break;
            case 'C':
                if (!has_cuda() || test.latency) {
                    fail(" Unsupported memory type\n Parser function exited with Error");
                }
                break;
            case 'h':
                std::puts("Options:\n  -d, --ib-dev=<dev>  Use IB device <dev> (default first device found)");
                if (has_cuda()) {
                    std::puts("      --use_cuda=<cuda device id> Use CUDA specific device for GPUDirect RDMA testing");
                }
                std::exit(1);
            case 'V':
                std::puts("Version: 6.06");
                std::exit(1);
            default:
                fail(" Invalid Command or flag.\n Please check command line and run again.");
        }
    }
    if (argc - optind > 1) {
        fail(" Invalid Command line. Please check command rerun ");
    }
    if (test.latency && test.queue_pairs > 1) {
        fail(" Multiple QPs only available on bw tests");
    }
    if (test.all_sizes && test.seconds > 0) {
        fail("Duration mode currently doesn't support running on all sizes.");
    }
    options.server = optind < argc ? argv[optind] : "";
    return options;
}

std::string port_file(const Options& options, const std::string& name) {
    std::ifstream file("/sys/class/infiniband/" + options.device + "/ports/" + std::to_string(options.port) + "/" +
                       name);
    std::string text;
    std::getline(file, text);
    return text;
}

// Also names the device, if the user did not.
Link open_link(Options& options) {
    const std::string no_device = "\n Unable to find the Infiniband/RoCE device";
    std::ifstream links("/lab/run/links");
    if (links.peek() == EOF || access("/sys/module/ib_uverbs", F_OK) != 0) {
        fail(" Did not detect devices \n If device exists, check if driver is up" + no_device);
    }
    Link link;
    for (std::string name; links >> name >> link.gbps >> link.latency_us >> link.hangs;) {
        if (!options.device.empty() && options.device != name) {
            continue;
        }
        options.device = name;
        const std::string state = port_file(options, "state");
        if (state.empty()) {
            fail(" Unable to query port " + std::to_string(options.port) + " attributes");
        }
        if (state != "4: ACTIVE") {
            fail(" Port number " + std::to_string(options.port) + " state is " +
                 (state == "2: INIT" ? "Init" : "Down") +
                 "\n Couldn't set the link layer\n Couldn't get context for the device");
        }
        link.lid = static_cast<unsigned>(std::stoul(port_file(options, "lid"), nullptr, 16));
        return link;
    }
    fail("IB device " + options.device + " not found" + no_device);
}

Island island_of(const Options& options) {
    std::ifstream islands("/lab/run/islands");
    Island island{};
    long port = 0;
    for (std::string device, name; islands >> device >> port >> name;) {
        if (device == options.device && port == options.port) {
            name.copy(island.data(), island.size() - 1);
        }
    }
    return island;
}

[[noreturn]] void fail_to_connect(const std::string& reason) {
    fail(reason + "\nUnable to open file descriptor for socket connection Unable to init the socket connection");
}

int accept_one_client(const Options& options) {
    std::puts(
        "\n************************************\n* Waiting for client to connect... *\n"
        "************************************");
    std::fflush(stdout);
    usleep(50'000);  // The real server, too, is not yet listening when its banner shows.
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    const int enabled = 1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof enabled);
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(static_cast<std::uint16_t>(options.tcp_port));
    if (bind(listener, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 || listen(listener, 1) != 0) {
        fail_to_connect("Couldn't listen to port " + std::to_string(options.tcp_port));
    }
    const int connection = accept(listener, nullptr, nullptr);
    close(listener);
    return connection;
}

int connect_once(const Options& options) {
    const std::string port = std::to_string(options.tcp_port);
    addrinfo hints{};
    hints.ai_family = AF_INET;
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* server = nullptr;
    if (const int error = getaddrinfo(options.server.c_str(), port.c_str(), &hints, &server); error != 0) {
        fail_to_connect(std::string(gai_strerror(error)) + " for " + options.server + ":" + port);
    }
    const int connection = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(connection, server->ai_addr, server->ai_addrlen) != 0) {
        fail_to_connect("Couldn't connect to " + options.server + ":" + port);
    }
    freeaddrinfo(server);
    return connection;
}

Greeting exchange(int connection, const Greeting& ours) {
    Greeting theirs;
    if (send(connection, &ours, sizeof ours, MSG_NOSIGNAL) != sizeof ours ||
        recv(connection, &theirs, sizeof theirs, MSG_WAITALL) != sizeof theirs || theirs.test != ours.test) {
        fail(
            "ethernet_read_keys: Couldn't read remote address\n Unable to read to socket/rdma_cm\n"
            " Failed to exchange data between server and clients");
    }
    return theirs;
}

// The sender runs out of retries, which is status 12. A server learns of it only from its client's closed socket.
void require_path(int connection, const Options& options, Greeting ours) {
    ours.island = island_of(options);
    if (exchange(connection, ours).island == ours.island && ours.island != Island{}) {
        return;
    }
    if (options.server.empty()) {
        exchange(connection, ours);
    }
    fail(" Completion with error at client\n Failed status 12: wr_id 0 syndrom 0x81\nscnt=128, ccnt=0");
}

void print_settings(const Options& options, const Link& local, const Link& remote) {
    const Test& test = options.test;
    const char* verb = test.verb == Verb::Write ? "RDMA_Write" : test.verb == Verb::Read ? "RDMA_Read" : "Send";
    const char* kind = test.latency ? "Latency" : test.bidirectional ? "Bidirectional BW" : "BW";
    print_rule();
    std::printf("                    %s %s Test\n", verb, kind);
    std::printf(" Dual-port       : OFF\t\tDevice         : %s\n", options.device.c_str());
    std::printf(" Number of qps   : %ld\t\tTransport type : IB\n", test.queue_pairs);
    std::printf(" Connection type : RC\t\tUsing SRQ      : OFF\n Mtu             : 4096[B]\n");
    std::printf(" Link type       : %s\n", port_file(options, "link_layer") == "Ethernet" ? "Ethernet" : "IB");
    std::printf(" rdma_cm QPs\t : OFF\n Data ex. method : Ethernet\n");
    print_rule();
    std::printf(" local address: LID %#04x QPN 0x0029 PSN 0x85dc13\n", local.lid);
    std::printf(" remote address: LID %#04x QPN 0x0029 PSN 0xa645ce\n", remote.lid);
    print_rule();
    if (!test.latency) {
        const char* unit = options.gigabits ? "Gb/sec" : "MB/sec";
        std::printf(" #bytes     #iterations    BW peak[%s]    BW average[%s]   MsgRate[Mpps]\n", unit, unit);
    } else if (test.seconds > 0) {
        std::puts(" #bytes        #iterations       t_avg[usec]    tps average");
    } else {
        std::puts(
            " #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]    t_stdev[usec]"
            "   99% percentile[usec]   99.9% percentile[usec] ");
    }
    std::fflush(stdout);
}

void print_bandwidth(const Options& options, const Link& path, long size) {
    const Test& test = options.test;
    const double bits = 8.0 * static_cast<double>(size);
    const double one_way = std::min(path.gbps * 1e9 / bits, kMessagesPerSecond * static_cast<double>(test.queue_pairs));
    const double messages = one_way * (test.bidirectional ? 2 : 1);
    const double average = messages * bits / (options.gigabits ? 1e9 : 8.0 * (1 << 20));
    const bool has_peak = test.seconds == 0 && test.iterations <= 20000;
    const long iterations = test.seconds > 0 ? static_cast<long>(one_way) * test.seconds : test.iterations;
    std::printf(" %-7ld    %-10ld       %-7.2f            %-7.2f\t\t   %-7.6f\n", size, iterations,
                has_peak ? average * 1.001 : 0.0, average, messages / 1e6);
}

void print_latency(const Test& test, const Link& path, long size) {
    const double trips = test.verb == Verb::Read ? 2 : 1;  // A read is timed there and back.
    const double typical = path.latency_us * trips + 8.0 * static_cast<double>(size) / (path.gbps * 1e3);
    if (test.seconds > 0) {
        const double per_second = 1e6 / (2 * typical);
        std::printf(" %-7ld       %ld            %-7.2f        %-7.2f\n", size,
                    static_cast<long>(per_second) * test.seconds, typical, per_second);
        return;
    }
    std::printf(
        " %-7ld %ld          %-7.2f        %-7.2f      %-7.2f  \t       %-7.2f     \t%-7.2f\t\t%-7.2f \t\t%-7.2f\n",
        size, test.iterations, typical * 0.96, typical * 2.5, typical, typical * 1.01, typical * 0.03, typical * 1.1,
        typical * 2.5);
}

}  // namespace

int main(int argc, char** argv) {
    const std::string path_of_program = argv[0];
    const std::string program = path_of_program.substr(path_of_program.rfind('/') + 1);
    log_call(program, argc, argv);
    Options options = parse(program, argc, argv);
    const Test& test = options.test;
    const Greeting ours{test, open_link(options)};
    const int connection = options.server.empty() ? accept_one_client(options) : connect_once(options);
    const Link remote = exchange(connection, ours).link;
    print_settings(options, ours.link, remote);

    while (ours.link.hangs || remote.hangs) {
        pause();
    }
    require_path(connection, options, ours);
    sleep(static_cast<unsigned>(test.seconds));
    require_path(connection, options, ours);  // also fails if the other end has gone

    Link path;
    path.gbps = std::min(ours.link.gbps, remote.gbps);
    path.latency_us = std::max(ours.link.latency_us, remote.latency_us);
    // The server of a read latency test takes no part, and prints no figures.
    if (!(options.server.empty() && test.latency && test.verb == Verb::Read)) {
        const long last_size = test.all_sizes ? kLargestSweptSize : test.size;
        for (long size = test.all_sizes ? 2 : test.size; size <= last_size; size *= 2) {
            test.latency ? print_latency(test, path, size) : print_bandwidth(options, path, size);
        }
    }
    print_rule();
}
