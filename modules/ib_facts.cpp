#include "command/last_run.h"
#include "facts/devices.h"
#include "facts/link_wait.h"
#include "facts/network.h"
#include "facts/software.h"
#include "rdma/jobs.h"

namespace ibkit {

void run_module(Task& task) {
    const IbFactsOptions options(task.options);
    const auto devices = facts::read_settled_devices(task.host.files, options);
    const Os os = read_os(task.host.files);
    const auto cards = rdma::read_cards(task.host.files, devices);
    Strings card_addresses, infiniband_cards;
    for (const auto& card : cards) {
        card_addresses.push_back(card.address().text());
        if (rdma::may_have_infiniband(task.host.files, card, devices, options.exclude))
            infiniband_cards.push_back(card.address().text());
    }
    Json& infiniband = task.result["ansible_facts"]["infiniband"];
    infiniband = {{"devices", facts::describe_devices(task.host.files, devices, options.counters)},
                  {"cards", card_addresses},
                  {"infiniband_cards", infiniband_cards},
                  {"driver", facts::describe_driver(packages::read_driver_facts(task.host, os, cards))},
                  {"os", facts::describe_os(os)},
                  {"hostname", own_host_name()},
                  {"kernel", os.kernel},
                  {"boot_id", or_null(read_boot_id(task.host.files))},
                  {"has_command_settings", task.host.files.exists(command::kHostFile)},
                  {"rdma_jobs", rdma::read_job_names(task.host.files)},
                  {"reboot_reasons", RebootLedger::reasons_of_this_boot(task.host)}};
    facts::add_network(task, infiniband);
}

}  // namespace ibkit
