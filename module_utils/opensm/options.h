#pragma once

#include <map>

#include "system/host.h"
#include "system/version.h"

// OpenSM's options file, and what the installed OpenSM makes of one.
namespace ibkit::opensm {

using OptionValues = std::map<std::string, std::string>;

OptionValues parse_options_file(std::string_view text);
std::string render_options(const OptionValues& options);
std::optional<uint64_t> number_of(const OptionValues& options, const std::string& name);
// Neither absent nor "(null)", which is OpenSM's own word for none.
bool has_value(const OptionValues& options, const std::string& name);

bool has_secrets(std::string_view text);
std::string without_secrets(std::string_view text);

// Throws unless the two can stand on one line of the file. No message shows a secret.
void check_option_text(const std::string& name, const std::string& value);

// What a running OpenSM needs in order to follow a change.
enum class Refresh : uint8_t { none, reload, restart };

class Build {
  public:
    // Throws MissingTool if OpenSM is not installed.
    explicit Build(const Host& host);

    const std::string& version() const { return version_; }
    // Only NVIDIA's has. It also stands for the rest of what upstream's lacks.
    bool has_virtualization() const { return defaults_.contains("virt_enabled"); }
    // The first that these options ask for, or else this build's default.
    std::string routing_engine(const OptionValues& options) const;

    // The options as OpenSM spells them. Throws on one that it lacks, and on a value that it would ignore.
    OptionValues accept(OptionValues options) const;
    // An option that this build lacks has no effect, and so counts as one at its default.
    bool is_default(const std::string& name, const std::string& value) const;
    Refresh refresh_for(const OptionValues& before, const OptionValues& after) const;

  private:
    struct Reading {
        std::string remarks;
        OptionValues values;
    };
    Reading try_out(const OptionValues& options) const;
    void check_routing_engines(const std::string& names) const;

    const Host& host_;
    std::string version_;
    OptionValues defaults_;
};

}  // namespace ibkit::opensm
