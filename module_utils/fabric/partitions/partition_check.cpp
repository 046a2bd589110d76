#include "fabric/partitions/partition_check.h"

#include "fabric/partitions/key_faults.h"
#include "fabric/partitions/key_reader.h"
#include "fabric/planes.h"
#include "fabric/untrusted_text.h"

namespace ibkit::fabric {
namespace partitions {
namespace {

// A manager that is sweeping sets one table after the other. So a fault counts once two readings agree on it.
std::optional<KeyFaults> read_until_steady(Prober& prober, Topology& topology, const WantedKeys* wanted) {
    constexpr int kMostReadings = 3;
    constexpr std::chrono::milliseconds kPause{1000};
    KeyReader reader(prober, topology);
    prober.window().begin("Reading the switches' partitions");
    reader.read_opposite(judged_ports(topology));
    KeyFaults faults(topology, wanted);
    for (int reading = 0;; ++reading) {
        const Ports suspects = faults.suspects(topology);
        if (suspects.empty()) return faults;
        if (reading == kMostReadings || prober.window().out_of_time()) return std::nullopt;
        prober.window().pause(kPause);
        reader.read_own(suspects);
        reader.read_opposite(suspects);
        const KeyFaults earlier = std::exchange(faults, KeyFaults(topology, wanted));
        if (faults == earlier) return faults;
    }
}

class KeyReporter {
  public:
    KeyReporter(Assessment& assessment, const WantedKeys* wanted)
        : out_(assessment), wanted_(wanted), ports_(judged_ports(out_.topology)) {}

    Strings report(const KeyFaults& faults) {
        if (!faults.unlike_file.empty()) report_unlike_file(faults.unlike_file);
        if (!faults.blocked.empty()) report_blocked(faults.blocked);
        if (!faults.without_default.empty()) {
            add(Severity::error,
                cat(some(faults.without_default), ": the default key 0x7fff is missing, and with it the way to the ",
                    "subnet manager. Give every port that key, at least as a limited member, and reload the manager."),
                faults.without_default);
        }
        if (faults.limited_manager) {
            add(Severity::error,
                cat("The master subnet manager on ", out_.names.end(*faults.limited_manager), " is a limited member ",
                    "of the default partition 0x7fff, so other limited members cannot reach it. End that ",
                    "partition's members with SELF=full, and reload the manager."),
                {});
        }
        if (!faults.only_limited.empty()) report_only_limited(faults.only_limited);
        return note_gaps(faults);
    }

  private:
    std::string title_of(uint16_t key) const {
        return wanted_ != nullptr ? wanted_->title_of(key) : "0x" + hex(key, 4);
    }

    std::string some(const Ports& ports) const {
        Strings names;
        for (const PortRef port : ports) names.push_back(out_.names.end(port));
        std::ranges::sort(names);
        return some_of(names, 3);
    }

    // What most ports have is the manager's fault, and no mark on each of their cables.
    void add(Severity severity, std::string message, const Ports& ports) {
        constexpr size_t kFew = 8;
        const std::set<PortRef> distinct(ports.begin(), ports.end());
        std::vector<Place> places;
        if (distinct.size() <= kFew || 2 * distinct.size() <= ports_.size()) {
            for (const PortRef port : distinct) places.push_back({{&out_.fabric, port}});
        }
        out_.add("pkey_mismatch", severity, std::move(message), std::move(places));
    }

    bool is_open() const {
        return std::ranges::all_of(ports_, [&](PortRef port) {
            const auto& keys = out_.topology.port(port).pkeys;
            return !keys || memberships_in(*keys) == Memberships{{kDefaultKey, true}};
        });
    }

    void report_unlike_file(const std::map<KeyDifference, Ports>& unlike) {
        constexpr std::array kWords{" is missing on ", " is not meant for ", " is full, not limited, on ",
                                    " is limited, not full, on "};
        Strings facts;
        Ports all;
        for (const auto& [difference, ports] : unlike) {
            facts.push_back(
                cat(title_of(difference.key), kWords.at(static_cast<size_t>(difference.kind)), some(ports)));
            all.insert(all.end(), ports.begin(), ports.end());
        }
        const std::string advice =
            wanted_->hazard()
                ? cat("In that file ", *wanted_->hazard(), ", which OpenSM misreads. Correct that, and reload it.")
                : "Check that the master subnet manager has this file, and reload it (SIGHUP). If the keys "
                  "stay, its log says why, such as a full table.";
        add(Severity::error,
            cat("The ports' keys differ from ", printable(wanted_->source()), ": ", some_of(facts, 4, "; "), ". ",
                is_open() ? "Every port is a full member of 0x7fff and of nothing else, as without that file. " : "",
                advice),
            all);
    }

    void report_blocked(const std::map<uint16_t, Ports>& blocked) {
        Strings keys;
        std::set<PortRef> ports;
        for (const auto& [key, hosts] : blocked) {
            keys.push_back(title_of(key));
            ports.insert(hosts.begin(), hosts.end());
        }
        Strings links;
        for (const PortRef port : ports) links.push_back(out_.link_at(port));
        std::ranges::sort(links);
        add(Severity::error,
            cat(some_of(links, 3), ": the switch's port enforces partitions, but lacks what the host's port has of ",
                some_of(keys),
                ", so it drops those packets. Make the subnet manager sweep anew (SIGHUP). If that does ",
                "not mend it, look in its log for that switch."),
            {ports.begin(), ports.end()});
    }

    void report_only_limited(const std::map<uint16_t, Ports>& partitions) {
        Strings facts;
        Ports all;
        for (const auto& [key, members] : partitions) {
            facts.push_back(cat(title_of(key), " (", some(members), ")"));
            all.insert(all.end(), members.begin(), members.end());
        }
        add(Severity::warning,
            cat("No port on the fabric is a full member of the partition", facts.size() > 1 ? "s " : " ",
                some_of(facts),
                ", and limited members cannot talk to each other. Start the host that is the full member, or make ",
                "some members full: in partitions.conf they are limited unless it says =full."),
            all);
    }

    Strings note_gaps(const KeyFaults& faults) {
        size_t own = 0, opposite = 0;
        for (const PortRef port : ports_) {
            const auto peer = enforcing_peer(out_.topology, port);
            if (!out_.topology.port(port).pkeys) {
                ++own;
            } else if (peer && !out_.topology.port(*peer).pkeys) {
                ++opposite;
            }
        }
        const auto note = [&](const auto&... parts) { out_.not_checked.push_back(cat(parts...)); };
        if (own > 0) note("Partitions of ", counted(own, "port"), ": their keys were not read.");
        if (opposite > 0) note("The keys that ", counted(opposite, "switch port"), " enforce: they were not read.");
        if (!faults.has_all_tables && !is_open())
            note("Whether each partition has a full member: the keys of some ports are not known.");
        if (wanted_ == nullptr && !is_open())
            note("The partitions against what the subnet manager was told: partition_config is not given.");
        if (wanted_ != nullptr && !wanted_->keyless().empty())
            note("The members of ", some_of(wanted_->keyless()), ": partition_config leaves the key to OpenSM.");
        if (own + opposite > 0 || !faults.has_all_tables) return {};
        return wanted_ != nullptr ? Strings{"partitions", "partition_config"} : Strings{"partitions"};
    }

    Assessment& out_;
    const WantedKeys* wanted_;
    const Ports ports_;
};

}  // namespace
}  // namespace partitions

// The bytes as OpenSM gets them: a carriage return that an editor hides may be why it has dropped the file.
partitions::WantedKeys read_partition_config(const Host& host, const std::string& path) {
    const auto text = host.files.read(path);
    if (!text) throw Error("partition_config is ", path, ", but this host has no such file. Copy it there first.");
    return {partitions::parse_partitions(*text, cat("partition_config ", path)), path};
}

Strings check_partitions(Assessment& assessment, Topology& topology, const partitions::WantedKeys* wanted,
                         Prober* prober) {
    const partitions::Ports ports = partitions::judged_ports(topology);
    const auto skip = [&](const char* why) {
        assessment.not_checked.push_back(cat("Partitions: ", why));
        return Strings();
    };
    if (std::ranges::none_of(ports, [&](PortRef port) { return topology.port(port).pkeys.has_value(); }))
        return skip(prober != nullptr ? "no active port has told its keys."
                                      : "the source does not tell the ports' keys.");
    if (is_multi_plane(topology)) return skip("they are not checked on a multi-plane fabric.");
    const auto faults = prober != nullptr ? partitions::read_until_steady(*prober, topology, wanted)
                                          : partitions::KeyFaults(topology, wanted);
    if (!faults) return skip("two readings of the keys did not agree. Scan again when the subnet manager has swept.");
    return partitions::KeyReporter(assessment, wanted).report(*faults);
}

}  // namespace ibkit::fabric
