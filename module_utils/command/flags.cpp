#include "command/flags.h"

#include "fabric/untrusted_text.h"
#include "system/error.h"
#include "system/host_range.h"

namespace ibkit::command {
namespace {

class FlagReader {
  public:
    FlagReader(const Subcommand& subcommand, const Strings& words)
        : subcommand_(subcommand), table_(flag_table(subcommand)), words_(words) {}

    Json read() {
        while (next_ < words_.size()) take(words_[next_++]);
        return std::move(given_);
    }

  private:
    std::string see_help() const { return cat(" See `ibkit ", subcommand_.name, " --help`."); }
    bool is_switch(const std::string& name) const {
        return table_.contains(name) && table_[name].value("type", "") == "bool";
    }

    void take(const std::string& word) {
        if (!word.starts_with("--"))
            throw Error(fabric::excerpt(word), " is no flag, and follows none that takes a value.", see_help());
        const size_t equals = word.find('=');
        const std::string flag = word.substr(0, equals);
        std::string name = flag.substr(2);
        std::ranges::replace(name, '-', '_');
        std::optional<std::string> value;
        if (equals != std::string::npos) value = word.substr(equals + 1);

        if (name.starts_with("no_") && is_switch(name.substr(3)) && !value) return set(name.substr(3), false);
        if (!table_.contains(name)) throw Error("There is no flag ", fabric::excerpt(flag), ".", see_help());
        for (const OwnFlag& own : subcommand_.own_flags) {
            if (own.name == name && !own.refusal.empty()) throw Error(own.refusal);
        }
        if (!value && next_ < words_.size() && !words_[next_].starts_with("--")) value = words_[next_++];
        if (!value && is_switch(name)) return set(name, true);
        add(name, value.value_or(""));
    }

    void add(const std::string& name, const std::string& value) {
        const Json& option = table_[name];
        const std::string type = option.value("type", "str");
        const std::string text = trim(value);
        // An unset variable of the shell must not turn the check of a file into a scan.
        if (text.empty() && type != "list") throw Error(flag_of(name), " needs a value.", see_help());
        if (type == "dict") return set(name, parse_json(text, "The value of " + flag_of(name)));
        if (type != "list") return set(name, value);

        Json& items = *given_.emplace(name, Json::array()).first;
        if (text.empty()) return;
        const bool is_json = option.value("elements", "") == "dict" || text.starts_with('[');
        for (Json& item : is_json ? as_list(parse_json(text, "The value of " + flag_of(name)))
                                  : Json(split_outside_brackets(text, ",")))
            items.push_back(std::move(item));
    }

    void set(const std::string& name, Json value) {
        if (!given_.emplace(name, std::move(value)).second) throw Error(flag_of(name), " is given twice. Keep one.");
    }

    const Subcommand& subcommand_;
    const Json table_;
    const Strings& words_;
    size_t next_ = 0;
    Json given_ = Json::object();
};

}  // namespace

std::string flag_of(std::string option) {
    std::ranges::replace(option, '_', '-');
    return "--" + option;
}

Json flag_table(const Subcommand& subcommand) {
    Json table = Json::parse(subcommand.option_table);
    for (const OwnFlag& flag : subcommand.own_flags) table[flag.name] = flag.option;
    return table;
}

Arguments parse_flags(const Subcommand& subcommand, const Strings& words) {
    Arguments arguments{FlagReader(subcommand, words).read()};
    Json own_table = Json::object();
    for (const OwnFlag& flag : subcommand.own_flags) {
        own_table[flag.name] = flag.option;
        if (arguments.options.contains(flag.name)) arguments.own[flag.name] = arguments.options[flag.name];
        arguments.options.erase(flag.name);
    }
    arguments.own = validate_options(own_table, arguments.own);
    const Json valid = validate_options(Json::parse(subcommand.option_table), arguments.options);
    for (const auto& given : arguments.options.items()) given.value() = valid.at(given.key());
    return arguments;
}

}  // namespace ibkit::command
