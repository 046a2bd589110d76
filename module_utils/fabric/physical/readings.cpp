#include "fabric/physical/readings.h"

#include <map>

namespace ibkit::fabric {
namespace {

void add_counts(std::optional<ErrorCounts>& sum, const std::optional<ErrorCounts>& more) {
    if (!more) return;
    const ErrorCounts before = sum.value_or(ErrorCounts{});
    sum = {before.bits + more->bits, before.symbol_errors + more->symbol_errors,
           before.effective_errors + more->effective_errors};
}

void add_reading(CableEnd& sum, CableEnd more) {
    if (!sum.has_plug()) std::swap(sum, more);
    add_counts(sum.counts, more.counts);
    add_counts(sum.earlier_counts, more.earlier_counts);
    sum.link_downs = std::max(sum.link_downs, more.link_downs);
    sum.seconds = std::max(sum.seconds, more.seconds);
    for (const auto rate : {&CableEnd::raw_ber, &CableEnd::effective_ber, &CableEnd::symbol_ber})
        sum.*rate = std::max(sum.*rate, more.*rate);
}

}  // namespace

void PhysicalLayer::put_in_order() {
    if (std::ranges::adjacent_find(ends, std::greater_equal(), &CableEnd::port) == ends.end()) return;
    std::map<PortRef, CableEnd> by_port;
    for (CableEnd& end : ends) {
        if (const auto known = by_port.find(end.port); known != by_port.end()) {
            add_reading(known->second, std::move(end));
        } else {
            by_port[end.port] = std::move(end);
        }
    }
    ends.clear();
    for (auto& [port, end] : by_port) ends.push_back(std::move(end));
}

}  // namespace ibkit::fabric
