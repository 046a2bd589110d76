#include "fabric/formats/sheet_layout.h"

namespace ibkit::fabric::sheet {

Titles::Titles(Strings row) : cells(std::move(row)) {
    for (const auto& cell : cells) keys.push_back(key_of(cell));
}

Column Titles::find(std::initializer_list<std::string_view> wanted) const {
    for (const auto key : wanted) {
        if (const auto found = std::ranges::find(keys, key); found != keys.end()) return found - keys.begin();
    }
    return std::nullopt;
}

bool Layout::has_names_and_ports() const {
    return ends[0][kName] && ends[0][kPort] && ends[1][kName] && ends[1][kPort];
}

}  // namespace ibkit::fabric::sheet
