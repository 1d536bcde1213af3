#pragma once

#include <sys/types.h>

#include "vm_structs.h"

namespace gctap::hotspot {

/// The thread that writes all of the JVM's logs under -Xlog:async. A command that changes any log waits for it, and no
/// stop can begin meanwhile. So while a hung disk holds that thread, such a command would stop the whole JVM.
class AsyncWriter {
public:
    void open(const VmStructs& vm);

    bool exists() const { return exists_; }

    /// Whether it has nothing to write, now or within the next moments. True if there is none.
    bool is_idle(int patience_ms);

private:
    bool waits_for_lines();

    bool exists_ = false;
    pid_t tid_ = 0;
};

}  // namespace gctap::hotspot
