#include "results/fields.h"

namespace ibkit {

Fields::Fields(const Json& object, std::string place, UnknownKeys unknown)
    : object_(object), place_(std::move(place)), unknown_(unknown) {
    if (!object.is_object() && !object.is_null())
        throw Error(place_.empty() ? "It" : place_, " is not a dictionary, but ", to_text(object).substr(0, 80), ".");
}

const Json& Fields::raw(std::string_view key) {
    static const Json nothing;
    asked_.push_back(key);
    const auto found = object_.find(key);
    return found == object_.end() ? nothing : *found;
}

void Fields::require(std::initializer_list<std::string_view> keys) {
    for (const auto key : keys) {
        if (!has(key)) throw Error(place_of(key), " is missing.");
    }
}

void Fields::allow(std::initializer_list<std::string_view> keys) { asked_.insert(asked_.end(), keys); }

std::string Fields::text_of(std::string_view key, const Json& value) const {
    if (value.is_structured()) refuse(key, value, "text");
    return value.is_null() ? "" : plain_text(value);
}

std::optional<std::string> Fields::optional_text(std::string_view key) {
    std::string value = text(key);
    return value.empty() ? std::nullopt : std::optional(std::move(value));
}

const Json& Fields::list(std::string_view key) {
    const Json& value = raw(key);
    if (!value.is_null() && !value.is_array()) refuse(key, value, "a list");
    return value;
}

Strings Fields::texts(std::string_view key) {
    Strings items;
    for (const Json& item : list(key)) items.push_back(text_of(key, item));
    return items;
}

std::optional<double> Fields::number(std::string_view key) {
    const Json& value = raw(key);
    if (value.is_number()) return value.get<double>();
    const std::string written = text_of(key, value);
    const auto parsed = parse_decimal(written);
    if (!parsed && !written.empty()) refuse(key, value, "a number");
    return parsed;
}

int Fields::whole_number(std::string_view key) {
    return static_cast<int>(std::clamp(number(key).value_or(0), 0.0, 1e9));
}

bool Fields::flag(std::string_view key) {
    const std::string word = lower(text(key));
    if (word != "true" && word != "false" && !word.empty()) refuse(key, raw(key), "true or false");
    return word == "true";
}

void Fields::finish() const {
    if (unknown_ == UnknownKeys::ignore) return;
    for (auto item = object_.begin(); item != object_.end(); ++item) {
        if (std::ranges::find(asked_, item.key()) == asked_.end())
            throw Error(place_of(item.key()), " is not a known key.");
    }
}

void Fields::refuse(std::string_view key, const Json& value, std::string_view wanted) const {
    throw Error(place_of(key), " has ", to_text(value).substr(0, 80), ", but must be ", wanted, ".");
}

}  // namespace ibkit
