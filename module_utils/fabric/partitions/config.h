#pragma once

#include <array>
#include <cstdint>
#include <map>

#include "results/enum_names.h"

// Partitions as OpenSM's partitions.conf states them.
namespace ibkit::fabric::partitions {

inline constexpr uint16_t kDefaultKey = 0x7fff;
inline constexpr uint16_t kFullMemberBit = 0x8000;

enum class Membership : uint8_t { limited, full, both };
constexpr auto names_of(Membership /*type*/) { return std::array{"limited", "full", "both"}; }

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

inline constexpr uint64_t kFirstRateCode = 2;
inline constexpr std::array kRatesGbps{2.5,   10.0, 30.0,  5.0,   20.0,  40.0, 60.0, 80.0,  120.0, 14.0,  56.0,  112.0,
                                       168.0, 25.0, 100.0, 200.0, 300.0, 28.0, 50.0, 400.0, 600.0, 800.0, 1200.0};
inline constexpr std::array kMtuBytes{256L, 512L, 1024L, 2048L, 4096L};
inline constexpr uint64_t kDefaultRateCode = 3, kDefaultMtuCode = 4;
inline constexpr const char* kBroadcast = "ff12:401b:ffff::ffff:ffff";

using Mgid = std::array<uint16_t, 8>;

Mgid parse_mgid(const std::string& text);
bool is_ip_group(const Mgid& mgid);
// The last flag of that name counts.
uint64_t flag_value(const std::vector<GroupFlag>& flags, std::string_view name, uint64_t otherwise);

// These throw on what OpenSM would ignore in silence.
void check_flag(const GroupFlag& flag);
void check_group(const Partition& partition, const MulticastGroup& group);

struct PartitionsFile {
    Partitions partitions;
    // The first thing that is clear to a reader, but that OpenSM would misread, such as a carriage return.
    std::optional<std::string> hazard;
};
// Throws, with the line, on whatever OpenSM would refuse or skip. `source` names the file in messages.
PartitionsFile parse_partitions(std::string_view text, std::string_view source);

}  // namespace ibkit::fabric::partitions
