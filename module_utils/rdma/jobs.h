#pragma once

#include "system/files.h"

namespace ibkit::rdma {

// The names of the programs that have an RDMA device open, each once. Root's are taken for daemons, and left out.
Strings read_job_names(const Files& files);

}  // namespace ibkit::rdma
