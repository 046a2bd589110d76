#include "fabric/routing/dependencies.h"

#include <algorithm>
#include <map>
#include <set>

namespace ibkit::fabric {
namespace {

auto first_from(const std::vector<Dependency>& sorted, uint32_t buffer) {
    return std::lower_bound(sorted.begin(), sorted.end(), Dependency{buffer, 0});
}

// Takes away, again and again, the buffers that nothing waits for.
void peel(std::vector<Dependency>& all) {
    if (!std::is_sorted(all.begin(), all.end())) std::sort(all.begin(), all.end());
    uint32_t count = 0;
    for (const auto& [one, other] : all) count = std::max({count, one + 1, other + 1});
    std::vector<uint32_t> waiting(count), free;
    for (const Dependency& one : all) ++waiting[one.second];
    for (uint32_t buffer = 0; buffer < count; ++buffer) {
        if (waiting[buffer] == 0) free.push_back(buffer);
    }
    while (!free.empty()) {
        const uint32_t buffer = free.back();
        free.pop_back();
        for (auto one = first_from(all, buffer); one != all.end() && one->first == buffer; ++one) {
            if (--waiting[one->second] == 0) free.push_back(one->second);
        }
    }
    std::erase_if(all, [&](const Dependency& one) { return waiting[one.first] == 0; });
}

}  // namespace

std::vector<Dependency> near_cycles(std::vector<Dependency> all) {
    for (int direction = 0; direction < 2; ++direction) {
        peel(all);
        for (auto& [one, other] : all) std::swap(one, other);
    }
    std::sort(all.begin(), all.end());
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
}

std::vector<uint32_t> find_cycle(const std::vector<Dependency>& left) {
    if (left.empty()) return {};
    uint32_t start = left.front().first;
    for (std::set<uint32_t> seen; seen.insert(start).second;) start = first_from(left, start)->second;

    std::map<uint32_t, uint32_t> before;
    std::vector<uint32_t> queue{start};
    for (size_t next = 0; !before.contains(start); ++next) {
        const uint32_t buffer = queue[next];
        for (auto one = first_from(left, buffer); one != left.end() && one->first == buffer; ++one) {
            if (before.emplace(one->second, buffer).second) queue.push_back(one->second);
        }
    }
    std::vector<uint32_t> cycle{before[start]};
    while (cycle.back() != start) cycle.push_back(before[cycle.back()]);
    std::reverse(cycle.begin(), cycle.end());
    return cycle;
}

}  // namespace ibkit::fabric
