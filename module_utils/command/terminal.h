#pragma once

#include <unistd.h>

#include <chrono>

#include "system/text.h"

// All that the command prints goes through here, so that no text from a file or the fabric acts on the terminal.
namespace ibkit::command {

enum class Style : uint8_t { plain, heading, good, warning, error };

struct Line {
    std::string start = {};  // in the style
    std::string text = {};   // where it is wrapped, it goes on below its own beginning
    Style style = Style::plain;
};
using Page = std::vector<Line>;

class Terminal {
  public:
    struct Size {
        size_t columns, rows;
    };

    explicit Terminal(int descriptor);

    // Whether a person sees it now, and the cursor can be moved. Otherwise it is a file, a pipe or a dumb terminal.
    bool is_live() const { return is_live_; }
    Size size() const;

    std::string render(const Page& page, size_t width) const;
    // These throw if the text cannot be written. Only a live terminal gets its lines wrapped.
    void write(std::string_view text) const;
    void print(const Page& page) const { write(render(page, is_live_ ? size().columns : SIZE_MAX)); }

  private:
    int descriptor_;
    bool is_live_, has_colour_;
};

// Says on standard error what is going on, once that has taken long.
class ProgressLine {
  public:
    ProgressLine() = default;
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine();

    void show(std::string_view activity, size_t answers = 0);

  private:
    using Clock = std::chrono::steady_clock;

    const Terminal terminal_{STDERR_FILENO};
    const Clock::time_point started_ = Clock::now();
    Clock::time_point due_ = started_ + std::chrono::seconds(terminal_.is_live() ? 1 : 2);
    bool is_shown_ = false;
};

}  // namespace ibkit::command
