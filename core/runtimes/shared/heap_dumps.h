// A runtime's part in `gctap heap`. It is linked into that command's module, and not into gctap itself.
#pragma once

#include "heap/format.h"
#include "runtimes/shared/running_process.h"
#include "system/fd.h"

namespace gctap {

/// The gctap that traces a process.
struct TracingGctap {
    std::string address;
    std::string runtime;                     ///< as the process's probe names it
    std::optional<std::int64_t> heap_bytes;  ///< committed, after the last collection
};

/// What a dump would cost, at most.
struct DumpCost {
    Ns pause{};
    std::uint64_t file_bytes = 0;
    std::uint64_t process_bytes = 0;  ///< of memory that the process itself needs to write it
    std::uint64_t analysis_bytes = 0;
};

class DumpFolder;

/// Has one live process write a dump. Every call throws Error with what the user can do.
class Dumper {
public:
    virtual ~Dumper() = default;

    virtual DumpCost cost() const = 0;
    /// Returns once the process has written the folder's file, and runs again.
    virtual void dump(DumpFolder& folder) = 0;
};

struct HeapDumps {
    heap::DumpFormat format;
    /// Sends the process nothing yet. Null if the process is not of this runtime. `tracing` may be null.
    std::unique_ptr<Dumper> (*prepare)(const RunningProcess& target, const TracingGctap* tracing) = nullptr;
};

}  // namespace gctap
