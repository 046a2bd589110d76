#pragma once

#include "fabric/mad/mad.h"
#include "fabric/physical/readings.h"

// NVIDIA's access registers, read by Gets of the vendor's class 0x0a. Nothing here sends anything.
namespace ibkit::fabric::registers {

// Only these can be asked for, and a query is no more than a port. So no request has a bit that clears anything.
enum class Page : uint8_t {
    capabilities,  // GeneralInfo, which is no register
    error_counts,  // PPCNT
    link_downs,
    why_down,  // PDDR
    plug,
    why_last_down,
    lanes,        // PMLP
    port_number,  // PLIB
    temperature,  // MTMP
    fans,         // MFCR
    fan_alarms,   // FORE
    supplies,     // MSPS
};

struct Query {
    Page page;
    uint16_t port = 0;
    bool is_ib_number = false;  // or else the chip's local number, which is all that PMLP and PLIB take
};
mad::Request request(uint16_t lid, Query query);

bool says_bad_parameter(const mad::Packet& reply);

bool may_have_registers(const Node& node);
bool has_registers(const mad::Packet& capabilities);

void read_error_counts(const mad::Packet& reply, CableEnd& end);
uint32_t link_downs(const mad::Packet& reply);
// With all lanes of the module.
void read_plug(const mad::Packet& reply, CableEnd& end);
// Leaves those that the port uses, in its order.
void keep_own_lanes(const mad::Packet& lanes, uint8_t active, Light& received, Light& sent);
uint16_t ib_number(const mad::Packet& port_number);
// In words, or empty.
std::string why_down(const mad::Packet& reply);
std::string why_last_down(const mad::Packet& reply);

void read_temperature(const mad::Packet& reply, SwitchHealth& health);
uint16_t fans(const mad::Packet& reply);
void read_fan_alarms(const mad::Packet& reply, uint16_t fans, SwitchHealth& health);
std::vector<Supply> supplies(const mad::Packet& reply);

}  // namespace ibkit::fabric::registers
