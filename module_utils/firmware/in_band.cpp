#include "firmware/in_band.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <deque>

#include "ansible/json.h"
#include "fabric/mad/discovery.h"
#include "system/descriptor.h"
#include "system/job.h"

namespace ibkit::firmware {
namespace {

// A child process that works out a text. Unlike a Job it writes no file, which suits check mode.
class ForkedReader {
  public:
    explicit ForkedReader(const std::function<std::string()>& work) {
        std::array<int, 2> ends{};
        if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("make", "a pipe");
        from_ = Descriptor(ends[0]);
        const Descriptor to(ends[1]);
        child_ = ::fork();
        if (child_ < 0) throw_errno("start", "a process");
        if (child_ > 0) return;
        from_ = Descriptor();
        try {
            const std::string text = work();
            ::_exit(::write(to.get(), text.data(), text.size()) < 0 ? 1 : 0);
        } catch (const std::exception&) {
            ::_exit(1);
        }
    }

    std::string collect() const {
        std::string text = read_all(from_.get()).value_or("");
        ::waitpid(child_, nullptr, 0);
        return text;
    }

  private:
    Descriptor from_;
    pid_t child_ = 0;
};

}  // namespace

void require_routes(const FabricView& fabric) {
    if (fabric.is_routed()) return;
    throw MissingPrerequisite("No subnet manager has brought up ", fabric.topology.origin_device.value_or("the port"),
                              ", and the firmware tools need one to reach other devices. Start one first.");
}

bool takes_firmware_tools(const fabric::Node& node) {
    constexpr uint32_t kMellanox = 0x2c9;
    return node.guid && node.vendor_id == kMellanox && !fabric::is_aggregation_node(node);
}

std::optional<std::string> in_band_name(const FabricView& fabric, rdma::Guid node) {
    constexpr uint16_t kFirstMulticastLid = 0xc000;
    const fabric::Topology& topology = fabric.topology;
    const auto index = fabric.find(node);
    if (!index || !fabric.is_routed() || !topology.origin || !topology.origin_device) return std::nullopt;
    for (const fabric::Port& port : topology.nodes[*index].ports) {
        const uint16_t lid = port.lid.value_or(0);
        const bool is_up = topology.nodes[*index].is_switch() || port.state == fabric::PortState::active;
        if (!is_up || lid == 0 || lid >= kFirstMulticastLid) continue;
        // Two nodes with one LID: the tool might reach the other.
        const auto claims_it = [&](const fabric::Node& any) {
            const auto has_it = [&](const fabric::Port& each) { return each.lid == lid; };
            return any.is_switch() ? !any.ports.empty() && has_it(any.ports[0])
                                   : std::ranges::any_of(any.ports, has_it);
        };
        if (std::ranges::count_if(topology.nodes, claims_it) > 1) continue;
        return cat("lid-0x", hex(lid, 4), ",", *topology.origin_device, ",", topology.origin->port);
    }
    return std::nullopt;
}

// mstflint tells them apart the same way, before a reset: is_node_managed in mtcr_ul/mtcr_ib_ofed.c.
std::map<uint32_t, bool> ask_which_are_managed(const FabricView& fabric) {
    const auto port = fabric::open_port(fabric.settings.from);
    fabric::MadWindow window(*port, fabric.settings);
    fabric::Paths paths;
    paths.plan(fabric.topology);
    std::map<uint32_t, bool> managed;
    for (uint32_t node = 0; node < fabric.topology.nodes.size(); ++node) {
        const auto path = fabric.topology.nodes[node].is_switch() ? paths.to(fabric.topology, {node, 0}) : std::nullopt;
        if (!path) continue;
        window.ask(node, fabric::mad::directed(*path, fabric::mad::Attribute::switch_info),
                   [&managed, node](const fabric::Reply& reply) {
                       if (reply) managed[node] = fabric::mad::has_enhanced_port_0(reply.payload);
                   });
    }
    window.run();
    return managed;
}

void NodeCommands::add(rdma::Guid node, const Make& make, Handle handle) {
    const auto name = in_band_name(fabric_, node);
    if (!name) return handle({.status = 1, .out = "-E- It is not on the fabric, or has no LID of its own."});
    const auto [position, is_new] = positions_.emplace(node, scripts_.size());
    if (is_new) scripts_.emplace_back();
    scripts_[position->second].commands.push_back(make(*name));
    scripts_[position->second].handlers.push_back(std::move(handle));
}

std::string NodeCommands::carry_out(const Script& script) const {
    Json outputs = Json::array();
    for (const Command& command : script.commands) {
        const Output output = host_.tools.run(command);
        outputs.push_back({output.status, output.out, output.err, output.timed_out});
    }
    return to_text(outputs);
}

void NodeCommands::hand_over(const Script& script, const std::string& packed) {
    const Json outputs = Json::parse(packed, nullptr, false);
    for (size_t index = 0; index < script.handlers.size(); ++index) {
        if (!outputs.is_array()) {
            script.handlers[index]({.status = 1, .out = "-E- The process that ran the tool left no result."});
            continue;
        }
        const Json& output = outputs.at(index);
        script.handlers[index]({output.at(0), output.at(1), output.at(2), output.at(3)});
    }
}

void NodeCommands::run() {
    constexpr size_t kAtOnce = 16;
    std::deque<ForkedReader> running;
    for (size_t started = 0, done = 0; done < scripts_.size(); ++done) {
        for (; started < scripts_.size() && running.size() < kAtOnce; ++started)
            running.emplace_back([&] { return carry_out(scripts_[started]); });
        hand_over(scripts_[done], running.front().collect());
        running.pop_front();
    }
}

void NodeCommands::run_detached() {
    std::vector<Job> jobs;
    jobs.reserve(scripts_.size());
    for (const Script& script : scripts_) {
        const Job& job = jobs.emplace_back(host_, cat("in-band-", jobs.size()));
        job.start([&] { return Output{.out = carry_out(script)}; });
    }
    for (size_t index = 0; index < jobs.size(); ++index) hand_over(scripts_[index], jobs[index].collect().out);
}

void NodeCommands::run_detached_in_order() {
    Script all;
    for (const Script& script : scripts_) {
        all.commands.insert(all.commands.end(), script.commands.begin(), script.commands.end());
        all.handlers.insert(all.handlers.end(), script.handlers.begin(), script.handlers.end());
    }
    scripts_ = {all};
    run_detached();
}

}  // namespace ibkit::firmware
