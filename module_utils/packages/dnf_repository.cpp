#include "packages/dnf.h"
#include "packages/keys.h"
#include "packages/repository.h"
#include "system/download.h"

namespace ibkit::packages {
namespace {
constexpr const char* kRepoFolder = "/etc/yum.repos.d";
constexpr const char* kRepoFile = "/etc/yum.repos.d/infiniband.repo";
constexpr const char* kKeyFile = "/etc/pki/rpm-gpg/RPM-GPG-KEY-infiniband";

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
        : host_(host), url_(std::move(url)), priority_(settings.priority) {
        if (words(url_).size() != 1 || !contains(url_, "://")) {
            throw Error("url is '", url_, "', but dnf needs one URL, such as https://HOST/PATH/$basearch/.");
        }
    }

    std::string url() const override { return url_; }

    // dnf imports the keys from this file when it first installs from the repository.
    void plan_files(Plan& plan, const Strings& keys) const override {
        plan.write_file(host_.files, kKeyFile, key_file(keys));
        plan.write_file(host_.files, kRepoFile, render());
    }

    void plan_removal(Plan& plan) const override {
        for (const char* path : {kRepoFile, kKeyFile}) plan.remove_file(host_.files, path);
    }

    // In a dnf repository it is the packages that are signed, so one of them is fetched and checked.
    std::optional<std::string> probe(const Strings& keys, const std::string& scratch) const override {
        const Files& files = host_.files;
        if (const auto other = other_file_with_our_id(files)) {
            return cat(*other, " also has a repository with the id infiniband. Remove or rename the other entry.");
        }
        files.replace(scratch + "/repos/infiniband.repo", render());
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
            return cat("dnf cannot read it (", listing.error_summary(), "). Check the URL, or pin a version.");
        const auto package = smallest_package(listing.out);
        const Strings location = package ? words(query({"--quiet", "--location", *package}).out) : Strings();
        if (location.empty()) return "it holds no package for this host. Check the URL.";

        const Source sample(location.back());
        const std::string path = sample.fetch_anew(host_);
        files.replace(scratch + "/keys", key_file(keys));
        const std::string database = "--dbpath=" + files.outside(scratch + "/rpmdb");
        // One key that rpm no longer accepts must not hide the others, so only the check below is judged.
        host_.tools.run({{"rpmkeys", database, "--import", files.outside(scratch + "/keys")}});
        const Output check = host_.tools.run({{"rpmkeys", database, "--checksig", "--verbose", files.outside(path)}});
        sample.forget(host_);
        if (check.ok() && contains(lower(check.out), "signature")) return std::nullopt;
        return cat("none of the keys verifies its package ", package.value_or(""), " (", check.error_summary(),
                   "). Add the key with that ID to gpg_keys (infiniband_gpg_key in the role).");
    }

  private:
    std::string render() const {
        return cat(kManagedHeader, "[infiniband]\nname=InfiniBand repository\nbaseurl=", url_,
                   "\nenabled=1\ngpgcheck=1\ngpgkey=file://", kKeyFile, "\n",
                   priority_ ? cat("priority=", *priority_, "\n") : "");
    }

    const Host& host_;
    std::string url_;
    std::optional<int> priority_;
};

}  // namespace

std::unique_ptr<Repository> dnf_repository(const Host& host, const std::string& url,
                                           const RepositorySettings& settings) {
    return std::make_unique<DnfRepository>(host, url, settings);
}

}  // namespace ibkit::packages
