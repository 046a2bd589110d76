#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "system/error.h"
#include "system/host.h"

namespace ibkit::test {

// A host of files in a temporary folder. A content that starts with "->" makes a symbolic link.
class TestHost {
  public:
    using Tree = std::map<std::string, std::string>;

    explicit TestHost(const Tree& tree = {});
    TestHost(const TestHost&) = delete;
    TestHost& operator=(const TestHost&) = delete;
    ~TestHost();

    void add(const Tree& tree) const;
    // Installs a program that answers every command line with `answer`. No other program exists.
    void add_tool(const std::string& name, const std::function<Output(const Strings&)>& answer);

    const Command& last_command() const { return tools_.last; }

    const Files& files() const { return host_.files; }
    const Host& host() const { return host_; }

  private:
    struct ScriptedTools : Tools {
        std::map<std::string, std::function<Output(const Strings&)>> programs;
        mutable Command last;
        bool has(const std::string& name) const override { return programs.contains(name); }
        Output run(const Command& command) const override;
    };

    ScriptedTools tools_;
    Host host_;
};

// The sysfs files of a one-port mlx5 function.
TestHost::Tree adapter(const std::string& name, const std::string& pci_address, const std::string& system_guid,
                       const std::string& interface);

// For tests of captured output, which lies beside the checkout. Without it they are skipped.
// Name the suite *Samples or Captured*: scripts/test also runs those without the samples.
class WithSamples : public testing::Test {
  protected:
    void SetUp() override;
    static Files sample_tree(const std::string& folder);
    static std::string sample(const std::string& path);
};

// The message of the Error that `action` throws; empty if it throws none.
std::string refusal(const std::function<void()>& action);
testing::AssertionResult mentions(const std::string& text, const Strings& parts);

}  // namespace ibkit::test
