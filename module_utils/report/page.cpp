#include "report/page.h"

#include <boost/beast/core/detail/base64.hpp>
#include <boost/beast/zlib/deflate_stream.hpp>

#include "report/wording.h"
#include "system/error.h"

namespace ibkit::report {
namespace {

// Smaller data stays text, which grep and mail filters can read.
constexpr size_t kMostPlainBytes = 4'000'000;

// As a JSON string: raw deflate, in base64.
std::string packed(const std::string& text) {
    namespace zlib = boost::beast::zlib;
    namespace base64 = boost::beast::detail::base64;
    zlib::deflate_stream stream;
    zlib::z_params buffers{};
    buffers.next_in = text.data();
    buffers.avail_in = text.size();
    std::string bytes;
    for (boost::beast::error_code outcome; outcome != zlib::error::end_of_stream;) {
        if (outcome) throw Error("The page's data cannot be compressed: ", outcome.message());
        bytes.resize(buffers.total_out + kMostPlainBytes);
        buffers.next_out = &bytes[buffers.total_out];
        buffers.avail_out = kMostPlainBytes;
        stream.write(buffers, zlib::Flush::finish, outcome);
    }
    std::string letters(base64::encoded_size(buffers.total_out), '\0');
    letters.resize(base64::encode(letters.data(), bytes.data(), buffers.total_out));
    return cat("\"", letters, "\"");
}

}  // namespace

std::string render_page(std::string_view page_template, const std::string& report, const Strings& summary) {
    // Without any "<", nothing in the data can end its script element or start a comment.
    const std::string data = report.size() > kMostPlainBytes ? packed(report) : join(split(report, '<'), R"(\u003c)");
    Strings lines;
    for (const auto& line : summary) lines.push_back(escape_markup(line));
    // The later mark goes first, so that no mark is looked for in what was put in.
    return replaced(replaced(std::string(page_template), "@REPORT@", data), "@SUMMARY@", join(lines, "\n"));
}

}  // namespace ibkit::report
