#include "support/support.h"

#include <cstdlib>

namespace ibkit::test {
namespace {

std::string temporary_folder() {
    std::string path = testing::TempDir() + "ibkit-XXXXXX";
    if (::mkdtemp(path.data()) == nullptr) throw_errno("create", path);
    return path;
}

std::string samples_folder() {
    const char* chosen = std::getenv("IBKIT_SAMPLES");
    return chosen != nullptr ? chosen : IBKIT_SAMPLES;
}

}  // namespace

TestHost::TestHost(const Tree& tree) : host_{Files(temporary_folder()), tools_} { add(tree); }

TestHost::~TestHost() {
    try {
        host_.files.remove("/");
    } catch (const Error& error) {
        ADD_FAILURE() << error.what();
    }
}

void TestHost::add(const Tree& tree) const {
    for (const auto& [path, content] : tree) {
        if (!content.starts_with("->")) files().replace(path, content);
    }
    for (const auto& [path, content] : tree) {
        if (content.starts_with("->")) files().symlink(files().outside(content.substr(2)), path);
    }
}

void TestHost::add_tool(const std::string& name, const std::function<Output(const Strings&)>& answer) {
    tools_.programs[name] = answer;
}

Output TestHost::ScriptedTools::run(const Command& command) const {
    if (!has(command.argv.at(0))) throw MissingTool(command.argv[0], " is not installed.");
    last = command;
    return programs.at(command.argv[0])(command.argv);
}

TestHost::Tree adapter(const std::string& name, const std::string& pci_address, const std::string& system_guid,
                       const std::string& interface) {
    const std::string function = "/sys/bus/pci/devices/" + pci_address;
    const std::string device = "/sys/class/infiniband/" + name;
    return {{function + "/vendor", "0x15b3\n"},
            {function + "/device", "0x101b\n"},
            {function + "/class", "0x020700\n"},
            {function + "/driver", "->/sys/bus/pci/drivers/mlx5_core"},
            {cat(function, "/net/", interface, "/dev_port"), "0\n"},
            {device + "/device", "->" + function},
            {device + "/board_id", "MT_0000000228\n"},
            {device + "/node_guid", system_guid},
            {device + "/sys_image_guid", system_guid},
            {device + "/ports/1/link_layer", "InfiniBand\n"},
            {device + "/ports/1/state", "4: ACTIVE\n"},
            {device + "/ports/1/rate", "200 Gb/sec (4X HDR)\n"},
            {device + "/ports/1/gids/0", "fe80:0000:0000:0000:" + system_guid}};
}

void WithSamples::SetUp() {
    if (!Files().exists(samples_folder())) GTEST_SKIP() << "the captured samples are not at " << samples_folder();
}

Files WithSamples::sample_tree(const std::string& folder) { return Files(cat(samples_folder(), "/", folder)); }

std::string WithSamples::sample(const std::string& path) { return sample_tree("").read(path).value(); }

std::string refusal(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "";
}

testing::AssertionResult mentions(const std::string& text, const Strings& parts) {
    for (const auto& part : parts) {
        if (!contains(text, part)) return testing::AssertionFailure() << "'" << text << "' lacks '" << part << "'";
    }
    return testing::AssertionSuccess();
}

}  // namespace ibkit::test
