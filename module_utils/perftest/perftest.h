#pragma once

#include "perftest/output.h"
#include "rdma/devices.h"
#include "system/host.h"

namespace ibkit::perftest {

// A test of an earlier round, by its server.
struct EarlierTest {
    std::string peer;
    int tcp_port = 0;
    long round = 0;
};

// One host's end of a test. Both ends need the same settings.
struct End {
    std::string place;                // for messages: ends[0]
    std::string test;                 // write_bw
    std::optional<std::string> peer;  // a client has one, a server has none
    std::optional<std::string> device;
    std::optional<int> port;
    int tcp_port = 18515;
    std::optional<long> message_bytes, iterations, duration, queue_pairs, gid_index;
    bool bidirectional = false;
    std::optional<long> gpu;  // whose memory to use
    std::string gpu_api = "cuda";
    bool follows = false;  // runs once the end before it has succeeded

    // Its place in a timetable.
    std::optional<long> round;
    std::string timetable;
    long first_round = 1;
    std::vector<EarlierTest> after;
    long awaited_by = 0;

    bool measures_bandwidth() const { return test.ends_with("_bw"); }
};

// Fills in the defaults. Throws on settings that perftest would refuse.
End with_defaults(End end);
// Chooses the first active InfiniBand port unless the end names one. Throws if the port cannot be used.
End with_port(End end, const std::vector<rdma::Device>& devices);
Strings command_line(const End& end);

// Runs the end, for at most `limit`. A client tries again until its server listens.
Output run_end(const Host& host, const End& end, std::chrono::seconds limit);

// Throws unless the installed program can use the end's GPU memory.
void require_gpu_support(const Host& host, const End& end);

struct Outcome {
    std::optional<PerftestRow> row;
    std::string error;         // empty on success
    std::string failure = {};  // the kind of error, as ib_perftest's manual lists them
};
Outcome judge(const End& end, const Output& output);

}  // namespace ibkit::perftest
