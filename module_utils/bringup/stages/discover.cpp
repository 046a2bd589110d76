#include "bringup/stage.h"
#include "bringup/survey.h"

namespace ibkit::bringup {

Stage discover_stage() {
    return {.name = "discover",
            .steps = {{"discover", [](Job& job) { record_scan(job, "discover", Scan::discover); }}}};
}

}  // namespace ibkit::bringup
