#pragma once

#include "ansible/task.h"

namespace ibkit::facts {

// Sets the facts `interfaces` and `default_ipv4`. If the kernel does not tell, they are null and the task warns.
void add_network(Task& task, Json& facts);

}  // namespace ibkit::facts
