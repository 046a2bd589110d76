#pragma once

#include <nlohmann/json_fwd.hpp>

#include "system/text.h"

namespace ibkit {

// Coerces `given` as Ansible users expect and applies defaults. `table` is the `options` part of the module's
// documentation. Unset options are left out, and aliases are replaced by the option's name.
nlohmann::json validate_options(const nlohmann::json& table, const nlohmann::json& given);

// Access by name to validated options, or to one item of a list of them, for a table that is not a manual's. A module
// makes its struct from this: see OptionGroup.
class Options {
  public:
    explicit Options(const nlohmann::json& values, std::string place = "")
        : values_(&values), place_(std::move(place)) {}

    // Where these options are, for messages: "interfaces[0]".
    const std::string& place() const { return place_; }
    bool has(const char* name) const;
    const nlohmann::json& raw(const char* name) const;

    bool flag(const char* name) const;
    std::string text(const char* name) const;
    std::optional<std::string> optional_text(const char* name) const;
    // Throws unless the text is a plain word (see is_plain_word).
    std::optional<std::string> word(const char* name, std::string_view punctuation = "._-") const;
    double decimal(const char* name) const;
    // These throw if the number is outside the range.
    double decimal(const char* name, double least, double most) const;
    std::optional<long> number(const char* name, long least, long most) const;
    Strings texts(const char* name) const;
    Options group(const char* name) const;
    std::vector<Options> items(const char* name) const;

  private:
    const nlohmann::json* values_;
    std::string place_;
};

}  // namespace ibkit
