#include "fabric/checks/cable_details.h"

#include <cstdio>

#include "ansible/json.h"
#include "fabric/untrusted_text.h"
#include "system/error.h"

namespace ibkit::fabric {
namespace {
using Clock = std::chrono::steady_clock;

std::optional<std::string> field(const Json& answer, const char* section, const char* label) {
    const Json* value = &answer;
    for (const char* key : {"result", "output", section, label}) {
        if (!value->contains(key)) return std::nullopt;
        value = &value->at(key);
    }
    const std::string text = value->is_string() ? trim(value->get<std::string>()) : "";
    return text.empty() || text == "N/A" ? std::nullopt : std::optional(printable(text.substr(0, 64)));
}

std::optional<double> error_rate(const Json& answer, const char* label) {
    const auto rate = parse_decimal(field(answer, "Physical Counters and BER Info", label).value_or(""));
    return rate && *rate < 1e-200 ? 0 : rate;  // 15E-255 stands for none
}

std::string scientific(double number) {
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(), "%.2g", number);
    return text.data();
}

// Its last error line is the same for each port, unlike the warnings of its libraries.
std::string last_error_line(const Output& output) {
    const std::string said = cat(output.out, "\n", output.err);
    const size_t last = said.rfind("-E- ");
    if (last == std::string::npos || output.timed_out) return printable(output.error_summary());
    return excerpt(trim(said.substr(last + 4, said.find_first_of("\n\x1b", last) - last - 4)));
}

// What is left after all error correction.
std::optional<double> judged_rate(const CableEnd& end) { return end.symbol_ber ? end.symbol_ber : end.effective_ber; }

class CableCheck {
  public:
    CableCheck(Assessment& assessment, const Tools& tools, const CableSettings& settings)
        : out_(assessment), tools_(tools), settings_(settings), tool_(tools.has("mlxlink") ? "mlxlink" : "mstlink") {}

    std::vector<CableEnd> run() {
        const Strings suspicious =
            words("link_degraded link_not_active link_missing counter_growth counter_saturated counter_total");
        std::vector<size_t> suspects;
        for (size_t index = 0; index < out_.faults.size(); ++index) {
            const Fault& fault = out_.faults[index];
            if (has_item(suspicious, fault.finding.check) && fault.places.size() == 1 && !out_.ports_of(fault).empty())
                suspects.push_back(index);
        }
        std::ranges::stable_sort(suspects, {}, [&](size_t index) { return out_.faults[index].finding.severity; });
        for (const size_t index : suspects) {
            Finding& finding = out_.faults[index].finding;
            const auto ends = read_ends(out_.ports_of(out_.faults[index]));
            finding.message += cat(" ", describe(ends));
            // Under its own name, so that acknowledging the lesser fault does not hide this one.
            if (has_errors(ends)) finding = {"cable_errors", Severity::error, finding.message};
        }
        size_t unasked = 0;
        for (const Cable& cable : out_.topology.cables()) {
            if (is_internal(out_.topology, cable) || asked_.contains(cable.one) || asked_.contains(cable.other))
                continue;
            if (settings_.all) {
                judge(cable);
            } else {
                ++unasked;
            }
        }
        note_gaps(unasked);
        std::vector<CableEnd> read;
        for (const PortRef port : order_) read.push_back(asked_[port].value_or(CableEnd{}));
        return read;
    }

  private:
    void note_gaps(size_t unasked) {
        if (unasked != 0) {
            out_.leave_out(cat("Bit error rates on ", counted(unasked, "link"), ": set cable_details to all."),
                           SkipCause::not_asked_for);
        }
        for (const auto& [why, ends] : gaps_) {
            out_.not_checked.push_back(cat("Bit error rates at ", some_of(ends, 2), ": ", why));
        }
        if (runs_ > order_.size() && !settings_.key_advice.empty())
            out_.not_checked.push_back(cat("Bit error rates where ", tool_, " failed: ", settings_.key_advice));
    }

    void note_gap(PortRef port, std::string why) {
        constexpr size_t kMostReasons = 8;
        if (gaps_.size() >= kMostReasons && !gaps_.contains(why)) why = cat(tool_, " failed for other reasons.");
        gaps_[why].push_back(out_.names.end(port));
    }

    Strings command_for(PortRef port) const {
        const Topology& topology = out_.topology;
        if (!installed_) throw Error("mstlink is not installed. Install the package mstflint.");
        if (Clock::now() >= deadline_) throw Error("the time was up. Raise cable_details_seconds.");
        constexpr size_t kMostTriesInVain = 8;
        if (order_.empty() && runs_ >= kMostTriesInVain)
            throw Error("not asked, since ", tool_, " had failed on every port.");
        const Port* addressed = topology.addressed_port(port);
        const uint16_t lid = addressed != nullptr ? addressed->lid.value_or(0) : 0;
        if (lid == 0 || lid >= 0xc000 || !topology.origin || !topology.origin_device) {
            throw Error("there is no LID to ask. That takes a subnet manager.");
        }
        // Only flags that read: others clear counters or change the port.
        Strings argv{tool_, "-d", cat("lid-0x", hex(lid, 4), ",", *topology.origin_device, ",", topology.origin->port),
                     "-m",  "-c", "--json"};
        if (topology.node(port).is_switch()) {
            const auto label = front_label(topology.node(port), port.port);
            if (!label) throw Error("the labels of this switch model's ports are not known.");
            argv.insert(argv.end(), {"-p", *label});
        } else if (port.port != 1) {
            throw Error(tool_, " reaches only an adapter's first port through the fabric.");
        }
        return argv;
    }

    std::vector<CableEnd> read_ends(const std::vector<PortRef>& ports) {
        constexpr std::chrono::seconds kEachLimit{30};
        std::vector<CableEnd> ends;
        for (const PortRef port : ports) {
            const auto [entry, added] = asked_.emplace(port, std::nullopt);
            try {
                if (added) {
                    const auto left = std::chrono::ceil<std::chrono::seconds>(deadline_ - Clock::now());
                    const Command command{command_for(port), std::min(kEachLimit, left)};
                    ++runs_;
                    CableEnd end = parse_mstlink(tools_.run(command));
                    end.port = port;
                    entry->second = end;
                    order_.push_back(port);
                    if (!judged_rate(end)) note_gap(port, cat(tool_, " shows none."));
                }
            } catch (const Error& error) {
                note_gap(port, error.what());
            }
            if (const auto& end = entry->second) ends.push_back(*end);
        }
        return ends;
    }

    bool has_errors(const std::vector<CableEnd>& ends) const {
        return std::ranges::any_of(ends, [&](const CableEnd& end) { return judged_rate(end) > settings_.max_ber; });
    }

    static bool is_hot(const CableEnd& end) {
        return end.highest_temperature > 0 && end.temperature > end.highest_temperature;
    }

    std::string describe(const std::vector<CableEnd>& ends) const {
        if (ends.empty()) return "Cable and bit error rate: not checked.";
        Strings sentences;
        for (const CableEnd& end : ends) {
            Strings parts;
            if (end.part_number) parts.push_back(cat("part ", *end.part_number));
            if (end.serial_number) parts.push_back(cat("serial ", *end.serial_number));
            if (end.temperature)
                parts.push_back(cat(fixed(*end.temperature, 0), " C", is_hot(end) ? " (too hot)" : ""));
            const auto rate = judged_rate(end);
            parts.push_back(cat("bit error rate ", rate ? scientific(*rate) : "not checked"));
            sentences.push_back(cat("At ", out_.names.end(end.port), ": ", join(parts), "."));
        }
        return join(sentences, " ");
    }

    void judge(const Cable& cable) {
        const auto ends = read_ends({cable.one, cable.other});
        if (has_errors(ends)) {
            out_.add_at(
                cable.one, "cable_errors", Severity::error,
                cat("more bit errors than ", scientific(settings_.max_ber), " are left after error correction. ",
                    "Clean, reseat or replace this cable. ", describe(ends)));
        } else if (std::ranges::any_of(ends, is_hot)) {
            out_.add_at(cable.one, "cable_hot", Severity::warning,
                        cat("a plug is above its own temperature limit. Check the airflow. ", describe(ends)));
        }
    }

    Assessment& out_;
    const Tools& tools_;
    const CableSettings& settings_;
    const std::string tool_;
    const bool installed_ = tools_.has(tool_);
    const Clock::time_point deadline_ = Clock::now() + settings_.time_limit;
    size_t runs_ = 0;
    std::map<PortRef, std::optional<CableEnd>> asked_;
    std::vector<PortRef> order_;           // of those that answered
    std::map<std::string, Strings> gaps_;  // by reason
};

}  // namespace

std::optional<std::string> front_label(const Node& node, uint8_t port) {
    constexpr uint16_t kQuantum = 0xd2f0;
    constexpr uint16_t kQuantum2 = 0xd2f2;
    const uint16_t model = node.device_id.value_or(0);
    constexpr std::array<uint16_t, 3> kPlainlyNumbered{0xc738, 0xcb20, 0xcf08};  // SwitchX, Switch-IB, Switch-IB 2
    if (std::ranges::find(kPlainlyNumbered, model) != kPlainlyNumbered.end()) return cat(port);
    if ((model != kQuantum && model != kQuantum2) || !node.port_count) return std::nullopt;
    // A switch that is ready for split cables numbers two ports for each. A Quantum-2 has two in each cage.
    const bool split = *node.port_count > (model == kQuantum ? 41 : 65);
    const int whole = split ? (port + 1) / 2 : port;
    return cat(model == kQuantum ? cat(whole) : cat((whole + 1) / 2, "/", 2 - whole % 2),
               split && port % 2 == 0 ? "/2" : "");
}

CableEnd parse_mstlink(const Output& output) {
    const size_t start = output.out.find('{');
    const Json answer = object_in(start == std::string::npos ? "" : output.out.substr(start), "mstlink's answer");
    const Json status = answer.value("status", Json());
    if (!status.contains("code") || output.timed_out) {
        throw Error("mstlink failed (", last_error_line(output), ").");
    }
    if (status["code"] != 0) {
        const Json said = status.value("message", Json());
        throw Error("mstlink says ", excerpt(join(words(plain_text(said)), " ")), ".");
    }
    CableEnd end;
    end.part_number = field(answer, "Module Info", "Vendor Part Number");
    end.serial_number = field(answer, "Module Info", "Vendor Serial Number");
    end.firmware = field(answer, "Module Info", "FW Version");
    // "61 [-10..80]"
    const std::string heat = field(answer, "Module Info", "Temperature [C]").value_or("");
    end.temperature = parse_decimal(heat.substr(0, heat.find(' ')));
    if (const size_t dots = heat.find(".."); dots != std::string::npos && heat.ends_with(']')) {
        end.highest_temperature = parse_decimal(heat.substr(dots + 2, heat.size() - dots - 3));
    }
    end.raw_ber = error_rate(answer, "Raw Physical BER");
    end.effective_ber = error_rate(answer, "Effective Physical BER");
    end.symbol_ber = error_rate(answer, "Symbol BER");
    return end;
}

std::vector<CableEnd> check_cables(Assessment& assessment, const Tools& tools, const CableSettings& settings) {
    return CableCheck(assessment, tools, settings).run();
}

}  // namespace ibkit::fabric
