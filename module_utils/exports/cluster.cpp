#include "exports/cluster.h"

#include "fabric/untrusted_text.h"
#include "report/wording.h"

namespace ibkit::exports {
namespace {

constexpr const char* kDecimalDigits = "0123456789";

// Slurm has a meaning for all other punctuation and for these words.
bool suits_slurm(const std::string& name) {
    constexpr size_t kLongestName = 64;
    return is_plain_word(name) && name.size() <= kLongestName && !has_item({"all", "default"}, lower(name)) &&
           !ends_in_huge_number(name);
}

// "Gpu-041" of "Gpu-041.example.org mlx5_2".
std::string first_name_in(const std::string& description) {
    const Strings parts = words(description);
    return parts.empty() ? "" : parts[0].substr(0, fabric::short_name(parts[0]).size());
}

// A host's name and perhaps its device, rather than a product's name or that of a host that has none yet.
bool describes_a_host(const std::string& description) {
    const Strings parts = words(description);
    return !parts.empty() && lower(first_name_in(description)) != "localhost" &&
           (parts.size() == 1 || (parts.size() == 2 && parts[1].find_first_of(kDecimalDigits) != std::string::npos));
}

const fabric::KnownHost* owner_by_guid(const fabric::KnownHosts& known, const fabric::Node& node) {
    for (const fabric::Guid guid : fabric::guids_of(node)) {
        if (const fabric::KnownHost* host = known.owner_of(guid).first) return host;
    }
    return nullptr;
}

}  // namespace

bool ends_in_huge_number(const std::string& name) {
    constexpr size_t kMostDigits = 18;
    return name.size() - without_trailing(name, kDecimalDigits).size() > kMostDigits;
}

NodeNames::NodeNames(Cluster& cluster)
    : cluster_(cluster), inventory_(cluster.inventory.begin(), cluster.inventory.end()) {
    std::set<std::string> found_by_guid;
    for (const Fabric& fabric : cluster.fabrics) {
        for (uint32_t node = 0; node < fabric.whole.topology.nodes.size(); ++node) {
            if (!fabric::is_host(fabric.whole.topology.nodes[node])) continue;
            const fabric::KnownHost* owner = owner_by_guid(cluster.known, fabric.whole.topology.nodes[node]);
            if (owner != nullptr && node < fabric.found.topology.nodes.size()) found_by_guid.insert(owner->name);
            const std::string name = first_name_in(fabric.name_of_node(node));
            // Where one host is spelt in two ways, lower case wins, whichever the scan met first.
            std::string& spelling = spellings_[lower(name)];
            spelling = std::max(spelling, name);
        }
    }
    for (const auto& name : cluster.slurm_nodes) nodes_.emplace(host_called(name), name);
    Strings unsuitable;
    for (const auto& name : cluster.slurm_nodes.empty() ? cluster.inventory : cluster.slurm_nodes) {
        if (suits_slurm(name)) all_.insert(name);
        if (!suits_slurm(name)) unsuitable.push_back(fabric::excerpt(name));
    }
    if (!unsuitable.empty()) notes_.push_back(cat("Left out, as Slurm would misread them: ", some_of(unsuitable), "."));
    for (Fabric& fabric : cluster.fabrics) name_adapters(fabric, found_by_guid);
}

std::string NodeNames::host_called(const std::string& name) const {
    if (inventory_.contains(name)) return name;
    if (const fabric::KnownHost* host = cluster_.known.find(name)) return host->name;
    if (!inventory_.empty()) return "";
    const auto spelling = spellings_.find(fabric::short_name(name));
    return spelling != spellings_.end() ? spelling->second : first_name_in(name);
}

std::string NodeNames::node_of_host(const std::string& host) const {
    if (host.empty() || (!inventory_.empty() && !inventory_.contains(host))) return "";
    if (nodes_.empty()) return host;
    return nodes_.contains(host) ? nodes_.at(host) : "";
}

std::string NodeNames::of(const std::string& host) const {
    const std::string node = node_of_host(host_called(host));
    return suits_slurm(node) && (all_.contains(node) || describes_a_host(node)) ? node : "";
}

std::string NodeNames::host_described(const Fabric& fabric, uint32_t node) const {
    const std::string description = fabric.name_of_node(node);
    const bool is_listed = !inventory_.empty() || !nodes_.empty();
    return is_listed || describes_a_host(description) ? host_called(first_name_in(description)) : "";
}

void NodeNames::name_adapters(Fabric& fabric, const std::set<std::string>& found_by_guid) {
    const auto& adapters = fabric.whole.topology.nodes;
    fabric.hosts.resize(adapters.size());
    std::set<std::string> nameless;
    for (uint32_t node = 0; node < adapters.size(); ++node) {
        if (!fabric::is_host(adapters[node])) continue;
        const fabric::KnownHost* owner = owner_by_guid(cluster_.known, adapters[node]);
        const std::string host = owner != nullptr ? owner->name : host_described(fabric, node);
        // Any host can give its adapter another's name.
        const bool is_on_fabric = node < fabric.found.topology.nodes.size();
        if (owner == nullptr && is_on_fabric && !inventory_.empty() && found_by_guid.contains(host)) continue;
        if (const std::string name = node_of_host(host); suits_slurm(name)) {
            all_.insert(fabric.hosts[node] = name);
        } else if (inventory_.empty() && nodes_.empty()) {
            nameless.insert(fabric.whole.names.label(node));
        }
    }
    if (nameless.empty()) return;
    notes_.push_back(cat("Left out: ", counted(nameless.size(), "adapter"),
                         " without a host's name that Slurm can read (", some_of({nameless.begin(), nameless.end()}, 2),
                         "). --node-name-map or --expected can name them."));
}

std::string name_of_cluster(const Cluster& cluster, const NodeNames& nodes) {
    if (!cluster.name.empty()) return cluster.name;
    return report::common_stem({nodes.all().begin(), nodes.all().end()}).value_or("infiniband");
}

}  // namespace ibkit::exports
