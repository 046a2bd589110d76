#pragma once

#include "results/record.h"

namespace ibkit {

// Release 0.1.0 stored some facts only inside sentences. This recovers them for `record`, which was read from the data
// `stored`. Those sentences can no longer change, and no other code may read meaning from a sentence.
void recover_from_old_sentences(Record& record, const Json& stored);
// The same for one finding of that release's ib_host_check. One that has a location stays as it is.
void locate_old_host_finding(Finding& finding);

}  // namespace ibkit
