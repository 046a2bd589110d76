#pragma once

#include "options/ib_ofed.h"
#include "packages/bundle.h"
#include "packages/ofed_settings.h"

namespace ibkit::packages {

OfedSettings read_ofed_settings(const IbOfedOptions& options);
// Empty if the stack comes from the repositories.
std::optional<BundleRequest> read_ofed_bundle(const IbOfedOptions& options, const OfedSettings& settings);

}  // namespace ibkit::packages
