#include "perftest/perftest.h"

#include <unistd.h>

#include "system/error.h"

namespace ibkit::perftest {
namespace {
constexpr const char* kRefused = "Couldn't connect to";
}

End with_defaults(End end) {
    if (end.iterations && end.duration) throw Error(end.place, " has both iterations and duration. Keep one.");
    if (!end.measures_bandwidth()) {
        if (end.queue_pairs > 1 || end.bidirectional || end.gpu) {
            throw Error(end.place, ": queue_pairs, bidirectional and gpu are for bandwidth tests, not for ", end.test,
                        ".");
        }
        end.queue_pairs.reset();
        end.message_bytes = end.message_bytes.value_or(2);
        return end;
    }
    // At perftest's own defaults, 64 KiB and one queue pair, a good NDR link measures slow.
    end.message_bytes = end.message_bytes.value_or(1 << 20);
    end.queue_pairs = end.queue_pairs.value_or(2);
    return end;
}

End with_port(End end, const std::vector<rdma::Device>& devices) {
    Strings seen;
    for (const auto& device : devices) {
        for (const auto& port : device.ports) {
            seen.push_back(cat(device.name, " port ", port.number, " (",
                               port.link_layer ? rdma::name_of(*port.link_layer) : "unknown", ", ",
                               port.state ? rdma::name_of(*port.state) : "unknown", ")"));
            // A device that the user names may be Ethernet: RoCE runs these tests too.
            const bool fits = end.device ? device.name == end.device : port.is_cluster_port;
            if (!fits || port.number != end.port.value_or(port.number) || port.state != rdma::PortState::active)
                continue;
            end.device = device.name;
            end.port = port.number;
            return end;
        }
    }
    throw Error(end.place, ": there is no active ", end.device ? "port on " + *end.device : "InfiniBand port",
                end.port ? cat(" with the number ", *end.port) : "", ". Ports on this host: ", listing(seen),
                ". A port in init lacks a subnet manager, and one that is down lacks a link.");
}

Strings command_line(const End& end) {
    Strings argv{"ib_" + end.test,          "-d", end.device.value_or(""), "-i",
                 cat(end.port.value_or(1)), "-p", cat(end.tcp_port),       "-F"};
    const auto add = [&](const char* flag, std::optional<long> value) {
        if (value) argv.insert(argv.end(), {flag, cat(*value)});
    };
    add("-s", end.message_bytes);
    add("-n", end.iterations);
    add("-D", end.duration);
    add("-q", end.queue_pairs);
    add("-x", end.gid_index);
    if (end.measures_bandwidth()) argv.emplace_back("--report_gbits");
    if (end.bidirectional) argv.emplace_back("-b");
    if (end.gpu) argv.push_back(cat("--use_", end.gpu_api, "=", *end.gpu));
    if (end.peer) argv.push_back(*end.peer);
    return argv;
}

void require_gpu_support(const Host& host, const End& end) {
    // The help lists only the kinds of memory that were compiled in. Its exit status differs between releases.
    const Output help = host.tools.run({{"ib_" + end.test, "--help"}});
    if (contains(help.out, cat("--use_", end.gpu_api, "="))) return;
    throw Error(end.place, ": this ib_", end.test, " was built without --use_", end.gpu_api,
                ". Install a perftest that has it, or measure with host memory.");
}

Output run_end(const Host& host, const End& end, std::chrono::seconds limit) {
    using std::chrono::steady_clock;
    const auto deadline = steady_clock::now() + limit;
    for (;;) {
        const auto left = std::chrono::ceil<std::chrono::seconds>(deadline - steady_clock::now());
        Output output = host.tools.run({.argv = command_line(end), .time_limit = left, .ends_with_parent = true});
        // perftest connects only once, and a probe of the port would use up the server's only connection.
        if (!end.peer || output.ok() || !contains(output.err + output.out, kRefused)) return output;
        ::usleep(250'000);
        if (steady_clock::now() + std::chrono::milliseconds(500) >= deadline) return output;
    }
}

Outcome judge(const End& end, const Output& output) {
    if (!output.ok() && contains(output.err + output.out, kRefused)) {
        return {{},
                cat("no server answered on ", end.peer.value_or(""), " TCP port ", end.tcp_port,
                    " within the time limit. Check that its end was started, and the firewall"),
                "handshake"};
    }
    if (output.timed_out) {
        return {{},
                cat("ib_", end.test, " failed (", output.error_summary(),
                    "). Check that the other end was started with the same settings, and the link; or raise timeout"),
                "timeout"};
    }
    // A run can print good rows and then fail.
    if (!output.ok()) return {{}, cat("ib_", end.test, " failed (", output.error_summary(), ")"), "error"};
    const auto rows = parse_perftest_output(output.out);
    if (!rows.empty()) return {rows.back(), ""};
    // In a read test the server is only a target, and may print no row.
    if (!end.peer && end.test.starts_with("read_")) return {};
    return {{}, cat("ib_", end.test, " printed no result"), "error"};
}

}  // namespace ibkit::perftest
