#include "rdma/slots.h"

#include <algorithm>
#include <filesystem>

#include "rdma/cards.h"

namespace ibkit::rdma {
namespace {
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr std::string_view kSwitchAdvice =
    " Set infiniband_port_protocols (the option port_protocols of ib_tuning) to switch a card that can do both.";

std::string without_leading_zeros(const std::string& label) {
    return label.substr(std::min(label.find_first_not_of('0'), label.size() - 1));
}

// 4 for "CPU1 SLOT4 PCI-E 3.0 X8", 1c for "Mezzanine 1C", and the record's ID where the text gives no number.
std::optional<std::string> label_of(const Slot& slot) {
    const std::string text = lower(slot.designation);
    for (const std::string_view keyword : {"slot", "mezzanine"}) {
        const size_t at = text.find(keyword);
        if (at == std::string::npos) continue;
        const size_t start = std::min(text.find_first_not_of(" _#.:-", at + keyword.size()), text.size());
        const std::string label = text.substr(start, text.find_first_not_of(kHexDigits, start) - start);
        const bool is_word = start + label.size() == text.size() || text[start + label.size()] == ' ';
        const bool has_digit = label.find_first_of(kDigits) != std::string::npos;
        if (has_digit || (!label.empty() && is_word)) return without_leading_zeros(label);
    }
    return slot.id ? std::optional(cat(*slot.id)) : std::nullopt;
}

// How many bridges up from `function` the slot's address is; empty if the function is elsewhere.
std::optional<int> distance(const Files& files, const PciAddress& slot, const PciAddress& function) {
    if (slot.shares_slot_with(function)) return 0;
    std::error_code error;
    auto path = std::filesystem::canonical(files.outside(pci_folder(function)), error);
    for (int steps = 0; path.has_relative_path(); ++steps, path = path.parent_path()) {
        if (PciAddress::parse(path.filename().string()) == slot) return steps;
    }
    return std::nullopt;
}

// The records that describe where `function` sits. A riser's own slot beats the one that holds the riser, and a
// slot in use beats an empty one that has kept a stale address.
std::vector<const Slot*> slots_of(const Files& files, const std::vector<Slot>& slots, const PciAddress& function) {
    std::map<std::pair<bool, int>, std::vector<const Slot*>> by_rank;
    for (const auto& slot : slots) {
        const auto steps = slot.address ? distance(files, *slot.address, function) : std::nullopt;
        if (steps) by_rank[{slot.available, *steps}].push_back(&slot);
    }
    if (!by_rank.empty()) return by_rank.begin()->second;
    // Firmware gives no address, or zeros, for some slots in use. The kernel may know those.
    std::vector<const Slot*> found;
    for (const auto& slot : slots) {
        const auto label = label_of(slot);
        if (slot.available || !label || slot.address.value_or(PciAddress()) != PciAddress()) continue;
        const auto text = files.attribute(cat("/sys/bus/pci/slots/", *label, "/address"));
        const auto address = PciAddress::parse(text.value_or("") + ".0");
        if (address && distance(files, *address, function)) found.push_back(&slot);
    }
    return found;
}

// The physical functions at one bus and device number, of any vendor.
struct SeatedCard {
    std::map<unsigned, const Device*> functions;
    PciAddress address;
    std::vector<const Slot*> slots;

    const Device& first() const { return *functions.begin()->second; }
    bool is_in(const std::string& label) const {
        return std::any_of(slots.begin(), slots.end(), [&](const Slot* slot) { return label_of(*slot) == label; });
    }
    std::vector<Port> ports() const {
        std::vector<Port> all;
        for (const auto& [number, device] : functions)
            all.insert(all.end(), device->ports.begin(), device->ports.end());
        return all;
    }
    bool has_infiniband() const { return std::ranges::any_of(ports(), &Port::is_infiniband); }
    std::string text() const {
        const auto label = slots.empty() ? std::nullopt : label_of(*slots[0]);
        const std::string place = label           ? "slot " + *label
                                  : slots.empty() ? cat(address, " in no known slot")
                                                  : cat(address, " in '", slots[0]->designation, "'");
        return cat(place, " (", first().name, ", ", counted(ports().size(), "port"), ")");
    }
};

std::vector<SeatedCard> seat_cards(const Files& files, const std::vector<Device>& devices,
                                   const std::vector<Slot>& slots) {
    std::map<PciAddress, SeatedCard> by_address;
    for (const auto& device : devices) {
        if (!device.pci_address || device.is_virtual_function || !device.is_on_cluster()) continue;
        PciAddress address = *device.pci_address;
        address.function = 0;
        by_address[address].functions[device.pci_address->function] = &device;
    }
    std::vector<SeatedCard> cards;
    for (auto& [address, card] : by_address) {
        card.address = address;
        card.slots = slots_of(files, slots, card.first().pci_address.value_or(address));
        cards.push_back(card);
    }
    return cards;
}

class Search {
  public:
    Search(const Files& files, const std::vector<Device>& devices, const NicName& name)
        : files_(files), name_(name), slots_(read_slots(files)), cards_(seat_cards(files, devices, slots_)) {}

    DevicePort find_infiniband() const {
        if (!name_.slot && !cards_.empty() && !has_infiniband()) {
            throw EthernetPort(message("there is no InfiniBand card."));
        }
        DevicePort found = find_any();
        if (found.port.link_layer != LinkLayer::ethernet) return found;
        throw EthernetPort(message(cat(found.device.name, " port ", found.port.number, " is in Ethernet mode.")),
                           has_infiniband() ? kSwitchAdvice : "");
    }

    DevicePort find_any() const {
        std::vector<const SeatedCard*> found;
        for (const auto& card : cards_) {
            if (name_.slot ? !card.is_in(*name_.slot) : !card.has_infiniband() && has_infiniband()) continue;
            // A Socket Direct card shows the same ports on two buses.
            const auto& guid = card.first().system_guid;
            if (found.empty() || !guid || guid != found[0]->first().system_guid) found.push_back(&card);
        }
        if (found.empty()) refuse_absence();
        if (found.size() > 1) {
            throw Error(message(cat(found.size(), " cards fit this name.")),
                        name_.slot ? " Name the port by pci_address or guid." : " Name the card's slot.");
        }
        return port_of(*found[0]);
    }

  private:
    bool has_infiniband() const { return std::ranges::any_of(cards_, &SeatedCard::has_infiniband); }

    std::string message(const std::string& cause) const {
        Strings infiniband;
        Strings ethernet;
        for (const auto& card : cards_) (card.has_infiniband() ? infiniband : ethernet).push_back(card.text());
        const std::string start = cat("IB_NIC_NAME ", name_, ": ", cause);
        if (infiniband.empty() && !ethernet.empty()) {
            return cat(start, " All cards on this host are in Ethernet mode: ", join(ethernet), ".", kSwitchAdvice);
        }
        return cat(start, " InfiniBand cards on this host: ", listing(infiniband), ".",
                   ethernet.empty() ? "" : cat(" In Ethernet mode: ", join(ethernet), "."));
    }

    DevicePort port_of(const SeatedCard& card) const {
        int number = 0;
        for (unsigned function = 0; function <= card.functions.rbegin()->first; ++function) {
            const auto entry = card.functions.find(function);
            if (entry == card.functions.end()) {
                // A function that a guest holds still counts, or the later ports would move up.
                if (++number != name_.port) continue;
                throw MissingPrerequisite(message(cat("function ", function, " of the card has no RDMA device.")));
            }
            for (const auto& port : entry->second->ports) {
                if (++number == name_.port) return {*entry->second, port};
            }
        }
        const std::string text = message(cat("the card has no port ", name_.port, "."));
        PciAddress next = card.address;
        next.function = card.functions.rbegin()->first + static_cast<unsigned>(name_.port - number);
        if (is_adapter(next)) throw MissingPrerequisite(text, " No driver has made a device for ", next, ".");
        throw Error(text);
    }

    bool is_adapter(const PciAddress& function) const {
        return std::ranges::any_of(read_cards(files_), [&](const Card& card) { return card.has(function); });
    }

    [[noreturn]] void refuse_absence() const {
        for (const auto& card : read_cards(files_)) {
            const SeatedCard bare{{}, card.address(), slots_of(files_, slots_, card.address())};
            if (!card.device_names.empty() || card.is_nvlink_bridge || (name_.slot && !bare.is_in(*name_.slot)))
                continue;
            throw MissingPrerequisite(message(cat("the card ", card, " has no RDMA device.")), " Load its driver.");
        }
        if (!name_.slot) throw MissingPrerequisite(message("there is no card."), " Check that the driver is loaded.");
        Strings designations;
        const Slot* named = nullptr;
        for (const auto& slot : slots_) {
            designations.push_back(cat("'", slot.designation, "'"));
            if (label_of(slot) == name_.slot && (named == nullptr || named->available)) named = &slot;
        }
        const std::string slot = "slot " + *name_.slot;
        if (named == nullptr) {
            throw Error(message(cat("the firmware lists no ", slot, ".")), " Slots: ", listing(designations), ".",
                        slots_.empty() ? " Name the port by pci_address or guid." : "");
        }
        if (named->available) throw Error(message(slot + " is empty."));
        if (named->address.value_or(PciAddress()) == PciAddress()) {
            throw Error(message(cat("the firmware does not tell the address of ", slot, ".")),
                        " Name the port by pci_address or guid.");
        }
        const std::string text = message(slot + " holds no RDMA device.");
        if (cards_.empty()) throw MissingPrerequisite(text, " Check that the driver is loaded.");
        throw Error(text);
    }

    const Files& files_;
    const NicName& name_;
    std::vector<Slot> slots_;
    std::vector<SeatedCard> cards_;
};

}  // namespace

NicName NicName::from_option(std::string_view option, std::string_view text) {
    const Strings parts = split(lower(trim(text)), '-');
    const int port = parts.size() == 2 ? parse_integer<uint8_t>(parts[1]).value_or(0) : 0;
    if (port > 0 && parts[0] == "infiniband.single") return {trim(text), std::nullopt, port};
    for (const std::string_view prefix : {"infiniband.pcie.slot.", "infiniband.slot.", "nic.infiniband."}) {
        if (port == 0 || !parts[0].starts_with(prefix)) continue;
        const std::string slot = parts[0].substr(prefix.size());
        if (slot.empty() || slot.find_first_not_of(kHexDigits) != std::string::npos) break;
        return {trim(text), without_leading_zeros(slot), port};
    }
    throw Error(option, " is '", text, "', but must be InfiniBand.PCIe.Slot.X-Y, InfiniBand.Slot.X-Y, ",
                "NIC.InfiniBand.X-Y or InfiniBand.Single-Y, with the slot X and the port Y, from 1.");
}

DevicePort find_port_by_slot(const Files& files, const std::vector<Device>& devices, const NicName& name) {
    return Search(files, devices, name).find_infiniband();
}

DevicePort find_any_port_by_slot(const Files& files, const std::vector<Device>& devices, const NicName& name) {
    return Search(files, devices, name).find_any();
}

}  // namespace ibkit::rdma
