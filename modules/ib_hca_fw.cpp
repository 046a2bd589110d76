#include "firmware/card_task.h"

namespace ibkit {

void run_module(Task& task) {
    const IbHcaFwOptions options(task.options);
    options.in_band ? firmware::update_cards_in_band(task, options) : firmware::update_own_cards(task, options);
}

}  // namespace ibkit
