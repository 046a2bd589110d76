#include "system/host_range.h"

#include <set>

#include "system/error.h"

namespace ibkit {
namespace {

constexpr size_t kLongestHostName = 253;

class HostRangeReader {
  public:
    explicit HostRangeReader(std::string_view expression) : expression_(expression) {}

    Strings read() {
        for (std::string_view rest = expression_; !rest.empty();) {
            const size_t stop = std::min(rest.find_first_of("[],; \t\r\n"), rest.size());
            if (stop > 0) extend({std::string(rest.substr(0, stop))});
            if (stop == rest.size()) break;
            size_t end = stop;
            if (rest[stop] == ']') refuse("a ] has no [");
            if (rest[stop] == '[') {
                end = rest.find_first_of("[]", stop + 1);
                if (end == std::string_view::npos || rest[end] != ']') refuse("a [ has no ]");
                extend(numbers(rest.substr(stop + 1, end - stop - 1)));
            } else {
                finish_names();
            }
            rest.remove_prefix(end + 1);
        }
        finish_names();
        if (names_.empty()) refuse("it names no host");
        return names_;
    }

  private:
    [[noreturn]] void refuse(const std::string& cause) const {
        throw Error("Cannot read the hosts '", expression_.substr(0, 200), "': ", cause,
                    ". Write them like ib-node-0[1-2],ib-node-05.");
    }

    void check_count(size_t count) const {
        if (count > kMostHostsInRange) refuse(cat("these are more than ", kMostHostsInRange, " hosts"));
    }

    Strings numbers(std::string_view list) const {
        Strings found;
        for (const auto& item : split(list, ',')) {
            const size_t dash = item.find_first_of("-:");  // Ansible's inventories write [1:2]
            const std::string low = trim(item.substr(0, dash));
            const auto first = parse_integer<unsigned>(low);
            const auto last = dash == std::string::npos ? first : parse_integer<unsigned>(trim(item.substr(dash + 1)));
            if (!first || !last) refuse(cat("[", list, "] is not a list of numbers and ranges"));
            if (*last < *first) refuse(cat("the range ", trim(item), " runs backwards"));
            check_count(found.size() + (*last - *first) + 1);
            if (low.size() > kLongestHostName) refuse("a name is too long");
            for (size_t number = *first; number <= *last; ++number) {
                const std::string digits = cat(number);
                found.push_back(std::string(low.size() - std::min(low.size(), digits.size()), '0') + digits);
            }
        }
        if (found.empty()) refuse("[] is empty");
        return found;
    }

    void extend(const Strings& endings) {
        check_count(count_ + beginnings_.size() * endings.size());
        Strings longer;
        for (const auto& beginning : beginnings_) {
            for (const auto& ending : endings) {
                if (beginning.size() + ending.size() > kLongestHostName) refuse("a name is too long");
                longer.push_back(beginning + ending);
            }
        }
        beginnings_ = std::move(longer);
    }

    void finish_names() {
        for (const auto& name : beginnings_) {
            if (name.empty()) continue;
            if (!is_plain_word(name, "._-:")) refuse(cat("'", name, "' is not a host name"));
            if (seen_.insert(name).second) names_.push_back(name);
            ++count_;
        }
        beginnings_ = {""};
    }

    std::string_view expression_;
    Strings beginnings_{""};
    Strings names_;
    std::set<std::string> seen_;
    size_t count_ = 0;  // with repeats, so that they cannot make endless work
};

}  // namespace

Strings expand_host_ranges(std::string_view expression) { return HostRangeReader(expression).read(); }

Strings split_outside_brackets(std::string_view text, std::string_view separators) {
    Strings parts;
    size_t start = 0;
    for (size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '[') {
            const size_t end = text.find_first_of("[]", at + 1);
            if (end != std::string_view::npos && text[end] == ']') at = end;
        } else if (separators.find(text[at]) != std::string_view::npos) {
            parts.emplace_back(text.substr(start, at - start));
            start = at + 1;
        }
    }
    parts.emplace_back(text.substr(start));
    return parts;
}

}  // namespace ibkit
