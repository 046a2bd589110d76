#pragma once

#include <array>
#include <cstdint>
#include <map>

#include "rdma/identifiers.h"
#include "system/text.h"

// Partitions as OpenSM's partitions.conf states them.
namespace ibkit::opensm {
using rdma::Guid;

inline constexpr uint16_t kDefaultKey = 0x7fff;
inline constexpr uint16_t kFullMemberBit = 0x8000;

enum class Membership : uint8_t { limited, full, both };
std::string name_of(Membership membership);

struct Member {
    std::string ports;  // a keyword, or a port GUID
    Membership membership = Membership::full;
};
inline const Strings kMemberKeywords{"ALL", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF", "NONE", "ALL_VCAS"};

// A setting of multicast groups, by OpenSM's name. Rates and MTUs are codes.
struct GroupFlag {
    std::string name;
    uint64_t value = 0;
};
inline const Strings kGroupFlags{"mtu", "rate", "scope", "Q_Key", "TClass", "sl", "FlowLabel"};

struct MulticastGroup {
    std::string mgid;
    std::vector<GroupFlag> flags = {};
};

struct Partition {
    std::string name;
    std::optional<uint16_t> key;  // without the membership bit; if there is none, OpenSM picks one
    bool ipoib = false;
    bool index0 = false;
    std::vector<GroupFlag> flags = {};
    std::vector<MulticastGroup> groups = {};
    std::vector<Member> members = {};
};
using Partitions = std::vector<Partition>;

// These throw on a value that has no code, and list those that have one.
uint64_t mtu_code(long bytes);
uint64_t rate_code(double gbps);

// These throw on what OpenSM would ignore in silence.
void check_flag(const GroupFlag& flag);
void check_group(const Partition& partition, const MulticastGroup& group);

bool has_default_rule(const Partitions& partitions);
// Puts in front, unless there is a rule for 0x7fff, the one that OpenSM applies when it has no file.
Partitions with_default_rule(Partitions partitions);
uint64_t highest_rate_code(const Partitions& partitions);
std::string render_partitions(const Partitions& partitions);

// A running OpenSM adds multicast groups, but neither alters one nor drops one from a partition that stays.
bool alters_existing_groups(const Partitions& before, const Partitions& after);

struct PartitionsFile {
    Partitions partitions;
    // The first thing that is clear to a reader, but that OpenSM would misread, such as a carriage return.
    std::optional<std::string> hazard;
};
// Throws, with the line, on whatever OpenSM would refuse or skip. `source` names the file in messages.
PartitionsFile parse_partitions(std::string_view text, std::string_view source);

}  // namespace ibkit::opensm
