#include "options/ib_switch_fw.h"

#include "ansible/task.h"
#include "firmware/flash_updater.h"
#include "firmware/image_options.h"

namespace ibkit {

void run_module(Task& task) {
    const IbSwitchFwOptions options(task.options);
    const auto images = firmware::prepare_images(task.host, firmware::read_image_requests(options.images));
    firmware::SwitchUpdater updater(task.host, firmware::select_images(images, options.psid), options.allow_downgrade,
                                    task.check_mode);
    firmware::run_rollout(task, "switch", updater);
    if (task.result["versions"].empty()) task.warn("The fabric has no unmanaged switch, or all are excluded.");
}

}  // namespace ibkit
