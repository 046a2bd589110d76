#include "fabric/formats/snapshot.h"

#include <bit>

#include "ansible/json.h"
#include "fabric/formats/file_reader.h"
#include "fabric/physical/stored_readings.h"
#include "fabric/routing/stored_routes.h"

namespace ibkit::fabric {
namespace {

constexpr std::string_view kFormat = "ibkit.infiniband.fabric";
constexpr int kVersion = 1;

// Each type's way to JSON and back. Reading throws Error or Json::exception.
Json encode(const std::string& bytes) { return printable(bytes); }
void decode(const Json& json, std::string& bytes) { bytes = from_printable(json.get<std::string>()); }

Json encode(const PlanWord& word) { return word ? encode(*word) : Json(); }
void decode(const Json& json, PlanWord& word) { word = plan_word(from_printable(json.get<std::string>())); }

Json encode(Guid guid) { return guid.text(); }
void decode(const Json& json, Guid& guid) {
    const auto parsed = parse_guid(json.get<std::string>());
    if (!parsed) throw Error(excerpt(to_text(json)), " is not a GUID");
    guid = *parsed;
}

template <typename Value>
requires std::is_arithmetic_v<Value> || std::is_enum_v<Value> Json encode(Value value) {
    if constexpr (std::is_enum_v<Value>) {
        return name_of(value);
    } else {
        return value;
    }
}
template <typename Value>
requires std::is_arithmetic_v<Value> || std::is_enum_v<Value>
void decode(const Json& json, Value& value) {
    std::optional<Value> parsed;
    if constexpr (std::is_enum_v<Value>) {
        parsed = from_name<Value>(json.get<std::string>());
        // NOLINTNEXTLINE(bugprone-branch-clone): the next test does not compile for these types
    } else if constexpr (std::is_same_v<Value, bool> || std::is_floating_point_v<Value>) {
        parsed = json.get<Value>();
    } else if (json.is_number_unsigned() && json.get<uint64_t>() <= std::numeric_limits<Value>::max()) {
        parsed = json.get<Value>();
    }
    if (!parsed) throw Error(excerpt(to_text(json)), " is not a value that can stand here");
    value = *parsed;
}

Json encode(std::chrono::sys_seconds time) { return time.time_since_epoch().count(); }
void decode(const Json& json, std::chrono::sys_seconds& time) {
    uint32_t seconds = 0;
    decode(json, seconds);
    time = std::chrono::sys_seconds(std::chrono::seconds(seconds));
}

Json encode(PortRef ref) { return Json::array({ref.node, ref.port}); }
void decode(const Json& json, PortRef& ref) {
    decode(json.at(0), ref.node);
    decode(json.at(1), ref.port);
}

// "1x 4x SDR DDR"
Json encode(const Abilities& abilities) {
    Strings all;
    for (unsigned bits = abilities.lanes; bits != 0; bits &= bits - 1) all.push_back(cat(std::countr_zero(bits), "x"));
    for (unsigned bits = abilities.speeds; bits != 0; bits &= bits - 1) {
        all.push_back(name_of(static_cast<Speed>(std::countr_zero(bits))));
    }
    return all.empty() ? Json() : Json(join(all, " "));
}
void decode(const Json& json, Abilities& abilities) {
    for (const auto& word : words(json.get<std::string>())) {
        if (const auto lanes = parse_lanes(word)) {
            abilities.lanes |= 1U << *lanes;
        } else if (const auto speed = from_name<Speed>(word)) {
            abilities.speeds |= 1U << static_cast<unsigned>(*speed);
        } else {
            throw Error(excerpt(word), " is neither a width nor a speed");
        }
    }
}

// Counters that are zero are left out.
Json encode(const CounterSample& sample) {
    Json json = Json::object();
    if (sample.wide) json["wide"] = true;
    for (size_t index = 0; index < kCounterCount; ++index) {
        if (sample.values[index] != 0) json[name_of(static_cast<Counter>(index))] = sample.values[index];
    }
    return json;
}
void decode(const Json& json, CounterSample& sample) {
    sample.wide = json.value("wide", false);
    for (auto item = json.begin(); item != json.end(); ++item) {
        if (const auto counter = from_name<Counter>(item.key()))
            decode(*item, sample.values[static_cast<size_t>(*counter)]);
    }
}

Json encode(const SharedSample& sample) { return sample ? encode(*sample) : Json(); }
void decode(const Json& json, SharedSample& shared) {
    if (json.is_null()) return;
    CounterSample sample;
    decode(json, sample);
    shared = share(sample);
}

// The keys of each record, once for both directions.
template <typename Record, typename Visit>
void visit_fields(Record& record, const Visit& visit) {
    using Plain = std::remove_const_t<Record>;
    if constexpr (std::is_same_v<Plain, Port>) {
        visit("number", record.number);
        visit("guid", record.guid);
        visit("lid", record.lid);
        visit("lmc", record.lmc);
        visit("state", record.state);
        visit("physical_state", record.physical_state);
        visit("lanes", record.lanes);
        visit("speed", record.speed);
        visit("supported", record.supported);
        visit("enabled", record.enabled);
        visit("planes", record.planes);
        visit("peer", record.peer);
        visit("peer_silent", record.peer_silent);
        visit("enforces_pkeys", record.enforces_pkeys);
        visit("pkeys", record.pkeys);
        visit("counters", record.counters);
        visit("earlier_counters", record.earlier_counters);
        visit("label", record.label);
        visit("cable_id", record.cable_id);
    } else if constexpr (std::is_same_v<Plain, Node>) {
        visit("kind", record.kind);
        visit("guid", record.guid);
        visit("system_guid", record.system_guid);
        visit("description", record.description);
        visit("vendor_id", record.vendor_id);
        visit("device_id", record.device_id);
        visit("firmware", record.firmware);
        visit("port_count", record.port_count);
        visit("planes", record.planes);
        visit("enforced_pkey_slots", record.enforced_pkey_slots);
        visit("ports", record.ports);
        visit("unanswered", record.unanswered);
        visit("planned_name", record.planned_name);
        visit("rack", record.rack);
        visit("unit", record.unit);
    } else if constexpr (std::is_same_v<Plain, Manager>) {
        visit("port", record.port);
        visit("guid", record.guid);
        visit("priority", record.priority);
        visit("state", record.state);
    } else if constexpr (std::is_same_v<Plain, RememberedEnd>) {
        visit("kind", record.kind);
        visit("guid", record.guid);
        visit("port_guid", record.port_guid);
        visit("description", record.description);
        visit("port", record.port);
    } else if constexpr (std::is_same_v<Plain, LostCable>) {
        visit("one", record.one);
        visit("other", record.other);
    } else if constexpr (std::is_same_v<Plain, RememberedSample>) {
        visit("guid", record.guid);
        visit("port", record.port);
        visit("planes", record.planes);
        visit("peer", record.peer);
        visit("peer_port", record.peer_port);
        visit("read_at", record.read_at);
        visit("counters", record.counters);
    } else {
        visit("watched", record.watched);
        visit("origin", record.origin);
        visit("origin_device", record.origin_device);
        visit("managers", record.managers);
        visit("scanned_at", record.scanned_at);
        visit("sample_seconds", record.sample_seconds);
        visit("unfinished", record.unfinished);
    }
}

template <typename Value>
concept Record = std::same_as<Value, Port> || std::same_as<Value, Node> || std::same_as<Value, Manager> ||
    std::same_as<Value, RememberedEnd> || std::same_as<Value, LostCable> || std::same_as<Value, RememberedSample> ||
    std::same_as<Value, Topology>;
template <Record Value>
Json encode(const Value& record);
template <Record Value>
void decode(const Json& json, Value& record);

template <typename Value>
Json encode(const std::vector<Value>& values) {
    Json json = Json::array();
    for (const Value& value : values) json.push_back(encode(value));
    return json;
}
template <typename Value>
void decode(const Json& json, std::vector<Value>& values) {
    if (!json.is_array()) throw Error(excerpt(to_text(json)), " is not a list");
    values.resize(json.size());
    for (size_t index = 0; index < values.size(); ++index) decode(json[index], values[index]);
}

template <typename Value>
Json encode(const std::optional<Value>& value) {
    return value ? encode(*value) : Json();
}
template <typename Value>
void decode(const Json& json, std::optional<Value>& value) {
    if (!json.is_null()) decode(json, value.emplace());
}

template <Record Value>
Json encode(const Value& record) {
    Json json = Json::object();
    visit_fields(record, [&](const char* key, const auto& field) {
        Json value = encode(field);
        if (!value.is_null() && !(value.is_boolean() && !value.get<bool>())) json[key] = std::move(value);
    });
    return json;
}
template <Record Value>
void decode(const Json& json, Value& record) {
    if (!json.is_object()) throw Error(excerpt(to_text(json)), " is not a map");
    visit_fields(record, [&](const char* key, auto& field) {
        if (const auto found = json.find(key); found != json.end()) decode(*found, field);
    });
}

// Counts the lines that the parser has read. A stream would bring the locales into each module.
struct LineCounter {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = ptrdiff_t;
    using pointer = const char*;
    using reference = char;

    const char* at;
    size_t* line;

    char operator*() const { return *at; }
    LineCounter& operator++() {
        if (*at++ == '\n') ++*line;
        return *this;
    }
    bool operator==(const LineCounter& other) const { return at == other.at; }
};

// Where the JSON starts, after any prompts.
size_t start_of(std::string_view text) {
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view line = take_line(rest);
        if (line == "{" || line.starts_with("{\"") || line.starts_with("{ \"")) return line.data() - text.data();
    }
    return std::string_view::npos;
}

class SnapshotReader : FileReader {
  public:
    explicit SnapshotReader(const std::string& file) : FileReader(file), file_(file) {}

    Topology read(std::string_view text) {
        refuse_huge_json(text.substr(std::min(start_of(text), text.size())), file_);
        const char* start = text.data() + std::min(start_of(text), text.size());
        line_ = 1 + std::count(text.data(), start, '\n');
        Json head;
        const auto on_event = [&](int depth, Json::parse_event_t event, Json& parsed) {
            constexpr int kDeepest = 16;
            if (depth > kDeepest) refuse("this is nested more deeply than any snapshot.");
            if (depth == 1 && event == Json::parse_event_t::key) key_ = parsed.get<std::string>();
            if (depth == 0 && event == Json::parse_event_t::object_end) head = parsed;
            // The parser searches a list after each object that it keeps, and a finding may have any number of ends.
            if (depth > 2 && event == Json::parse_event_t::object_end && (key_ == "findings" || key_ == "history"))
                return false;
            if (depth != 2 || event != Json::parse_event_t::object_end || key_ == "managers") return true;
            if (key_ == "nodes") take_node(parsed);
            if (key_ == "lost") attempt([&] { decode(parsed, topology_.lost.emplace_back()); });
            if (key_ == "baselines") attempt([&] { decode(parsed, topology_.baselines.emplace_back()); });
            attempt([&] { read_stored_reading(key_, parsed, topology_); });
            attempt([&] { read_stored_routes(key_, parsed, topology_); });
            return false;
        };
        try {
            head = Json::parse(LineCounter{start, &line_}, LineCounter{text.data() + text.size(), &line_}, on_event);
        } catch (const Json::exception&) {
            // Once the object is whole, what follows it is a prompt.
            if (head.is_null()) refuse("this is not valid JSON. If the snapshot is cut short, take or copy it again.");
        }
        check_version(head);
        attempt([&] { decode(head, topology_); });
        if (fault_) {
            line_ = fault_->first;
            refuse(fault_->second, ". The snapshot is damaged: take or copy it again.");
        }
        check_references();
        return std::move(topology_);
    }

  private:
    // A fault waits for the version, which explains it better and may come last.
    void attempt(const std::function<void()>& action) {
        try {
            if (!fault_) action();
        } catch (const Error& error) {
            fault_ = {line_, error.what()};
        } catch (const Json::exception&) {
            fault_ = {line_, "a value is missing or of the wrong type"};
        }
    }

    void take_node(const Json& json) {
        const uint32_t node = add_node({});
        attempt([&] { decode(json, topology_.nodes[node]); });
        node_lines_.push_back(line_);
    }

    void check_version(const Json& head) const {
        if (!head.contains("format") || head["format"] != kFormat || !head.contains("version")) {
            throw Error(file_, " is JSON, but not a snapshot that ib_fabric wrote.");
        }
        if (head["version"] != kVersion) {
            throw Error(file_, " is a snapshot of version ", excerpt(to_text(head["version"])),
                        ", but this release reads version ", kVersion,
                        ". Update the collection, or take a new snapshot.");
        }
    }

    void check_references() {
        const auto find = [&](PortRef ref) {
            return ref.node < topology_.nodes.size() ? topology_.node(ref).find_port(ref.port) : nullptr;
        };
        if (topology_.nodes.empty() && topology_.unfinished.empty()) refuse("the snapshot has no nodes.");
        const size_t last_line = line_;
        for (uint32_t index = 0; index < topology_.nodes.size(); ++index) {
            const auto& ports = topology_.nodes[index].ports;
            line_ = node_lines_[index];
            if (std::ranges::adjacent_find(ports, std::greater_equal(), &Port::number) != ports.end()) {
                refuse("the ports of ", excerpt(topology_.nodes[index].description), " are not in rising order.");
            }
            for (const Port& port : ports) {
                const PortRef here{index, port.number};
                if (!port.peer) continue;
                if (const Port* peer = find(*port.peer); peer == nullptr || peer->peer != here) {
                    refuse(describe(here),
                           " leads to a port that does not lead back. To edit a plan, use a cable list.");
                }
            }
        }
        line_ = last_line;
        if (!settle_stored_readings(topology_)) refuse("a reading of a cable or a switch is at no port of its nodes.");
        if (topology_.origin && topology_.origin->node >= topology_.nodes.size()) refuse("the origin is not a node.");
        for (const Manager& manager : topology_.managers.value_or(std::vector<Manager>())) {
            if (manager.port.node >= topology_.nodes.size()) refuse("the manager ", manager.guid, " is on no node.");
        }
    }

    std::string file_;
    std::string key_;  // at the top level
    std::vector<size_t> node_lines_;
    std::optional<std::pair<size_t, std::string>> fault_;
};

// Of a long list, from some of its items. The largest of those does not count: one finding may be about all cables.
// It takes a copy, since a list may keep its place from one item to the next.
size_t likely_bytes(SnapshotList list) {  // NOLINT(performance-unnecessary-value-param)
    constexpr size_t kSamples = 64;
    if (list.size < 4 * kSamples) return 0;
    size_t sum = 0, largest = 0;
    for (size_t sample = 0; sample < kSamples; ++sample) {
        const size_t bytes = list.item(sample * list.size / kSamples).size();
        sum += bytes;
        largest = std::max(largest, bytes);
    }
    return (sum - largest) / (kSamples - 1) * list.size;
}

}  // namespace

bool is_snapshot(std::string_view text) { return start_of(text) != std::string_view::npos; }

Topology parse_snapshot(std::string_view text, const std::string& file) { return SnapshotReader(file).read(text); }

std::string render_snapshot(const Topology& topology, std::vector<SnapshotList> lists) {
    std::string out = cat(R"({"format":")", kFormat, R"(","version":)", kVersion);
    const Json head = encode(topology);
    for (auto item = head.begin(); item != head.end(); ++item) out += cat(",\n\"", item.key(), "\":", to_text(*item));
    const auto add_records = [&](const char* key, const auto& records) {
        lists.push_back({key, records.size(), [&records](size_t index) { return to_text(encode(records[index])); }});
    };
    if (!topology.lost.empty()) add_records("lost", topology.lost);
    if (!topology.baselines.empty()) add_records("baselines", topology.baselines);
    add_records("nodes", topology.nodes);
    // A string that outgrows its room is in memory twice while it moves.
    size_t room = out.size();
    for (const auto& list : lists) room += likely_bytes(list);
    out.reserve(room + room / 6);
    for (const auto& list : lists) {
        out += cat(",\n\"", list.key, "\":[");
        for (size_t index = 0; index < list.size; ++index)
            out.append(index == 0 ? "\n" : ",\n").append(list.item(index));
        out += "\n]";
    }
    out += "}\n";
    return out;
}

}  // namespace ibkit::fabric
