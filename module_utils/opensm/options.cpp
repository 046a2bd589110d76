#include "opensm/options.h"

#include <unistd.h>

#include <algorithm>

#include "system/error.h"
#include "system/plan.h"

namespace ibkit::opensm {
namespace {

constexpr size_t kLongestLine = 1000;

// Those that OpenSM 3.3 reads again on SIGHUP. Any other, and so any that only another build has, takes a restart.
bool is_reloadable(const std::string& name) {
    static const Strings names = words(
        "accum_log_file babbling_port_policy congestion_control connect_roots consolidate_ipv6_snm_req "
        "disable_multicast do_mesh_analysis drop_event_subscriptions enable_quirks exit_on_fatal fdr10 "
        "force_heavy_sweep force_link_speed force_link_speed_ext force_link_width force_log_flush "
        "fsync_high_avail_files head_of_queue_lifetime honor_guid2lid_file ignore_other_sm "
        "ipoib_mcgroup_creation_validation keep_pkey_indexes lash_start_vl leaf_head_of_queue_lifetime "
        "leaf_vl_stall_count local_phy_errors_threshold log_flags log_max_size log_prefix m_key m_key_lease_period "
        "m_key_lookup m_key_protection_level max_msg_fifo_timeout max_op_vls max_rate_enum max_smps_timeout "
        "max_wire_smps max_wire_smps2 mcgroup_join_validation no_clients_rereg no_partition_enforcement "
        "nue_max_num_vls overrun_errors_threshold packet_life_time part_enforce polling_retry_number "
        "port_profile_switch_nodes port_shifting qos quasi_ftree_indexing reassign_lids sa_db_dump sa_key "
        "scatter_ports sm_assigned_guid sm_inactive sm_key sm_priority sm_sl sminfo_polling_timeout subnet_timeout "
        "suppress_sl2vl_mad_status_errors sweep_interval sweep_on_trap torus_config use_mfttop use_optimized_slvl "
        "use_original_extended_sa_rates_only vl_stall_count");
    if (name.starts_with("qos_")) return name != "qos_policy_file";
    return name.starts_with("cc_sw_") || name.starts_with("cc_ca_") || name == "cc_cct" || has_item(names, name);
}

std::string value_or(const OptionValues& options, const std::string& name, const std::string& otherwise) {
    const auto found = options.find(name);
    return found == options.end() ? otherwise : found->second;
}

bool is_same(const std::string& one, const std::string& other) {
    return one == other || (parse_c_number(one) && parse_c_number(one) == parse_c_number(other));
}

// OpenSM takes anything but TRUE for false.
std::string as_boolean(const std::string& name, const std::string& value) {
    if (has_item({"true", "yes", "on", "1"}, lower(value))) return "TRUE";
    if (has_item({"false", "no", "off", "0"}, lower(value))) return "FALSE";
    throw Error("options.", name, " is '", value, "', but must be true or false.");
}

bool is_secret(std::string_view name) { return lower(name).ends_with("key") || lower(name).ends_with("_seed"); }

// Also of a line that is commented out.
std::optional<std::string> secret_on(std::string line) {
    std::ranges::replace(line, '#', ' ');
    const Strings parts = words(line);
    return parts.size() > 1 && is_secret(parts[0]) ? std::optional(parts[0]) : std::nullopt;
}

}  // namespace

OptionValues parse_options_file(std::string_view text) {
    OptionValues options;
    for (const auto& whole : lines(text)) {
        const std::string line = trim(whole.substr(0, whole.find('#')));
        const auto gap = line.find_first_of(" \t");
        if (gap != std::string::npos) options[line.substr(0, gap)] = trim(line.substr(gap));
    }
    return options;
}

std::string render_options(const OptionValues& options) {
    std::string text(kManagedHeader);
    for (const auto& [name, value] : options) text += cat(name, " ", value, "\n");
    return text;
}

std::optional<uint64_t> number_of(const OptionValues& options, const std::string& name) {
    return parse_c_number(value_or(options, name, ""));
}

bool has_value(const OptionValues& options, const std::string& name) {
    return value_or(options, name, "(null)") != "(null)";
}

bool has_secrets(std::string_view text) {
    return std::ranges::any_of(lines(text), [](const std::string& line) { return secret_on(line).has_value(); });
}

std::string without_secrets(std::string_view text) {
    std::string shown;
    for (const auto& line : lines(text)) {
        const auto name = secret_on(line);
        shown += cat(name ? line.substr(0, line.find(*name) + name->size()) + " ********" : line, "\n");
    }
    return shown;
}

void check_option_text(const std::string& name, const std::string& value) {
    if (!is_plain_word(name, "_")) {
        throw Error("options has the key '", name.substr(0, name.find_first_of(" =\t\n")),
                    "...', which is no option's name. Write each as 'name: value'.");
    }
    if (is_secret(name) && !parse_c_number(value)) {
        throw Error("options.", name, " must be a number of at most 64 bits, such as '0x0123456789abcdef'.");
    }
    const bool breaks_line =
        std::ranges::any_of(value, [](unsigned char letter) { return letter < ' ' || letter == '#'; });
    if (value.empty() || breaks_line || name.size() + value.size() > kLongestLine) {
        throw Error("options.", name, " must be one line of 1 to ", kLongestLine, " characters, without '#'.");
    }
}

Build::Build(const Host& host) : host_(host) {
    Reading reading = try_out({});
    defaults_ = std::move(reading.values);
    version_ = "unknown";
    for (const auto& line : lines(reading.remarks)) {
        if (line.starts_with("OpenSM ")) version_ = trim(line.substr(line.find(' ')));
    }
}

// Asked to write its configuration, OpenSM reads a file, says what it thinks of it, and ends without opening a port.
Build::Reading Build::try_out(const OptionValues& options) const {
    if (!host_.tools.has("opensm")) throw MissingTool("OpenSM is not installed.");
    const Files& files = host_.files;
    const std::string folder = cat(host_.cache_folder, "/opensm-", ::getpid());
    const std::string given = folder + "/given.conf";
    const std::string understood = folder + "/understood.conf";
    files.replace(given, render_options(options));
    const Output output =
        host_.tools.run({{"opensm", "--config", files.outside(given), "--create-config", files.outside(understood)}});
    Reading reading{output.out, parse_options_file(files.read(understood).value_or(""))};
    files.remove(folder);
    if (!output.ok() || reading.values.empty())
        throw Error("OpenSM does not list its options (", output.error_summary(), ").");
    return reading;
}

void Build::check_routing_engines(const std::string& names) const {
    std::string help = host_.tools.run({{"opensm", "--help"}}).out;
    constexpr std::string_view kHeading = "Supported engines:";
    const auto start = help.find(kHeading);
    if (start == std::string::npos) return;
    std::ranges::replace(help, ',', ' ');
    Strings known = words(help.substr(start + kHeading.size(), help.find("\n\n", start) - start - kHeading.size()));
    add_once(known, "minhop");
    for (const auto& listed : split(names, ',')) {
        for (const auto& name : words(listed)) {
            if (has_item(known, name) || name == "no_fallback" || name == "(null)") continue;
            throw Error("OpenSM ", version_, " has no routing engine '", name, "'. It has ", join(known), ".");
        }
    }
}

std::string Build::routing_engine(const OptionValues& options) const {
    for (const OptionValues* source : {&options, &defaults_}) {
        if (!has_value(*source, "routing_engine")) continue;
        const std::string& engines = source->at("routing_engine");
        return engines.substr(0, engines.find_first_of(", "));
    }
    return has_virtualization() && Version(version_) >= Version("5.10") ? "ar_updn" : "minhop";
}

OptionValues Build::accept(OptionValues options) const {
    OptionValues harmless;  // OpenSM sends what it reads to syslog
    for (auto& [name, value] : options) {
        const std::string standard = value_or(defaults_, name, "");
        if (standard == "TRUE" || standard == "FALSE") value = as_boolean(name, value);
        if (value == "false" && !parse_c_number(standard)) value = "off";  // which YAML has read as false
        harmless[name] = is_secret(name) ? "1" : value;
    }
    if (value_or(options, "daemon", "") == "TRUE")
        throw Error("options.daemon is up to OpenSM's service. Leave it out.");
    for (const auto& line : lines(try_out(harmless).remarks)) {
        if (const Strings parts = split(line, '"'); contains(line, "Unrecognized token") && parts.size() > 1) {
            throw Error("OpenSM ", version_, " has no option ", parts[1], ". ",
                        parts[1].starts_with("virt_") ? "Only NVIDIA's OpenSM supports virtualization: install that."
                                                      : "'opensm --create-config FILE' lists those that it has.");
        }
        for (const char* sign : {"Parsing error", "Invalid Cached Option", "Illegal ", "Warning: Cached Option"}) {
            if (contains(line, sign) && !contains(line, "Loading Cached Option")) {
                throw Error("OpenSM would not use a value in options. It says '", trim(line), "'.");
            }
        }
    }
    if (options.contains("routing_engine")) check_routing_engines(options["routing_engine"]);
    return options;
}

bool Build::is_default(const std::string& name, const std::string& value) const {
    return is_same(value, value_or(defaults_, name, value));
}

Refresh Build::refresh_for(const OptionValues& before, const OptionValues& after) const {
    Refresh needed = Refresh::none;
    for (const auto& [name, value] : after) {
        if (is_same(value, value_or(before, name, value_or(defaults_, name, "")))) continue;
        needed = std::max(needed, is_reloadable(name) ? Refresh::reload : Refresh::restart);
    }
    // A reload does not bring back the default of an option that has left the file.
    for (const auto& [name, value] : before) {
        if (!after.contains(name) && !is_same(value, value_or(defaults_, name, ""))) return Refresh::restart;
    }
    return needed;
}

}  // namespace ibkit::opensm
