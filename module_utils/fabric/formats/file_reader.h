#pragma once

#include <map>

#include "fabric/names.h"
#include "fabric/untrusted_text.h"
#include "fabric/vocabulary.h"
#include "system/error.h"

namespace ibkit::fabric {

// Gives the next line, without blanks around it, and moves `text` past it.
inline std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const size_t first = line.find_first_not_of(" \t");
    return first == std::string_view::npos ? "" : line.substr(first, line.find_last_not_of(" \t") - first + 1);
}

// What the readers of text files share: a topology that grows line by line, and refuses contradictions.
class FileReader {
  protected:
    explicit FileReader(std::string file) : file_(std::move(file)) {}

    const std::string& file() const { return file_; }

    template <typename... Parts>
    [[noreturn]] void refuse(const Parts&... parts) const {
        throw Error(file_, ", line ", line_, ": ", parts...);
    }

    uint32_t add_node(Node node) {
        if (topology_.nodes.size() == kMostNodes) refuse("more than ", kMostNodes, " nodes are not one subnet.");
        topology_.nodes.push_back(std::move(node));
        return static_cast<uint32_t>(topology_.nodes.size() - 1);
    }

    Port& port_at(PortRef ref) { return topology_.nodes[ref.node].ensure_port(ref.port); }

    std::string describe(PortRef ref) const {
        return cat(excerpt(topology_.node(ref).description), " port ", ref.port);
    }

    // A cable may be given from each of its ends, as long as they agree.
    void connect(PortRef one, PortRef other, Rate rate) {
        for (const auto& [here, there] : {std::pair(one, other), std::pair(other, one)}) {
            Port& port = port_at(here);
            const size_t first = first_line_of(here);
            if (port.peer && port.peer != there) {
                refuse(describe(here), " leads to ", describe(there), ", but in line ", first, " to ",
                       describe(*port.peer), ". A port has one cable: correct one of these lines.");
            }
            if (differ(Rate::of(port), rate)) {
                refuse("the link of ", describe(here), " is ", rate, ", but in line ", first, " it is ", Rate::of(port),
                       ". Correct one of these lines.");
            }
            port.peer = there;
            if (rate.lanes) port.lanes = rate.lanes;
            if (rate.speed) port.speed = std::max(port.speed, rate.speed);
        }
    }

    Topology topology_;
    size_t line_ = 0;

  private:
    static bool differ(Rate a, Rate b) {
        // FDR10 shows as QDR at an end that is not asked the vendor's question.
        for (Rate* rate : {&a, &b}) {
            if (rate->speed == Speed::fdr10) rate->speed = Speed::qdr;
        }
        return a.falls_short_of(b) || b.falls_short_of(a);
    }

    size_t first_line_of(PortRef port) {
        first_lines_.resize(topology_.nodes.size());
        auto& lines = first_lines_[port.node];
        if (lines.size() <= port.port) lines.resize(port.port + 1);
        if (lines[port.port] == 0) lines[port.port] = line_;
        return lines[port.port];
    }

    std::string file_;
    std::vector<std::vector<uint32_t>> first_lines_;  // by node and port
};

}  // namespace ibkit::fabric
