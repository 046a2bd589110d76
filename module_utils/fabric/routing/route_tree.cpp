#include "fabric/routing/route_tree.h"

namespace ibkit::fabric {

RouteTree::RouteTree(const SwitchGraph& graph) : graph_(graph), marks_(graph.switches.size()), steps_(marks_.size()) {
    for (uint32_t where = 0; where < graph.switches.size(); ++where) {
        if (!graph.switches[where].terminals.empty()) with_terminals_.push_back(where);
    }
}

void RouteTree::grow(uint32_t terminal, uint16_t lid) {
    terminal_ = terminal;
    home_ = graph_.switch_of(terminal);
    lid_ = lid;
    ++growth_;
    reached_.clear();
    for (const uint32_t start : with_terminals_) {
        if (sources_at(start) == 0) continue;
        if (!has(start)) walk_from(start);
        const SwitchGraph::Switch& own = graph_.switches[start];
        Step& step = steps_[start];
        step.sources = sources_at(start);
        step.witness = own.terminals[own.terminals[0] == terminal ? 1 : 0];
        step.gbps = own.terminal_gbps - (start == home_ ? graph_.terminals[terminal].gbps : 0);
    }
    for (size_t index = reached_.size(); index-- > 0;) {
        const Step& step = steps_[reached_[index]];
        if (!step.goes_on || step.outcome != Outcome::arrives) continue;
        Step& next = steps_[graph_.channels[step.exit].to];
        if (next.sources == 0) next.witness = step.witness;
        next.sources += step.sources;
        next.gbps += step.gbps;
    }
}

RouteTree::Step RouteTree::look_up(uint32_t where) const {
    Step step{.culprit = where, .hops = 1};
    if (!graph_.is_read(where, lid_)) return step;
    const auto exit = graph_.exit_for(where, lid_);
    step.exit = exit.value_or(0);
    if (!exit) {
        step.outcome = Outcome::no_entry;
        return step;
    }
    switch (graph_.channels[*exit].leads) {
        case Channel::Leads::to_switch:
            step.goes_on = true;
            step.hops = 0;  // until the walk has ended
            break;
        case Channel::Leads::to_end_node:
            step.outcome = *exit == graph_.terminals[terminal_].channel ? Outcome::arrives : Outcome::wrong_node;
            break;
        case Channel::Leads::nowhere:
        case Channel::Leads::inactive:
            step.outcome = Outcome::link_down;
            break;
        case Channel::Leads::unknown:
            break;
    }
    return step;
}

void RouteTree::walk_from(uint32_t start) {
    trail_.clear();
    uint32_t where = start;
    while (!has(where)) {
        marks_[where] = growth_;
        steps_[where] = look_up(where);
        trail_.push_back(where);
        if (steps_[where].goes_on) where = graph_.channels[steps_[where].exit].to;
    }
    Step end = steps_[where];
    if (end.hops == 0) {
        end.outcome = Outcome::circle;
        end.culprit = *std::min_element(std::ranges::find(trail_, where), trail_.end());
    }
    for (size_t index = trail_.size(); index-- > 0;) {
        Step& step = steps_[trail_[index]];
        reached_.push_back(trail_[index]);
        if (!step.goes_on) continue;
        step.outcome = end.outcome;
        step.culprit = end.culprit;
        step.hops = ++end.hops;
    }
}

}  // namespace ibkit::fabric
