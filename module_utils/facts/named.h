#pragma once

#include "ansible/json.h"

namespace ibkit::facts {

// An enum's word, or null.
template <typename Kind>
Json named(const std::optional<Kind>& kind) {
    return kind ? Json(name_of(*kind)) : Json();
}

}  // namespace ibkit::facts
