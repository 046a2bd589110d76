#include "fabric/formats/topology_file.h"

#include <iconv.h>

#include "fabric/formats/cable_list.h"
#include "fabric/formats/file_reader.h"
#include "fabric/formats/ibnetdiscover.h"
#include "fabric/formats/snapshot.h"

namespace ibkit::fabric {
namespace {

std::string from_utf16(std::string bytes, const std::string& file) {
    std::string text(2 * bytes.size(), '\0');
    char* in = bytes.data();
    char* out = text.data();
    size_t in_left = bytes.size();
    size_t out_left = text.size();
    iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<intptr_t>(converter) != -1) {
        ::iconv(converter, &in, &in_left, &out, &out_left);
        ::iconv_close(converter);
    }
    if (in_left != 0) throw Error(file, " cannot be read as UTF-16. Save it as UTF-8.");
    text.resize(text.size() - out_left);
    return text;
}

// In place, since a snapshot is large. Lines keep their numbers.
void drop_terminal_codes(std::string& text) {
    if (!contains(text, "\n")) std::ranges::replace(text, '\r', '\n');
    size_t kept = 0;
    for (size_t at = text.starts_with("\xef\xbb\xbf") ? 3 : 0; at < text.size(); ++at) {
        if (text[at] == '\x1b' && text[at + 1] == '[') {
            at = std::min(text.find_first_not_of("0123456789;?", at + 2), text.size());
        } else if (text[at] == '\xc2' && text[at + 1] == '\xa0') {  // a space that does not break
            text[kept++] = ' ';
            ++at;
        } else if (text[at] != '\r' && text[at] != '\0') {
            text[kept++] = text[at];
        }
    }
    text.resize(kept);
}

}  // namespace

TopologyFile parse_topology(std::string_view text, const std::string& file) {
    TopologyFile read;
    constexpr long kMostLines = 2'000'000;
    if (is_snapshot(text)) {
        read.topology = parse_snapshot(text, file);
    } else if (std::ranges::count(text, '\n') > kMostLines) {
        throw Error(file, " has more than ", kMostLines,
                    " lines, which no subnet needs. Check that it is the right one.");
    } else if (has_node_records(text)) {
        read.topology = parse_node_records(text, file);
    } else if (has_port_lines(text)) {
        read.topology = parse_port_lines(text, file, read.truncation_signs);
    } else if (auto cables = parse_cable_list(text, file)) {
        read.topology = std::move(*cables);
    } else {
        std::string_view first;
        while (first.empty() && !text.empty()) first = take_line(text);
        throw Error(file, first.empty() ? " is empty" : cat(" starts with ", excerpt(first)),
                    ". It must be a snapshot of ib_fabric, the output of ibnetdiscover, or CSV with the columns "
                    "node,port,peer,peer_port.");
    }
    for (Node& node : read.topology.nodes) node.ports.shrink_to_fit();
    return read;
}

std::string read_saved_text(const Host& host, const std::string& option, const std::string& path) {
    auto text = host.files.read(path);
    if (!text) throw Error(option, " is ", path, ", but this host has no such file. Copy it there first.");
    if (text->starts_with("\x1f\x8b")) text = host.tools.check({{"gzip", "-dc", "--", host.files.outside(path)}});
    if (text->starts_with("PK\x03\x04") || text->starts_with("\xd0\xcf\x11\xe0")) {
        throw Error(option, " ", path, " is a workbook or an archive. Save the sheet as CSV.");
    }
    if (text->starts_with("\xff\xfe") || text->starts_with("\xfe\xff"))
        text = from_utf16(*text, cat(option, " ", path));
    drop_terminal_codes(*text);
    return std::move(*text);
}

}  // namespace ibkit::fabric
