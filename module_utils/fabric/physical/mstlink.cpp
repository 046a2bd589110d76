#include "fabric/physical/mstlink.h"

#include "ansible/json.h"
#include "fabric/untrusted_text.h"
#include "system/error.h"

namespace ibkit::fabric {
namespace {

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
    const std::string text = field(answer, "Physical Counters and BER Info", label).value_or("");
    const auto rate = text == "0E-0" ? std::nullopt : parse_decimal(text);  // of a field that is not filled
    return rate && *rate < 1e-200 ? 0 : rate;                               // 15E-255 stands for none
}

// A link that is down shows no errors, since it carries no bits.
void drop_rates(CableEnd& end) { end.raw_ber = end.effective_ber = end.symbol_ber = std::nullopt; }

// Its last error line is the same for each port, unlike the warnings of its libraries.
std::string last_error_line(const Output& output) {
    const std::string said = cat(output.out, "\n", output.err);
    const size_t last = said.rfind("-E- ");
    if (last == std::string::npos || output.timed_out) return printable(output.error_summary());
    return excerpt(trim(said.substr(last + 4, said.find_first_of("\n\x1b", last) - last - 4)));
}

class MstlinkRuns {
  public:
    using Clock = std::chrono::steady_clock;
    MstlinkRuns(Assessment& assessment, const Tools& tools, const MstlinkSettings& settings, PhysicalLayer& layer)
        : out_(assessment),
          tools_(tools),
          settings_(settings),
          layer_(layer),
          tool_(tools.has("mlxlink") ? "mlxlink" : "mstlink") {}

    void run() {
        for (const size_t index : suspect_faults(out_)) {
            Fault& fault = out_.faults[index];
            bool is_known = false;
            for (const PortRef port : out_.ports_of(fault)) is_known |= complete(port);
            if (!is_known) fault.finding.message += " Cable and bit error rate: not checked.";
        }
        for (const Cable& cable : settings_.all ? out_.topology.cables() : std::vector<Cable>()) {
            if (is_internal(out_.topology, cable)) continue;
            complete(cable.one);
            complete(cable.other);
        }
        note_gaps();
        std::ranges::move(read_, std::back_inserter(layer_.ends));
        layer_.put_in_order();
    }

  private:
    // Whether anything is known of the port afterwards.
    bool complete(PortRef ref) {
        const Port* port = out_.topology.node(ref).find_port(ref.port);
        if (port == nullptr) return false;
        const CableEnd* known = layer_.find(ref);
        if (has_link(*port) ? known != nullptr && known->has_rates() : settings_.has_answered(ref)) return true;
        const auto [entry, added] = asked_.emplace(ref, known != nullptr);
        if (added) entry->second |= read(ref, has_link(*port));
        return entry->second;
    }

    bool read(PortRef port, bool is_up) {
        constexpr std::chrono::seconds kEachLimit{30};
        try {
            const auto left = std::chrono::ceil<std::chrono::seconds>(deadline_ - Clock::now());
            const Command command{command_for(port), std::min(kEachLimit, left)};
            ++runs_;
            CableEnd& end = read_.emplace_back(parse_mstlink(tools_.run(command)));
            end.port = port;
            if (!is_up) drop_rates(end);
            if (is_up && !end.has_rates()) note_gap(port, cat(tool_, " shows none."));
            return true;
        } catch (const Error& error) {
            note_gap(port, error.what());
            return false;
        }
    }

    void note_gaps() {
        for (const auto& [why, ends] : gaps_) {
            out_.not_checked.push_back(cat("Bit error rates at ", some_of(ends, 2), ": ", why));
        }
        if (runs_ > read_.size() && !settings_.key_advice.empty())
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
        if (read_.empty() && runs_ >= kMostTriesInVain)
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

    Assessment& out_;
    const Tools& tools_;
    const MstlinkSettings& settings_;
    PhysicalLayer& layer_;
    const std::string tool_;
    const bool installed_ = tools_.has(tool_);
    const Clock::time_point deadline_ = Clock::now() + settings_.time_limit;
    size_t runs_ = 0;
    std::map<PortRef, bool> asked_;  // and whether anything is known
    std::vector<CableEnd> read_;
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
    const auto minutes =
        parse_decimal(field(answer, "Physical Counters and BER Info", "Time Since Last Clear [Min]").value_or(""));
    if (minutes) end.seconds = 60 * *minutes;
    const std::string state = field(answer, "Operational Info", "State").value_or("Active");
    if (state != "Active" && state != "Physical LinkUp") drop_rates(end);
    return end;
}

void read_with_mstlink(Assessment& assessment, const Tools& tools, const MstlinkSettings& settings,
                       PhysicalLayer& layer) {
    MstlinkRuns(assessment, tools, settings, layer).run();
}

std::vector<size_t> suspect_faults(const Assessment& out) {
    const Strings suspicious = words(
        "link_degraded link_not_active link_missing link_flapping link_marginal counter_growth counter_saturated "
        "counter_total");
    std::vector<size_t> suspects;
    for (const Severity severity : {Severity::error, Severity::warning}) {
        for (size_t index = 0; index < out.faults.size(); ++index) {
            const Fault& fault = out.faults[index];
            if (fault.finding.severity == severity && has_item(suspicious, fault.finding.check) &&
                fault.places.size() == 1 && !out.ports_of(fault).empty())
                suspects.push_back(index);
        }
    }
    return suspects;
}

}  // namespace ibkit::fabric
