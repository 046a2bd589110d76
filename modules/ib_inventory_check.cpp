#include "ansible/task.h"
#include "results/record.h"

namespace ibkit {

void run_module(Task& task) {
    const Duplicates duplicates = find_duplicates(claims_of(read_record_list(task.options.raw("records"))));
    task.result["faults"] = duplicates.faults;
    for (const auto& finding : duplicates.findings) {
        if (finding.severity == Severity::warning) task.warn(finding.message);
    }
}

}  // namespace ibkit
