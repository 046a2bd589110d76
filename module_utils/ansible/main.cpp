#include "ansible/program.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): run_task catches all but a lack of memory
    return ibkit::run_as_module(argc, argv, ibkit::kOptionTable, ibkit::run_module);
}
