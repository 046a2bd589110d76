#include "fabric/task/paths.h"

#include <filesystem>

#include "system/error.h"

namespace ibkit::fabric {

std::optional<std::string> absolute_path(std::optional<std::string> path) {
    if (!path) return std::nullopt;
    const char* home = std::getenv("HOME");
    if (path->starts_with("~/") && home != nullptr) path->replace(0, 1, home);
    return std::filesystem::absolute(*path).string();
}

// Writing today's fabric over the plan would make its faults the plan.
void refuse_overwriting(const IbFabricOptions& options) {
    for (const auto* output :
         {&options.snapshot, &options.cable_list, &options.topology_file, &options.cable_inventory, &options.history}) {
        const auto written = absolute_path(*output);
        if (!written) continue;
        if (written->ends_with('/') || std::filesystem::is_directory(*written)) {
            throw Error(options.place_of(*output), " is ", *written, ", which is a folder. Name a file in it.");
        }
        for (const auto* other :
             {&options.source, &options.expected, &options.node_name_map, &options.since, &options.partition_config,
              &options.snapshot, &options.cable_list, &options.topology_file, &options.cable_inventory}) {
            const auto read = absolute_path(*other);
            const bool renews_baseline = other == &options.since && output == &options.snapshot;
            if (!read || other == output || renews_baseline) continue;
            if (std::filesystem::weakly_canonical(*written) != std::filesystem::weakly_canonical(*read)) continue;
            throw Error(options.place_of(*output), " would overwrite ", *read, ", which is also ",
                        options.place_of(*other), ". Choose another path.");
        }
    }
}

}  // namespace ibkit::fabric
