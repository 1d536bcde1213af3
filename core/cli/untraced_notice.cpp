#include "cli/untraced_notice.h"

#include <sys/wait.h>

#include "cli/launch.h"
#include "cli/runtimes.h"
#include "system/elf.h"
#include "system/error.h"

namespace gctap {
namespace {

/// Whether the command's file is a program that no dynamic loader starts.
bool is_static(const Launch& launch) {
    try {
        return ElfFile(launch.program).interpreter().empty();
    } catch (const Error&) {
        return false;  // It is a script, or cannot be read.
    }
}

}  // namespace

void UntracedNotice::still_nothing() {
    if (monotonic_now() > time_to_advise_) advise();
}

void UntracedNotice::at_end(std::optional<int> wait_status) {
    if (advise()) return;
    console_.say("found no runtime to trace in {}{}", flags_.command[0], wait_status ? reason(*wait_status) : "");
}

bool UntracedNotice::advise() {
    if (advised_) return *advised_;
    const Launch launch = plain_launch(flags_.command);
    std::string advice;
    for (const Runtime& runtime : runtimes()) {
        if (advice.empty() && runtime.advise != nullptr) advice = runtime.advise(launch);
    }
    if (!advice.empty()) console_.say("{}", advice);
    return advised_.emplace(!advice.empty());
}

std::string UntracedNotice::reason(int wait_status) const {
    if (WIFSIGNALED(wait_status)) return fmt::format(" before it was killed by signal {}", WTERMSIG(wait_status));
    std::string why = fmt::format(" before it exited with status {}", WEXITSTATUS(wait_status));
    if (is_static(plain_launch(flags_.command))) return why + "; it is linked statically, so it loads no probe";
    if (WEXITSTATUS(wait_status) != 0) return why;
    if (!flags_.only.empty()) why += "; --only allows " + flags_.only + " alone";
    if (!flags_.wait_all) why += "; if it starts one in the background, add --wait-all";
    return why + "; a runtime is found only if it inherits LD_PRELOAD and GCTAP_ADDRESS";
}

}  // namespace gctap
