#include "targets.h"

#include <set>

#include "ansible/task.h"
#include "fabric/checks/cabling.h"
#include "fabric/checks/health.h"
#include "fabric/checks/losses.h"
#include "fabric/checks/manager_checks.h"
#include "fabric/checks/plan_parts.h"
#include "fabric/checks/results.h"
#include "fabric/formats/cable_list.h"
#include "fabric/formats/ibnetdiscover.h"
#include "fabric/formats/name_map.h"
#include "fabric/formats/topology_file.h"
#include "fabric/history/history_text.h"
#include "fabric/history/verdict.h"
#include "fabric/physical/inventory.h"
#include "fabric/physical/switch_health.h"
#include "fabric/plan/layout.h"
#include "fabric/planes.h"
#include "fabric/rails/rail_check.h"
#include "fabric/routing/forwarding.h"
#include "fabric/routing/route_check.h"
#include "firmware/configuration.h"
#include "firmware/flash.h"
#include "firmware/linkx.h"
#include "firmware/mlnxos_api.h"
#include "firmware/mlnxos_images.h"
#include "host_checks/host_check.h"
#include "net/address.h"
#include "opensm/options.h"
#include "opensm/partitions.h"
#include "packages/apt.h"
#include "packages/bundle_plan.h"
#include "packages/dnf.h"
#include "performance/clusterkit.h"
#include "perftest/output.h"
#include "rdma/smbios.h"
#include "sriov/request.h"
#include "support/fake_fabric.h"
#include "system/download.h"
#include "system/host_range.h"
#include "system/os.h"
#include "tuning/firewall.h"

namespace ibkit::fuzz {
namespace {

void require(bool holds, const char* property) {
    if (!holds) throw std::logic_error(property);
}

// Empty if the parser refuses.
template <typename Parser>
auto attempt(const Parser& parser) -> std::optional<decltype(parser())> {
    try {
        return parser();
    } catch (const Error&) {
        return std::nullopt;
    }
}

template <typename Value>
void require_round_trip(const std::string& text) {
    const auto value = Value::parse(text);
    if (!value) return;
    const auto again = Value::parse(value->text());
    require(again && again->text() == value->text(), "a value reads back from its own text");
}

void read_as_each_kind_of_value(const std::string& text) {
    require_round_trip<net::Ip>(text);
    require_round_trip<net::Address>(text);
    require_round_trip<net::Route>(text);
    require_round_trip<rdma::Guid>(text);
    require_round_trip<rdma::PciAddress>(text);
    tuning::PortRange::parse(text);
    attempt([&] { return sriov::GuidPrefix::parse(text); });
    attempt([&] { return host_checks::parse_memory_lock(text); });
    attempt([&] { return Checksum(text); });
    attempt([&] { return firmware::mlnxos::parse_os_image("image", text, {}); });
    if (const auto source = attempt([&] { return Source(text); })) {
        require(!contains(source->text(), "\n") && !source->text().starts_with('-'), "a source is no line or option");
    }
}

bool arguments(const std::string& input) {
    constexpr std::string_view kTable = R"({
        "name": {"required": true, "aliases": ["iface"]}, "on": {"type": "bool", "default": false},
        "count": {"type": "int"}, "share": {"type": "float"}, "mode": {"choices": ["datagram", "connected"]},
        "values": {"type": "list", "elements": "str"}, "anything": {"type": "raw"},
        "items": {"type": "list", "elements": "dict", "suboptions": {"id": {"type": "int", "required": true}}}})";
    const Tools tools;
    const Json result = run_task(
        {Files("/nonexistent"), tools}, kTable, [&] { return input; },
        [](Task& task) {
            task.result["options"] = {task.options.text("name"), task.options.flag("on"), task.options.texts("values"),
                                      or_null(task.options.number("count", 0, 9)), task.options.items("items").size()};
        });
    const Json printed = Json::parse(to_text(result));
    require(contains(input, "exception") || !contains(printed.value("msg", ""), "json.exception"),
            "a refusal is in our own words");
    if (printed.contains("failed")) return false;
    for (const Json& value : printed["options"][2]) read_as_each_kind_of_value(value);
    return true;
}

bool tool_output(const std::string& input) {
    const Output output{.out = input};
    parse_assignments(input);
    firmware::mlnxos::parse_uptime(input);
    const auto kit = attempt([&] { return performance::parse_kit_matrix(input, "file", {"a", "b", "c"}); });
    if (kit) performance::judge_kit(*kit, *kit, {"a", "b", "c"}, {});
    const Strings console = attempt([&] { return firmware::mlnxos::console_lines(input); }).value_or(lines(input));
    const std::set<bool> taken{kit.has_value(),
                               firmware::parse_query(input).has_value(),
                               !firmware::parse_settings(input).empty(),
                               firmware::supports_pci_reset(input),
                               attempt([&] { return firmware::parse_plug_slots(output); }).has_value(),
                               attempt([&] { return firmware::mlnxos::parse_partitions(console); }).has_value(),
                               attempt([&] { return fabric::parse_mstlink(output); }).has_value(),
                               !packages::parse_apt_simulation(input).empty(),
                               !packages::parse_dnf_transaction(input).empty(),
                               packages::parse_mft_version(input).has_value(),
                               !perftest::parse_perftest_output(input).empty()};
    return taken.contains(true);
}

// All that ib_fabric does with a topology, wherever it came from.
void judge_and_store(const fabric::Topology& topology) {
    using namespace fabric;
    for (const Cable& cable : topology.cables()) require(topology.port(cable.other).peer == cable.one, "cables agree");
    Topology folded = topology;
    fold_planes(folded);
    for (const Cable& cable : folded.cables())
        require(folded.port(cable.other).peer == cable.one, "folded cables agree");
    const NamedFabric named(folded, {});
    const NamedFabric plan(with_lost_cables(topology), {});
    share_of_plan(plan, named);
    const Losses losses(plan, named, nullptr, {}, {});
    const Baseline since(topology);
    Assessment assessment(named);
    check_completeness(assessment);
    check_managers(assessment, {});
    const Matching matching(plan, named);
    attempt([&] { return compare_cabling(assessment, matching), true; });
    losses.report(assessment);
    check_health(assessment);
    check_counters(assessment, limits_with({}), &since);
    if (folded.routes && !is_multi_plane(folded)) {
        check_routes(assessment, nullptr, {});
        const RoutingFigures figures = folded.routes->figures.value_or(RoutingFigures());
        uint64_t judged = figures.missing_pairs;
        for (const auto& [hops, pairs] : figures.hops) judged += pairs;
        require(judged <= figures.pairs, "no route both arrives and is missing");
    }
    check_rails(assessment, {}, nullptr);
    PhysicalLayer layer = folded.physical ? *folded.physical : PhysicalLayer();
    check_cables(assessment, layer, {}, &since.error_counts());
    check_switch_health(assessment, layer.switches);
    render_cable_inventory(folded, named.names);
    std::vector<Acknowledgement> none;
    assessment.conclude(none);
    Json result;
    describe_verdict(result, assessment);
    describe_fabric(result, assessment, layer.ends, limits_with({}));
    const std::string shown = to_text(result["findings"]);
    require(!contains(shown, "{{") && !contains(shown, "{%"), "no finding opens a Jinja expression");

    render_node_records(topology);
    render_cable_list(topology, named.names);
    const std::string stored = render_snapshot(topology);
    require(render_snapshot(parse_snapshot(stored, "file")) == stored, "a snapshot reads back whole");
}

bool topology(const std::string& input) {
    const auto names = attempt([&] { return fabric::parse_name_map(input, "file"); });
    const auto file = attempt([&] { return fabric::topology_of(fabric::parse_topology(input, "file")); });
    if (file) judge_and_store(*file);
    return file || names;
}

// The formats are told apart by content, so each has its own seeds but the same way in.
bool plan_format(const std::string& input) {
    using namespace fabric;
    const auto file = attempt([&] { return parse_topology(input, "file"); });
    if (!file) return false;
    const std::string said = join(file->read_as) + join(file->warnings);
    require(!file->read_as.empty(), "the result says how the file was read");
    require(!contains(said, "{{") && !contains(said, "{%") && !contains(said, "\n"), "what it says stays text");
    const auto topology = attempt([&] { return topology_of(*file); });
    if (!topology) return false;
    for (const Cable& cable : topology->cables())
        require(topology->port(cable.other).peer == cable.one, "cables agree");
    return true;
}

bool snapshot(const std::string& input) {
    const auto read = attempt([&] { return fabric::parse_snapshot(input, "file"); });
    if (!read) return false;
    judge_and_store(*read);
    const auto notes = attempt([&] { return fabric::parse_snapshot_notes(input, "file"); });
    const auto cables = read->cables();
    if (notes && !cables.empty()) fabric::follow_tables(*read, notes->tables, cables.front().one, cables.back().other);
    return notes.has_value();
}

// The checksum is made to fit, or no change would get past it.
bool history(const std::string& input) {
    using namespace fabric;
    attempt([&] { return parse_history(input); });
    auto read = attempt([&] { return parse_history(input + seal_of_history(input)); });
    if (!read) return false;
    const std::string stored = render_history(*read);
    require(render_history(parse_history(stored)) == stored, "a history reads back whole");

    Topology topology;
    topology.scanned_at = std::chrono::sys_seconds(std::chrono::seconds(read->scanned_at / 2 + read->started_at / 2));
    for (const auto& [first, link] : read->links) {
        for (const KeptEnd& end : link.ends) {
            const auto index = static_cast<uint32_t>(topology.nodes.size());
            Node& node = topology.nodes.emplace_back();
            node.kind = end.port.first.value % 3 == 0 ? NodeKind::adapter : NodeKind::switch_node;
            node.guid = end.port.first;
            Port& port = node.ensure_port(end.port.second);
            port.peer = PortRef{index ^ 1U, link.ends[1 - index % 2].port.second};
            port.counters = share({{link.boot, 0, link.folded[index % 2]}, true});
        }
    }
    const NamedFabric named(std::move(topology), {});
    const auto links = record_scan(*read, named, Circumstances{});
    Assessment assessment(named);
    check_counters(assessment, limits_with({}), nullptr, judge_pasts(links, named.topology, read->scanned_at));
    to_text(describe_pasts(*read, links, named.names, 10));
    const std::string later = render_history(*read);
    require(later.size() < 100 + 770 * read->links.size(), "a link's line is bounded");
    require(attempt([&] { return parse_history(later); }).has_value(), "what a scan writes can be read");
    return true;
}

bool partitions(const std::string& input) {
    using namespace opensm;
    without_secrets(render_options(parse_options_file(input)));
    const auto file = attempt([&] { return parse_partitions(input, "file"); });
    if (!file) return false;
    const auto text = attempt([&] { return render_partitions(file->partitions); });
    if (!text) return false;
    const PartitionsFile again = parse_partitions(*text, "file");
    require(!again.hazard || text->size() > 4000, "OpenSM reads what we write as it is meant");
    require(again.partitions.size() == file->partitions.size(), "no rule is lost");
    require(!alters_existing_groups(file->partitions, again.partitions), "the same partitions need no restart");
    return true;
}

// In hexadecimal, so that the seeds are text.
std::string from_hex(const std::string& input) {
    std::string bytes;
    for (const auto& word : words(input)) bytes += static_cast<char>(parse_integer<uint8_t>(word, 16).value_or(0));
    return bytes;
}

bool smbios(const std::string& input) {
    return rdma::parse_slots(input).size() + rdma::parse_slots(from_hex(input)).size() > 0;
}

// A reply may claim a port that the device lacks. A question about that one goes unanswered.
struct LyingFabric : test::FakeFabric {
    void send(const fabric::mad::Request& request, const Bytes& packet, std::chrono::milliseconds timeout) override {
        try {
            FakeFabric::send(request, packet, timeout);
        } catch (const std::out_of_range&) {
            return;
        }
    }
};

// Each three bytes of the input name a reply, a byte of it, and the value that it gets.
bool mad(const std::string& input) {
    LyingFabric fake;
    const size_t one = fake.add_host("a mlx5_0", 2);
    const size_t other = fake.add_host("b mlx5_0");
    const size_t leaf = fake.add_switch("leaf", 4);
    const size_t spine = fake.add_switch("spine", 3);
    fake.connect({one, 1}, {leaf, 1});
    fake.connect({other, 1}, {spine, 3});
    for (const uint8_t port : {1, 2}) fake.connect({leaf, static_cast<uint8_t>(port + 2)}, {spine, port});
    fake.devices[leaf].firmware = {27, 2008, 2102};
    fake.devices[spine].wide_counters = true;
    size_t replies = 0;
    fake.meddle = [&](LyingFabric::Exchange& exchange) {
        const auto byte = [&](size_t at) { return static_cast<uint8_t>(input[at]); };
        for (size_t at = 0; at + 2 < input.size(); at += 3) {
            if (byte(at) % 64U == replies % 64) exchange.reply[byte(at + 1)] = byte(at + 2);
        }
        ++replies;
    };
    fabric::ScanSettings settings;
    settings.retries = 1;
    settings.deadline = std::chrono::seconds(3);
    const auto found = attempt([&] { return fabric::scan(fake, settings); });
    require(fake.sets == 0, "a scan changes nothing");
    if (found) judge_and_store(*found);
    return found.has_value();
}

bool host_range(const std::string& input) {
    const auto names = attempt([&] { return expand_host_ranges(input); });
    if (!names) return false;
    require(names->size() <= kMostHostsInRange, "the count is bounded");
    require(is_plain_word(names->front(), "._-:") && is_plain_word(names->back(), "._-:"), "a name is no option");
    if (names->size() < 100) require(expand_host_ranges(join(*names, ",")) == *names, "names stand for themselves");
    return true;
}

}  // namespace

const std::map<std::string, Target>& targets() {
    static const std::map<std::string, Target> all{
        {"arguments", arguments},     {"host_range", host_range},  {"mad", mad},
        {"partitions", partitions},   {"smbios", smbios},          {"snapshot", snapshot},
        {"tool_output", tool_output}, {"topology", topology},      {"cable_table", plan_format},
        {"p2p", plan_format},         {"ndt", plan_format},        {"netbox", plan_format},
        {"topo", plan_format},        {"iblinkinfo", plan_format}, {"db_csv", plan_format},
        {"history", history}};
    return all;
}

}  // namespace ibkit::fuzz
