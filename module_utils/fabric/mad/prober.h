#pragma once

#include "fabric/mad/discovery.h"

namespace ibkit::fabric {

// The port that `topology` was scanned from. LIDs and directed routes mean something only from there.
std::unique_ptr<Transport> open_origin(const ScanSettings& settings, const Topology& topology);

// With the deadline that is left since `topology` began to be scanned.
ScanSettings rest_of(ScanSettings settings, const Topology& topology);

// Questions by directed routes. One that is lost is asked again by another route.
class DirectedQuestions {
  public:
    DirectedQuestions(MadWindow& window, Paths& paths, const Topology& topology)
        : window_(window), paths_(paths), topology_(topology) {}

    // `handler` is told of a loss only once other routes were tried, and is not called when the time is up.
    void ask(PortRef port, mad::Attribute attribute, uint32_t modifier, MadWindow::Handler handler);
    // Until all that the window was asked is answered.
    void run();

  private:
    struct Question {
        PortRef port;
        mad::Attribute attribute;
        uint32_t modifier;
        MadWindow::Handler handler;
        std::optional<mad::Path> path = {};
    };
    void send(Question question);

    MadWindow& window_;
    Paths& paths_;
    const Topology& topology_;
    std::vector<Question> lost_;
};

// Asks a scanned fabric more. The port is opened for the first question.
class Prober {
  public:
    Prober(ScanSettings settings, const Topology& topology) : settings_(std::move(settings)), topology_(topology) {}

    MadWindow& window();
    // As DirectedQuestions does, so not on a multi-plane fabric.
    void ask(PortRef port, mad::Attribute attribute, uint32_t modifier, MadWindow::Handler handler);
    // Until all is answered, also what was asked through window().
    void run();
    const ScanSettings& settings() const { return settings_; }

  private:
    ScanSettings settings_;
    const Topology& topology_;
    std::unique_ptr<Transport> transport_;
    std::optional<MadWindow> window_;
    Paths paths_;
    std::optional<DirectedQuestions> questions_;
};

}  // namespace ibkit::fabric
