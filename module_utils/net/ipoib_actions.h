#pragma once

#include "net/ipoib_targets.h"
#include "net/live.h"
#include "net/record.h"

// What the steps of plan_ipoib do when they run.
namespace ibkit::net {

// One interface: how it was found, and what has to happen to it.
struct Work {
    Target target;
    LiveState found;
    std::optional<Record> record;
    Record wanted_record = {};
    Leftovers leftovers = {};
    Plan files = {};
    std::vector<const Backend*> readers = {};  // the back ends whose files change
    bool sets_dns = false;
    bool is_owed = false;  // it has to be applied although the kernel may show no difference
    bool changes_link = false;

    const std::string& name() const { return target.interface.name; }
    bool is_virtual() const { return found.link && (found.link->kind == "bond" || !found.link->parent.empty()); }
};

// The steps that change the kernel. They outlive the planner, so they carry what they need.
struct Actions {
    const Host& host;
    Links& links;
    Live live{host.files, links};

    void remove_leftovers(const Work& work) const;
    void take_down(const Work& work) const;
    void set_directly(const Work& work) const;
    void await_steady(const std::vector<Work>& works) const;
    bool daemon_waits(const Interface& interface) const;
    void configure(const Work& work) const;

  private:
    void tidy(const Work& work) const;
    bool restore_others_addresses(const Work& work) const;
    void set_through_daemon(const Work& work) const;
    void await_steady_members(const Backend& backend, const Interface& interface, const Bond& bond) const;
    bool is_in(const Bond& bond, const std::string& member) const;
    bool joins_anyway(const Interface& interface) const;
    bool has_its_members(const Interface& interface) const;
};

}  // namespace ibkit::net
