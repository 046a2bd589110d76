#pragma once

#include "fabric/mad/discovery.h"

namespace ibkit::fabric {

// The port that `topology` was scanned from. LIDs and directed routes mean something only from there.
std::unique_ptr<Transport> open_origin(const ScanSettings& settings, const Topology& topology);

// Asks a scanned fabric more, in the time that the scan has left. The port is opened for the first question.
class Prober {
  public:
    Prober(ScanSettings settings, const Topology& topology, Transport::Clock::time_point scan_began);

    MadWindow& window();
    // Directed, so not on a multi-plane fabric. `handler` is told of a loss only once other routes were tried, and is
    // not called when the time is up.
    void ask(PortRef port, mad::Attribute attribute, uint32_t modifier, MadWindow::Handler handler);
    // Until all is answered, also what was asked through window().
    void run();
    const ScanSettings& settings() const { return settings_; }

  private:
    struct Question {
        PortRef port;
        mad::Attribute attribute;
        uint32_t modifier;
        MadWindow::Handler handler;
        std::optional<mad::Path> path = {};
    };
    void send(Question question);

    ScanSettings settings_;
    const Topology& topology_;
    Transport::Clock::time_point scan_began_;
    std::unique_ptr<Transport> transport_;
    std::optional<MadWindow> window_;
    std::optional<Paths> paths_;
    std::vector<Question> lost_;
};

}  // namespace ibkit::fabric
