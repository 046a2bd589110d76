#include "fabric/history/history_text.h"

#include "fabric/formats/line_cursor.h"

namespace ibkit::fabric {
namespace {

constexpr std::string_view kEventLetters = "frecpm";  // by LinkEventKind

// The two directions have the same calls, so that the order of a line's words stands once.
class WordWriter {
  public:
    explicit WordWriter(std::string& out) : out_(out) {}

    void word(std::string_view text) { out_.append(out_.ends_with('\n') ? "" : " ").append(text); }
    void number(uint64_t value) { word(std::to_string(value)); }
    void guid(Guid value) { word(hex(value.value, 16)); }
    void serial(const std::string& value) { word(value.empty() ? "-" : value); }
    void kind(LinkEventKind value) { word(kEventLetters.substr(static_cast<size_t>(value), 1)); }

  private:
    std::string& out_;
};

class WordReader {
  public:
    WordReader(std::string_view line, size_t number) : line_(line), number_(number) {}

    bool has_more() { return !line_.rest().empty(); }
    void require(bool holds) const {
        if (!holds) throw Error("line ", number_, " cannot be read");
    }
    template <typename Number>
    void number(Number& value) {
        value = static_cast<Number>(up_to(std::numeric_limits<Number>::max(), 10));
    }
    void guid(Guid& value) { value.value = up_to(UINT64_MAX, 16); }
    void serial(std::string& value) {
        const std::string_view word = line_.word();
        value = kept_serial(word);
        require(word == (value.empty() ? "-" : value));
    }
    void kind(LinkEventKind& value) {
        const std::string_view word = line_.word();
        require(word.size() == 1 && contains(kEventLetters, word));
        value = static_cast<LinkEventKind>(kEventLetters.find(word));
    }

  private:
    uint64_t up_to(uint64_t most, int base) {
        const auto value = parse_integer<uint64_t>(line_.word(), base);
        require(value && *value <= most);
        return value.value_or(0);
    }

    Cursor line_;
    size_t number_;
};

template <typename Link, typename Words>
void visit_link(Link& link, Words& words) {
    for (auto& end : link.ends) {
        words.guid(end.port.first);
        words.number(end.port.second);
        words.number(end.reading.form);
        words.number(end.reading.downs);
        words.number(end.reading.errors);
        words.serial(end.serial);
    }
    words.number(link.seen_at);
    words.number(link.boot);
    words.number(link.was_away);
    for (auto& count : link.folded) words.number(count);
}

template <typename Event, typename Words>
void visit_event(Event& event, Words& words) {
    words.kind(event.kind);
    words.number(event.at);
    if (event.kind == LinkEventKind::replaced) words.serial(event.serial);
    if (event.is_fresh_start()) return;
    words.number(event.scans);
    words.number(event.count);
}

}  // namespace

std::string seal_of_history(std::string_view text) { return cat("end ", hex(digest_of(text), 8), "\n"); }

History parse_history(std::string_view text) {
    const size_t length = text.size() - std::min(text.size(), seal_of_history("").size());
    if (text.substr(length) != seal_of_history(text.substr(0, length))) throw Error("it is cut short or altered");
    text = text.substr(0, length);
    if (take_line(text) != cat(kHistoryHeading, 1)) throw Error("line 1 cannot be read");

    History history;
    WordReader times(take_line(text), 2);
    times.number(history.started_at);
    times.number(history.scanned_at);
    for (size_t number = 3; !text.empty(); ++number) {
        WordReader words(take_line(text), number);
        LinkHistory link;
        visit_link(link, words);
        while (words.has_more()) {
            words.require(link.events.size() < kMostLinkEvents);
            visit_event(link.events.emplace_back(), words);
        }
        const PortId first = link.ends[0].port;
        words.require(!history.links.contains(first));
        history.links[first] = std::move(link);
    }
    return history;
}

std::string render_history(const History& history) {
    // A string that outgrows its room is in memory twice while it moves. What is not filled costs nothing.
    size_t room = 100;
    for (const auto& [first, link] : history.links) room += 220 + 34 * link.events.size();
    std::string text = cat(kHistoryHeading, "1\n", history.started_at, " ", history.scanned_at, "\n");
    text.reserve(room);
    WordWriter words(text);
    for (const auto& [first, link] : history.links) {
        visit_link(link, words);
        for (const LinkEvent& event : link.events) visit_event(event, words);
        text += '\n';
    }
    text += seal_of_history(text);
    return text;
}

}  // namespace ibkit::fabric
