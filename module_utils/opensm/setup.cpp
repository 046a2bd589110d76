#include <algorithm>

#include "opensm/opensm.h"
#include "system/error.h"

namespace ibkit::opensm {
namespace {

constexpr uint64_t kDefaultSubnetPrefix = 0xfe80000000000000;
constexpr uint64_t kRateCode600 = 22;
constexpr std::string_view kPrefixNote = "# ibkit_first_prefix ";

// ConnectX-3 looks after its VFs by itself.
bool has_vfs(const std::vector<rdma::Device>& devices) {
    return std::ranges::any_of(devices, [](const rdma::Device& device) {
        return device.is_virtual_function && device.driver != "mlx4_core" &&
               std::ranges::any_of(device.ports, &rdma::Port::is_infiniband);
    });
}

void use_partitions_conf(Setup& setup, const std::string& text) {
    PartitionsFile file = parse_partitions(text, "partitions_conf");
    setup.partitions = std::move(file.partitions);
    setup.partitions_text =
        file.hazard ? render_partitions(setup.partitions) : text + (text.ends_with('\n') ? "" : "\n");
    if (file.hazard) {
        setup.warnings.push_back(
            cat("In partitions_conf, ", *file.hazard, ", which OpenSM would misread. Its rules are written anew."));
    }
}

bool keep_partitions(Setup& setup, const Files& files, const std::string& path) {
    const auto text = files.read(path);
    if (!text) return false;
    PartitionsFile file = parse_partitions(*text, path);
    if (file.hazard) {
        throw Error("In ", path, ", ", *file.hazard,
                    ", which OpenSM would misread. Correct it, or give the file's text ",
                    "as partitions_conf to have it written anew.");
    }
    setup.partitions = std::move(file.partitions);
    setup.partitions_text = *text;
    return true;
}

void choose_partitions(Setup& setup, const Files& files, const Settings& settings, const std::string& path_in_use) {
    // A file that only lies at the usual path may be a stale one, which would open the fabric.
    const std::string& first = settings.options.contains("partition_config_file") ? setup.partitions_path : path_in_use;
    if (settings.partitions_conf) {
        use_partitions_conf(setup, *settings.partitions_conf);
    } else if (settings.partitions ||
               (!keep_partitions(setup, files, first) && !keep_partitions(setup, files, path_in_use))) {
        setup.partitions = with_default_rule(settings.partitions.value_or(Partitions()));
        setup.partitions_text = render_partitions(setup.partitions);
    }
    if (!has_default_rule(setup.partitions)) {
        setup.warnings.emplace_back(
            "The partitions have no rule for 0x7fff, so hosts cannot talk to each other in the default partition.");
    }
    if (highest_rate_code(setup.partitions) > kRateCode600 && Version(setup.build.version()) < Version("3.3.24")) {
        throw Error("OpenSM ", setup.build.version(),
                    " knows no rate above 600 Gb/s. Give the partitions a lower one.");
    }
    for (const auto& partition : setup.partitions) {
        if (!setup.build.has_virtualization() &&
            std::ranges::count(partition.members, "ALL_VCAS", &Member::ports) > 0) {
            throw Error("OpenSM ", setup.build.version(), " does not know the member ALL_VCAS. Only NVIDIA's does.");
        }
    }
}

void choose_virtualization(Setup& setup, OptionValues& options, bool needed) {
    if (!needed) return;
    if (setup.build.has_virtualization()) {
        options.try_emplace("virt_enabled", "2");
    } else {
        setup.warnings.push_back(cat("Hosts have VFs, but OpenSM ", setup.build.version(),
                                     " cannot manage those of ConnectX-4 ",
                                     "and later: their ports will stay down. Install NVIDIA's OpenSM."));
    }
}

// Losing a running manager's lmc, prefix, keys or routing would change the whole fabric.
void refuse_lost_options(const Setup& setup, const OptionValues& present, const OptionValues& wanted,
                         const Settings& settings) {
    Strings lost;
    for (const auto& [name, value] : present) {
        const bool is_set = name == "lmc" ? settings.options.contains(name) : wanted.contains(name);
        if (!is_set && name != "guid" && name != "log_file" && !setup.build.is_default(name, value))
            lost.push_back(name);
    }
    if (lost.empty()) return;
    throw Error(
        "OpenSM runs on a ", setup.layout.folder, "/opensm.conf of the site's own, whose ", join(lost),
        " would be lost. Give each in options (infiniband_opensm_options in the role), or take it out of the file.");
}

Instance make_instance(const Setup& setup, const std::vector<Assignment>& fabrics, size_t index) {
    const auto& [port, prefix, is_settled] = fabrics[index];
    OptionValues options = setup.options;
    options["guid"] = port.guid.text();
    options["subnet_prefix"] = "0x" + hex(prefix, 16);
    if (index > 0 && options.contains("log_file") && options["log_file"].starts_with('/'))
        options["log_file"] += cat(".", port.guid);
    const bool has_own_log = index > 0 || setup.layout.packager == Packager::debian;
    options.try_emplace("log_file", has_own_log ? cat("/var/log/opensm.", port.guid, ".log") : "/var/log/opensm.log");
    const bool needs_note = !setup.ports_are_named && (index > 0 || prefix != setup.first_prefix);
    return {port,
            setup.layout.unit_for(port.guid, fabrics.size()),
            index == 0 ? setup.layout.options_path() : setup.layout.options_path(port.guid),
            options,
            is_settled,
            needs_note ? cat(kPrefixNote, "0x", hex(setup.first_prefix, 16), "\n") : ""};
}

}  // namespace

std::optional<uint64_t> noted_first_prefix(const std::string& text) {
    for (const auto& line : lines(text)) {
        if (line.starts_with(kPrefixNote)) return parse_c_number(line.substr(kPrefixNote.size()));
    }
    return std::nullopt;
}

Setup::Setup(const Host& host, const Settings& settings)
    : build(host),
      layout(read_layout(host.files)),
      devices(rdma::read_devices(host.files, settings.exclude)),
      ports_are_named(!settings.ports.empty()),
      options(settings.options) {
    const std::string present_text = host.files.read(layout.options_path()).value_or("");
    OptionValues present = parse_options_file(present_text);
    if (const auto guid = number_of(present, "guid"); guid && *guid != 0) configured_port = rdma::Guid{*guid};

    options.try_emplace("sm_priority", "0");
    options.try_emplace("lmc", "0");
    options.try_emplace("force_log_flush", "TRUE");  // only the log tells that a sweep is done, and how it routed
    const std::string usual_partitions = layout.folder + "/partitions.conf";
    // OpenSM then reads the usual file.
    if (!has_value(options, "partition_config_file")) options["partition_config_file"] = usual_partitions;
    if (!has_value(present, "partition_config_file")) present.erase("partition_config_file");
    partitions_path = options.at("partition_config_file");
    roots_path = layout.folder + "/ibkit-root-guids.conf";
    for (const auto guid : settings.root_guids) roots_text += cat(guid, "\n");
    if (!roots_text.empty()) options["root_guid_file"] = roots_path;
    // Once on, it stays on: a run that does not know of the VFs must not take their links down.
    const bool was_on = build.has_virtualization() && number_of(present, "virt_enabled") == 2;
    choose_virtualization(*this, options, settings.hosts_have_vfs || has_vfs(devices) || was_on);
    options = build.accept(options);
    if (!present_text.starts_with(kManagedHeader) && !read_processes(host.files).empty())
        refuse_lost_options(*this, present, options, settings);

    first_prefix = number_of(options, "subnet_prefix").value_or(kDefaultSubnetPrefix);
    choose_partitions(*this, host.files, settings,
                      present.try_emplace("partition_config_file", usual_partitions).first->second);
}

void Setup::serve(const std::vector<Assignment>& fabrics) {
    for (size_t index = 0; index < fabrics.size(); ++index) {
        instances.push_back(make_instance(*this, fabrics, index));
        const LocalPort& port = fabrics[index].port;
        if (build.has_virtualization()) continue;
        if (port.has_planes) {
            throw Error(port.text(), " has several planes, which OpenSM ", build.version(), " does not know. Install ",
                        "NVIDIA's OpenSM, which comes with DOCA-OFED, or let UFM manage this fabric.");
        }
        if (const auto& rate = port.port.rate; rate && (rate->speed == "NDR" || rate->speed == "XDR")) {
            warnings.push_back(
                cat(port, " runs at ", *rate->speed, ", where the distributions' OpenSM is reported to pass ",
                    "only small packets. Install NVIDIA's OpenSM, or test with packets of the full MTU."));
        }
    }
}

Strings Setup::units_of(const Instance& instance) const {
    if (layout.uses_own_units(instances.size()) && instance.port.guid == instances.front().port.guid)
        return {instance.unit, layout.service};
    return {instance.unit};
}

}  // namespace ibkit::opensm
