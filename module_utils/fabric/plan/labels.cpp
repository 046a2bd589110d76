#include "fabric/plan/labels.h"

#include "system/text.h"

namespace ibkit::fabric {
namespace {

using Form = PortLabel::Form;
using Parts = std::vector<int>;

// Whether a label starts with the console's "1/", or is the chip's own number.
enum class Style : uint8_t { panel, console, number };

// No part of a label is higher, so a later year is only that in which the label was typed.
constexpr int kLastLabelYear = 20;

// "Blade 16_Port 2/20" has the shape "blade#port#/#".
struct Shape {
    std::string letters;
    Parts numbers;
    size_t digits = 0;
};

Shape shape_of(std::string_view text) {
    Shape shape;
    const std::string small = lower(text);
    for (size_t at = 0; at < small.size();) {
        const size_t end = std::min(small.find_first_not_of("0123456789", at), small.size());
        if (end == at) {
            if (small[at] != ' ' && small[at] != '_') shape.letters += small[at] == '#' ? '?' : small[at];
            ++at;
            continue;
        }
        shape.letters += '#';
        shape.numbers.push_back(parse_integer<uint16_t>(std::string_view(small).substr(at, end - at)).value_or(0));
        shape.digits += end - at;
        at = end;
    }
    if (shape.letters.starts_with("infiniband")) shape.letters.replace(0, 10, "ib");
    for (const std::string_view word : {"ibport", "port"}) {
        if (shape.letters.starts_with(word)) shape.letters.erase(0, word.size());
    }
    return shape;
}

// "2-Jan", "02. Jan" or "Jan-32".
std::optional<PortLabel> parse_day_and_month(Shape shape) {
    static const Strings kMonths = words("jan feb mar apr may jun jul aug sep oct nov dec");
    std::erase_if(shape.letters, [](char letter) { return letter == '#' || letter == '-' || letter == '.'; });
    const int month = std::ranges::find(kMonths, shape.letters) - kMonths.begin() + 1;
    if (month > 12 || shape.numbers.size() != 1) return std::nullopt;
    return PortLabel{Form::date, {month, shape.numbers[0]}};
}

// A date that is written as it was typed: "1/17/2001" is 1/17/1, and "01/02/26" is 1/2.
std::optional<PortLabel> parse_typed_date(const Shape& shape) {
    if ((shape.letters != "#/#/#" && shape.letters != "#.#.#") || shape.numbers[0] > 31) return std::nullopt;
    Parts parts = shape.numbers;
    if (parts[2] < 1900 && (shape.digits != 6 || parts[2] <= kLastLabelYear)) return std::nullopt;
    parts[2] %= 100;
    if (parts[2] > kLastLabelYear) parts.pop_back();
    return PortLabel{Form::parts, parts, true};
}

Parts in_order(const Parts& date, DateOrder order) {
    Parts parts = date;
    if (order == DateOrder::day_first) std::swap(parts[0], parts[1]);
    if (order == DateOrder::year_first && parts.size() == 3) parts = {date[2], date[0], date[1]};
    return parts;
}

// Counts through the parts, of which the last may be left out where `has_halves`.
std::optional<PanelPort> port_at(const Parts& parts, const Parts& limits, bool has_halves) {
    if (parts.size() != limits.size() && !(has_halves && parts.size() + 1 == limits.size())) return std::nullopt;
    int index = 0;
    for (size_t place = 0; place < limits.size(); ++place) {
        const int part = place < parts.size() ? parts[place] : 1;
        if (part < 1 || part > limits[place]) return std::nullopt;
        index = index * limits[place] + part - 1;
    }
    return PanelPort{static_cast<uint8_t>(index + 1)};
}

std::optional<PanelPort> port_of_director(const Parts& parts, bool is_split) {
    if (parts.size() < 3 || parts[0] < 1 || parts[0] > 20 || parts[1] < 1 || parts[1] > 2) return std::nullopt;
    auto port = port_at({parts.begin() + 2, parts.end()}, is_split ? Parts{20, 2} : Parts{20}, is_split);
    if (port) *port = {port->number, static_cast<uint8_t>(parts[0]), static_cast<uint8_t>(parts[1])};
    return port;
}

bool is_director(Panel panel) { return panel == Panel::director || panel == Panel::split_director; }

std::optional<PanelPort> port_on_panel(Parts parts, Panel panel, Style style) {
    if (style == Style::number) return std::nullopt;
    if (is_director(panel)) return port_of_director(parts, panel == Panel::split_director);
    if (style == Style::console) {
        if (parts.size() < 2 || parts[0] != 1) return std::nullopt;
        parts.erase(parts.begin());
    }
    if (panel == Panel::split_hdr) return port_at(parts, {40, 2}, true);
    if (panel == Panel::ndr) return port_at(parts, {32, 2}, false);
    if (panel == Panel::split_ndr) return port_at(parts, {32, 2, 2}, true);
    if (panel == Panel::xdr) return port_at(parts, {72, 2}, false);
    return port_at(parts, {254}, false);
}

std::optional<PanelPort> read_label(const PortLabel& label, Panel panel, Style style, DateOrder order) {
    switch (label.form) {
        case Form::bare:
            if (panel == Panel::split_hdr && style != Style::number) return port_on_panel(label.parts, panel, style);
            [[fallthrough]];
        case Form::number:
            return is_director(panel) ? std::nullopt : port_at(label.parts, {254}, false);
        case Form::parts:
            return port_on_panel(label.parts, panel, style);
        case Form::console:
            return style == Style::console ? port_on_panel(label.parts, panel, style) : std::nullopt;
        case Form::cage:
            return panel == Panel::xdr ? port_on_panel(label.parts, panel, Style::panel) : std::nullopt;
        case Form::blade:
            return is_director(panel) ? port_on_panel(label.parts, panel, Style::panel) : std::nullopt;
        case Form::date:
            break;
    }
    const auto port = port_on_panel(in_order(label.parts, order), panel, style);
    // What cannot be a month is taken for the day, whichever the spreadsheet expects first.
    if (port || label.parts[1] <= 12 || label.parts.size() != 2) return port;
    const DateOrder other = order == DateOrder::day_first ? DateOrder::month_first : DateOrder::day_first;
    return port_on_panel(in_order(label.parts, other), panel, style);
}

constexpr std::array kStyles{Style::panel, Style::console, Style::number};

// Labels of several styles, as in a plan that two people wrote, are good where each can be read in only one way.
std::vector<Reading> read_one_by_one(const std::vector<PortLabel>& labels, Panel panel, DateOrder order) {
    Reading first;
    Reading last;
    for (const PortLabel& label : labels) {
        Reading ports;
        for (const Style style : kStyles) {
            if (const auto port = read_label(label, panel, style, order)) ports.push_back(*port);
        }
        if (ports.empty()) return {};
        first.push_back(ports.front());
        last.push_back(ports.back());
    }
    if (first == last) return {first};
    return {first, last};
}

}  // namespace

std::optional<PortLabel> parse_port_label(std::string_view text) {
    static const std::vector<std::pair<Form, Strings>> kShapes{
        {Form::bare, {"#", "ib#"}},
        {Form::number, {"p#", "u#/p#"}},
        {Form::parts, {"#/#", "#/#/#", "#/#/#/#"}},
        {Form::console, {"ib#/#", "ib#/#/#", "ib#/#/#/#"}},
        {Form::cage, {"sw#p#"}},
        {Form::blade, {"blade#port#/#", "blade#port#/#/#", "l#/u#/p#"}},
    };
    constexpr size_t kLongest = 40;
    if (text.size() > kLongest) return std::nullopt;
    const Shape shape = shape_of(text);
    const Parts& numbers = shape.numbers;
    if (auto date = parse_typed_date(shape)) return date;
    for (const auto& [form, shapes] : kShapes) {
        if (has_item(shapes, shape.letters))
            return PortLabel{form, form == Form::number ? Parts{numbers.back()} : numbers};
    }
    if (shape.letters != "#-#-#" || numbers[0] < 1900) return parse_day_and_month(shape);
    if (numbers[0] % 100 > kLastLabelYear) return PortLabel{Form::date, {numbers[1], numbers[2]}};
    return PortLabel{Form::date, {numbers[1], numbers[2], numbers[0] % 100}};
}

std::vector<Reading> readings_of(const std::vector<PortLabel>& labels, Panel panel, DateOrder order,
                                 bool bare_ports_are_numbers) {
    const bool are_numbers = bare_ports_are_numbers && std::ranges::all_of(labels, &PortLabel::is_number);
    std::vector<Reading> readings;
    for (const Style style : kStyles) {
        if (are_numbers && style != Style::number) continue;
        Reading reading;
        for (const PortLabel& label : labels) {
            const auto port = read_label(label, panel, style, order);
            if (!port) break;
            reading.push_back(*port);
        }
        if (reading.size() == labels.size() && !has_item(readings, reading)) readings.push_back(std::move(reading));
    }
    return readings.empty() ? read_one_by_one(labels, panel, order) : readings;
}

}  // namespace ibkit::fabric
