#pragma once

#include "system/error.h"
#include "system/host.h"

namespace ibkit::firmware {

// MFT's tool where it is installed, since it knows the newest cards, and otherwise its twin from mstflint.
inline std::string choose_tool(const Host& host, const std::string& of_mft, const std::string& of_mstflint) {
    if (host.tools.has(of_mft)) return of_mft;
    if (host.tools.has(of_mstflint)) return of_mstflint;
    throw MissingTool(of_mstflint, " is not installed. Install the package mstflint, or NVIDIA's MFT.");
}

// The tools' own error lines, which they print on standard output among much else.
inline std::string tool_errors(const Output& output) {
    Strings errors;
    for (const auto& line : lines(cat(output.out, "\n", output.err))) {
        if (!contains(line, "-E-")) continue;
        errors.push_back(trim(line.substr(line.find("-E-") + 3)));
        if (!errors.back().ends_with('.')) errors.back() += ".";
    }
    return errors.empty() || output.timed_out ? output.error_summary() : join(errors, " ");
}

}  // namespace ibkit::firmware
