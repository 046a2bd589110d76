#pragma once

#include <climits>

#include "ansible/options.h"

namespace ibkit {

// The base of the structs that the build derives from the manuals. The checks take a member of the struct itself, and
// name it in their errors: `item.within(item.mtu, 68, 65520)` may say "interfaces[0].mtu is 1, but must be ...".
class OptionGroup {
  public:
    // Where these options are, for messages: "interfaces[0]".
    const std::string& place() const { return place_; }
    template <typename Value>
    std::string place_of(const Value& member) const {
        return place_at(&member);
    }
    // Tells empty text from none, which an optional member does not.
    bool is_given(const std::optional<std::string>& member) const { return member_at(&member).is_given; }

    // These throw if the number is outside the range.
    long within(const long& member, long least, long most) const;
    std::optional<long> within(const std::optional<long>& member, long least, long most) const;
    double within(const double& member, double least, double most) const;
    std::optional<double> within(const std::optional<double>& member, double least, double most) const;
    // These throw unless the text is a plain word (see is_plain_word). Empty text counts as none.
    std::optional<std::string> word(const std::string& member, std::string_view punctuation = "._-") const;
    std::optional<std::string> word(const std::optional<std::string>& member,
                                    std::string_view punctuation = "._-") const;

  protected:
    explicit OptionGroup(const Options& given) : place_(given.place()) {}

    template <typename Value>
    Value read_member(const Options& given, const char* name, Value* member) {
        remember(given, name, member);
        return read_as(given, name, member);
    }

  private:
    struct Member {
        ptrdiff_t offset;  // rather than an address, so that a copy knows its members too
        const char* name;
        bool is_given;
    };

    void remember(const Options& given, const char* name, void* member);
    const Member& member_at(const void* address) const;
    std::string place_at(const void* address) const;

    // The pointer only chooses the overload.
    static bool read_as(const Options& given, const char* name, bool*) { return given.flag(name); }
    static long read_as(const Options& given, const char* name, long*) {
        return given.number(name, LONG_MIN, LONG_MAX).value_or(0);
    }
    static double read_as(const Options& given, const char* name, double*) { return given.decimal(name); }
    static std::string read_as(const Options& given, const char* name, std::string*) { return given.text(name); }
    static Strings read_as(const Options& given, const char* name, Strings*) { return given.texts(name); }
    static std::optional<std::string> read_as(const Options& given, const char* name, std::optional<std::string>*) {
        return given.optional_text(name);
    }
    template <typename Value>
    static std::optional<Value> read_as(const Options& given, const char* name, std::optional<Value>*) {
        if (!given.has(name)) return std::nullopt;
        return std::optional<Value>(std::in_place, read_as(given, name, static_cast<Value*>(nullptr)));
    }
    template <typename Item>
    static std::vector<Item> read_as(const Options& given, const char* name, std::vector<Item>*) {
        std::vector<Item> items;
        if constexpr (std::is_base_of_v<OptionGroup, Item>) {
            for (const Options& item : given.items(name)) items.emplace_back(item);
        } else {
            const std::conditional_t<true, nlohmann::json, Item>& list = given.raw(name);  // complete only by now
            for (const auto& item : list) items.push_back(item.template get<Item>());
        }
        return items;
    }
    template <typename Value>
    static Value read_as(const Options& given, const char* name, Value*) {
        if constexpr (std::is_base_of_v<OptionGroup, Value>) {
            return Value(given.group(name));
        } else {
            return Value(given.raw(name));
        }
    }

    std::string place_;
    std::vector<Member> members_;
};

// For a text option with a default, where empty text means none.
inline std::optional<std::string> unless_empty(const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(text);
}

// The options that a module would get from these arguments.
template <typename Struct, typename Arguments = nlohmann::json>
Struct parse_options(const std::type_identity_t<Arguments>& given) {
    const Arguments valid = validate_options(Arguments::parse(Struct::kTable), given);
    return Struct(Options(valid));
}

}  // namespace ibkit
