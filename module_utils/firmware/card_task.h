#pragma once

#include "ansible/task.h"
#include "options/ib_hca_fw.h"

// The two ways in which ib_hca_fw runs. Both set the task's result, also when they then throw.
namespace ibkit::firmware {

void update_own_cards(Task& task, const IbHcaFwOptions& options);
void update_cards_in_band(Task& task, const IbHcaFwOptions& options);

}  // namespace ibkit::firmware
