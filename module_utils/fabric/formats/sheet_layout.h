#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "fabric/formats/cells.h"

// Which column of a table of cables holds what.
namespace ibkit::fabric::sheet {

enum Field : uint8_t { kName, kPort, kDevice, kGuid, kKind, kRack, kUnit, kFieldCount };
using Column = std::optional<size_t>;
using EndCells = std::array<std::string, kFieldCount>;
using CableCells = std::array<EndCells, 2>;

inline const std::string& cell_at(const Strings& row, Column column) {
    static const std::string kNone;
    return column && *column < row.size() ? row[*column] : kNone;
}

// A row that may be a table's first.
struct Titles {
    explicit Titles(Strings row);
    // The column of the first of `wanted` that is there.
    Column find(std::initializer_list<std::string_view> wanted) const;

    Strings cells;
    Strings keys;  // by key_of
};

// Why a row is no cable of the plan.
struct Omission {
    std::string_view rows;         // "of spare ports"
    std::string_view advice = {};  // if it may be one all the same
    bool is_unread = true;         // with advice: it counts in the verdict, and is not only a warning
};

struct Layout {
    std::string format;
    std::array<std::array<Column, kFieldCount>, 2> ends = {};
    std::array<Column, 2> third_end = {};  // a name and a port that are of neither end
    std::string refusal = {};              // the titles are this format's, but do not suffice
    bool bare_ports_are_numbers = false, host_ports_count_mlx5 = false, has_other_cables = false;  // see CablePlan
    // What the format has beyond plain columns: it may rewrite a row's cells, or leave the row out.
    std::function<std::optional<Omission>(const Strings& row, CableCells& cells)> revise = {};

    bool has_names_and_ports() const;
    bool has_port_column(size_t end) const { return ends[end][kPort] || ends[end][kDevice]; }
};

// Each is empty unless the titles are its format's.
std::optional<Layout> netbox_layout(const Titles& titles);
std::optional<Layout> ndt_layout(const Titles& titles);
std::optional<Layout> p2p_layout(const Titles& titles);
// Our own cable list, or any other whose titles tell enough.
std::optional<Layout> guessed_layout(const Titles& titles);
// A list without titles has the columns in our order.
std::optional<Layout> untitled_layout(const Strings& row);

}  // namespace ibkit::fabric::sheet
