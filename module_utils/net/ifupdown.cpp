#include "net/ifupdown.h"

#include <filesystem>
#include <utility>

#include "net/resolved.h"
#include "system/error.h"

namespace ibkit::net {
namespace {
constexpr const char* kMainFile = "/etc/network/interfaces";

std::string path_of(const std::string& interface) { return cat(kMainFile, ".d/", interface, ".cfg"); }

struct Stanza {
    std::string name, family, method;
    std::map<std::string, std::string> options;
};

std::vector<Stanza> stanzas_in(const Files& files, const std::string& path) {
    std::vector<Stanza> stanzas;
    for (const auto& line : lines(files.attribute(path).value_or(""))) {
        Strings parts = words(line);
        if (parts.size() < 2 || parts[0].starts_with('#')) continue;
        if (parts[0] == "iface") {
            parts.resize(4);
            stanzas.push_back({parts[1], parts[2], parts[3], {}});
        } else if (!stanzas.empty()) {
            std::replace(parts[0].begin(), parts[0].end(), '_', '-');
            stanzas.back().options[parts[0]] = join({parts.begin() + 1, parts.end()}, " ");
        }
    }
    return stanzas;
}

// The patterns of the files that `path` brings in. source-directory takes only names without a dot.
Strings sources_of(const Files& files, const std::string& path, bool with_folders) {
    Strings patterns;
    for (const auto& line : lines(files.attribute(path).value_or(""))) {
        const Strings parts = words(line);
        for (size_t index = 1; index < parts.size(); ++index) {
            const std::string where = (std::filesystem::path(parent_of(path)) / parts[index]).lexically_normal();
            if (parts[0] == "source") patterns.push_back(where);
            if (!has_item({"source-directory", "source-dir"}, parts[0]) || !with_folders) continue;
            for (const auto& name : files.list(where)) {
                if (is_plain_word(name, "_-")) patterns.push_back(std::filesystem::path(where) / name);
            }
        }
    }
    return patterns;
}

Strings files_in_force(const Files& files) {
    Strings paths{kMainFile};
    for (size_t next = 0; next < paths.size() && next < 4096; ++next) {
        for (const auto& pattern : sources_of(files, paths[next], true)) {
            for (const auto& name : files.list(parent_of(pattern))) {
                if (matches_pattern(name_of(pattern), name)) add_once(paths, cat(parent_of(pattern), "/", name));
            }
        }
    }
    return paths;
}

// ifupdown has no word for the mode, and none for a bond unless ifenslave is installed. Names are plain words, so
// they are safe in these commands.
std::string link_lines(const Interface& interface) {
    const std::string& name = interface.name;
    std::string text;
    const auto before = [&](const std::string& command) { text += cat("    pre-up ", command, "\n"); };
    if (interface.partition) before(cat("ip link set ", interface.partition->parent, " up"));
    if (interface.sets_mode()) {
        // Connected mode that was only found is not worth losing the address for.
        before(cat("echo ", rdma::name_of(interface.mode), " > /sys/class/net/", name, "/mode",
                   interface.mode_is_requested ? "" : " || true"));
    }
    if (const auto& bond = interface.bond) {
        // Whichever comes first makes the bond. So may the driver, in another mode.
        before(cat("ip link add ", bond->name, " type bond mode active-backup 2>/dev/null || grep -q active-backup ",
                   "/sys/class/net/", bond->name, "/bonding/mode || ip link set ", bond->name,
                   " type bond mode active-backup"));
        if (interface.master()) {
            before(cat("test -e /sys/class/net/", name, "/master || { ip link set ", bond->name, " mtu ",
                       interface.mtu.value_or(0), " && ip link set ", name, " down && ip link set ", name, " master ",
                       bond->name, "; }"));
        } else {
            for (const auto& [option, value] : bond->options()) {
                if (option != "mode") before(cat("echo ", value, " > /sys/class/net/", name, "/bonding/", option));
            }
            if (!bond->primary.empty())
                before(cat("echo ", bond->primary, " > /sys/class/net/", name, "/bonding/primary"));
        }
    }
    if (interface.mtu) text += cat("    mtu ", *interface.mtu, "\n");
    if (const Bond* master = interface.master()) text += cat("    post-up ifup ", master->name, "\n");
    return text;
}

std::string routing_lines(const Interface& interface) {
    std::string text;
    for (const auto& route : interface.routes) {
        text += cat("    post-up ip ", route.to.ip.is_v6 ? "-6 " : "", "route append ", route, " dev ", interface.name,
                    "\n");
    }
    for (const auto& rule : interface.rules()) {
        const std::string command = rule.from.is_v6 ? "ip -6 rule" : "ip rule";
        const std::string remove = cat(command, " del ", rule, " 2>/dev/null || true");
        text += cat("    post-up ", remove, "; ", command, " add ", rule, "\n    pre-down ", remove, "\n");
    }
    return text;
}

// Debian 12's hook for systemd-resolved drops dns-nameservers. At boot, ifup may run before D-Bus does.
std::string dns_line(const Interface& interface, bool for_resolved) {
    if (interface.dns.empty()) return "";
    if (!for_resolved) return cat("    dns-nameservers ", join(texts_of(interface.dns), " "), "\n");
    return cat("    post-up systemd-run --quiet --no-block --property=After=systemd-resolved.service ",
               join(resolvectl_dns(interface.name, interface.dns), " "), " || true\n");
}

std::string stanzas_of(const Interface& interface, bool for_resolved) {
    const std::string& name = interface.name;
    // An interface may appear only after the networking service has run. A bond loses its routes and IPv6 addresses
    // when the first member makes it an InfiniBand link, so its members bring it up.
    std::string text =
        interface.as_bond() ? "# Its members bring it up.\n" : cat("auto ", name, "\nallow-hotplug ", name, "\n");
    std::string first = link_lines(interface) + dns_line(interface, for_resolved);
    if (interface.addresses_of(false).empty()) text += cat("iface ", name, " inet manual\n", std::exchange(first, ""));
    for (const auto& address : interface.addresses_of(false)) {
        text += cat("iface ", name, " inet static\n    address ", address, "\n", std::exchange(first, ""));
    }
    for (const auto& address : interface.addresses_of(true)) {
        // Without carrier, ifup would wait for the search for duplicates, and then fail.
        text += cat("iface ", name, " inet6 static\n    address ", address, "\n    dad-attempts 0\n");
    }
    return text + routing_lines(interface);
}

class Ifupdown final : public Backend {
  public:
    using Backend::Backend;

    std::string name() const override { return "ifupdown"; }
    Strings paths(const std::string& interface) const override { return {path_of(interface)}; }

    FileSet render(const Interface& interface) const override {
        if (!interface.dns.empty() && !has_resolved(files()) && !host().tools.has("resolvconf")) {
            throw MissingPrerequisite(interface.name,
                                      " has DNS servers, which ifupdown can set only through resolvconf or ",
                                      "systemd-resolved. Install one, or leave dns out.");
        }
        FileSet set{{path_of(interface.name), cat(kManagedHeader, stanzas_of(interface, has_resolved(files())))}};
        add_udev_rules(set, interface, false);  // ifup makes a child too, but only if the parent is there by then
        return set;
    }

    Addresses stored_addresses(const std::string& interface) const override {
        Addresses addresses;
        for (auto& stanza : stanzas_in(files(), path_of(interface))) {
            const auto address = Address::from_fields(stanza.options["address"], stanza.options["netmask"]);
            if (address && stanza.name == interface) addresses.push_back(*address);
        }
        return addresses;
    }

    std::vector<Claim> claims(const std::string& interface) const override {
        std::vector<Claim> claims;
        if (!has_ifupdown(host())) return claims;
        for (const auto& path : files_in_force(files())) {
            if (is_ours(files(), path)) continue;
            for (auto& stanza : stanzas_in(files(), path)) {
                auto& options = stanza.options;
                const Strings ports =
                    words(cat(options["bond-slaves"], " ", options["slaves"], " ", options["bridge-ports"]));
                // ifupdown adds up an interface's stanzas.
                const bool only_adds = (stanza.method == "manual" || stanza.family == "inet6") &&
                                       options["bond-master"].empty() && ports.empty();
                if (stanza.name == interface || has_item(ports, interface)) claims.push_back({path, only_adds});
            }
        }
        return claims;
    }

    void check_main_file(const std::string& interface) const override {
        for (const auto& stanza : stanzas_in(files(), path_of(interface))) {
            if (stanza.name == interface) continue;
            throw Error(path_of(interface), " is the file for ", interface, ", but also configures ", stanza.name,
                        ". Move that stanza to a file of its own.");
        }
    }

    std::optional<std::string> shared_file() const override { return kMainFile; }

    // Each step reads the file again: another interface's step may have changed it by then.
    void plan_shared_file(Plan& plan, const std::string& interface, bool present) const override {
        const std::string path = path_of(interface);
        const std::string line = cat("source ", path, "\n");
        const Files& all = files();
        const Strings patterns = sources_of(all, kMainFile, false);
        const auto brings_it = [&](const std::string& pattern) { return matches_pattern(pattern, path); };
        if (present && std::none_of(patterns.begin(), patterns.end(), brings_it)) {
            plan.add({cat("source ", path), kMainFile, "", line,
                      [&all, line] { all.replace(kMainFile, line + all.read(kMainFile).value_or("")); }});
        }
        if (!present && contains("\n" + all.read(kMainFile).value_or(""), "\n" + line)) {
            plan.add({cat("stop sourcing ", path), kMainFile, line, "", [&all, line] {
                          std::string text = all.read(kMainFile).value_or("");
                          all.replace(kMainFile, text.erase(("\n" + text).find("\n" + line), line.size()));
                      }});
        }
    }

    void add_warnings(Plan& plan, const Interface& interface) const override {
        if (host().tools.has("ifup")) return;
        plan.warnings.push_back(
            cat("ifupdown is not installed, so nothing will configure ", interface.name, " at boot."));
    }

    // ifup records the interface as up, which a later ifdown or a restart of networking relies on. It fails on an
    // address that is there already, and does nothing for an interface that it has recorded. For a partition, it first
    // brings up the parent.
    bool activate(const Interface& interface, Links& links, bool /*gently*/) const override {
        const auto has_its_address = [&](const std::string& name) {
            const Addresses live = links.find(name).value_or(Link()).addresses;
            return std::ranges::any_of(stored_addresses(name),
                                       [&](const Address& each) { return has_item(live, each); });
        };
        const Bond* master = interface.master();
        if (!host().tools.has("ifup") || has_its_address(master ? master->name : interface.name)) return true;
        if (const auto& partition = interface.partition; partition && has_its_address(partition->parent)) {
            if (!host().tools.run({{"ifquery", "--state", partition->parent}}).ok()) return true;
        }
        host().tools.check({{"ifup", interface.name}});
        return true;
    }

    void deactivate(const std::string& interface) const override {
        // udev starts an ifup of its own for a new interface, which could otherwise make it again once it is gone.
        if (host().tools.has("udevadm") && host().tools.has("systemctl")) {
            host().tools.run({{"udevadm", "settle", "--timeout=20"}});
            host().tools.run({{"systemctl", "stop", cat("ifup@", interface, ".service")}});
        }
        if (host().tools.has("ifdown")) host().tools.run({{"ifdown", "--ignore-errors", interface}});
    }

    void set_dns(const std::string& interface, const std::vector<Ip>& servers) const override {
        if (has_resolved(files())) {
            host().tools.check({resolvectl_dns(interface, servers)});
            return;
        }
        if (!host().tools.has("resolvconf")) return;
        // Under the name that resolvconf's own hook uses.
        Command command{{"resolvconf", servers.empty() ? "-d" : "-a", interface + ".inet"}};
        for (const auto& server : servers) command.input += cat("nameserver ", server, "\n");
        if (servers.empty()) {
            host().tools.run(command);  // it fails if it has none
        } else {
            host().tools.check(command);
        }
    }
};

}  // namespace

bool has_ifupdown(const Host& host) { return host.files.exists(kMainFile) && host.tools.has("ifup"); }

std::unique_ptr<Backend> ifupdown_backend(const Host& host) { return std::make_unique<Ifupdown>(host); }

}  // namespace ibkit::net
