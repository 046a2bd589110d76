#pragma once

#include "fabric/panel.h"

// The labels of switch ports, as plans have them.
namespace ibkit::fabric {

struct PortLabel {
    enum class Form : uint8_t {
        number,   // P21
        bare,     // 21, Port 21
        parts,    // 17/1, 1/17/1
        console,  // IB1/17/1
        cage,     // sw17p1
        blade,    // Blade 16_Port 2/20, L16/U2/P20
        date,     // month, day and perhaps the year's last digits: a spreadsheet has lost their order
    };
    Form form = Form::bare;
    std::vector<int> parts = {};
    bool was_date = form == Form::date;  // also one that still has the order in which it was typed

    bool is_number() const { return form == Form::number || form == Form::bare; }
};
// Empty for what is no switch's label, such as mgmt0.
std::optional<PortLabel> parse_port_label(std::string_view text);

struct PanelPort {
    uint8_t number = 0;
    uint8_t blade = 0, chip = 0;  // of a director
    auto operator<=>(const PanelPort&) const = default;
};
using Reading = std::vector<PanelPort>;  // of each label of a switch

// In which the spreadsheet took a label's parts for a date.
enum class DateOrder : uint8_t { month_first, day_first, year_first };
inline constexpr std::array kDateOrders{DateOrder::month_first, DateOrder::day_first, DateOrder::year_first};

// The different ways to read all labels of one switch. None if a label does not fit the panel.
std::vector<Reading> readings_of(const std::vector<PortLabel>& labels, Panel panel, DateOrder order,
                                 bool bare_ports_are_numbers);

}  // namespace ibkit::fabric
