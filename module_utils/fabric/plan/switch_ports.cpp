#include "fabric/plan/switch_ports.h"

#include <map>

#include "fabric/untrusted_text.h"
#include "system/error.h"

namespace ibkit::fabric {
namespace {

using Orders = std::vector<DateOrder>;

// For a switch that the fabric lacks, the numbers only keep its ports apart.
constexpr std::array kLikeliestPanels{Panel::numbered, Panel::ndr,      Panel::split_hdr,     Panel::split_ndr,
                                      Panel::xdr,      Panel::director, Panel::split_director};

std::string_view labels_on(Panel panel) {
    switch (panel) {
        case Panel::numbered:
            return "Its ports are not split, and are labelled 21 or 1/21";
        case Panel::split_hdr:
            return "It is a split-ready QM8700, whose ports are labelled 21, 21/2, 1/21 or 1/21/2";
        case Panel::ndr:
            return "It is a QM9700 that is not split-ready, whose ports are labelled 17/1 or 1/17/1";
        case Panel::split_ndr:
            return "It is a split-ready QM9700, whose ports are labelled 17/1, 17/1/2, 1/17/1 or 1/17/1/2";
        case Panel::xdr:
            return "It is a Q3400, whose ports are labelled sw17p1";
        case Panel::director:
        case Panel::split_director:
            break;
    }
    return "It is a director, whose ports are labelled 16/2/20 or Blade 16_Port 2/20";
}

class SwitchLabels {
  public:
    SwitchLabels(const CablePlan& plan, const PlannedSwitch& planned) : plan_(plan), planned_(planned) {
        for (const EndRef end : planned.ends) {
            auto label = parse_port_label(label_of(end.in(plan)));
            if (!label) refuse_misfit(labels_.size());
            labels_.push_back(std::move(*label));
        }
    }

    bool has_dates() const { return std::ranges::count(labels_, PortLabel::Form::date, &PortLabel::form) != 0; }
    bool fits(DateOrder order) const { return !readings(labels_, planned_.panels, {order}).empty(); }

    Reading read(const Orders& plans_orders) const {
        const Orders orders = has_dates() ? plans_orders : Orders{DateOrder::month_first};
        auto found = readings(labels_, planned_.panels, orders);
        if (found.size() > 1) refuse_ambiguity(found[0], found[1]);
        if (!found.empty() && (planned_.is_on_fabric || keeps_apart(found[0]))) return found[0];
        const auto panels =
            planned_.is_on_fabric ? planned_.panels : std::vector(kLikeliestPanels.begin(), kLikeliestPanels.end());
        found = readings(labels_, panels, orders);
        const auto apart = std::ranges::find_if(found, [&](const Reading& reading) { return keeps_apart(reading); });
        if (!found.empty()) return apart != found.end() ? *apart : found[0];
        for (size_t index = 0; index < labels_.size(); ++index) {
            if (readings({labels_[index]}, panels, orders).empty()) refuse_misfit(index);
        }
        refuse(0, ", and no switch has such a label beside the others of this one. Write them all in one way.");
    }

  private:
    // 11/1 and 21 are one port on a QM9700, so a switch that has both is rather a split QM8700.
    bool keeps_apart(const Reading& reading) const {
        std::map<PanelPort, const PortLabel*> seen;
        for (size_t index = 0; index < reading.size(); ++index) {
            if (seen.emplace(reading[index], &labels_[index]).first->second->parts != labels_[index].parts)
                return false;
        }
        return true;
    }

    std::vector<Reading> readings(const std::vector<PortLabel>& labels, const std::vector<Panel>& panels,
                                  const Orders& orders) const {
        std::vector<Reading> all;
        for (const Panel panel : panels) {
            for (const DateOrder order : orders) {
                for (auto& one : readings_of(labels, panel, order, plan_.bare_ports_are_numbers)) {
                    if (!has_item(all, one)) all.push_back(std::move(one));
                }
            }
        }
        return all;
    }

    template <typename... Parts>
    [[noreturn]] void refuse(size_t index, const Parts&... parts) const {
        const EndRef end = planned_.ends[index];
        throw Error(plan_.file, ", ", plan_.place_of(plan_.cables[end.cable]), ": the port of ",
                    excerpt(end.in(plan_).node), " is ", excerpt(label_of(end.in(plan_))), parts...);
    }

    [[noreturn]] void refuse_misfit(size_t index) const {
        const bool is_known = planned_.is_on_fabric && planned_.panels.size() == 1;
        const bool is_day_count = parse_integer<uint16_t>(planned_.ends[index].in(plan_).port) > 10'000;
        refuse(
            index, ", but must be its number from 1 to 254, as ibnetdiscover shows it, or its label",
            is_known ? cat(". ", labels_on(planned_.panels[0]), ".") : ", such as 17/1.",
            is_day_count ? " A spreadsheet has made a date of it: format the column as text, and type it again." : "");
    }

    [[noreturn]] void refuse_ambiguity(const Reading& one, const Reading& other) const {
        const size_t index = std::ranges::mismatch(one, other).in1 - one.begin();
        const auto text = [](const PanelPort& port) {
            return cat("port ", port.number,
                       port.blade == 0 ? "" : cat(" of blade ", port.blade, ", chip ", port.chip));
        };
        std::string way_out = cat("Write this switch's ports as its console does, with IB before them (IB1/2), or by ",
                                  "their numbers (P", one[index].number, ").");
        if (planned_.panels.size() > 1)
            way_out +=
                " If the fabric does not know it by this name, give a node_name_map "
                "(in a playbook: infiniband_node_name_map).";
        if (has_dates())
            way_out = "A spreadsheet has made dates of labels: format the column as text, and type them again.";
        refuse(index, ", which may be ", text(one[index]), " or ", text(other[index]), " as ibnetdiscover counts. ",
               way_out);
    }

    const CablePlan& plan_;
    const PlannedSwitch& planned_;
    std::vector<PortLabel> labels_;
};

}  // namespace

std::vector<Reading> number_switch_ports(const CablePlan& plan, const std::vector<PlannedSwitch>& switches) {
    // One spreadsheet has made all the dates, so a switch that allows only one order settles it for the others.
    Orders orders(kDateOrders.begin(), kDateOrders.end());
    for (const PlannedSwitch& planned : switches) {
        const SwitchLabels labels(plan, planned);
        if (!labels.has_dates() || std::ranges::none_of(kDateOrders, [&](auto order) { return labels.fits(order); }))
            continue;
        std::erase_if(orders, [&](DateOrder order) { return !labels.fits(order); });
    }
    if (orders.empty()) orders.assign(kDateOrders.begin(), kDateOrders.end());
    std::vector<Reading> readings;
    for (const PlannedSwitch& planned : switches) readings.push_back(SwitchLabels(plan, planned).read(orders));
    return readings;
}

}  // namespace ibkit::fabric
