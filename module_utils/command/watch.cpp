#include "command/watch.h"

#include <csignal>
#include <thread>

#include "command/checklist.h"
#include "command/scan.h"

namespace ibkit::command {
namespace {

constexpr std::string_view kClearScreen = "\x1b[H\x1b[J";

volatile std::sig_atomic_t status_on_interrupt = static_cast<int>(Status::unchecked);

// A scan may be waiting for answers, so the handler cannot leave the exit to the loop. The terminal's modes are never
// changed, and the last page stays on it.
void exit_on_interrupt() {
    for (const int signal : {SIGINT, SIGTERM}) {
        std::signal(signal, [](int) {
            if (::isatty(STDOUT_FILENO) == 1) [[maybe_unused]]
                const auto size = ::write(STDOUT_FILENO, "\n", 1);
            ::_exit(status_on_interrupt);
        });
    }
}

std::string time_of_day() {
    const std::time_t now = std::time(nullptr);
    std::array<char, 16> text{};
    std::strftime(text.data(), text.size(), "%H:%M:%S", std::localtime(&now));
    return text.data();
}

void append_lines(Page& page, const Page& more) { page.insert(page.end(), more.begin(), more.end()); }

class Watcher {
  public:
    explicit Watcher(const ScanRequest& request) : request_(request) {}

    // Gives false if the very first scan fails, since that is mostly a mistake in the flags or the files.
    bool scan() {
        std::optional<Sighting> sighting;
        Outcome outcome =
            scan_once(request_, [&](const auto& assessment, auto&, auto&) { sighting.emplace(assessment); });
        time_ = time_of_day();
        news_.clear();
        const std::string failure = outcome.result.value("msg", "");
        if (failure != std::exchange(failure_, failure) && !failure.empty()) news_ = failure_lines();
        const bool is_first = !std::exchange(has_scanned_, true);
        if (failure.empty() && sighting)
            take(std::move(outcome), *sighting, is_first);
        else if (is_first)
            last_ = std::move(outcome);
        return failure.empty() || !is_first;
    }

    const Outcome& last() const { return last_; }
    bool is_done() const { return failure_.empty() && is_whole_ && checklist_.left() == 0; }

    Status verdict() const {
        if (!failure_.empty()) return Status::unchecked;
        const Status found = verdict_of_result(last_.result);
        if (found >= Status::fail) return found;
        if (!checklist_.unconfirmed().empty()) return Status::unchecked;
        return gone_.empty() ? found : Status::warn;
    }

    // The whole state, for a screen. The most pressing comes first, since the rest may not fit.
    Page screen(size_t most_ticks) const {
        Page page{count_line()};
        if (!failure_.empty()) append_lines(page, failure_lines());
        const size_t shown = std::min(most_ticks, ticks_.size());
        page.insert(page.end(), ticks_.end() - static_cast<long>(shown), ticks_.end());
        page.emplace_back();
        append_lines(page, open_lines());
        return page;
    }

    // What is new since the last scan, for a log.
    Page news() const {
        Page page = news_;
        if (!page.empty()) page.push_back(count_line());
        return page;
    }

    Page closing() const {
        Page page = not_checked_lines(last_.not_checked);
        page.push_back(verdict_line(verdict(), last_.findings));
        return page;
    }

  private:
    void take(Outcome outcome, const Sighting& sighting, bool is_first) {
        const Page doubts = doubt_lines();
        const bool was_whole = std::exchange(is_whole_, sighting.is_whole);
        last_ = std::move(outcome);
        const Checklist::Changes changes = checklist_.update(last_.findings, sighting);
        note_gone_nodes(sighting);
        if (is_first) {
            news_ = open_lines();
            return;
        }
        for (const auto& title : changes.mended) {
            ticks_.push_back({"mended: ", title, Style::good});
            news_.push_back(ticks_.back());
        }
        append_lines(news_, todo_lines(changes.added));
        if (was_whole && !is_whole_)
            news_.push_back({"error: ", "The scan could not finish, so nothing is ticked off.", Style::error});
        std::set<std::string> told;
        for (const Line& line : doubts) told.insert(line.text);
        for (const Line& line : doubt_lines()) {
            if (!told.contains(line.text)) news_.push_back(line);
        }
    }

    // Without a plan, no finding tells that the wrong plug was pulled.
    void note_gone_nodes(const Sighting& sighting) {
        if (sighting.has_plan || !sighting.is_whole) return;
        for (const auto& [label, node] : sighting.nodes()) ever_seen_.emplace(label, node.guid);
        gone_.clear();
        for (const auto& [label, guid] : ever_seen_) {
            if (sighting.find(label, guid) == nullptr) gone_.push_back(label);
        }
    }

    Line count_line() const {
        const bool has_work = checklist_.left() > 0 || !is_done();
        return {time_ + " ",
                cat(has_work ? cat(checklist_.left(), " left") : "Nothing is left", ", ", ticks_.size(), " mended"),
                Style::heading};
    }

    Page failure_lines() const { return {{"The scan failed: ", failure_, Style::error}}; }

    Page doubt_lines() const {
        Page page;
        for (const auto& title : checklist_.unconfirmed()) page.push_back({"not seen: ", title, Style::warning});
        if (!gone_.empty()) page.push_back({"gone since the watch began: ", some_of(gone_), Style::warning});
        return page;
    }

    Page open_lines() const {
        Findings awaited, others;
        for (const Finding& finding : last_.findings) (is_awaited(finding) ? awaited : others).push_back(finding);
        Page page = todo_lines(awaited);
        append_lines(page, doubt_lines());
        if (!others.empty()) page.push_back({"Not waited for, since no cable mends them:", "", Style::heading});
        append_lines(page, todo_lines(others));
        if (!page.empty()) page.emplace_back();
        append_lines(page, last_.heading);
        append_lines(page, warning_lines(last_.result));
        return page;
    }

    const ScanRequest& request_;
    Checklist checklist_;
    Outcome last_;  // of the last scan that did not fail
    std::string time_, failure_;
    bool has_scanned_ = false, is_whole_ = false;
    Page ticks_, news_;
    std::map<std::string, std::optional<fabric::Guid>> ever_seen_;
    Strings gone_;
};

void draw_screen(const Terminal& terminal, const Watcher& watcher) {
    const auto [columns, rows] = terminal.size();
    const size_t room = std::max<size_t>(rows, 4) - 2;  // for the last line, and for the scan's progress
    Page page = watcher.screen(room / 3);
    const bool is_cut = page.size() > room;
    page.resize(std::min(page.size(), room));
    Strings text = lines(terminal.render(page, columns));
    const char* last = is_cut || text.size() > room ? "More is left than fits. Ctrl-C stops." : "Ctrl-C stops.";
    text.resize(std::min(text.size(), room));
    terminal.write(cat(kClearScreen, join(text, "\n"), "\n", last, "\n"));
}

}  // namespace

Status watch(const ScanRequest& request, const Arguments& arguments) {
    const std::chrono::duration<double> pause(
        arguments.own.contains("interval") ? Options(arguments.own).decimal("interval", 0.1, 3600) : 3);
    const Terminal terminal(STDOUT_FILENO);
    exit_on_interrupt();
    for (Watcher watcher(request);; std::this_thread::sleep_for(pause)) {
        if (!watcher.scan()) return conclude(watcher.last(), arguments);
        const Status status = exit_status(watcher.verdict(), arguments);
        status_on_interrupt = static_cast<int>(status);
        if (!terminal.is_live()) {
            terminal.print(watcher.news());
        } else if (watcher.is_done()) {
            terminal.write(kClearScreen);
            terminal.print(watcher.screen(SIZE_MAX));
        } else {
            draw_screen(terminal, watcher);
        }
        if (!watcher.is_done()) continue;
        terminal.print(watcher.closing());
        return status;
    }
}

}  // namespace ibkit::command
