// Reads a partitions.conf. OpenSM answers an error in it by opening the fabric, and skips much else without a word.

#include <algorithm>
#include <utility>

#include "fabric/partitions/config.h"
#include "rdma/identifiers.h"
#include "system/error.h"

namespace ibkit::fabric::partitions {
namespace {

constexpr size_t kLongestPartitionLine = 4093;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

struct Entry {
    std::string name;
    std::optional<std::string> value;
};

std::string in_quotes(std::string_view text) {
    std::string shown(text.substr(0, 60));
    std::ranges::replace_if(
        shown, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
    return cat("'", shown, "'");
}

std::vector<Entry> entries_of(std::string_view text) {
    std::vector<Entry> entries;
    for (const auto& piece : split(text, ',')) {
        const auto sign = piece.find('=');
        entries.push_back({trim(piece.substr(0, sign)), std::nullopt});
        if (sign != std::string::npos) entries.back().value = trim(piece.substr(sign + 1));
    }
    return entries;
}

bool is_blank(const Entry& entry) { return entry.name.empty() && !entry.value; }

class Parser {
  public:
    PartitionsFile take() { return std::move(file_); }

    void read_line(std::string line, size_t number) {
        number_ = number;
        if (line.starts_with(kByteOrderMark)) {
            note("a byte order mark");
            line.erase(0, kByteOrderMark.size());
        }
        if (contains(line, std::string_view("\0", 1))) throw Error("It holds a NUL byte. Save the file as UTF-8.");
        if (line.size() > kLongestPartitionLine) note("a line of more than 4,093 characters");
        const size_t comment = std::min(line.find('#'), line.size());
        if (line.find(kByteOrderMark) < comment) throw Error("It holds a byte order mark in mid-line. Remove that.");
        if (contains(trim(line.substr(comment)), "\r"))
            throw Error("Its comment runs on past a carriage return. Save the file with Unix line ends.");
        if (line.find_first_of("\r\v\f") < comment) note("a carriage return");
        remember_comment(line, comment);
        const Strings pieces = split(line.substr(0, comment), ';');
        for (size_t index = 0; index < pieces.size(); ++index) read_piece(pieces[index], index + 1 < pieces.size());
    }

  private:
    void note(std::string_view hazard) {
        if (!file_.hazard) file_.hazard = cat("line ", number_, " has ", hazard);
    }

    // OpenSM reads the flags of an mgid that has none from what follows in its buffer: the line's comment, or what an
    // earlier, longer line has left there.
    void remember_comment(const std::string& line, size_t comment) {
        const std::string kept = comment < line.size() ? line.substr(comment + 1) + "\n" : "";
        after_code_ = comment + (comment < line.size() ? 1 : 2);
        buffer_.resize(std::max(buffer_.size(), line.size() + 2));
        buffer_.replace(0, line.size() + 2, line.size() + 2, '\0');
        buffer_.replace(after_code_, kept.size(), kept);
    }

    bool comment_would_be_read_as_flag() const {
        return std::ranges::any_of(entries_of(buffer_.c_str() + after_code_), [](const Entry& entry) {
            return entry.value &&
                   std::ranges::any_of(kGroupFlags, [&](const auto& flag) { return flag.starts_with(entry.name); });
        });
    }

    // OpenSM takes any beginning of a word for the word, but only in its own letter case.
    std::optional<std::string> expand(const std::string& start, const Strings& known) {
        if (start.empty()) return std::nullopt;
        for (const auto& word : known) {
            if (word.starts_with(start)) return word;
        }
        for (const auto& word : known) {
            if (lower(word) != lower(start)) continue;
            note(cat(in_quotes(start), " for '", word, "'"));
            return word;
        }
        return std::nullopt;
    }

    bool is_word(const std::string& text, const std::string& word) {
        return text.size() == word.size() && expand(text, {word});
    }

    void read_piece(std::string text, bool ends_rule) {
        if (trim(text).empty()) {
            if (ends_rule) note("a ';' that follows nothing on its line");
        } else {
            if (!in_rule_) {
                const auto colon = text.find(':');
                if (colon == std::string::npos) {
                    throw Error(in_quotes(trim(text)),
                                " starts no rule. Write NAME=KEY, its flags and the ':' on one line.");
                }
                read_header(entries_of(text.substr(0, colon)));
                text.erase(0, colon + 1);
                in_rule_ = true;
            }
            read_members(entries_of(text), ends_rule);
        }
        if (ends_rule) in_rule_ = false;
    }

    void read_header(const std::vector<Entry>& entries) {
        auto [name, key] = entries.front();
        if (!key && !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) != 0)
            key = std::exchange(name, "");
        if (name.find_first_of("\r\v\f") != std::string::npos)
            throw Error("The name ", in_quotes(name), " holds a line break. Save the file with Unix line ends.");
        Partition partition{name, std::nullopt};
        if (key) {
            const auto number = parse_c_number(*key);
            if (!number || *number > UINT16_MAX)
                throw Error(in_quotes(*key), " is not a partition key such as 0x8001.");
            if ((*number & kDefaultKey) != 0) partition.key = static_cast<uint16_t>(*number & kDefaultKey);
        }
        if (!partition.key) partition.key = key_of_name(name);
        default_membership_ = Membership::limited;
        for (size_t index = 1; index < entries.size(); ++index) {
            const Entry& entry = entries[index];
            if (is_blank(entry) || read_group_flag(entry, partition.flags)) continue;
            if (is_word(entry.name, "indx0")) {
                partition.index0 = true;
            } else if (expand(entry.name, {"ipoib"}) && !entry.value) {
                partition.ipoib = true;
            } else if (expand(entry.name, {"defmember"})) {
                default_membership_ = membership(entry.value.value_or(""));
            } else {
                throw Error(in_quotes(entry.name),
                            " is not a flag of a partition. There are ipoib and indx0, which take no ",
                            "value, and defmember, ", join(kGroupFlags), ".");
            }
        }
        file_.partitions.push_back(partition);
    }

    std::optional<uint16_t> key_of_name(const std::string& name) const {
        const auto earlier = std::ranges::find(file_.partitions, name, &Partition::name);
        if (name == "Default") return kDefaultKey;
        return name.empty() || earlier == file_.partitions.end() ? std::nullopt : earlier->key;
    }

    bool read_group_flag(const Entry& entry, std::vector<GroupFlag>& flags) {
        const auto name = expand(entry.name, kGroupFlags);
        if (!name) return false;
        const auto value = parse_c_number(entry.value.value_or(""));
        if (!value) throw Error(*name, " is ", in_quotes(entry.value.value_or("")), ", but must be a number.");
        flags.push_back({*name, *value});
        check_flag(flags.back());
        return true;
    }

    Membership membership(const std::string& text) {
        const auto word = expand(text, {"full", "both", "limited"});
        if (!word)
            throw Error(in_quotes(text), " is not a membership. Write full, limited or both. Is a ',' or ';' missing?");
        return *word == "full" ? Membership::full : (*word == "both" ? Membership::both : Membership::limited);
    }

    void read_members(const std::vector<Entry>& entries, bool ends_rule) {
        for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
            if (is_blank(*entry)) continue;
            if (is_word(entry->name, "mgid")) {
                read_group({entry, entries.end()}, ends_rule);
                return;
            }
            const std::string ports = ports_named(entry->name);
            file_.partitions.back().members.push_back(
                {ports, entry->value ? membership(*entry->value) : default_membership_});
        }
    }

    std::string ports_named(const std::string& name) {
        if (const auto keyword = expand(name, kMemberKeywords)) return *keyword;
        const auto as_printed = rdma::Guid::parse(name);
        const auto number = parse_c_number(name);
        if (as_printed && as_printed->value != 0 && as_printed->value != number) {
            if (number) throw Error("OpenSM would not read the GUID ", name, " as hexadecimal. Put 0x before it.");
            note(cat("the GUID ", name, " in another form than ", *as_printed));
            return as_printed->text();
        }
        if (number.value_or(0) != 0) return rdma::Guid{*number}.text();
        throw Error(in_quotes(name),
                    " is neither a port GUID nor one of ALL, ALL_CAS, ALL_SWITCHES, ALL_ROUTERS, SELF. ",
                    "If a new rule starts here, end the one before it with ';'.");
    }

    void read_group(const std::vector<Entry>& entries, bool ends_rule) {
        MulticastGroup group{entries.front().value.value_or("")};
        for (size_t index = 1; index < entries.size(); ++index) {
            if (!is_blank(entries[index]) && !read_group_flag(entries[index], group.flags)) {
                throw Error(in_quotes(entries[index].name),
                            " is not a flag of a multicast group. An mgid takes the rest of ",
                            "its line: put members on the next.");
            }
        }
        if (entries.size() == 1 && ends_rule) note("a ';' straight after an mgid");
        if (entries.size() == 1 && comment_would_be_read_as_flag())
            note("an mgid that would take its flags from a comment");
        check_group(file_.partitions.back(), group);
        file_.partitions.back().groups.push_back(group);
    }

    PartitionsFile file_;
    size_t number_ = 0;
    bool in_rule_ = false;
    Membership default_membership_ = Membership::limited;
    std::string buffer_;
    size_t after_code_ = 0;
};

}  // namespace

PartitionsFile parse_partitions(std::string_view text, std::string_view source) {
    Parser parser;
    size_t number = 0;
    for (const auto& line : lines(text)) {
        try {
            parser.read_line(line, ++number);
        } catch (const Error& error) {
            throw Error(source, ", line ", number, ": ", error.what());
        }
    }
    PartitionsFile file = parser.take();
    if (file.partitions.empty()) {
        throw Error(
            source,
            " has no rule, which OpenSM takes for an error. Add one, such as 'Default=0x7fff,ipoib: ALL=full;'.");
    }
    return file;
}

}  // namespace ibkit::fabric::partitions
