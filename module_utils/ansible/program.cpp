#include "ansible/program.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "system/error.h"

namespace ibkit {

int run_as_module(int argc, char** argv, std::string_view option_table, const std::function<void(Task&)>& module) {
    ::umask(022);  // apt and NetworkManager read our files as other users, whatever the login's mask is
    const Host host = local_host();
    const auto read_arguments = [&] {
        if (argc != 2) throw Error("Usage: ", argv[0], " ARGUMENTS.json");
        const auto text = std::string_view(argv[1]) == "-" ? read_all(STDIN_FILENO) : host.files.read(argv[1]);
        if (!text && errno == EFBIG) throw Error("The module's input is larger than 256 MB. Give it fewer hosts.");
        if (!text) throw_errno("read", "the module's input");
        // It may hold secrets, and Ansible clears its folder only if the run is not killed.
        if (name_of(argv[1]) == "args" &&
            object_in(*text, argv[1]).value("_ansible_keep_remote_files", Json()) == false)
            ::unlink(argv[1]);
        return *text;
    };
    const Json result = run_task(host, option_table, read_arguments, module);
    std::puts(to_text(result).c_str());
    return result.contains("failed") ? 1 : 0;
}

}  // namespace ibkit
