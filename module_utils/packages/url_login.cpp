#include "packages/url_login.h"

#include <algorithm>

#include "system/error.h"

namespace ibkit::packages {
namespace {

std::string unescaped(std::string_view text) {
    std::string plain;
    for (size_t at = 0; at < text.size(); ++at) {
        const bool is_escape = text[at] == '%' && at + 2 < text.size();
        const auto byte = is_escape ? parse_integer<unsigned char>(text.substr(at + 1, 2), 16) : std::nullopt;
        plain += byte ? static_cast<char>(*byte) : text[at];
        if (byte) at += 2;
    }
    return plain;
}

}  // namespace

UrlLogin::UrlLogin(const std::string& url) : plain_url_(url) {
    if (!contains(url, "://")) return;
    const size_t start = url.find("://") + 3;
    const size_t length = url.substr(start, url.find('/', start) - start).rfind('@');
    if (length == std::string::npos) return;
    login_ = url.substr(start, length);
    plain_url_.erase(start, length + 1);
    const size_t colon = login_.find(':');
    user_ = unescaped(login_.substr(0, colon));
    if (colon != std::string::npos) password_ = unescaped(login_.substr(colon + 1));
    if (std::ranges::any_of(user_ + password_, [](unsigned char letter) { return letter <= ' '; })) {
        throw Error("The login for ", plain_url_,
                    " has a blank or a control character, so it cannot be stored for the ",
                    "package manager. Choose another password.");
    }
}

std::string UrlLogin::added_to(const std::string& url) const {
    const Strings ours = split(plain_url_, '/');
    const bool is_same_server = ours.size() > 2 && url.starts_with(cat(ours[0], "//", ours[2], "/"));
    return has_login() && is_same_server ? replaced(url, "://", cat("://", login_, "@")) : url;
}

const std::string& UrlLogin::public_url() const {
    if (!contains(plain_url_, "?")) return plain_url_;
    throw Error("The repository's URL ", plain_url_, " has a query, which the package manager would store where every ",
                "user can read it. Give a token as a login instead: USER:TOKEN@ in front of the server's name.");
}

void hide_logins(Plan& plan) {
    for (std::string* text : {&plan.steps.back().before, &plan.steps.back().after}) {
        std::string shown;
        for (const auto& line : lines(*text)) {
            const Strings parts = words(replaced(line, "=", " "));
            const bool is_secret =
                !parts.empty() && has_item({"login", "username", "password", "proxy_password"}, parts[0]);
            shown += (is_secret ? parts[0] + " ********" : line) + "\n";
        }
        *text = shown;
    }
}

}  // namespace ibkit::packages
