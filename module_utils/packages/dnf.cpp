#include "packages/dnf.h"

#include "system/error.h"
#include "system/job.h"

namespace ibkit::packages {
namespace {
using std::chrono::minutes;

class Dnf final : public PackageManager {
  public:
    Dnf(const Host& host, bool private_index) : host_(host), private_index_(private_index) {}

    std::optional<std::string> installed_version(const std::string& name) override {
        if (!installed_.contains(name)) installed_[name] = ask_rpm(name);
        return installed_[name];
    }

    Strings available_versions(const std::string& name) override {
        refresh();
        return words(host_.tools.check(
            {command({"--quiet", "repoquery", "--queryformat", "%{version}-%{release}\n", name}), minutes(10)}));
    }

    Transaction resolve(const std::vector<PackageRequest>& requests) override {
        refresh();
        // With kernels out of its sight, the solver picks what fits the installed ones.
        Strings arguments{"install", "--best", "--setopt=install_weak_deps=False",
                          "--exclude=kernel,kernel-core,kernel-uek,kernel-uek-core,kernel-64k,kernel-64k-core",
                          "--assumeno"};
        const size_t answer = arguments.size() - 1;
        for (const auto& request : requests)
            arguments.push_back(request.name + (request.version ? "-" + *request.version : ""));
        const Output output = host_.tools.run({command(arguments), minutes(10)});
        if (!output.ok() && !contains(output.out, "Transaction Summary")) {
            throw Error("dnf cannot install the packages (", output.error_summary(),
                        "). Packages that need a newer kernel, ", "or that dnf.conf excludes, cannot be installed.");
        }
        arguments[answer] = "--assumeyes";
        Transaction transaction{parse_dnf_transaction(output.out),
                                {command(arguments), minutes(120), "", {kNoFirmwareUpdate}}};
        if (!output.ok() && transaction.changes.empty()) {
            throw Error("Cannot read the list of what dnf would install (", output.error_summary(), ").");
        }
        return transaction;
    }

    void apply(const Transaction& transaction) override {
        refuse_read_only_system(host_.files);
        forget_installed();
        const Output output = run_detached(host_, "packages", transaction.command);
        if (!output.ok()) throw Error("dnf failed to install the packages (", output.error_summary(), ").");
    }

    void forget_installed() override { installed_.clear(); }

    std::optional<std::string> stale_index() const override { return stale_index_; }

  private:
    std::optional<std::string> ask_rpm(const std::string& name) const {
        for (const Strings& what : {Strings{"--", name}, Strings{"--whatprovides", "--", name}}) {
            Strings argv{"rpm", "--query", "--queryformat", "%{VERSION}-%{RELEASE}\n"};
            argv.insert(argv.end(), what.begin(), what.end());
            const Output output = host_.tools.run({argv});
            if (output.ok() && !words(output.out).empty()) return words(output.out).back();
        }
        return std::nullopt;
    }

    Strings command(const Strings& arguments) const {
        Strings argv = private_index_ ? dnf_with_private_index(host_, host_.cache_folder + "/dnf") : Strings{"dnf"};
        argv.insert(argv.end(), arguments.begin(), arguments.end());
        return argv;
    }

    void refresh() {
        if (refreshed_) return;
        const Output output = host_.tools.run({command({"makecache", "--refresh", "--assumeyes"}), minutes(20)});
        if (!output.ok()) {
            throw MissingPrerequisite("Cannot refresh the package index (", output.error_summary(),
                                      "). Correct or disable that repository.");
        }
        // With skip_if_unavailable, dnf goes on without a repository that it cannot read.
        for (const auto& line : lines(cat(output.out, "\n", output.err))) {
            if (line.starts_with("Ignoring repositories:")) stale_index_ = cat("dnf says '", line, "'. Check the URL.");
        }
        refreshed_ = true;
    }

    const Host& host_;
    bool private_index_;
    bool refreshed_ = false;
    std::optional<std::string> stale_index_;
    std::map<std::string, std::optional<std::string>> installed_;
};

}  // namespace

std::unique_ptr<PackageManager> open_dnf(const Host& host, bool private_index) {
    return std::make_unique<Dnf>(host, private_index);
}

Strings dnf_with_private_index(const Host& host, const std::string& folder) {
    Strings argv{"dnf"};
    for (const char* setting : {"cachedir", "logdir", "persistdir"}) {
        host.files.make_folder(cat(folder, "/", setting));
        argv.push_back(cat("--setopt=", setting, "=", host.files.outside(folder), "/", setting));
    }
    return argv;
}

std::vector<PackageChange> parse_dnf_transaction(const std::string& output) {
    constexpr size_t kColumns = 6;  // name, architecture, version, repository, size, unit; a long row wraps
    std::vector<PackageChange> changes;
    std::string heading;
    Strings row;
    for (const auto& line : lines(output)) {
        if (!line.starts_with(' ')) {
            heading = line.ends_with(':') ? words(line)[0] : "";
            row.clear();
            continue;
        }
        const bool removes = heading.starts_with("Removing");
        const bool adds = heading.starts_with("Install") || heading.starts_with("Upgrad") ||
                          heading.starts_with("Downgrad") || heading.starts_with("Reinstall");
        if ((!removes && !adds) || trim(line).starts_with("replacing ")) continue;
        for (const auto& word : words(line)) row.push_back(word);
        if (row.size() < kColumns - 1) continue;  // a size in bytes has no unit
        changes.push_back({row[0], removes ? "" : row[2]});
        row.clear();
    }
    return changes;
}

}  // namespace ibkit::packages
