#include "packages/dnf.h"
#include "packages/keys.h"
#include "packages/repository.h"
#include "packages/url_login.h"
#include "system/download.h"

namespace ibkit::packages {
namespace {
constexpr const char* kRepoFolder = "/etc/yum.repos.d";
constexpr const char* kRepoFile = "/etc/yum.repos.d/infiniband.repo";
constexpr const char* kKeyFile = "/etc/pki/rpm-gpg/RPM-GPG-KEY-infiniband";
// Below the usual 99, so that no update mixes the distribution's newer RDMA packages into NVIDIA's stack.
constexpr int kDefaultPriority = 50;

std::string key_file(const Strings& keys) {
    std::string text;
    for (const auto& key : keys) text += armour(key);
    return text;
}

// Rows read "SIZE PACKAGE".
std::optional<std::string> smallest_package(const std::string& listing) {
    std::map<unsigned long, std::string> by_size;
    for (const auto& line : lines(listing)) {
        const Strings parts = words(line);
        const auto size = parts.size() == 2 ? parse_integer<unsigned long>(parts[0]) : std::nullopt;
        if (size && is_plain_word(parts[1], "._+-:~^")) by_size[*size] = parts[1];
    }
    return by_size.empty() ? std::nullopt : std::optional(by_size.begin()->second);
}

// Of two repositories with one id, dnf uses whichever it reads first.
std::optional<std::string> other_file_with_our_id(const Files& files) {
    for (const auto& name : files.list(kRepoFolder)) {
        const std::string path = cat(kRepoFolder, "/", name);
        if (path == kRepoFile || !name.ends_with(".repo")) continue;
        for (const auto& line : lines(files.attribute(path).value_or(""))) {
            if (line.starts_with("[infiniband]")) return path;
        }
    }
    return std::nullopt;
}

class DnfRepository final : public Repository {
  public:
    DnfRepository(const Host& host, std::string url, const RepositorySettings& settings)
        : host_(host),
          url_(std::move(url)),
          login_(url_),
          priority_(settings.priority.value_or(kDefaultPriority)),
          check_dkms_(settings.check_dkms) {
        if (words(url_).size() != 1 || !contains(url_, "://")) {
            throw Error("url is '", url_, "', but dnf needs one URL, such as https://HOST/PATH/$basearch/.");
        }
    }

    std::string url() const override { return url_; }

    // dnf imports each key of the file, and gives up at the first that rpm refuses.
    Strings usable_keys(const Strings& keys, const std::string& scratch) const override {
        if (imports(keys, scratch)) return keys;
        Strings usable;
        for (const auto& keyring : keys) {
            for (const auto& key : split_keyring(keyring)) {
                if (imports({key}, scratch)) add_once(usable, key);
            }
        }
        return usable;
    }

    // dnf imports the keys from this file when it first installs from the repository.
    void plan_files(Plan& plan, const Strings& keys) const override {
        plan.write_file(host_.files, kKeyFile, key_file(keys));
        // The dnf of another user warns of a file that it cannot read, and goes on without it.
        const bool is_secret = login_.has_login();
        const bool had_login = contains(host_.files.read(kRepoFile).value_or(""), "\nusername=");
        const auto mode = is_secret ? 0600 : had_login ? std::optional<mode_t>(0644) : std::nullopt;
        if (plan.write_file(host_.files, kRepoFile, render(), mode)) hide_logins(plan);
    }

    void plan_removal(Plan& plan) const override {
        if (plan.remove_file(host_.files, kRepoFile)) hide_logins(plan);
        plan.remove_file(host_.files, kKeyFile);
    }

    // In a dnf repository it is the packages that are signed, so one of them is fetched and checked.
    std::optional<ProbeFault> probe(const Strings& keys, const std::string& scratch) const override {
        const Files& files = host_.files;
        if (const auto other = other_file_with_our_id(files)) {
            return ProbeFault{
                cat(*other, " also has a repository with the id infiniband. Remove or rename the other entry.")};
        }
        files.replace(scratch + "/repos/infiniband.repo", render(), 0600);
        // To disable all excludes, dnf 4 takes "all" and dnf 5 "*".
        const auto query = [&](const Strings& arguments) {
            Strings argv = dnf_with_private_index(host_, scratch);
            argv.insert(argv.end(), {"--setopt=reposdir=" + files.outside(scratch + "/repos"), "--repo=infiniband",
                                     "--setopt=infiniband.skip_if_unavailable=False", "--setopt=disable_excludes=all,*",
                                     "repoquery"});
            argv.insert(argv.end(), arguments.begin(), arguments.end());
            return host_.tools.run({argv, std::chrono::minutes(10)});
        };
        // Not quiet, which would hide the cause of a failure.
        const Output listing = query({"--queryformat", "%{downloadsize} %{name}-%{evr}.%{arch}\n"});
        if (!listing.ok())
            return ProbeFault{
                cat("dnf cannot read it (", listing.error_summary(), "). Check the URL, or pin a version."), true};
        const auto package = smallest_package(listing.out);
        const Strings location = package ? words(query({"--quiet", "--location", *package}).out) : Strings();
        if (location.empty()) return ProbeFault{"it holds no package for this host. Check the URL."};

        if (check_dkms_ && lacks_dkms(listing.out)) throw Error(dkms_advice(host_), " Nothing was changed.");
        if (keys.empty() || !imports(keys, scratch))
            return ProbeFault{
                "rpm accepts none of the keys, which may be too old for it. Name a newer one in gpg_keys "
                "(infiniband_gpg_key in the role)."};
        const Source sample(login_.added_to(location.back()));
        const std::string path = sample.fetch_anew(host_);
        const Output check =
            host_.tools.run({{"rpmkeys", database_in(scratch), "--checksig", "--verbose", files.outside(path)}});
        sample.forget(host_);
        if (check.ok() && contains(lower(check.out), "signature")) return std::nullopt;
        return ProbeFault{cat("none of the keys verifies its package ", package.value_or(""), " (",
                              check.error_summary(),
                              "). Add the key with that ID to gpg_keys (infiniband_gpg_key in the role).")};
    }

  private:
    std::string database_in(const std::string& scratch) const {
        return "--dbpath=" + host_.files.outside(scratch + "/rpmdb");
    }

    bool imports(const Strings& keys, const std::string& scratch) const {
        const std::string path = scratch + "/keys";
        host_.files.replace(path, key_file(keys));
        return host_.tools.run({{"rpmkeys", database_in(scratch), "--import", host_.files.outside(path)}}).ok();
    }

    // `listing` is of this repository's packages. Where another repository cannot be read, ib_ofed has the last word.
    bool lacks_dkms(const std::string& listing) const {
        if (!contains(listing, " mlnx-ofa_kernel-dkms-") || contains(listing, " dkms-")) return false;
        if (open_dnf(host_, true)->installed_version("dkms")) return false;
        Strings argv = dnf_with_private_index(host_, host_.cache_folder + "/dnf");
        argv.insert(argv.end(),
                    {"--quiet", "--assumeyes", "--disablerepo=infiniband", "repoquery", "--whatprovides", "dkms"});
        const Output others = host_.tools.run({argv, std::chrono::minutes(20)});
        return others.ok() && !contains(others.out, "dkms");
    }

    // dnf writes the base URL to logs that every user can read, so the login stands apart.
    std::string render() const {
        return cat(kManagedHeader, "[infiniband]\nname=InfiniBand repository\nbaseurl=", login_.public_url(), "\n",
                   login_.has_login() ? cat("username=", login_.user(), "\npassword=", login_.password(), "\n") : "",
                   "enabled=1\ngpgcheck=1\ngpgkey=file://", kKeyFile, "\npriority=", priority_, "\n");
    }

    const Host& host_;
    std::string url_;
    UrlLogin login_;
    int priority_;
    bool check_dkms_;
};

}  // namespace

std::unique_ptr<Repository> dnf_repository(const Host& host, const std::string& url,
                                           const RepositorySettings& settings) {
    return std::make_unique<DnfRepository>(host, url, settings);
}

}  // namespace ibkit::packages
