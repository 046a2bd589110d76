#pragma once

#include "ansible/json.h"
#include "results/enum_names.h"
#include "system/error.h"

namespace ibkit {

enum class UnknownKeys : uint8_t { refuse, ignore };

// Reads the keys of one JSON object, and knows which were asked for. A key that is null counts as absent. Values may
// have passed through Jinja, which turns a number into text or the reverse.
class Fields {
  public:
    // `object` must outlive this. `place` names it in errors, such as "data.findings".
    Fields(const Json& object, std::string place, UnknownKeys unknown);

    const Json& raw(std::string_view key);
    bool has(std::string_view key) { return !raw(key).is_null(); }
    void require(std::initializer_list<std::string_view> keys);
    // Allows keys that nothing reads.
    void allow(std::initializer_list<std::string_view> keys);

    std::string text(std::string_view key) { return text_of(key, raw(key)); }
    std::optional<std::string> optional_text(std::string_view key);
    Strings texts(std::string_view key);
    std::optional<double> number(std::string_view key);
    int whole_number(std::string_view key);
    bool flag(std::string_view key);

    template <NamedEnum Enum>
    Enum choice(std::string_view key) {
        return named<Enum>(key, text(key));
    }
    template <NamedEnum Enum>
    std::vector<Enum> choices(std::string_view key) {
        std::vector<Enum> values;
        for (const auto& name : texts(key)) values.push_back(named<Enum>(key, name));
        return values;
    }

    // `read` gets the Fields of `value`, an object under `key`.
    template <typename Read>
    auto read_object(std::string_view key, const Json& value, const Read& read) const {
        Fields fields(value, place_of(key), unknown_);
        auto item = read(fields);
        fields.finish();
        return item;
    }
    template <typename Read>
    auto object(std::string_view key, const Read& read) {
        return has(key) ? std::optional(read_object(key, raw(key), read)) : std::nullopt;
    }
    template <typename Read>
    auto objects(std::string_view key, const Read& read) {
        std::vector<std::invoke_result_t<Read, Fields&>> items;
        for (const Json& item : list(key)) items.push_back(read_object(key, item, read));
        return items;
    }
    // Null, or a list.
    const Json& list(std::string_view key);

    // Refuses a key that nobody asked for.
    void finish() const;
    [[noreturn]] void refuse(std::string_view key, const Json& value, std::string_view wanted) const;

  private:
    template <NamedEnum Enum>
    Enum named(std::string_view key, const std::string& name) const {
        if (const auto value = from_name<Enum>(name)) return *value;
        const auto names = names_of(Enum{});
        refuse(key, name, "one of " + join({names.begin(), names.end()}));
    }
    std::string text_of(std::string_view key, const Json& value) const;
    std::string place_of(std::string_view key) const { return cat(place_, place_.empty() ? "" : ".", key); }

    const Json& object_;
    std::string place_;
    UnknownKeys unknown_;
    std::vector<std::string_view> asked_;
};

}  // namespace ibkit
