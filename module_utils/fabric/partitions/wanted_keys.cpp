#include "fabric/partitions/wanted_keys.h"

#include "fabric/untrusted_text.h"

namespace ibkit::fabric::partitions {

WantedKeys::WantedKeys(const PartitionsFile& file, std::string source)
    : source_(std::move(source)), hazard_(file.hazard) {
    // What OpenSM starts from before it reads a file.
    add(kDefaultKey, {"ALL", Membership::limited});
    add(kDefaultKey, {"SELF", Membership::full});
    for (const Partition& partition : file.partitions) {
        if (!partition.key) keyless_.push_back(excerpt(partition.name));
        if (partition.key && !partition.name.empty()) names_.emplace(*partition.key, printable(partition.name));
        for (const Member& member : partition.members) add(partition.key.value_or(0), member);
    }
}

void WantedKeys::add(uint16_t key, const Member& member) {
    const Rule rule{++entries_, member.membership != Membership::limited};
    if (member.ports == "ALL" || member.ports == "ALL_CAS") adapters_[key] = rule;
    if (member.ports == "ALL" || member.ports == "ALL_ROUTERS") routers_[key] = rule;
    if (member.ports == "SELF") manager_[key] = rule;
    if (const auto guid = Guid::parse(member.ports)) {
        by_guid_[guid->value][key] = rule;
        if (rule.is_full) full_guids_[key].push_back(*guid);
    }
}

std::string WantedKeys::title_of(uint16_t key) const {
    return cat("0x", hex(key, 4), names_.contains(key) ? cat(" (", names_.at(key), ")") : "");
}

bool WantedKeys::names_full_member(uint16_t key, const std::function<bool(Guid)>& is_absent) const {
    return full_guids_.contains(key) && std::ranges::any_of(full_guids_.at(key), is_absent);
}

std::vector<KeyDifference> WantedKeys::differences(const Memberships& has, NodeKind kind, Guid port,
                                                   bool is_manager) const {
    constexpr size_t kMostAbsent = 8;  // a file may give every port thousands of keys
    std::vector<const Rules*> sources{kind == NodeKind::router ? &routers_ : &adapters_};
    if (is_manager) sources.push_back(&manager_);
    if (const auto own = by_guid_.find(port.value); own != by_guid_.end()) sources.push_back(&own->second);
    const auto rule_for = [&](uint16_t key) {
        Rule last;
        for (const Rules* rules : sources) {
            if (const auto rule = rules->find(key); rule != rules->end() && rule->second.order > last.order)
                last = rule->second;
        }
        return last;
    };

    std::vector<KeyDifference> found;
    for (const Rules* rules : sources) {
        for (auto rule = rules->upper_bound(0); rule != rules->end() && found.size() < kMostAbsent; ++rule) {
            const KeyDifference absent{rule->first, KeyDifference::Kind::absent};
            if (!has.contains(absent.key) && !has_item(found, absent)) found.push_back(absent);
        }
    }
    for (const auto& [key, is_full] : has) {
        const Rule rule = rule_for(key);
        if (rule.order == 0 && rule_for(0).order == 0) found.push_back({key, KeyDifference::Kind::surplus});
        if (rule.order != 0 && rule.is_full != is_full)
            found.push_back({key, is_full ? KeyDifference::Kind::full : KeyDifference::Kind::limited});
    }
    return found;
}

}  // namespace ibkit::fabric::partitions
