#pragma once

#include "ansible/json.h"
#include "firmware/images.h"

namespace ibkit::firmware {

// A URL or path, or a map that adds a checksum.
ImageRequest read_image_request(const Json& item);
// The option `images`.
std::vector<ImageRequest> read_image_requests(const std::vector<Json>& images);
// The option `version` of ib_cable_fw.
Version parse_cable_version(const std::string& text);

}  // namespace ibkit::firmware
