#pragma once

#include <functional>

#include "runtimes/hotspot/log/log_text.h"
#include "system/fd.h"

namespace gctap::hotspot {

/// Our end of the probe's private log. We hold the file, so its last lines outlive the JVM.
class PrivateLogTail {
public:
    /// Takes nothing but a memory file, as any other could make a read wait.
    explicit PrivateLogTail(Fd file);

    /// Reads what is new, and frees its memory. Returns whether there was any.
    bool fetch();

    /// Visits the whole lines that have been fetched.
    void visit(const std::function<void(const LogLine&)>& visitor);

    /// Whether the probe has thrown lines away since the last call.
    bool take_loss() { return std::exchange(lost_, false); }

private:
    Fd file_;
    off_t offset_ = 0;
    off_t freed_ = 0;
    std::string text_;
    bool lost_ = false;
};

}  // namespace gctap::hotspot
