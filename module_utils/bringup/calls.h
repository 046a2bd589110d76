#pragma once

#include <map>

#include "ansible/json.h"

// How the planner has modules run. It runs none itself: Ansible is the transport.
namespace ibkit::bringup {

struct Call {
    std::string label;  // a module's name, and a further word where it runs more than once
    Json options = Json::object();
    bool dry = false;                                        // in check mode, whatever the run is
    std::map<std::string, std::string> from_variables = {};  // options that are the host's variables, by name
};

// What a module returned. An empty one stands for a module that did not run.
struct ModuleResult {
    Json json = Json::object();

    const Json& operator[](const char* key) const {
        static const Json nothing;
        return json.contains(key) ? json[key] : nothing;
    }
    bool has(const char* key) const { return !(*this)[key].is_null(); }
    bool is(const char* key) const { return (*this)[key] == true; }
    Strings texts(const char* key) const { return has(key) ? (*this)[key].get<Strings>() : Strings(); }

    bool failed() const { return is("failed"); }
    bool changed() const { return is("changed"); }
    bool connection_lost() const { return is("connection_lost"); }
    // It could not tell what it would do, for lack of something that an earlier stage may bring.
    bool lacks_prerequisite() const { return is("unknown") || has("missing_prerequisite"); }
    std::string message() const { return has("msg") ? plain_text(json["msg"]) : "a task failed"; }
};

// By label.
struct ModuleResults {
    Json json = Json::object();

    bool has(const std::string& label) const { return json.contains(label); }
    ModuleResult operator[](const std::string& label) const { return {json.value(label, Json::object())}; }
};

// Makes calls while the planner waits. Besides modules, it knows those of plugins/action/plan.py, such as `upload`.
class Caller {
  public:
    Caller() = default;
    Caller(const Caller&) = delete;
    Caller& operator=(const Caller&) = delete;
    virtual ~Caller() = default;

    ModuleResult on_controller(const Call& call) { return make(call, std::nullopt); }
    ModuleResult on_host(const std::string& host, const Call& call) { return make(call, host); }

  private:
    virtual ModuleResult make(const Call& call, const std::optional<std::string>& host) = 0;
};

}  // namespace ibkit::bringup
