// All that gctap knows of a runtime. Each folder of runtimes/ defines one of these as the constant `descriptor` in its
// descriptor.h, and leaves out the parts that it does not have.
#pragma once

#include "compare/tuning.h"
#include "live/adapter.h"
#include "replay/reader.h"
#include "runtimes/shared/attachment.h"
#include "runtimes/shared/heap_dumps.h"
#include "runtimes/shared/launch.h"

namespace gctap {

/// How `gctap attach` loads the probe into a process that already runs.
struct Attach {
    std::string_view noun;  ///< for such a process, in messages, after "a"
    /// Whether a process with these mappings has the runtime.
    bool (*is_in)(std::string_view maps) = nullptr;
    /// Sends the process nothing yet. Throws Error with the reason if it cannot be attached.
    std::unique_ptr<Attachment> (*prepare)(const RunningProcess& target) = nullptr;
    /// The title that its probe would give, for a config to select by. Sends the process nothing.
    std::string (*title)(const RunningProcess& target) = nullptr;
};

/// What is linked into the module that reads files, and not into gctap itself.
struct LogReaders {
    std::vector<Format> (*formats)() = nullptr;
};

struct Runtime {
    std::string_view name;  ///< for --only, and in the probe's hello
    /// Makes the command, and what it starts, load the probe from the folder `probes`.
    void (*inject)(Launch& launch, const std::string& probes) = nullptr;
    Adapter::Make adapt = nullptr;
    Attach attach;
    LogReaders logs;
    /// For a runtime that `gctap run` cannot trace: what to do instead if the command is one, and else "".
    std::string (*advise)(const Launch& launch) = nullptr;
    compare::Tunable tunable{};
    HeapDumps dumps{};
};

}  // namespace gctap
