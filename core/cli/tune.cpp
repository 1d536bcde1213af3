#include "cli/commands.h"
#include "runtimes/cpython/tuning.h"
#include "runtimes/dotnet/tuning.h"
#include "runtimes/hotspot/tuning.h"
#include "runtimes/node/tuning.h"
#include "runtimes/ruby/tuning.h"

namespace gctap {

int tune_command(const compare::TuneFlags& flags) {
    static constexpr compare::Tunable tunables[] = {hotspot::tunable, node::tunable, cpython::tunable, ruby::tunable,
                                                    dotnet::tunable};
    return compare::tune(flags, tunables);
}

}  // namespace gctap
