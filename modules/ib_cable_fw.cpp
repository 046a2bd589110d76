#include "options/ib_cable_fw.h"

#include "ansible/task.h"
#include "firmware/cable_updater.h"
#include "firmware/image_options.h"

namespace ibkit {

void run_module(Task& task) {
    const IbCableFwOptions options(task.options);
    const Version version = firmware::parse_cable_version(options.version);
    const firmware::PartPattern part_number(task.host.tools, options.part_number);
    const std::chrono::seconds time_limit(options.within(options.burn_seconds, 1, 86'400));
    const auto image = firmware::prepare_cable_image(task.host, firmware::read_image_request(options.image));
    firmware::CableUpdater updater(
        task.host, {image, version, part_number, options.auto_update, options.allow_downgrade, time_limit});
    firmware::run_rollout(task, "cable", updater);
}

}  // namespace ibkit
