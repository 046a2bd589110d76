#include "ansible/program.h"
#include "command/command.h"
#include "command/installation.h"

// The command for people. Ansible starts it as it starts any module, and then it installs itself.
int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a lack of memory is not caught
    using namespace ibkit;
    const Strings words(argv + std::min(argc, 1), argv + argc);
    if (words.size() == 1 && (words[0] == "-" || name_of(words[0]) == "args"))
        return run_as_module(argc, argv, kOptionTable, command::run_installation);
    return command::run_command(words);
}
