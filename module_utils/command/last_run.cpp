#include "command/last_run.h"

#include "system/stored_format.h"

namespace ibkit::command {
namespace {

constexpr const char* kStoredFolder = "/var/lib/ibkit/command";
constexpr const char* kScanFile = "/var/lib/ibkit/command/scan";
// A file is this, the version, and on the next line an object of JSON.
constexpr std::string_view kStoredHeading = "ibkit command options ";

std::optional<Json> read_stored(const Files& files, const char* path) {
    const auto text = files.read(path);
    if (!text) return std::nullopt;
    refuse_later_format(path, *text, kStoredHeading);
    Json stored = object_in(std::string_view(*text).substr(std::min(text->find('\n'), text->size())), path);
    if (!text->starts_with(kStoredHeading) || !stored["options"].is_object())
        throw Error(path, " is damaged. Run the bring-up again, or give --no-last-run.");
    return stored;
}

std::string stored_text(const Json& content) { return cat(kStoredHeading, "1\n", to_text(content), "\n"); }

void keep_later_release(const Files& files, const char* path) {
    refuse_later_format(path, files.read(path).value_or(""), kStoredHeading);
}

}  // namespace

std::optional<LastScan> read_last_scan(const Files& files) {
    auto stored = read_stored(files, kScanFile);
    if (!stored) return std::nullopt;
    return LastScan{stored->value("run", ""), std::move(stored->at("options")), stored->value("fabrics", Json::array()),
                    stored->value("has_m_key", false)};
}

std::optional<Json> read_host_options(const Files& files) {
    const auto stored = read_stored(files, kHostFile);
    return stored ? std::optional<Json>(std::in_place, stored->at("options")) : std::nullopt;
}

void store_last_scan(const Files& files, LastScan scan) {
    keep_later_release(files, kScanFile);
    Plan copies;
    Strings stale;
    for (const char* option : {"expected", "node_name_map"}) {
        const std::string folder = cat(kStoredFolder, "/", option);
        const std::string original = scan.options.value(option, "");
        // The name stays, since messages about the file quote it.
        const std::string name = name_of(original);
        for (const auto& old : files.list(folder)) {
            if (old != name) stale.push_back(cat(folder, "/", old));
        }
        if (original.empty()) continue;
        const auto content = files.read(original);
        if (!content) throw Error(option, " is ", original, ", but this host has no such file.");
        scan.options[option] = cat(folder, "/", name);
        // A plan's other columns may hold passwords.
        const auto mode = std::string_view(option) == "expected" ? std::optional<mode_t>(0600) : std::nullopt;
        copies.write_file(files, scan.options[option], *content, mode);
    }
    const Json content{
        {"run", scan.run}, {"options", scan.options}, {"fabrics", scan.fabrics}, {"has_m_key", scan.has_m_key}};
    copies.write_file(files, kScanFile, stored_text(content));
    for (const Step& step : copies.steps) step.apply();
    for (const auto& path : stale) files.remove(path);
}

void plan_host_options(Plan& plan, const Files& files, const Json& options) {
    keep_later_release(files, kHostFile);
    plan.write_file(files, kHostFile, stored_text({{"options", options}}));
}

}  // namespace ibkit::command
