// The point-to-point sheets of NVIDIA's Cable Validation Tool, in each generation. p2p_lookups.h has the other sheets.
#include "fabric/formats/sheet_layout.h"

namespace ibkit::fabric::sheet {
namespace {

// Its titles repeat, so they go by position. The manual's own example has "Name" over the second U.
std::optional<Layout> rack_form(const Titles& titles) {
    std::vector<size_t> at;
    Strings keys;
    for (size_t column = 0; column < titles.keys.size(); ++column) {
        if (!is_one_of(titles.keys[column], {"rack", "u", "ru", "name", "hcaport", "port"})) continue;
        at.push_back(column);
        keys.push_back(titles.keys[column] == "ru" ? "u" : titles.keys[column]);
    }
    if (keys.size() != 8) return std::nullopt;
    if (keys[5] == "name") keys[5] = "u";
    if (keys[7] == "hcaport") keys[7] = "port";
    if (join(keys, " ") != "rack u name hcaport rack u name port") return std::nullopt;
    Layout layout{.format = "NVIDIA's P2P sheet", .host_ports_count_mlx5 = true};
    for (size_t end = 0; end < 2; ++end) {
        layout.ends[end] = {at[4 * end + 2], at[4 * end + 3]};
        layout.ends[end][kRack] = at[4 * end];
        layout.ends[end][kUnit] = at[4 * end + 1];
    }
    return layout;
}

std::optional<Layout> typed_form(const Titles& titles) {
    Layout layout{.format = "NVIDIA's P2P sheet with A and Z ends", .host_ports_count_mlx5 = true};
    for (size_t end = 0; end < 2; ++end) {
        const std::string mark = end == 0 ? "a" : "z";
        layout.ends[end] = {titles.find({mark + "nodename"}), titles.find({mark + "port"})};
        layout.ends[end][kKind] = titles.find({mark + "type"});
        layout.ends[end][kRack] = titles.find({mark + "rack"});
        layout.ends[end][kUnit] = titles.find({mark + "u", mark + "ru"});
        if (!layout.ends[end][kKind]) return std::nullopt;
    }
    return layout;
}

std::optional<Layout> links_form(const Titles& titles) {
    const Column protocol = titles.find({"protocol"});
    if (!protocol) return std::nullopt;
    Layout layout{.format = "NVIDIA's P2P sheet of links"};
    layout.ends[0] = {titles.find({"anode"}), titles.find({"aport"})};
    layout.ends[1] = {titles.find({"znode"}), titles.find({"zport"})};
    layout.revise = [protocol](const Strings& row, CableCells& /*cells*/) -> std::optional<Omission> {
        const std::string value = key_of(cell_at(row, protocol));
        if (is_one_of(value, {"ib", "infiniband"})) return std::nullopt;
        if (is_one_of(value, {"ethernet", "nvlink"})) return Omission{"of Ethernet or NVLink"};
        return Omission{"whose Protocol is none of ib, ethernet and nvlink", "Fill it in on every row."};
    };
    return layout;
}

std::optional<Layout> legend_form(const Titles& titles) {
    Layout layout{.format = "NVIDIA's P2P sheet with Src and Dst ends", .bare_ports_are_numbers = true};
    layout.ends[0] = {titles.find({"srcdevice"}), titles.find({"srcport"})};
    layout.ends[1] = {titles.find({"dstdevice"}), titles.find({"dstport"})};
    // Sites add columns to these four, such as SrcRack.
    const auto guessed = layout.has_names_and_ports() ? guessed_layout(titles) : std::nullopt;
    if (guessed && guessed->refusal.empty()) {
        layout.ends = guessed->ends;
        layout.third_end = guessed->third_end;
    }
    return layout;
}

}  // namespace

std::optional<Layout> p2p_layout(const Titles& titles) {
    for (const auto form : {rack_form, typed_form, links_form, legend_form}) {
        if (auto layout = form(titles); layout && layout->has_names_and_ports()) return layout;
    }
    return std::nullopt;
}

}  // namespace ibkit::fabric::sheet
