#pragma once

#include <functional>
#include <unordered_map>

#include "fabric/partitions/key_table.h"

namespace ibkit::fabric::partitions {

struct KeyDifference {
    enum class Kind : uint8_t { absent, surplus, full, limited };  // how the port has it, against the file
    uint16_t key;
    Kind kind;
    auto operator<=>(const KeyDifference&) const = default;
};

// The keys that OpenSM gives to adapters and routers for a partitions.conf. Of two entries for a port, the later
// counts.
class WantedKeys {
  public:
    WantedKeys(const PartitionsFile& file, std::string source);

    const std::string& source() const { return source_; }
    const std::optional<std::string>& hazard() const { return hazard_; }
    // "0x0010 (storage)"
    std::string title_of(uint16_t key) const;
    // The partitions whose key OpenSM picks. Their members may have any further key.
    const Strings& keyless() const { return keyless_; }
    // Whether the file names a full member by a GUID for which `is_absent` holds.
    bool names_full_member(uint16_t key, const std::function<bool(Guid)>& is_absent) const;

    // The first few. `is_manager` is for the master's port.
    std::vector<KeyDifference> differences(const Memberships& has, NodeKind kind, Guid port, bool is_manager) const;

  private:
    struct Rule {
        size_t order = 0;
        bool is_full = false;
    };
    using Rules = std::map<uint16_t, Rule>;  // by key; 0 stands for all keyless partitions

    void add(uint16_t key, const Member& member);

    std::string source_;
    std::optional<std::string> hazard_;
    size_t entries_ = 0;
    Rules adapters_, routers_, manager_;
    std::unordered_map<uint64_t, Rules> by_guid_;
    std::map<uint16_t, std::vector<Guid>> full_guids_;
    std::map<uint16_t, std::string> names_;
    Strings keyless_;
};

}  // namespace ibkit::fabric::partitions
