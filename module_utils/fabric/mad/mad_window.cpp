#include "fabric/mad/mad_window.h"

namespace ibkit::fabric {
namespace {
using std::chrono::milliseconds;

// A transaction is the slot's index below a serial number, so a late reply cannot pass for that of a later request.
constexpr int kMostSlots = 1024;
constexpr uint32_t kSerials = UINT32_MAX / kMostSlots;

constexpr int kBriefTries = 3;
// A switch that dies with forty questions waiting must not cost forty times all the retries.
constexpr int kLossesOfADeadNode = 4;
// The kernel reports time-outs. Our own clock is for a report that never comes.
constexpr milliseconds kGrace{20};
constexpr size_t kLeastWidth = 2;  // as ibnetdiscover has it

}  // namespace

MadWindow::MadWindow(Transport& transport, const ScanSettings& settings)
    : transport_(transport),
      settings_(settings),
      deadline_(transport.now() + settings.deadline),
      slots_(std::clamp(settings.in_flight, 1, kMostSlots)),
      width_(slots_.size()) {
    for (size_t slot = slots_.size(); slot-- > 0;) free_slots_.push_back(slot);
}

void MadWindow::ask(uint32_t node, mad::Request request, Handler handler, std::optional<int> most_tries) {
    enqueue(node, {std::move(request), std::move(handler), node, false, most_tries});
}

void MadWindow::ask_briefly(uint32_t node, mad::Request request, Handler handler) {
    enqueue(node, {std::move(request), std::move(handler), node, true, kBriefTries});
}

void MadWindow::ask_unknown_node(mad::Request request, Handler handler) {
    for_unknown_nodes_.push_back({std::move(request), std::move(handler), std::nullopt});
}

void MadWindow::begin(std::string_view activity) {
    activity_ = activity;
    answers_ = 0;
}

void MadWindow::run() {
    // Even when out of time it waits for what is in flight, so that no reply finds the port closed.
    for (fill(); free_slots_.size() < slots_.size(); fill()) {
        if (settings_.progress) settings_.progress(activity_, answers_);
        if (const auto received = transport_.receive(kGrace)) {
            accept(*received);
        } else {
            expire_overdue();
        }
    }
    for (NodeQueue& queue : nodes_) queue = {};
    turns_.clear();
    for_unknown_nodes_.clear();
}

void MadWindow::pause(milliseconds length) {
    deadline_ += length;
    const auto end = now() + length;
    for (auto time = now(); time < end; time = now()) {
        if (settings_.progress) settings_.progress("Waiting to read the counters again", 0);
        transport_.receive(std::min(std::chrono::ceil<milliseconds>(end - time), milliseconds{1000}));
    }
}

void MadWindow::enqueue(uint32_t node, Question question) {
    if (node >= nodes_.size()) nodes_.resize(node + 1);
    nodes_[node].waiting.push_back(std::move(question));
    queue_if_ready(node);
}

void MadWindow::queue_if_ready(uint32_t node) {
    NodeQueue& queue = nodes_[node];
    if (queue.has_turn || queue.waiting.empty() || queue.in_flight >= std::max(settings_.in_flight_per_node, 1)) return;
    queue.has_turn = true;
    turns_.push_back(node);
}

std::optional<MadWindow::Question> MadWindow::next_question() {
    if (!for_unknown_nodes_.empty()) {
        Question question = std::move(for_unknown_nodes_.front());
        for_unknown_nodes_.pop_front();
        return question;
    }
    if (turns_.empty()) return std::nullopt;
    const uint32_t node = turns_.front();
    turns_.pop_front();
    NodeQueue& queue = nodes_[node];
    Question question = std::move(queue.waiting[queue.next++]);
    if (queue.next == queue.waiting.size()) {
        queue.waiting = std::vector<Question>();
        queue.next = 0;
    }
    queue.has_turn = false;
    ++queue.in_flight;
    queue_if_ready(node);
    return question;
}

// A request that has waited a while is in no buffer any more. So dead nodes do not hold a narrow window shut.
bool MadWindow::has_room() const {
    if (width_ == slots_.size()) return true;
    const auto lately = now() - kGrace;
    const size_t fresh =
        std::ranges::count_if(slots_, [&](const Slot& slot) { return slot.transaction != 0 && slot.sent > lately; });
    return fresh < width_;
}

// A loss shows only after a time-out, so the window widens no faster than that.
void MadWindow::adapt_width(bool was_dropped) {
    if (was_dropped) {
        width_ = std::min(width_, std::max(kLeastWidth, width_ * 7 / 8));
        width_set_at_ = now();
    } else if (width_ < slots_.size() && now() - width_set_at_ > settings_.reply_timeout + kGrace) {
        width_ = std::min(slots_.size(), width_ + width_ / 2);
        width_set_at_ = now();
    }
}

void MadWindow::fill() {
    while (!repeats_.empty() && has_room()) {
        const size_t slot = repeats_.front();
        repeats_.pop_front();
        if (now() < deadline_) {
            send(slot);
        } else {
            conclude(slot, mad::Status::lost, mad::kNothing);
        }
    }
    while (!free_slots_.empty() && !out_of_time_ && has_room()) {
        auto question = next_question();
        if (!question) return;
        out_of_time_ = now() >= deadline_;
        if (out_of_time_) return;
        const size_t slot = free_slots_.back();
        free_slots_.pop_back();
        slots_[slot].question = std::move(*question);
        slots_[slot].tries = 0;
        if (const auto node = slots_[slot].question.node; node && nodes_[*node].lost_in_a_row >= kLossesOfADeadNode) {
            conclude(slot, mad::Status::lost, mad::kNothing);
        } else {
            send(slot);
        }
    }
}

void MadWindow::send(size_t index) {
    Slot& slot = slots_[index];
    const milliseconds timeout =
        std::max(settings_.reply_timeout / (slot.question.brief ? kBriefTries : 1), milliseconds{1});
    slot.transaction = (sent_++ % kSerials + 1) * kMostSlots + static_cast<uint32_t>(index);
    ++slot.tries;
    transport_.send(slot.question.request, mad::encode(slot.question.request, slot.transaction, settings_.m_key),
                    timeout);
    slot.sent = now();
    slot.overdue = slot.sent + timeout + kGrace;
}

void MadWindow::accept(const Transport::Received& received) {
    const uint32_t transaction = mad::transaction_of(received.packet);
    const size_t index = transaction % kMostSlots;
    if (transaction == 0 || index >= slots_.size() || slots_[index].transaction != transaction) return;
    const auto status =
        received.whole ? mad::judge(slots_[index].question.request, received.packet) : mad::Status::lost;
    conclude(index, status, received.packet);
}

void MadWindow::expire_overdue() {
    const auto time = now();
    for (size_t index = 0; index < slots_.size(); ++index) {
        if (slots_[index].transaction == 0 || slots_[index].overdue > time) continue;
        conclude(index, mad::Status::lost, mad::kNothing);
    }
}

int MadWindow::tries_for(const Question& question) const {
    return std::min(question.most_tries.value_or(settings_.retries + 1), settings_.retries + 1);
}

void MadWindow::conclude(size_t index, mad::Status status, const mad::Packet& reply) {
    Slot& slot = slots_[index];
    const bool lost = status == mad::Status::lost;
    const bool try_again = lost && slot.tries > 0 && slot.tries < tries_for(slot.question);
    slot.transaction = 0;
    if (try_again && now() < deadline_) return repeats_.push_back(index);
    if (!lost) {
        ++answers_;
        adapt_width(slot.tries > 1);
    }

    const Question question = std::move(slot.question);
    free_slots_.push_back(index);
    if (question.node) {
        NodeQueue& queue = nodes_[*question.node];
        --queue.in_flight;
        queue.lost_in_a_row = lost ? queue.lost_in_a_row + (question.brief ? 0 : 1) : 0;
        queue_if_ready(*question.node);
    }
    if (try_again) {
        out_of_time_ = true;
    } else {
        question.handler({status, mad::payload_of(reply), lost ? slot.tries : slot.tries - 1, reply});
    }
}

}  // namespace ibkit::fabric
