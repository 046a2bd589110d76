#pragma once

#include <deque>
#include <functional>

#include "fabric/mad/mad_port.h"

namespace ibkit::fabric {

struct Reply {
    mad::Status status;
    mad::Payload payload;                       // if it was answered
    int losses;                                 // tries that got no reply
    const mad::Packet& packet = mad::kNothing;  // whole, also of a refusal

    explicit operator bool() const { return status == mad::Status::answered; }
};

// Keeps many requests in flight, few of them to any one node, and repeats those that get no reply.
// Subnet MADs have no flow control. A request that is answered only when repeated was dropped on its way, so the window
// narrows. One that is never answered tells of its node, not of the load.
class MadWindow {
  public:
    using Handler = std::function<void(const Reply&)>;  // may ask more

    MadWindow(Transport& transport, const ScanSettings& settings);

    void ask(uint32_t node, mad::Request request, Handler handler, std::optional<int> most_tries = {});
    // For what a sound node may ignore: all tries together take one time-out.
    void ask_briefly(uint32_t node, mad::Request request, Handler handler);
    // For whatever is behind a port. It is sent before the others, so that these never pile up and go in a burst.
    void ask_unknown_node(mad::Request request, Handler handler);

    // Names what the following questions are for, to whoever follows the progress.
    void begin(std::string_view activity);
    // Until every handler was called. At the deadline the rest are dropped without a call.
    void run();
    // Does not count towards the deadline.
    void pause(std::chrono::milliseconds length);

    size_t most_in_flight() const { return slots_.size(); }
    bool out_of_time() const { return out_of_time_; }
    Transport::Clock::time_point now() const { return transport_.now(); }

  private:
    struct Question {
        mad::Request request;
        Handler handler;
        std::optional<uint32_t> node;
        bool brief = false;
        std::optional<int> most_tries = {};
    };
    struct NodeQueue {
        std::vector<Question> waiting;
        size_t next = 0;
        int in_flight = 0;
        int lost_in_a_row = 0;
        bool has_turn = false;  // is in turns_
    };
    struct Slot {
        Question question;
        uint32_t transaction = 0;  // 0: free, or waiting in repeats_
        int tries = 0;
        Transport::Clock::time_point sent, overdue;
    };

    void enqueue(uint32_t node, Question question);
    void queue_if_ready(uint32_t node);
    std::optional<Question> next_question();
    bool has_room() const;
    void adapt_width(bool was_dropped);
    void fill();
    void send(size_t slot);
    void accept(const Transport::Received& received);
    void expire_overdue();
    int tries_for(const Question& question) const;
    void conclude(size_t slot, mad::Status status, const mad::Packet& reply);

    Transport& transport_;
    ScanSettings settings_;
    Transport::Clock::time_point deadline_;
    bool out_of_time_ = false;
    std::string_view activity_ = "Asking the fabric";
    size_t answers_ = 0;  // of that activity
    uint32_t sent_ = 0;
    std::vector<Slot> slots_;
    size_t width_;  // how many may have been sent just now, and still await their reply
    Transport::Clock::time_point width_set_at_;
    std::vector<size_t> free_slots_;
    std::deque<size_t> repeats_;  // slots
    std::vector<NodeQueue> nodes_;
    std::deque<uint32_t> turns_;  // nodes that have a question waiting, and room for it
    std::deque<Question> for_unknown_nodes_;
};

}  // namespace ibkit::fabric
