#pragma once

#include <array>
#include <cstdint>

#include "system/text.h"

// Which column of a cable list holds what.
namespace ibkit::fabric {

enum Field : uint8_t { kName, kPort, kDevice, kGuid, kKind, kFieldCount };
using Column = std::optional<size_t>;

struct SheetLayout {
    char separator = ',';
    std::array<std::array<Column, kFieldCount>, 2> ends{};
    std::vector<size_t> rate;  // one column, or those of width and speed
    Strings header;
    std::string ambiguity;
};

std::optional<SheetLayout> layout_from_header(const Strings& cells, char separator);
// A list without a header has the columns in our order.
std::optional<SheetLayout> layout_from_row(const Strings& cells, char separator);

bool is_device_name(const std::string& cell);

}  // namespace ibkit::fabric
