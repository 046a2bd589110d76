#include "bringup/stage.h"
#include "bringup/survey.h"

namespace ibkit::bringup {

Stage health_stage() {
    return {.name = "health", .steps = {{"health", [](Job& job) { record_scan(job, "health", Scan::health); }}}};
}

}  // namespace ibkit::bringup
