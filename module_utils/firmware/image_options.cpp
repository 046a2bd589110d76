#include "firmware/image_options.h"

#include <algorithm>

#include "ansible/options.h"
#include "system/error.h"

namespace ibkit::firmware {

ImageRequest read_image_request(const Json& item) {
    const Json table{{"url", {{"required", true}, {"aliases", {"path", "src"}}}}, {"checksum", Json::object()}};
    const Json valid = validate_options(table, item.is_object() ? item : Json{{"url", item}});
    const Options image(valid);
    const auto checksum = image.optional_text("checksum");
    return {Source(image.text("url")), checksum ? std::optional(Checksum(*checksum)) : std::nullopt};
}

std::vector<ImageRequest> read_image_requests(const std::vector<Json>& images) {
    std::vector<ImageRequest> requests;
    for (const Json& item : images) requests.push_back(read_image_request(item));
    if (requests.empty()) throw Error("images is empty. Name at least one firmware image.");
    return requests;
}

Version parse_cable_version(const std::string& text) {
    const Strings parts = split(text, '.');
    const auto is_number = [](const std::string& part) { return parse_integer<uint16_t>(part).has_value(); };
    if (parts.size() != 3 || !std::ranges::all_of(parts, is_number))
        throw Error("version is '", text,
                    "', but must be the three numbers of the image's firmware, such as 38.100.121.");
    return Version(text);
}

}  // namespace ibkit::firmware
