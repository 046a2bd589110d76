#include "command/terminal.h"

#include <sys/ioctl.h>

#include <array>

#include "report/wording.h"
#include "system/error.h"

namespace ibkit::command {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

std::string_view from_environment(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

size_t characters_in(std::string_view text) {
    return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

std::string wrapped(const std::string& text, size_t indent, size_t width) {
    std::string all;
    size_t column = indent;
    for (const auto& word : split(text, ' ')) {
        if (column > indent && column + 1 + characters_in(word) > width) {
            all += "\n" + std::string(indent, ' ');
            column = indent;
        } else if (!all.empty()) {
            all += ' ';
            ++column;
        }
        all += word;
        column += characters_in(word);
    }
    return all;
}

// Progress is not worth failing for.
void write_if_possible(std::string_view text) {
    [[maybe_unused]] const auto size = ::write(STDERR_FILENO, text.data(), text.size());
}

}  // namespace

Terminal::Terminal(int descriptor)
    : descriptor_(descriptor),
      is_live_(::isatty(descriptor) == 1 && from_environment("TERM") != "dumb"),
      has_colour_(is_live_ && from_environment("NO_COLOR").empty()) {}

Terminal::Size Terminal::size() const {
    winsize window{};
    ::ioctl(descriptor_, TIOCGWINSZ, &window);
    return {window.ws_col > 0 ? window.ws_col : size_t{80},
            window.ws_row > 0 ? window.ws_row : size_t{24}};  // a serial line has no size
}

std::string Terminal::render(const Page& page, size_t width) const {
    constexpr std::array kCodes{"", "1", "1;32", "1;33", "1;31"};  // by Style
    std::string all;
    for (const Line& line : page) {
        const std::string start = report::one_safe_line(line.start);
        const bool is_styled = has_colour_ && line.style != Style::plain;
        all += is_styled ? cat("\x1b[", kCodes.at(static_cast<size_t>(line.style)), "m", start, "\x1b[0m") : start;
        all += wrapped(report::one_safe_line(line.text), characters_in(start), width) + "\n";
    }
    return all;
}

void Terminal::write(std::string_view text) const {
    while (!text.empty()) {
        const ssize_t written = ::write(descriptor_, text.data(), text.size());
        if (written < 0) throw_errno("write", "the output");
        text.remove_prefix(written);
    }
}

ProgressLine::~ProgressLine() {
    if (is_shown_ && terminal_.is_live()) write_if_possible(kEraseLine);
}

void ProgressLine::show(std::string_view activity, size_t answers) {
    const auto now = Clock::now();
    if (now < due_) return;
    due_ = now + std::chrono::milliseconds(terminal_.is_live() ? 200 : 10'000);
    is_shown_ = true;
    const std::string text = cat(std::chrono::floor<std::chrono::seconds>(now - started_).count(), " s: ", activity,
                                 answers > 0 ? cat(" (", counted(answers, "answer"), ")") : "");
    write_if_possible(terminal_.is_live() ? cat(kEraseLine, text.substr(0, terminal_.size().columns - 1))
                                          : text + "\n");
}

}  // namespace ibkit::command
