#include "packages/apt.h"
#include "packages/repository.h"
#include "packages/url_login.h"

namespace ibkit::packages {
namespace {
constexpr const char* kSourceFile = "/etc/apt/sources.list.d/infiniband.list";
constexpr const char* kKeyring = "/etc/apt/keyrings/infiniband.gpg";
constexpr const char* kPinFile = "/etc/apt/preferences.d/priority-infiniband";
constexpr const char* kLoginFile = "/etc/apt/auth.conf.d/ibkit-infiniband.conf";
constexpr const char* kOldKeyring = "/etc/apt/trusted.gpg.d/infiniband.gpg";  // trusted for every repository

// One line of sources.list: TYPE [OPTIONS] URL SUITE COMPONENT...
struct SourceLine {
    std::string type = "deb";
    Strings options;
    std::optional<std::string> signed_by;
    Strings location;

    std::string render(const std::string& keyring) const {
        Strings all = options;
        all.push_back("signed-by=" + keyring);
        Strings place = location;
        place[0] = UrlLogin(place[0]).public_url();
        return cat(type, " [", join(all, " "), "] ", join(place, " "), "\n");
    }

    // An entry of auth.conf, if the URL has a login.
    std::string render_login() const {
        const UrlLogin url(location[0]);
        if (!url.has_login()) return "";
        // Without a scheme it is for https, and then old releases of apt understand it too.
        std::string machine = url.plain_url().starts_with("https://") ? url.plain_url().substr(8) : url.plain_url();
        // apt compares the path's start, after it has escaped some letters and replaced $(ARCH).
        const size_t path = machine.find('/', contains(machine, "://") ? machine.find("://") + 3 : 0);
        machine = machine.substr(0, machine.find_first_of("%+~$", path));
        return cat("machine ", machine, "\n", url.user().empty() ? "" : cat("login ", url.user(), "\n"),
                   url.password().empty() ? "" : cat("password ", url.password(), "\n"));
    }
};

SourceLine parse_source_line(const std::string& text) {
    SourceLine line;
    std::string rest = trim(text.substr(0, text.find(" #")));
    if (const std::string first = words(rest).at(0); first == "deb" || first == "deb-src") {
        line.type = first;
        rest = trim(rest.substr(first.size()));
    }
    if (const auto close = rest.find(']'); rest.starts_with('[') && close != std::string::npos) {
        for (const auto& option : words(rest.substr(1, close - 1))) {
            const std::string key = lower(split(option, '=')[0]);
            if (key == "trusted" || key.starts_with("allow-")) {
                throw Error("The repository line has ", option, ", which turns signature checks off. Remove it, and ",
                            "name the signing key in gpg_keys (infiniband_gpg_key in the role).");
            }
            if (key == "signed-by") {
                line.signed_by = split(option, '=').back();
            } else {
                line.options.push_back(option);
            }
        }
        rest.erase(0, close + 1);
    }
    line.location = words(rest);
    if (line.location.empty() || !contains(line.location[0], ":/") || line.location[0].starts_with('[')) {
        throw Error("url is '", text, "', but must be a URL or a line such as 'deb https://HOST/PATH ./'.");
    }
    if (line.location.size() == 1) line.location.emplace_back("./");  // NVIDIA's repositories are flat
    return line;
}

class AptRepository final : public Repository {
  public:
    AptRepository(const Host& host, const std::string& url, const RepositorySettings& settings)
        : host_(host), priority_(settings.priority), pin_(settings.pin) {
        for (const auto& line : lines(url)) {
            if (!trim(line).empty() && !trim(line).starts_with('#')) lines_.push_back(parse_source_line(line));
        }
        if (lines_.empty()) throw Error("url holds only comments. Give the repository's URL or its apt line.");
        // apt ignores any other kind of pin for all packages.
        const Strings pin = words(lower(pin_));
        if (lines(pin_).size() != 1 || (priority_ && (pin.empty() || !has_item({"release", "origin"}, pin[0])))) {
            throw Error("pin is '", pin_, "', but must be one line that starts with release or origin, such as ",
                        "'release o=MLNX_OFED'.");
        }
    }

    std::string url() const override { return lines_[0].location[0]; }
    bool brings_own_keys() const override { return lines_[0].signed_by.has_value(); }

    void plan_files(Plan& plan, const Strings& keys) const override {
        // In this order, apt can verify the repository wherever a run is killed.
        if (!keys.empty()) plan.write_file(host_.files, kKeyring, join(keys, ""), 0644);
        if (priority_) {
            plan.write_file(host_.files, kPinFile,
                            cat(kManagedHeader, "Package: *\nPin: ", pin_, "\nPin-Priority: ", *priority_, "\n"));
        } else {
            plan.remove_file(host_.files, kPinFile);
        }
        const std::string keyring = keyring_for(keys, kKeyring);
        if (!logins().empty() && plan.write_file(host_.files, kLoginFile, cat(kManagedHeader, logins()), 0600))
            hide_logins(plan);
        plan.write_file(host_.files, kSourceFile, render(keyring));
        if (logins().empty() && plan.remove_file(host_.files, kLoginFile)) hide_logins(plan);
        if (keyring != kOldKeyring) plan.remove_file(host_.files, kOldKeyring);
    }

    void plan_removal(Plan& plan) const override {
        for (const char* path : {kSourceFile, kPinFile, kKeyring, kOldKeyring}) plan.remove_file(host_.files, path);
        if (plan.remove_file(host_.files, kLoginFile)) hide_logins(plan);
    }

    std::optional<ProbeFault> probe(const Strings& keys, const std::string& scratch) const override {
        const Files& files = host_.files;
        files.replace(scratch + "/keys.gpg", join(keys, ""));
        files.replace(scratch + "/alone.list", render(keyring_for(keys, files.outside(scratch + "/keys.gpg"))));
        copy_folder_with(kLoginFile, logins(), scratch + "/logins");
        Strings update = apt_with_private_index(host_, "apt-get", scratch);
        update.insert(update.end(),
                      {"-o", "Dir::Etc::NetrcParts=" + files.outside(scratch + "/logins"), "-o",
                       "Dir::Etc::SourceList=" + files.outside(scratch + "/alone.list"), "-o",
                       "Dir::Etc::SourceParts=-", "-o", "Acquire::AllowInsecureRepositories=false", "update"});
        if (auto fault = index_fault(host_.tools.run({update, std::chrono::minutes(10)})))
            return ProbeFault{*fault, contains(*fault, "Failed to fetch") || contains(*fault, "a Release file")};

        // apt refuses all its sources if another of them has the same URL with other keys.
        copy_folder_with(kSourceFile, render(keyring_for(keys, kKeyring)), scratch + "/together");
        Strings read = apt_with_private_index(host_, "apt-get", scratch);
        read.insert(read.end(),
                    {"-o", "Dir::Etc::SourceParts=" + files.outside(scratch + "/together"), "indextargets"});
        const Output output = host_.tools.run({read});
        if (output.ok()) return std::nullopt;
        return ProbeFault{cat("apt cannot read it together with this host's other sources (", output.error_summary(),
                              "). Remove the other entry for this URL under /etc/apt.")};
    }

  private:
    // Makes `copy` as the folder of our file would be with this content.
    void copy_folder_with(const std::string& ours, const std::string& content, const std::string& copy) const {
        const Files& files = host_.files;
        for (const auto& name : files.list(parent_of(ours))) {
            if (name != ibkit::name_of(ours))
                files.symlink(files.outside(cat(parent_of(ours), "/", name)), cat(copy, "/", name));
        }
        files.replace(cat(copy, "/", ibkit::name_of(ours)), content, 0600);
    }

    std::string logins() const {
        std::string text;
        for (const auto& line : lines_) text += line.render_login();
        return text;
    }

    std::string keyring_for(const Strings& keys, const std::string& ours) const {
        return keys.empty() ? lines_[0].signed_by.value_or(ours) : ours;
    }

    std::string render(const std::string& keyring) const {
        std::string text(kManagedHeader);
        for (const auto& line : lines_) text += line.render(keyring);
        return text;
    }

    const Host& host_;
    std::vector<SourceLine> lines_;
    std::optional<int> priority_;
    std::string pin_;
};

}  // namespace

std::unique_ptr<Repository> apt_repository(const Host& host, const std::string& url,
                                           const RepositorySettings& settings) {
    return std::make_unique<AptRepository>(host, url, settings);
}

}  // namespace ibkit::packages
