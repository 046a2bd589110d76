#pragma once

#include "system/plan.h"

namespace ibkit::packages {

// A URL, taken apart so that its login can go into a file that only root reads.
class UrlLogin {
  public:
    // Throws if the user or the password has a blank or a control character, which neither manager's file can hold.
    explicit UrlLogin(const std::string& url);

    bool has_login() const { return !login_.empty(); }
    const std::string& plain_url() const { return plain_url_; }
    // These two are without the URL's %XX escapes.
    const std::string& user() const { return user_; }
    const std::string& password() const { return password_; }
    // Another URL of the same server, with this login.
    std::string added_to(const std::string& url) const;
    // The plain URL, for a file or a log that every user can read. Throws if it has a query, which may be a token.
    const std::string& public_url() const;

  private:
    std::string login_, plain_url_, user_, password_;
};

// Hides the logins in the diff of the plan's last step.
void hide_logins(Plan& plan);

}  // namespace ibkit::packages
