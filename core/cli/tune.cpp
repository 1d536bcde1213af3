#include "cli/commands.h"
#include "cli/runtimes.h"

namespace gctap {

int tune_command(const compare::TuneFlags& flags) {
    std::vector<compare::Tunable> tunables;
    for (const Runtime& runtime : runtimes()) {
        if (runtime.tunable.read != nullptr) tunables.push_back(runtime.tunable);
    }
    return compare::tune(flags, tunables);
}

}  // namespace gctap
