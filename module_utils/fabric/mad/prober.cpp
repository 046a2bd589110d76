#include "fabric/mad/prober.h"

namespace ibkit::fabric {

std::unique_ptr<Transport> open_origin(const ScanSettings& settings, const Topology& topology) {
    PortChoice choice = settings.from;
    choice.guid = topology.origin ? topology.port(*topology.origin).guid : std::nullopt;
    if (!choice.guid) throw Error("This needs a scan of the fabric from this host, not a file. Leave out source.");
    return open_port(choice);
}

ScanSettings rest_of(ScanSettings settings, const Topology& topology) {
    const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    // The scan's time is in whole seconds, so the first may have been nearly over.
    settings.deadline -=
        std::max(now - topology.scanned_at.value_or(now) - std::chrono::seconds(1), std::chrono::seconds(0));
    return settings;
}

MadWindow& Prober::window() {
    if (window_) return *window_;
    transport_ = open_origin(settings_, topology_);
    return window_.emplace(*transport_, settings_);
}

void Prober::ask(PortRef port, mad::Attribute attribute, uint32_t modifier, MadWindow::Handler handler) {
    if (!questions_) {
        paths_.plan(topology_);
        questions_.emplace(window(), paths_, topology_);
    }
    questions_->ask(port, attribute, modifier, std::move(handler));
}

void Prober::run() { questions_ ? questions_->run() : window().run(); }

void DirectedQuestions::ask(PortRef port, mad::Attribute attribute, uint32_t modifier, MadWindow::Handler handler) {
    send({port, attribute, modifier, std::move(handler)});
}

void DirectedQuestions::send(Question question) {
    question.path = paths_.to(topology_, question.port);
    if (!question.path) return lost_.push_back(std::move(question));
    const uint32_t node = question.port.node;
    mad::Request request = mad::directed(*question.path, question.attribute, question.modifier);
    window_.ask(node, std::move(request), [this, question = std::move(question)](const Reply& reply) {
        if (reply.losses > 0) paths_.note_loss(*question.path);
        if (reply.status == mad::Status::lost) return lost_.push_back(question);
        question.handler(reply);
    });
}

void DirectedQuestions::run() {
    window_.run();
    for (int detour = 0; !lost_.empty(); ++detour) {
        paths_.plan(topology_);
        for (Question& question : std::exchange(lost_, {})) {
            if (detour < Paths::kDetours && paths_.to(topology_, question.port) != question.path) {
                send(std::move(question));
            } else {
                question.handler({mad::Status::lost, mad::payload_of(mad::kNothing), 0});
            }
        }
        window_.run();
    }
}

}  // namespace ibkit::fabric
