#include "fabric/physical/device_queue.h"

namespace ibkit::fabric {
namespace {
using registers::Page;
using registers::Query;

constexpr int kLossesOfASilentDevice = 2;
constexpr size_t kLossesOfASilentModel = 32;

bool is_bad_parameter(const Reply& reply) {
    return reply.status == mad::Status::refused && registers::says_bad_parameter(reply.packet);
}
}  // namespace

void DeviceQueue::ask(Page page, Take take) {
    added_.push_back({Query{page}, [take = std::move(take)](const Reply& reply) {
                          if (reply) take(reply.packet);
                      }});
}

void DeviceQueue::ask(Page page, uint8_t port, const Take& take) {
    if (page == Page::lanes) map_ports();
    const auto on_reply = [=, this](const Reply& reply) {
        if (reply) return take(reply.packet);
        // Some firmware takes only local numbers.
        if (page == Page::lanes || !is_bad_parameter(reply) || std::exchange(device_->needs_local_ports, true)) return;
        map_ports();
        ask(page, port, take);
    };
    // The port's number is chosen when its turn comes, since the answers until then may change it.
    added_.push_back({{}, [=, this](const Reply& /*none*/) {
                          if (const auto query = query_for(page, port)) added_.push_back({query, on_reply});
                      }});
}

std::optional<Query> DeviceQueue::query_for(Page page, uint8_t port) const {
    const auto& known = device_->local_ports;
    const bool is_switch = device_->port_count > 0;
    const uint16_t local = port < known.size() ? known[port] : !is_switch && port == 1 ? 1 : 0;
    if (local != 0 && (page == Page::lanes || device_->needs_local_ports || !is_switch)) return Query{page, local};
    if (page == Page::lanes) return std::nullopt;
    return Query{page, port, true};
}

void DeviceQueue::map_ports() {
    if (device_->port_count == 0 || !device_->local_ports.empty()) return;
    device_->local_ports.resize(device_->port_count + 1);
    map_port(1);
}

// A chip has a local port for each half of a port, and refuses those that are not in use.
void DeviceQueue::map_port(uint16_t local) {
    auto& known = device_->local_ports;
    if (local > 2 * known.size() || std::find(known.begin() + 1, known.end(), 0) == known.end()) return;
    added_.push_back({Query{Page::port_number, local}, [this, local, &known](const Reply& reply) {
                          const uint16_t port = reply ? registers::ib_number(reply.packet) : 0;
                          if (port != 0 && port < known.size() && known[port] == 0) known[port] = local;
                          if (reply || is_bad_parameter(reply)) map_port(local + 1);
                      }});
}

void DeviceRound::run(const std::vector<RegisterDevice*>& devices, const Plan& plan) {
    waiting_ = devices;
    plan_ = &plan;
    std::vector<DeviceQueue> queues(std::min(devices.size(), window_.most_in_flight()));
    for (DeviceQueue& queue : queues) go_on(queue);
    window_.run();
}

bool DeviceRound::start_next_device(DeviceQueue& queue) {
    if (waiting_.empty()) return false;
    RegisterDevice& device = *waiting_.front();
    waiting_ = waiting_.subspan(1);
    models_.resize(std::max<size_t>(models_.size(), device.model + 1));
    if (const Tally& model = models_[device.model]; model.replies == 0 && model.losses >= kLossesOfASilentModel) {
        device.unread = Unread::silent;
    } else {
        queue.device_ = &device;
        (*plan_)(queue);
    }
    return true;
}

void DeviceRound::go_on(DeviceQueue& queue) {
    while (window_.now() < deadline_) {
        queue.steps_.splice(queue.steps_.begin(), queue.added_);
        if (queue.steps_.empty()) {
            if (!start_next_device(queue)) return;
            continue;
        }
        DeviceQueue::Step step = std::move(queue.steps_.front());
        queue.steps_.pop_front();
        if (step.query) return send(queue, *step.query, std::move(step.handler));
        step.handler({mad::Status::lost, mad::payload_of(mad::kNothing), 0});
    }
}

void DeviceRound::send(DeviceQueue& queue, Query query, MadWindow::Handler handler) {
    RegisterDevice& device = queue.device();
    const auto on_reply = [this, &queue, &device, handler = std::move(handler)](const Reply& reply) {
        const bool lost = reply.status == mad::Status::lost;
        ++(lost ? models_[device.model].losses : models_[device.model].replies);
        device.losses = lost ? device.losses + 1 : 0;
        if (!reply && device.unread != Unread::silent) device.unread = lost ? Unread::silent : Unread::refused;
        handler(reply);
        if (device.losses >= kLossesOfASilentDevice) queue.steps_ = queue.added_ = {};
        go_on(queue);
    };
    window_.ask(device.agent.node, registers::request(device.lid, query), on_reply, tries_);
}

}  // namespace ibkit::fabric
