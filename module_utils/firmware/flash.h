#pragma once

#include "rdma/identifiers.h"
#include "system/host.h"
#include "system/version.h"

// What is on a card's flash or in an image file, and how it gets there: mstflint and mstfwreset.
namespace ibkit::firmware {

struct Firmware {
    std::string psid;
    Version version;
    std::optional<Version> running;  // a query tells it only while it differs: burnt, but not yet loaded
};

// Empty without a PSID and a version. A version of all zeros is a failed read.
std::optional<Firmware> parse_query(const std::string& output);

// With MFT's flint, or else mstflint.
Command flint_command(const Host& host, Strings arguments, std::chrono::seconds time_limit = std::chrono::minutes(2));

// These throw, with the tool's own words.
Firmware firmware_in(const Output& query);
Firmware query_card(const Host& host, const rdma::PciAddress& card);
Firmware query_image(const Host& host, const std::string& path);
// Checks every section, which a query does not.
void verify_image(const Host& host, const std::string& path);

// With -y the tool also re-burns and downgrades without a word, so the caller has to have decided.
Command burn_command(const Host& host, const std::string& device, const std::string& image_path);

bool supports_pci_reset(const std::string& reset_query_output);
// Level 3 then resets a whole bus: of a card with a PCIe switch inside, also the devices behind that.
bool takes_hot_reset(const std::string& reset_query_output);
// Why the card cannot be restarted without the host, if it cannot. Asking changes nothing.
std::optional<std::string> why_no_reset(const Host& host, const rdma::PciAddress& card);
// Restarts the card and its driver, never the host. Gives the reason if it could not.
std::optional<std::string> reset_card(const Host& host, const rdma::PciAddress& card);

}  // namespace ibkit::firmware
