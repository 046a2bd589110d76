#include <algorithm>

#include "host_checks/host_check.h"

namespace ibkit::host_checks {
namespace {

// A link on the way to the processor, and the chosen devices below it.
struct LinkInUse {
    rdma::Bridge lower_end;                 // a card's function, or a switch's upstream port
    std::optional<rdma::Bridge> upper_end;  // empty if it does not tell what it can do
    bool is_of_card = false;
    std::vector<const rdma::Device*> devices = {};
};

std::string pcie_text(double speed_gts, int width) { return cat("x", width, " at ", short_number(speed_gts), " GT/s"); }

void add_links_of(const Files& files, const rdma::Device& device, const rdma::Bridge& card,
                  std::vector<LinkInUse>& links) {
    auto ends = rdma::read_bridges_above(files, card.address);
    ends.insert(ends.begin(), card);
    for (size_t index = 0; index < ends.size(); index += 2) {
        LinkInUse link{ends[index], {}, index == 0};
        if (index + 1 < ends.size() && ends[index + 1].link.is_known()) link.upper_end = ends[index + 1];
        if (!link.lower_end.link.is_known() || (!link.is_of_card && !link.upper_end)) continue;
        // A card's functions share its link.
        auto seen = std::find_if(links.begin(), links.end(), [&](const LinkInUse& other) {
            return other.lower_end.address.shares_slot_with(link.lower_end.address);
        });
        if (seen == links.end()) seen = links.insert(seen, link);
        seen->devices.push_back(&device);
    }
}

void judge_link(HostReport& report, const LinkInUse& link) {
    const rdma::PcieLink& lower = link.lower_end.link;
    const rdma::PcieLink& upper = link.upper_end ? link.upper_end->link : lower;
    const double speed = lower.speed_gts.value_or(0);
    const int width = lower.width.value_or(0);
    const double best_speed = std::min(lower.max_speed_gts.value_or(0), upper.max_speed_gts.value_or(0));
    const int best_width = std::min(lower.max_width.value_or(0), upper.max_width.value_or(0));
    if (speed >= best_speed && width >= best_width) return;

    const rdma::Device& first = *link.devices.front();
    const std::string figures = cat(pcie_text(speed, width), ", but can do ", pcie_text(best_speed, best_width));
    if (!link.upper_end) {
        report.add_at(
            {.device = first.name}, "pcie", Severity::warning, first, " has a PCIe link of ", figures,
            ". What its slot can do is unknown, as in a virtual machine. If it can do more, reseat the card.");
    } else if (link.is_of_card) {
        report.add_at({.device = first.name}, "pcie", Severity::error, first, " has a PCIe link of ", figures,
                      ". Reseat the card and its riser, and check the slot's settings in the BIOS.");
    } else {
        Strings names;
        for (const rdma::Device* device : link.devices) names.push_back(device->text());
        report.add_at({.device = first.name}, "pcie", Severity::error, "Above ", join(names),
                      ", the PCIe link between the bridges ", link.lower_end.address, " and ", link.upper_end->address,
                      " runs ", figures, ". Reseat the riser, the board or the card that holds this PCIe switch, and ",
                      "check the slot's settings in the BIOS.");
    }
}

}  // namespace

void check_pcie(HostReport& report, const Files& files, const PortChoice& choice) {
    std::vector<LinkInUse> links;
    for (const rdma::Device* device : choice.devices()) {
        if (!device->pci_address || !device->pcie || !device->pcie->is_known() || device->is_virtual_function) {
            report.leave_out("pcie", *device, " does not tell its PCIe link.");
            continue;
        }
        add_links_of(files, *device, {*device->pci_address, *device->pcie}, links);
    }
    for (const LinkInUse& link : links) judge_link(report, link);
}

}  // namespace ibkit::host_checks
