#pragma once

#include <list>

#include "fabric/mad/mad_window.h"
#include "fabric/physical/registers.h"

// Reads registers of many devices at once, but of each only one at a time: a plug is behind a slow I2C bus.
namespace ibkit::fabric {

// Why a device told nothing, or not all.
enum class Unread : uint8_t { out_of_time, no_lid, other_vendor, silent, refused };

// What answers under one LID: a switch, or a port of an adapter.
struct RegisterDevice {
    uint16_t lid = 0;
    uint8_t port_count = 0;  // of a switch
    uint32_t model = 0;      // devices of one model and firmware share it
    PortRef agent;           // in the topology that is being read
    bool has_registers = false;
    Unread unread = Unread::out_of_time;        // if anything is
    Unread unread_rates = Unread::out_of_time;  // the same, before anything but the error rates was asked for
    int losses = 0;                             // in a row

    std::vector<uint16_t> local_ports;  // of a switch, by InfiniBand number; 0 if unknown. Empty until asked for
    bool needs_local_ports = false;
};

// The questions for one device. What a handler adds comes before all that was added earlier.
class DeviceQueue {
  public:
    using Take = std::function<void(const mad::Packet&)>;  // is not called without an answer

    RegisterDevice& device() const { return *device_; }
    void ask(registers::Page page, Take take);
    // By the port's InfiniBand number.
    void ask(registers::Page page, uint8_t port, const Take& take);

  private:
    friend class DeviceRound;
    struct Step {
        std::optional<registers::Query> query;  // without one, the handler is called when its turn comes
        MadWindow::Handler handler;
    };
    void map_ports();
    void map_port(uint16_t local);
    std::optional<registers::Query> query_for(registers::Page page, uint8_t port) const;

    RegisterDevice* device_ = nullptr;
    std::list<Step> steps_, added_;
};

// Goes once through some devices. One that falls silent, or whose whole model does, costs a bounded time.
class DeviceRound {
  public:
    using Plan = std::function<void(DeviceQueue&)>;

    // `tries` is for each question, if less than the scan's.
    DeviceRound(MadWindow& window, Transport::Clock::time_point deadline, std::optional<int> tries = {})
        : window_(window), deadline_(deadline), tries_(tries) {}

    void run(const std::vector<RegisterDevice*>& devices, const Plan& plan);

  private:
    struct Tally {
        size_t replies = 0, losses = 0;
    };
    bool start_next_device(DeviceQueue& queue);
    void go_on(DeviceQueue& queue);
    void send(DeviceQueue& queue, registers::Query query, MadWindow::Handler handler);

    MadWindow& window_;
    Transport::Clock::time_point deadline_;
    std::optional<int> tries_;
    std::span<RegisterDevice* const> waiting_;
    const Plan* plan_ = nullptr;
    std::vector<Tally> models_;
};

}  // namespace ibkit::fabric
