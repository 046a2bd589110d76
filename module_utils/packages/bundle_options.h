#pragma once

#include "options/ib_bundle.h"
#include "options/ib_ofed.h"
#include "packages/bundle.h"

namespace ibkit::packages {

BundleRequest read_bundle_request(const IbBundleOptions& options);
BundleRequest read_bundle_request(const IbOfedOptions::Bundle& options);

}  // namespace ibkit::packages
