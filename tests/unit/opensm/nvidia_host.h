#pragma once

#include "ansible/json.h"
#include "opensm/fabrics.h"
#include "opensm/request.h"
#include "support/support.h"

namespace ibkit::opensm {

inline Settings settings_of(const std::string& given) {
    return read_settings(parse_options<IbOpensmOptions>(Json::parse(given)));
}

// NVIDIA's OpenSM cannot be had for the lab. This one lists the options that it has, and knows no others.
class NvidiaHost : public testing::Test {
  protected:
    NvidiaHost() {
        machine.add(test::adapter("mlx5_0", "0000:41:00.0", "0c42:a103:00a1:b2c4", "ib0"));
        machine.add({{"/etc/init.d/opensmd", ""}});
        install("5.21.0.MLNX20241126.d9aa3dff");
    }

    void install(const std::string& version) {
        machine.add_tool("opensm", [version](const Strings& argv) {
            if (argv.at(1) == "--help") return Output{0, ""};
            const std::string known =
                cat("guid 0\nlmc 0\nsm_priority 0\nforce_log_flush FALSE\nqos FALSE\npartition_config_file x\n",
                    "routing_engine (null)\nsubnet_prefix 0xfe80000000000000\n",
                    contains(version, "MLNX") ? "virt_enabled 0\n" : "");
            std::string remarks = cat("OpenSM ", version, "\n");
            for (const auto& option : parse_options_file(Files().read(argv.at(2)).value_or(""))) {
                if (!parse_options_file(known).contains(option.first))
                    remarks += cat(" Unrecognized token: \"", option.first, "\"\n");
            }
            Files().replace(argv.at(4), known);
            return Output{0, remarks};
        });
    }

    opensm::Setup setup_for(const std::string& given, const Look& look = {}) {
        const Settings settings = settings_of(given);
        const Supervision supervision = read_supervision(parse_options<IbOpensmOptions>(Json::parse(given)));
        opensm::Setup setup(machine.host(), settings);
        choice = choose_fabrics(machine.host(), setup, settings, supervision, look);
        setup.serve(choice.served);
        return setup;
    }
    OptionValues options_for(const char* given) { return setup_for(given).instances.at(0).options; }

    test::TestHost machine;
    Choice choice;
};

}  // namespace ibkit::opensm
