#include "firmware/mlnxos_api.h"

#include <algorithm>
#include <thread>

#include "ansible/json.h"
#include "ansible/redaction.h"

namespace ibkit::firmware::mlnxos {
namespace {

constexpr std::string_view kCookieJarHeading = "# Netscape HTTP Cookie File";
constexpr int kRequestSeconds = 90;

enum CurlStatus : uint8_t {
    kUnknownHost = 6,
    kCannotConnect = 7,
    kHandshakeFailed = 35,
    kWrongCertificateName = 51,
    kUntrustedCertificate = 60,
    kUnreadableCaFile = 77,
};

void add_console_lines(Strings& console, const Json& data) {
    if (data.is_string()) {
        for (const auto& line : lines(data.get<std::string>())) console.push_back(trim(line));
    } else if (data.is_array()) {
        for (const Json& item : data) add_console_lines(console, item);
    } else if (data.is_object()) {
        if (data.contains("header")) add_console_lines(console, data["header"]);
        for (const auto& [key, value] : data.items()) {
            if (key == "header") continue;
            if (value.is_primitive()) {
                console.push_back(cat(key, ": ", plain_text(value)));
                continue;
            }
            if (key != "Lines") console.push_back(cat(key, ":"));
            add_console_lines(console, value);
        }
    }
}

Json parse_answer(const std::string& body) { return object_in(body, "The switch's answer"); }

std::string answer_field(const Json& answer, const char* name) {
    if (!answer.is_object() || !answer.contains(name) || answer[name].is_null()) return "";
    return trim(plain_text(answer[name]));
}

// One for each command, whether or not the switch wrapped them in a list.
Json command_results(const Json& answer) {
    const bool wrapped = answer.contains("results") && answer["results"].is_array() && !answer["results"].empty();
    return wrapped ? answer["results"] : Json::array({answer});
}

bool has_outcome(const Json& result, std::string_view status) {
    return lower(answer_field(result, "status")) == status;
}

std::string switch_words(const Json& result) {
    std::string said = redact(join(words(answer_field(result, "status_message")), " ")).substr(0, 300);
    if (said.starts_with("% ")) said.erase(0, 2);
    said = without_trailing(said, ".");
    return said.empty() ? "it gave no reason" : said;
}

}  // namespace

Strings console_lines(std::string_view data) {
    Strings console;
    add_console_lines(console, parse_json(data, "The switch's answer"));
    return console;
}

std::optional<std::string> labelled(const Strings& console, std::string_view label) {
    for (const auto& line : console) {
        const auto colon = line.find(':');
        if (colon != std::string::npos && lower(trim(line.substr(0, colon))) == lower(label)) {
            return trim(line.substr(colon + 1));
        }
    }
    return std::nullopt;
}

std::string curl_setting(std::string_view name, std::string_view value) {
    std::string line = cat(name, " = \"");
    for (const char letter : value) {
        if (letter == '"' || letter == '\\') line += '\\';
        line += letter;
    }
    return line + "\"\n";
}

bool poll_switch(std::chrono::seconds limit, const std::function<bool()>& condition) {
    const auto start = std::chrono::steady_clock::now();
    while (!condition()) {
        const auto spent =
            std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
        if (spent >= limit) return false;
        std::this_thread::sleep_for(
            std::clamp<decltype(spent / 2)>(spent / 2, std::chrono::milliseconds(200), std::chrono::seconds(5)));
    }
    return true;
}

Session::Session(const Host& host, const Access& access, std::string name)
    : host_(host), access_(access), name_(std::move(name)) {
    log_in();
}

Session::~Session() {
    try {
        if (!cookie_.empty()) request("script=rh&template=logout&action=logout", "");
    } catch (const std::exception&) {
        return;  // the switch ends an idle session by itself
    }
}

void Session::log_in() {
    cookie_.clear();
    const Json answer =
        parse_answer(request("script=rh&template=json-request&action=json-login",
                             to_text({{"username", access_.username}, {"password", access_.password}})));
    if (has_outcome(answer, "ok")) return;
    if (has_outcome(answer, "error")) {
        throw Error("refused the login of ", access_.username, ": ", switch_words(answer),
                    ". Correct the user name or the password.");
    }
    throw Error("answers, but not as the JSON API of MLNX-OS does. Check that it is a switch with MLNX-OS, that ",
                "`json-gw enable` is set, and that its first passwords have been chosen.");
}

std::string Session::request(const std::string& query, const std::string& body) {
    std::string settings = curl_setting("url", cat("https://", name_, ":", access_.port, "/admin/launch?", query));
    if (!cookie_.empty()) settings += curl_setting("cookie", cookie_);
    if (!body.empty()) {
        settings += curl_setting("header", "Content-Type: application/json") + curl_setting("data-binary", body);
    }
    if (!access_.validate_certs) settings += "insecure\n";
    if (access_.ca_path) settings += curl_setting("cacert", host_.files.outside(*access_.ca_path));
    // -q: a .curlrc could turn verification off, or trace the password into a file.
    const Output curl = host_.tools.run({.argv = {"curl",
                                                  "-q",
                                                  "--silent",
                                                  "--show-error",
                                                  "--globoff",
                                                  "--noproxy",
                                                  "*",
                                                  "--location",
                                                  "--max-redirs",
                                                  "5",
                                                  "--proto-redir",
                                                  "=https",
                                                  "--connect-timeout",
                                                  "20",
                                                  "--max-time",
                                                  cat(kRequestSeconds),
                                                  "--cookie-jar",
                                                  "-",
                                                  "--config",
                                                  "-"},
                                         .input = settings});
    if (!curl.ok()) {
        cookie_.clear();
        explain(curl);
    }

    const size_t jar = std::min(curl.out.rfind(kCookieJarHeading), curl.out.size());
    Strings cookies;
    for (const auto& line : lines(curl.out.substr(jar))) {
        const Strings fields = split(line, '\t');
        if (fields.size() == 7) cookies.push_back(cat(fields[5], "=", fields[6]));
    }
    if (!cookies.empty()) cookie_ = join(cookies, "; ");
    return curl.out.substr(0, jar);
}

void Session::explain(const Output& curl) const {
    // Not curl's output, which has the cookie.
    const std::string why = trim(curl.err.substr(0, curl.err.find('\n')));
    if (curl.status == kUntrustedCertificate || curl.status == kWrongCertificateName) {
        throw Error("has a certificate that cannot be verified (", why, "). To trust a self-signed one, save it with ",
                    "`openssl s_client -connect ", name_, ":", access_.port,
                    " </dev/null | openssl x509 >>switches.pem`",
                    " and name that file in ca_path (in a bring-up: infiniband_mlnxos_ca_file). The certificate must ",
                    "bear the name ", name_, ". To do without verification, set validate_certs ",
                    "(infiniband_mlnxos_validate_certs) to false.");
    }
    if (curl.status == kUnreadableCaFile) {
        throw Error("cannot be verified, as ", access_.ca_path.value_or("this host's list of authorities"),
                    " holds no certificates in PEM format (", why, "). Save it again.");
    }
    const std::string message = cat("cannot be reached (", why, "). Check its name, the management network, and that ",
                                    "`web https enable` is set.");
    const bool unsent = curl.status == kUnknownHost || curl.status == kCannotConnect || curl.status == kHandshakeFailed;
    if (unsent) throw Error(message);
    throw NoAnswer(message);
}

// A login that has expired gets the login page, and its command is not run.
std::string Session::request_logged_in(const std::string& query, const std::string& body) {
    if (!cookie_.empty()) {
        std::string answer = request(query, body);
        if (!parse_answer(answer).empty()) return answer;
        if (!contains(lower(answer), "login")) throw NoAnswer("gave an answer that is not JSON. Run the task again.");
    }
    log_in();
    return request(query, body);
}

Strings Session::run(const std::string& command) {
    const Json result = command_results(parse_answer(request_logged_in("script=json", to_text({{"cmd", command}}))))[0];
    if (!has_outcome(result, "ok")) throw Refusal(cat("refused `", command, "`: ", switch_words(result), "."), 0);
    Strings console;
    add_console_lines(console, result.value("data", Json()));
    return console;
}

void Session::run_job(const Strings& commands) {
    Json body{{"execution_type", "async"}};
    if (commands.size() == 1) {
        body["cmd"] = commands[0];
    } else {
        body["commands"] = commands;
    }
    const Json started = parse_answer(request_logged_in("script=json", to_text(body)));
    const std::string job = answer_field(started, "job_id");
    if (!is_plain_word(job)) throw Refusal(switch_words(command_results(started)[0]), 0);

    std::string silence;
    const bool ended = poll_switch(access_.timeout, [&] {
        Json results;
        try {
            results = command_results(parse_answer(request_logged_in(cat("script=json&job_id=", job), "")));
            silence.clear();
        } catch (const Error& error) {
            silence = cat(" It now ", error.what());  // a busy switch may miss a request
            return false;
        }
        for (size_t position = 0; position < results.size(); ++position) {
            if (has_outcome(results[position], "error")) throw Refusal(switch_words(results[position]), position);
            if (!has_outcome(results[position], "ok")) return false;
        }
        return results.size() >= commands.size();
    });
    if (!ended) {
        throw Error("has not finished its job ", job, " after ", access_.timeout.count(), " s.", silence,
                    " Look at the switch, or raise timeout.");
    }
}

}  // namespace ibkit::firmware::mlnxos
