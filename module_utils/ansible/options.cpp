#include "ansible/options.h"

#include <cmath>

#include "ansible/json.h"
#include "ansible/option_group.h"
#include "system/error.h"
#include "system/host_range.h"

namespace ibkit {
namespace {

std::string qualified(const std::string& place, std::string_view name) {
    return cat(place, place.empty() ? "" : ".", name);
}

[[noreturn]] void refuse(const std::string& place, const Json& value, std::string_view wanted) {
    throw Error(place, " is ", to_text(value).substr(0, 200), ", but must be ", wanted, ".");
}

Json to_bool(const Json& value, const std::string& place) {
    const std::string word = lower(trim(plain_text(value)));
    if (has_item({"true", "yes", "on", "y", "t", "1", "1.0"}, word)) return true;
    if (has_item({"false", "no", "off", "n", "f", "0", "0.0"}, word)) return false;
    refuse(place, value, "true or false");
}

std::optional<double> to_number(const Json& value) {
    const std::string text = trim(plain_text(value));
    return parse_decimal(text.starts_with('+') ? text.substr(1) : text);
}

Json to_choice(const Json& choices, const Json& value, const std::string& place) {
    Strings names;
    for (const Json& choice : choices) {
        if (lower(plain_text(choice)) == lower(trim(plain_text(value)))) return choice;
        names.push_back(plain_text(choice));
    }
    refuse(place, value, cat("one of ", join(names)));
}

Json validate_map(const Json& table, const Json& given, const std::string& place);

Json coerce(const Json& option, const std::string& type, const Json& value, const std::string& place) {
    if (type == "raw") return value;
    if (type == "dict") {
        if (!value.is_object()) refuse(place, value, "a map");
        return option.contains("suboptions") ? validate_map(option["suboptions"], value, place) : value;
    }
    if (type == "list") {
        Json made = value.is_array() ? Json() : as_list(value);  // a list may be too large to copy
        if (value.is_string())
            made = trim(plain_text(value)).empty() ? Strings() : split_outside_brackets(plain_text(value), ",");
        Json items = Json::array();
        for (const Json& item : value.is_array() ? value : made) {
            items.push_back(coerce(option, option.value("elements", "raw"), item, cat(place, "[", items.size(), "]")));
        }
        return items;
    }
    if (type == "bool") return to_bool(value, place);
    if (type == "int" || type == "float") {
        const auto number = to_number(value);
        if (!number) refuse(place, value, "a number");
        if (type == "float") return *number;
        if (!compact_number(number).is_number_integer()) refuse(place, value, "a whole number of at most 15 digits");
        return compact_number(number);
    }
    if (value.is_structured() || value.is_null()) refuse(place, value, "text");
    // YAML has already turned 24.10 into 24.1 and 0000:41:00.0 into 2460.0: what was typed is lost.
    if (value.is_number_float()) refuse(place, value, "text. YAML read it as a number: put it in quotes");
    if (plain_text(value).find('\0') != std::string::npos) refuse(place, value, "text without a NUL character");
    return option.contains("choices") ? to_choice(option["choices"], value, place) : Json(trim(plain_text(value)));
}

std::string canonical_name(const Json& table, const std::string& key, const std::string& place) {
    Strings known;
    for (const auto& [name, option] : table.items()) {
        if (name == key || has_item(option.value("aliases", Strings()), key)) return name;
        known.push_back(name);
    }
    throw Error("Unsupported parameter ", qualified(place, key), ". Supported: ", listing(known), ".");
}

Json validate_map(const Json& table, const Json& given, const std::string& place) {
    Json valid = Json::object();
    for (const auto& [key, value] : given.items()) {
        if (place.empty() && key.starts_with("_ansible_")) continue;
        const std::string name = canonical_name(table, key, place);
        if (value.is_null()) continue;
        Json coerced = coerce(table[name], table[name].value("type", "str"), value, qualified(place, key));
        if (valid.contains(name) && valid[name] != coerced) {
            throw Error(qualified(place, name), " is given twice, under two of its names. Keep one.");
        }
        valid[name] = std::move(coerced);
    }
    for (const auto& [name, option] : table.items()) {
        if (valid.contains(name)) continue;
        if (option.value("required", false)) throw Error("Missing required parameter ", qualified(place, name), ".");
        if (option.contains("default")) valid[name] = option["default"];
    }
    return valid;
}

std::optional<std::string> checked_word(const std::string& place, std::optional<std::string> value,
                                        std::string_view punctuation) {
    if (value && !is_plain_word(*value, punctuation))
        refuse(place, *value, cat("one word of letters, digits and ", punctuation));
    return value;
}

double checked_decimal(const std::string& place, double value, double least, double most) {
    if (value >= least && value <= most) return value;
    refuse(place, compact_number(value),
           cat("from ", to_text(compact_number(least)), " to ", to_text(compact_number(most))));
}

long checked_number(const std::string& place, long value, long least, long most) {
    if (value < least || value > most) refuse(place, value, cat("from ", least, " to ", most));
    return value;
}

ptrdiff_t offset_in(const void* group, const void* member) {
    return static_cast<const char*>(member) - static_cast<const char*>(group);
}

}  // namespace

Json validate_options(const Json& table, const Json& given) {
    if (!given.is_object()) throw Error("The module's arguments must be one JSON object.");
    return validate_map(table, given, "");
}

bool Options::has(const char* name) const { return values_->contains(name); }
const Json& Options::raw(const char* name) const { return values_->at(name); }
bool Options::flag(const char* name) const { return raw(name).get<bool>(); }
std::string Options::text(const char* name) const { return raw(name).get<std::string>(); }
double Options::decimal(const char* name) const { return raw(name).get<double>(); }
Strings Options::texts(const char* name) const { return values_->value(name, Strings()); }

std::optional<std::string> Options::optional_text(const char* name) const {
    if (!has(name) || text(name).empty()) return std::nullopt;
    return text(name);
}

std::optional<std::string> Options::word(const char* name, std::string_view punctuation) const {
    return checked_word(qualified(place_, name), optional_text(name), punctuation);
}

double Options::decimal(const char* name, double least, double most) const {
    return checked_decimal(qualified(place_, name), decimal(name), least, most);
}

std::optional<long> Options::number(const char* name, long least, long most) const {
    if (!has(name)) return std::nullopt;
    return checked_number(qualified(place_, name), raw(name).get<long>(), least, most);
}

Options Options::group(const char* name) const { return Options(raw(name), qualified(place_, name)); }

std::vector<Options> Options::items(const char* name) const {
    std::vector<Options> all;
    if (!has(name)) return all;
    for (const Json& item : raw(name)) all.emplace_back(item, cat(qualified(place_, name), "[", all.size(), "]"));
    return all;
}

void OptionGroup::remember(const Options& given, const char* name, void* member) {
    members_.push_back({offset_in(this, member), name, given.has(name)});
}

const OptionGroup::Member& OptionGroup::member_at(const void* address) const {
    for (const Member& member : members_) {
        if (member.offset == offset_in(this, address)) return member;
    }
    throw std::logic_error("A check of options was given a value that is not their member.");
}

std::string OptionGroup::place_at(const void* address) const { return qualified(place_, member_at(address).name); }

long OptionGroup::within(const long& member, long least, long most) const {
    return checked_number(place_of(member), member, least, most);
}

std::optional<long> OptionGroup::within(const std::optional<long>& member, long least, long most) const {
    const std::string where = place_of(member);
    return member ? std::optional(checked_number(where, *member, least, most)) : std::nullopt;
}

double OptionGroup::within(const double& member, double least, double most) const {
    return checked_decimal(place_of(member), member, least, most);
}

std::optional<double> OptionGroup::within(const std::optional<double>& member, double least, double most) const {
    const std::string where = place_of(member);
    return member ? std::optional(checked_decimal(where, *member, least, most)) : std::nullopt;
}

std::optional<std::string> OptionGroup::word(const std::string& member, std::string_view punctuation) const {
    return checked_word(place_of(member), unless_empty(member), punctuation);
}

std::optional<std::string> OptionGroup::word(const std::optional<std::string>& member,
                                             std::string_view punctuation) const {
    return checked_word(place_of(member), member, punctuation);
}

}  // namespace ibkit
