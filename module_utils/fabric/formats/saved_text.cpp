#include "fabric/formats/saved_text.h"

#include <iconv.h>

#include "system/error.h"

namespace ibkit::fabric {
namespace {

// UTF-16 says what it is by its first two bytes. All else is UTF-8, which is how we hold text.
std::string decoded(std::string bytes, const std::string& file) {
    if (!bytes.starts_with("\xff\xfe") && !bytes.starts_with("\xfe\xff")) return bytes;
    std::string text(bytes.size() / 2 * 3, '\0');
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

// The length of what `text` starts with, if a screen shows nothing for it: a terminal's code, its padding, or a space
// without width.
size_t invisible_length(std::string_view text) {
    if (text.starts_with("\x1b[")) return std::min(text.find_first_not_of("0123456789;?", 2), text.size() - 1) + 1;
    if (text.starts_with("\ufeff") || text.starts_with("\u200b")) return 3;
    return text.starts_with('\0') ? 1 : 0;
}

// Leaves what an editor shows, with Unix line ends. In place, since a snapshot is large.
void keep_visible(std::string& text) {
    size_t kept = 0;
    size_t returns = 0;  // carriage returns: line ends, unless a line feed follows
    for (size_t at = 0; at < text.size();) {
        const char letter = text[at];
        const bool plain = letter == '\n' || (letter >= ' ' && letter <= '~');
        const std::string_view rest = plain ? std::string_view() : std::string_view(text).substr(at);
        const size_t invisible = plain ? 0 : invisible_length(rest);
        const bool unbreakable = !plain && rest.starts_with("\u00a0");
        at += invisible != 0 ? invisible : unbreakable ? 2 : 1;
        if (letter == '\r') ++returns;
        if (invisible != 0 || letter == '\r') continue;
        for (; returns != 0; --returns) {
            if (letter != '\n') text[kept++] = '\n';
        }
        text[kept++] = unbreakable ? ' ' : letter;
    }
    text.resize(kept);
    if (returns != 0) text += '\n';
}

}  // namespace

std::string read_saved_text(const Host& host, const std::string& option, const std::string& path) {
    auto bytes = host.files.read(path);
    if (!bytes) throw Error(option, " is ", path, ", but this host has no such file. Copy it there first.");
    if (bytes->starts_with("\x1f\x8b")) bytes = host.tools.check({{"gzip", "-dc", "--", host.files.outside(path)}});
    if (bytes->starts_with("PK\x03\x04") || bytes->starts_with("\xd0\xcf\x11\xe0")) {
        throw Error(option, " ", path, " is a workbook or an archive. Save the sheet as CSV UTF-8. ",
                    "The playbooks also take an .xlsx plan as it is, in infiniband_expected_topology.");
    }
    std::string text = decoded(std::move(*bytes), cat(option, " ", path));
    keep_visible(text);
    return text;
}

}  // namespace ibkit::fabric
