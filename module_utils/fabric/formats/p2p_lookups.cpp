#include "fabric/formats/p2p_lookups.h"

#include <regex.h>

#include "fabric/formats/port_cell.h"
#include "fabric/names.h"

namespace ibkit::fabric::sheet {
namespace {

std::string alias_key(const std::string& model, const std::string& alias) {
    return cat(folded(model), "\n", folded(as_typed(alias)));
}

// Without back-references, large counts and repeats of what repeats, a pattern is quick to compile and to match.
bool is_simple_pattern(std::string_view pattern) {
    for (size_t at = 1; at < pattern.size(); ++at) {
        const char before = pattern[at - 1];
        const char letter = pattern[at];
        if (before == '\\' && has_digit(pattern.substr(at, 1))) return false;
        if (contains("*+{", {&letter, 1}) && contains(")*+?}", {&before, 1})) return false;
        if (letter != '{') continue;
        for (const auto& count : split(pattern.substr(at + 1, pattern.find('}', at) - at - 1), ',')) {
            if (!count.empty() && parse_integer<unsigned>(count).value_or(99) > 16) return false;
        }
    }
    return pattern.size() <= 100;
}

}  // namespace

class P2pLookups::NamePattern {
  public:
    explicit NamePattern(std::string pattern) {
        if (!is_simple_pattern(pattern)) return;
        while (contains(pattern, "\\d")) pattern = replaced(pattern, "\\d", "[0-9]");
        if (pattern.starts_with('*')) pattern.erase(0, 1);
        valid_ = ::regcomp(&compiled_, pattern.c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0;
    }
    NamePattern(const NamePattern&) = delete;
    NamePattern& operator=(const NamePattern&) = delete;
    ~NamePattern() {
        if (valid_) ::regfree(&compiled_);
    }

    bool is_valid() const { return valid_; }
    bool is_in(const std::string& name) const { return ::regexec(&compiled_, name.c_str(), 0, nullptr, 0) == 0; }

  private:
    regex_t compiled_{};
    bool valid_ = false;
};

std::optional<P2pLookups::Table> P2pLookups::table_for(const Titles& titles) {
    auto table =
        aliases_table("NVIDIA's server profiles", titles.find({"serverprofile"}),
                      {titles.find({"physicalport"}), titles.find({"nicosname"}), titles.find({"customnicname"})},
                      titles.find({"rdmaname"}));
    if (const Column alias = titles.find({"alias", "aias"}); alias && !table)
        table = aliases_table("NVIDIA's mapping of ports", titles.find({"model"}), {alias}, titles.find({"port"}));
    if (!table) table = nodes_table(titles);
    if (!table) table = legend_table(titles);
    return table ? table : devices_table(titles);
}

const std::string& P2pLookups::checked(const Strings& row, Column column) const {
    const std::string& cell = cell_at(row, column);
    if (cell.size() > kLongestCell)
        draft_.refuse(excerpt(cell), " is longer than ", kLongestCell, " bytes. Shorten it.");
    if (!is_utf8(cell)) draft_.refuse(excerpt(cell), kSaveAsUtf8);
    return cell;
}

std::optional<P2pLookups::Table> P2pLookups::nodes_table(const Titles& titles) {
    const std::array columns{titles.find({"nodename"}), titles.find({"nodetype"}), titles.find({"serverprofile"}),
                             titles.find({"rack"}), titles.find({"unit", "u", "ru"})};
    if (!columns[0] || !columns[1]) return std::nullopt;
    return Table{"NVIDIA's list of nodes", [this, columns](const Strings& row) {
                     const auto cell = [&](size_t index) { return checked(row, columns.at(index)); };
                     nodes_[folded(cell(0))] = {kind_of_type(cell(1)), cell(2), cell(3), as_typed(cell(4))};
                 }};
}

std::optional<P2pLookups::Table> P2pLookups::legend_table(const Titles& titles) {
    const std::array columns{titles.find({"name"}), titles.find({"model"}), titles.find({"type", "switchhca"})};
    // An inventory has these titles too.
    if (!columns[0] || !columns[1] || !columns[2] || key_of(draft_.plan.sheets.at(draft_.sheet)) != "legend")
        return std::nullopt;
    return Table{"NVIDIA's legend of models", [this, columns](const Strings& row) {
                     constexpr size_t kMostRules = 100;
                     const auto cell = [&](size_t index) { return checked(row, columns.at(index)); };
                     if (cell(0).empty() || cell(1).empty()) return;
                     if (legend_.size() == kMostRules)
                         draft_.refuse("the legend has more than ", kMostRules, " patterns. Join some.");
                     legend_.push_back({std::make_shared<NamePattern>(cell(0)), {kind_of_type(cell(2)), cell(1)}});
                     if (legend_.back().pattern->is_valid()) return;
                     draft_.refuse(excerpt(cell(0)),
                                   " is not a simple regular expression. Write one such as ^leaf\\d+.");
                 }};
}

std::optional<P2pLookups::Table> P2pLookups::aliases_table(const char* format, Column model,
                                                           const std::vector<Column>& aliases, Column port) {
    if (!model || !port) return std::nullopt;
    return Table{
        format, [this, model, aliases, port](const Strings& row) {
            const std::string& target = checked(row, port);
            for (const Column column : aliases) {
                const std::string& alias = checked(row, column);
                if (is_blank(alias) || is_blank(target)) continue;
                if (cell_at(row, model).empty()) {
                    draft_.refuse(
                        excerpt(alias),
                        " is of no model or profile. Fill that in on every row, also where cells were merged.");
                }
                const auto& known = ports_.emplace(alias_key(checked(row, model), alias), target).first->second;
                if (known != target) {
                    draft_.refuse(excerpt(alias), " is ", excerpt(target), " here and ", excerpt(known),
                                  " further up. Keep one.");
                }
            }
        }};
}

std::optional<P2pLookups::Table> P2pLookups::devices_table(const Titles& titles) {
    const Column port = titles.find({"port"});
    const Column device = titles.find({"hcaname"});
    if (!port || !device) return std::nullopt;
    return Table{"NVIDIA's table of the hosts' devices", [this, port, device](const Strings& row) {
                     const auto number = parse_integer<uint8_t>(as_typed(checked(row, port)));
                     const std::string& name = checked(row, device);
                     if (is_blank(name)) return;
                     if (!number || draft_.plan.host_devices.emplace(*number, name).first->second != name) {
                         draft_.refuse("the port of ", excerpt(name), " is ", excerpt(cell_at(row, port)),
                                       ", but must be a number that no other row has.");
                     }
                 }};
}

const P2pLookups::NodeFacts& P2pLookups::facts_of(const std::string& node) {
    const auto [found, added] = nodes_.try_emplace(folded(node));
    if (!added) return found->second;
    const auto rule = std::ranges::find_if(legend_, [&](const Rule& one) { return one.pattern->is_in(node); });
    if (rule != legend_.end()) found->second = rule->facts;
    return found->second;
}

void P2pLookups::apply_to(PlannedEnd& end) {
    const NodeFacts& facts = facts_of(end.node);
    if (!end.kind) end.kind = facts.kind;
    if (end.rack.empty()) end.rack = facts.rack;
    if (end.unit.empty()) end.unit = facts.unit;
    if (!end.port.empty() && !end.device.empty()) return;
    const auto alias = ports_.find(alias_key(facts.model, end.port + end.device));
    set_port(end, alias != ports_.end() ? alias->second : end.port, alias != ports_.end() ? "" : end.device);
}

void P2pLookups::apply() {
    if (nodes_.empty() && legend_.empty()) return;
    for (PlannedCable& cable : draft_.plan.cables) {
        for (PlannedEnd& end : cable.ends) apply_to(end);
    }
}

}  // namespace ibkit::fabric::sheet
