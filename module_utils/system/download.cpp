#include "system/download.h"

#include <algorithm>
#include <boost/crc.hpp>

#include "system/error.h"
#include "system/lock.h"

namespace ibkit {
namespace {
constexpr int kCurlCannotWrite = 23;

// A partial file, a failed TLS handshake, an empty reply, a reset, or a broken HTTP/2 stream.
bool is_broken_transfer(int status) {
    return status == 18 || status == 35 || status == 52 || status == 56 || status == 92;
}

}  // namespace

std::string cache_name(std::string_view identity) {
    boost::crc_optimal<64, 0x42F0E1EBA9EA3693, ~0ULL, ~0ULL, true, true> crc;
    crc.process_bytes(identity.data(), identity.size());
    return hex(crc.checksum(), 16);
}

Source::Source(std::string_view location) : location_(trim(location)) {
    if (location_.starts_with("file:///")) location_.erase(0, std::string_view("file://").size());
    const std::string scheme = lower(location_.substr(0, location_.find("://")));
    const bool is_url = contains(location_, "://") && has_item({"http", "https", "ftp"}, scheme) &&
                        location_.find_first_of(" \"\\") == std::string::npos;
    const bool has_control =
        std::any_of(location_.begin(), location_.end(), [](unsigned char letter) { return letter < ' '; });
    if (has_control || !(is_url || location_.starts_with('/'))) {
        throw Error("'", location_, "' is neither an http, https or ftp URL (write a space as %20) nor an absolute ",
                    "path on this host.");
    }
}

std::string Source::path(const Host& host) const {
    return is_remote() ? cat(host.cache_folder, "/downloads/", cache_name(location_)) : location_;
}

std::string Source::fetch(const Host& host) const {
    return host.files.exists(path(host)) ? path(host) : fetch_anew(host);
}

std::string Source::fetch_anew(const Host& host) const {
    std::string target = path(host);
    if (!is_remote()) {
        if (host.files.exists(target)) return target;
        throw Error(target, " does not exist on this host. Copy it there first, or give a URL.");
    }
    const Descriptor lock = await_lock(host.files, target + ".lock", location_, std::chrono::hours(2));
    const std::string part = target + ".part";
    // The URL may hold a password, so it goes on standard input. An https URL is never followed to a plain one.
    const char* redirects = lower(location_).starts_with("https:") ? "=https" : "=http,https,ftp";
    const Command download{.argv = {"curl",
                                    "--fail",
                                    "--silent",
                                    "--show-error",
                                    "--globoff",
                                    "--location",
                                    "--proto-redir",
                                    redirects,
                                    "--retry",
                                    "2",
                                    "--connect-timeout",
                                    "20",
                                    "--speed-limit",
                                    "100",
                                    "--speed-time",
                                    "60",
                                    "--output",
                                    host.files.outside(part),
                                    "--config",
                                    "-"},
                           .time_limit = std::chrono::hours(1),
                           .input = cat("url = \"", location_, "\"\n")};
    // curl's own retries cover timeouts and a busy server, but not a connection that breaks.
    Output output = host.tools.run(download);
    for (int retry = 0; retry < 2 && is_broken_transfer(output.status); ++retry) output = host.tools.run(download);
    if (!output.ok() || !host.files.exists(part)) {
        host.files.remove(part);
        if (output.status == kCurlCannotWrite) {
            throw Error("Cannot save ", location_, " in ", parent_of(target), " (", output.error_summary(),
                        "). That disk is probably full: free some space there.");
        }
        throw Error("Cannot download ", location_, " (", output.error_summary(),
                    "). Check the URL, and that this host can reach it.");
    }
    host.files.rename(part, target);
    return target;
}

std::string Source::fetch_checked(const Host& host, const std::optional<Checksum>& checksum,
                                  std::string_view what) const {
    const bool was_cached = is_remote() && host.files.exists(path(host));
    std::string file = fetch(host);
    if (!checksum) return file;
    Checksum actual = checksum->of(host, file);
    if (actual != *checksum && was_cached) actual = checksum->of(host, fetch_anew(host));
    if (actual == *checksum) return file;
    forget(host);
    throw Error(what, " ", location_, " has the checksum ", actual, " instead of ", *checksum,
                ". Fetch it again, or correct the checksum.");
}

void Source::forget(const Host& host) const {
    if (is_remote()) host.files.remove(path(host));
}

Checksum::Checksum(std::string_view text) {
    const Strings parts = split(lower(text), ':');
    digest_ = trim(parts.back());
    const std::map<size_t, std::string> by_length{
        {32, "md5"}, {40, "sha1"}, {64, "sha256"}, {96, "sha384"}, {128, "sha512"}};
    const auto known = by_length.find(digest_.size());
    if (parts.size() > 2 || known == by_length.end() || (parts.size() == 2 && trim(parts[0]) != known->second) ||
        digest_.find_first_not_of("0123456789abcdef") != std::string::npos) {
        throw Error("The checksum '", text, "' is malformed. Write sha256: and 64 hexadecimal digits; md5, sha1, ",
                    "sha384 and sha512 work too.");
    }
    algorithm_ = known->second;
}

Checksum Checksum::of(const Host& host, const std::string& path) const {
    std::string printed = host.tools.check({{algorithm_ + "sum", "--", host.files.outside(path)}});
    if (printed.starts_with('\\')) printed.erase(0, 1);  // marks an escaped file name
    return Checksum(printed.substr(0, digest_.size()));
}

}  // namespace ibkit
