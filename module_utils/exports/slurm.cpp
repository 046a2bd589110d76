#include "exports/formats.h"
#include "exports/host_tree.h"
#include "report/wording.h"

namespace ibkit::exports {
namespace {

// "gpu[01-04,07],login". Slurm has ranges only at the end of a name.
std::string as_host_list(const Strings& names) {
    Strings numbered, parts;
    for (const auto& name : names) (std::isdigit(name.back()) != 0 ? numbered : parts).push_back(name);
    std::string folded = report::fold_names(numbered, SIZE_MAX);
    std::erase(folded, ' ');
    if (!folded.empty()) parts.insert(parts.begin(), folded);
    return join(parts, ",");
}

class TopologyWriter {
  public:
    std::string text =
        "# Written by ibkit.infiniband, for TopologyPlugin=topology/tree.\n"
        "# Leaves that serve the same hosts are one switch here, with the name of the first.\n";

    // The spines and cores are one switch each, since listing them all only slows the scheduler.
    void add_island(const Island& island, const Strings& unplaced) {
        Strings children;
        for (const Pod& pod : island) {
            Strings leaves;
            for (const LeafGroup& group : pod) leaves.push_back(add_switch(group.name, "Nodes", group.hosts));
            if (island.size() > 1 && pod.size() > 1) leaves = {add_switch("pod-" + leaves[0], "Switches", leaves)};
            children.insert(children.end(), leaves.begin(), leaves.end());
        }
        if (!unplaced.empty()) {
            text += "# Neither the scan, the plan nor an earlier scan tells where these are.\n";
            children.push_back(add_switch("unplaced", "Nodes", unplaced));
        }
        add_switch("fabric", "Switches", children);
    }

  private:
    std::string add_switch(const std::string& wanted, const char* key, const Strings& children) {
        std::string name = free_name(wanted);
        text += cat("SwitchName=", name, " ", key, "=", as_host_list(children), "\n");
        return name;
    }

    std::string free_name(const std::string& wanted) {
        constexpr size_t kLongestStem = 52;  // Slurm takes 64 characters
        std::string stem = wanted.substr(0, kLongestStem);
        std::ranges::replace_if(
            stem, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-' && letter != '.'; },
            '_');
        if (!is_plain_word(stem)) stem.insert(0, "sw");
        if (ends_in_huge_number(stem)) stem += '_';
        std::string name = stem;
        for (size_t& repeats = repeats_[stem]; !taken_.insert(name).second;) name = cat(stem, "_", ++repeats + 1);
        return name;
    }

    std::set<std::string> taken_;
    std::map<std::string, size_t> repeats_;
};

}  // namespace

Export render_slurm_topology(const Cluster& cluster, const NodeNames& nodes) {
    Export made{"", nodes.notes()};
    const std::vector<Island> islands = find_host_trees(cluster);
    if (islands.empty()) return made;
    std::set<std::string> left = nodes.all();
    std::vector<size_t> sizes;
    for (const Island& island : islands) {
        const size_t before = left.size();
        for (const Pod& pod : island) {
            for (const LeafGroup& group : pod)
                std::ranges::for_each(group.hosts, [&](auto& host) { left.erase(host); });
        }
        sizes.push_back(before - left.size());
    }
    // Slurm runs no job on a node that the file lacks, so these join the largest tree.
    const Strings unplaced(left.begin(), left.end());
    const size_t largest = std::ranges::max_element(sizes) - sizes.begin();
    TopologyWriter writer;
    for (size_t index = 0; index < islands.size(); ++index)
        writer.add_island(islands[index], index == largest ? unplaced : Strings());
    made.text = std::move(writer.text);
    if (!unplaced.empty()) {
        made.notes.push_back(cat("No switch is known for ", report::fold_names(unplaced),
                                 ". Slurm's topology has them on a leaf of their own, named unplaced."));
    }
    if (islands.size() > 1) {
        made.notes.push_back(cat("The hosts are on ", islands.size(),
                                 " fabrics that share no host, so Slurm will run no job across them."));
    }
    return made;
}

}  // namespace ibkit::exports
