#include "fabric/formats/name_map.h"

#include "fabric/untrusted_text.h"
#include "fabric/vocabulary.h"
#include "system/error.h"

namespace ibkit::fabric {

NameMap parse_name_map(std::string_view text, const std::string& file) {
    NameMap map;
    size_t number = 0;
    for (const auto& raw : lines(text)) {
        ++number;
        const std::string line = trim(raw);
        if (line.empty() || line.starts_with('#')) continue;
        const size_t blank = std::min(line.find_first_of(" \t"), line.size());
        const auto guid = parse_guid(line.substr(0, blank));
        std::string name = trim(line.substr(blank));
        const size_t end = name.starts_with('"') ? name.find('"', 1) : std::min(name.find('#'), name.size());
        if (end != std::string::npos)
            name = trim(name.starts_with('"') ? name.substr(1, end - 1) : name.substr(0, end));
        if (!guid || name.empty() || end == std::string::npos) {
            throw Error(file, ", line ", number, ": ", excerpt(line),
                        " is not a GUID and a name. Write it as: 0x0002c90400000010 \"leaf-01\"");
        }
        if (const auto& known = map.emplace(*guid, name).first->second; known != name) {
            throw Error(file, ", line ", number, ": ", *guid, " is named ", excerpt(name), " here and ", excerpt(known),
                        " further up. Keep one.");
        }
    }
    return map;
}

}  // namespace ibkit::fabric
