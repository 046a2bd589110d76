#pragma once

#include <map>

#include "fabric/mad/prober.h"
#include "fabric/physical/device_queue.h"

namespace ibkit::fabric {

// Asks the devices about the physical layer. It knows them by LID, so what it learns outlasts the sorting of the nodes
// and the folding of planes. All its reading together keeps to `time_limit`, and to half of what the scan has left.
class PhysicalReader {
  public:
    using Clock = Transport::Clock;
    PhysicalReader(ScanSettings settings, std::chrono::seconds time_limit, Clock::time_point scan_must_end)
        : settings_(std::move(settings)), time_left_(time_limit), scan_must_end_(scan_must_end) {}

    // The first of two samples, in the middle of the scan.
    void sample(MadWindow& window, const Topology& topology);
    // Before the planes are folded.
    PhysicalLayer read(const Topology& topology);

    // In words, or empty.
    struct DownReasons {
        std::string now, last;
    };
    void read_down_reasons(const Topology& topology, std::map<PortRef, DownReasons>& ports);

    bool answers(const Topology& topology, PortRef port) const;
    // Why there are no error rates of a port.
    Unread why_unread(const Topology& topology, PortRef port) const;
    Clock::duration time_left() const { return time_left_; }

  private:
    using Devices = std::vector<RegisterDevice*>;
    void take_turn(int percent_of_time, const std::function<void(Clock::time_point deadline)>& work);
    void probe(const Topology& topology, int percent_of_time,
               const std::function<void(Prober&, Clock::time_point deadline)>& work);
    Devices find_devices(MadWindow& window, Clock::time_point deadline, const Topology& topology);
    const RegisterDevice* device_at(const Topology& topology, PortRef port) const;

    ScanSettings settings_;
    Clock::duration time_left_;
    Clock::time_point scan_must_end_;
    std::map<uint16_t, RegisterDevice> devices_;  // by LID
    bool has_greeted_ = false;
    std::map<std::pair<uint16_t, uint8_t>, ErrorCounts> first_sample_;  // by LID and port
};

}  // namespace ibkit::fabric
