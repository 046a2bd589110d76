#pragma once

#include <functional>

#include "system/error.h"
#include "system/host.h"

// The JSON API of MLNX-OS, through the host's curl. Passwords, commands and the cookie go on its standard input.
namespace ibkit::firmware::mlnxos {

struct Access {
    std::string username;
    std::string password;
    int port = 443;
    bool validate_certs = true;
    std::optional<std::string> ca_path = {};
    std::chrono::seconds timeout{1800};  // for each slow step
};

// The request went out, so the switch may have acted on it.
class NoAnswer : public Error {
  public:
    using Error::Error;
};

// The switch answered that a command failed.
class Refusal : public Error {
  public:
    Refusal(const std::string& message, size_t position) : Error(message), position(position) {}
    size_t position;  // among the commands that were sent together
};

// One login. Errors are sentences that go on after the switch's name.
class Session {
  public:
    Session(const Host& host, const Access& access, std::string name);
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session();

    // The answer, in lines as the switch's console would show them.
    Strings run(const std::string& command);
    // For what takes longer than the switch lets a request wait. The commands share one mode, as on a console.
    void run_job(const Strings& commands);

  private:
    void log_in();
    std::string request(const std::string& query, const std::string& body);
    std::string request_logged_in(const std::string& query, const std::string& body);
    [[noreturn]] void explain(const Output& curl) const;

    const Host& host_;
    const Access& access_;
    std::string name_;
    std::string cookie_;
};

// The `data` of an answer, given as JSON text, in the console's lines. Its nesting differs by release and command.
Strings console_lines(std::string_view data);
// What follows "LABEL:" in the first line that has it.
std::optional<std::string> labelled(const Strings& console, std::string_view label);
// One line of curl's configuration.
std::string curl_setting(std::string_view name, std::string_view value);

// Asks often at first and then every few seconds, until the answer is yes or the time is up.
bool poll_switch(std::chrono::seconds limit, const std::function<bool()>& condition);

}  // namespace ibkit::firmware::mlnxos
