#include "bringup/drift.h"

#include "results/module_results.h"

namespace ibkit::bringup {
namespace {

// Apart from the dry runs by which stages plan.
constexpr const char* kComparison = "comparison";
constexpr const char* kDriverLabel = "ib_ofed compare";

struct ComparedPart {
    const char* name;  // in infiniband_skip_drift
    const char* label;
    const char* check;
    const char* words;
};
constexpr std::array<ComparedPart, 5> kComparedParts{{{"driver", kDriverLabel, "driver_drift", "driver"},
                                                      {"firmware", "ib_hca_fw", "firmware_drift", "cards' firmware"},
                                                      {"addresses", "ib_ipoib", "ipoib_drift", "IPoIB settings"},
                                                      {"vfs", "ib_sriov", "vf_drift", "VFs"},
                                                      {"tuning", "ib_tuning", "tuning_drift", "tuning"}}};

ModuleResults comparison_of(const ClusterHost& host) { return {host.dry_run[kComparison].json}; }

bool skips_part(const ClusterHost& host, const ComparedPart& part) {
    return std::ranges::count(host.variables["infiniband_skip_drift"], Json(part.name)) > 0;
}

bool has_error_of(const Findings& findings, const Strings& checks) {
    return std::ranges::any_of(
        findings, [&](const Finding& one) { return one.severity == Severity::error && has_item(checks, one.check); });
}

class HostDrift {
  public:
    HostDrift(const ClusterHost& host, RecordData& data) : host_(host), data_(data) {}

    void judge(const ComparedPart& part, const ModuleResult& result) {
        const std::string_view name = part.name;
        if (name == "driver" && result.has("versions")) return judge_driver(result);
        if (name == "firmware" && result.has("cards")) return judge_cards(result);
        if (result.failed() || result.is("unknown")) return add_unfinished(part, result);
        // Without its driver or its address, all else about an interface differs as well.
        if (has_error_of(data_.findings, name == "addresses" ? Strings{"modules", "address"} : Strings{"modules"}))
            return;
        data_.checked.emplace_back(part.check);
        if (const Strings changes = result.texts("changes"); !changes.empty()) {
            add(part.check, cat("The inventory asks for other ", part.words, ". A bring-up would ",
                                some_of(changes, 3, "; "), "."));
        } else if (const Strings reasons = result.texts("reboot_reasons"); !reasons.empty()) {
            add(part.check, cat("The ", part.words,
                                " that the inventory asks for need a reboot: ", some_of(reasons, 3, "; "), "."));
        }
    }

  private:
    void add(const char* check, std::string message, const std::string& device = "") {
        data_.findings.push_back({check, Severity::warning, std::move(message), {{"", device}}});
    }

    void add_unfinished(const ComparedPart& part, const ModuleResult& result) {
        data_.skipped.push_back(cat("The ", part.words, " against the inventory, on some hosts (see their findings)."));
        // A missing card or driver is why.
        if (has_error_of(data_.findings, {"modules", "port_state"})) return;
        const std::string own_name = host_.facts.at("hostname").is_string() ? host_.facts.at("hostname") : "";
        const std::string said = result.message();
        add(part.check, cat("Its ", part.words, " cannot be compared with the inventory. ",
                            said.starts_with(own_name + ": ") ? said.substr(own_name.size() + 2) : said));
    }

    void judge_driver(const ModuleResult& result) {
        for (const VersionRow& row : read_versions(result.json)) {
            if (!row.target && !result.is("is_asked_for")) {
                data_.skipped.emplace_back(
                    "The driver against a wanted one (neither `infiniband_stack` nor a version of it is set).");
                continue;
            }
            if (row.status == VersionStatus::unknown) {
                data_.skipped.emplace_back("The driver against the inventory, where its release cannot be told.");
                continue;
            }
            if (host_.variables.is_on("infiniband_upgrade"))
                data_.skipped.emplace_back("Whether the repository has a newer driver (the nightly check reads none).");
            add_once(data_.checked, "driver_drift");
            data_.versions.push_back(row);
            if (row.status == VersionStatus::current) continue;
            add("driver_drift",
                cat("It has the driver ", row.current.value_or("of an unknown release"),
                    ", but the inventory asks for ", row.target ? cat(row.name, " ", *row.target) : row.name,
                    ". Run the playbook upgrade, or correct the inventory."));
        }
    }

    void judge_cards(const ModuleResult& result) {
        data_.cards = read_card_rows(result.json);
        for (CardRow& card : data_.cards) {
            card.actions.clear();
            if (card.status != CardStatus::uncovered) add_once(data_.checked, "firmware_drift");
            const std::string name = card.devices.empty() ? card.pci_address : card.devices[0];
            const std::string runs = cat(name, " runs the firmware ", card.running_version.value_or("unknown"));
            if (card.status == CardStatus::outdated) {
                add("firmware_drift",
                    cat(runs, card.flash_version == card.running_version ? "" : " and has another written",
                        ", but the inventory's image is ", card.image_version.value_or(""),
                        ". Run the playbook upgrade, or correct the inventory."),
                    name);
            } else if (card.status == CardStatus::pending) {
                add("firmware_drift",
                    cat(runs, ". The inventory's ", card.image_version.value_or(""),
                        " is written, and waits for a reboot. Run the playbook upgrade."),
                    name);
            } else if (card.status == CardStatus::uncovered) {
                data_.skipped.push_back(cat("The firmware of cards with the PSID ", card.psid.value_or("unknown"),
                                            " (no image is for them)."));
            } else if (card.status == CardStatus::unreadable) {
                add("firmware_drift",
                    cat(runs, ", which cannot be compared with the inventory's image. ", card.error.value_or("")),
                    name);
            }
        }
    }

    const ClusterHost& host_;
    RecordData& data_;
};

}  // namespace

bool compares_with_inventory(const Job& job) { return job.settings.is_nightly() && job.settings.runs("host_checks"); }

void order_comparison(const ClusterHost& host, Order& order) {
    for (const ComparedPart& part : kComparedParts) {
        if (!skips_part(host, part)) order[part.label];
    }
}

void take_comparison(ClusterHost& host, const Replies& replies) {
    Json& results = host.dry_run.json[kComparison] = replies["dry_run"].json;
    if (!replies.has("dry_run")) results["failure"] = replies.failure.value_or(ModuleResult()).json;
}

void prepare_comparisons(const std::vector<ClusterHost*>& hosts) {
    // The role's default asks for MLNX_OFED. That says nothing of a cluster which was set up by other means.
    const bool is_ours = std::ranges::any_of(
        hosts, [](const ClusterHost* host) { return comparison_of(*host)[kDriverLabel].is("set_up"); });
    for (ClusterHost* host : hosts) {
        const ModuleResults results = comparison_of(*host);
        if (is_ours && results.has(kDriverLabel)) host->dry_run.json[kComparison][kDriverLabel]["is_asked_for"] = true;
        if (!results["ib_ipoib"].has("interfaces")) continue;
        host->records["interfaces"] = {host->run,  "interfaces",
                                       host->name, RecordStatus::ok,
                                       "",         {.interfaces = read_interface_rows(results["ib_ipoib"].json)}};
    }
}

void add_drift(const ClusterHost& host, RecordData& checked) {
    const ModuleResults results = comparison_of(host);
    if (results.has("failure")) {
        checked.findings.push_back({"drift_unknown", Severity::warning,
                                    "It cannot be compared with the inventory. Correct the variable that this names: " +
                                        results["failure"].message()});
    }
    HostDrift drift(host, checked);
    for (const ComparedPart& part : kComparedParts) {
        if (skips_part(host, part))
            checked.skipped.push_back(
                cat("The ", part.words, " against the inventory (`infiniband_skip_drift` has `", part.name, "`)."));
        if (results.has(part.label)) drift.judge(part, results[part.label]);
    }
}

}  // namespace ibkit::bringup
