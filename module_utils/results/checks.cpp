#include "results/checks.h"

namespace ibkit {
namespace {

const std::vector<Check>& all_checks() {
    using enum Area;
    using enum Check::Trait;
    static const std::vector<Check> table{
#include "results/check_rows.inc"
    };
    return table;
}

}  // namespace

size_t rank_of_check(std::string_view name) {
    return std::ranges::find(all_checks(), name, &Check::name) - all_checks().begin();
}

Check check_named(std::string_view name) {
    const size_t rank = rank_of_check(name);
    return rank < all_checks().size() ? all_checks()[rank] : Check{name, {}, name};
}

Strings names_of_checks(Check::Trait trait) {
    Strings names;
    for (const Check& check : all_checks()) {
        if (check.is(trait)) names.emplace_back(check.name);
    }
    return names;
}

}  // namespace ibkit
