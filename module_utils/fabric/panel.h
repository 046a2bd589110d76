#pragma once

#include "fabric/topology.h"

// How a switch's ports are labelled on its front, which its model and its mode decide.
namespace ibkit::fabric {

enum class Panel : uint8_t {
    numbered,   // QM8700 and older: a cage is a port
    split_hdr,  // a split-ready QM8700: two halves in each cage
    ndr,        // QM9700: two ports in each cage
    split_ndr,  // a split-ready QM9700: two halves in each of those
    xdr,        // Q3400
    director,   // a leaf chip of a CS8500
    split_director,
};

// Empty if the source does not tell the model.
std::optional<Panel> panel_of(const Node& node);
// Those that the switch may have: its own, or else what its number of ports allows.
std::vector<Panel> possible_panels(const Node& node);
// "17/1" for port 33 of a QM9700. Empty where the number is the label, or the model is not known.
std::string panel_label(const Node& node, uint8_t port);

// A chip of a director, which describes itself as "MF0;NAME:MODEL/L16/U2" or, on a spine module, "…/S01/U1".
struct DirectorChip {
    std::string chassis;
    bool is_leaf = false;
    int blade = 0, chip = 0;
};
std::optional<DirectorChip> director_chip(const Node& node);
// A link inside a director, which no cable makes.
bool is_backplane(const Topology& topology, const Cable& cable);

}  // namespace ibkit::fabric
