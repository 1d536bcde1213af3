#pragma once

#include "cli/commands.h"
#include "output/console.h"
#include "system/clock.h"

namespace gctap {

/// Tells the user why `gctap run` traces nothing, and what may help.
class UntracedNotice {
public:
    UntracedNotice(const RunFlags& flags, Console& console) : flags_(flags), console_(console) {}

    /// Call it while nothing has been traced. A service would not reach the message at its end, so advice comes early.
    void still_nothing();

    /// `wait_status` is the command's, if it has ended.
    void at_end(std::optional<int> wait_status);

private:
    /// Gives the advice of the runtime that the command is, once. Returns whether there is any.
    bool advise();
    std::string reason(int wait_status) const;

    const RunFlags& flags_;
    Console& console_;
    /// The command may be a launcher, which gets this long to start another runtime.
    Ns time_to_advise_ = monotonic_now() + 2s;
    std::optional<bool> advised_;
};

}  // namespace gctap
