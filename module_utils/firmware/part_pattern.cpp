#include "firmware/part_pattern.h"

#include <algorithm>

#include "fabric/untrusted_text.h"
#include "system/error.h"
#include "system/version.h"

namespace ibkit::firmware {
namespace {
constexpr std::string_view kBringUpSuffix = "_QP";

[[noreturn]] void refuse_pattern(const std::string& typed, std::string_view why) {
    throw Error("part_number is ", fabric::excerpt(typed), ", which is no regular expression that can be used: ", why,
                ". One that can is 'MFS1S00-H0(03|05|10)E'.");
}

bool follows_repetition(const std::string& typed, size_t at) {
    return at > 1 && contains("*+?}", typed.substr(at - 1, 1)) && typed[at - 2] != '\\';
}

// grep writes counted repetitions out, and nested ones multiply.
void refuse_huge_counts(const std::string& typed) {
    constexpr double kMostCopies = 20'000;
    double copies = 1;
    for (size_t at = typed.find('{'); at != std::string::npos; at = typed.find('{', at + 1)) {
        const Version counts(typed.substr(at, typed.find('}', at) - at));
        if (!counts.numbers().empty()) copies *= std::max(1.0, static_cast<double>(counts.numbers().back()));
    }
    if (copies > kMostCopies) refuse_pattern(typed, "its counts are far beyond the 16 characters of a part number");
}

// People write Python's dialect. What grep would silently read another way is respelled or refused.
std::string in_extended_syntax(const std::string& typed) {
    static const std::map<char, std::string> kClasses{{'d', "0-9"}, {'w', "[:alnum:]_"}, {'s', "[:space:]"}};
    std::string out;
    bool in_brackets = false;
    for (size_t at = 0; at < typed.size(); ++at) {
        const char here = typed[at];
        if (here == '\n') refuse_pattern(typed, "it has several lines");
        if (here == '\\' && at + 1 < typed.size()) {
            const char escaped = typed[++at];
            if (const auto known = kClasses.find(escaped); known != kClasses.end()) {
                out += in_brackets ? known->second : cat("[", known->second, "]");
            } else if (in_brackets || std::ispunct(static_cast<unsigned char>(escaped)) == 0) {
                refuse_pattern(typed, cat(typed.substr(at - 1, 2), " is not supported there"));
            } else {
                out += typed.substr(at - 1, 2);
            }
        } else if (!in_brackets && typed.compare(at, 2, "(?") == 0) {
            if (typed.compare(at, 3, "(?:") != 0) refuse_pattern(typed, "of the (? forms only (?: is supported");
            out += here;
            at += 2;
        } else if (!in_brackets && here == '?' && follows_repetition(typed, at)) {
            continue;  // how greedy it is makes no difference to a whole match
        } else {
            in_brackets = here == '[' || (in_brackets && here != ']');
            out += here;
        }
    }
    return out;
}

}  // namespace

PartPattern::PartPattern(const Tools& tools, std::string typed)
    : tools_(tools), typed_(std::move(typed)), extended_(in_extended_syntax(typed_)) {
    if (typed_.empty()) refuse_pattern(typed_, "it is empty");
    refuse_huge_counts(typed_);
    matches({"MFS1S00-H010E"}, "");
}

std::set<std::string> PartPattern::matches(const std::set<std::string>& part_numbers, std::string_view suffix) const {
    Command grep{{"grep", "--extended-regexp", "--line-regexp", cat("--regexp=", extended_)}, std::chrono::seconds(30)};
    for (const auto& part_number : part_numbers) grep.input += cat(part_number, suffix, "\n");
    const Output output = tools_.run(grep);
    // It only warns of some mistakes, such as a * at the start.
    if (output.status > 1 || output.timed_out || contains(output.err, "start of expression"))
        refuse_pattern(typed_, output.timed_out ? "it is too complex" : trim(output.err));
    std::set<std::string> found;
    for (const auto& line : lines(output.out)) {
        if (line.size() <= suffix.size()) continue;
        const std::string part_number = line.substr(0, line.size() - suffix.size());
        if (!part_numbers.contains(part_number)) {
            throw Error("grep, asked which cables match part_number, answered ", fabric::excerpt(line),
                        ", which is none of them. Check the grep on this host's PATH.");
        }
        found.insert(part_number);
    }
    return found;
}

std::set<std::string> PartPattern::select(const std::set<std::string>& part_numbers) const {
    auto found = matches(part_numbers, "");
    const auto has_suffix = [](const std::string& part_number) { return part_number.ends_with(kBringUpSuffix); };
    if (contains(typed_, kBringUpSuffix) && std::ranges::none_of(part_numbers, has_suffix))
        found.merge(matches(part_numbers, kBringUpSuffix));
    return found;
}

}  // namespace ibkit::firmware
