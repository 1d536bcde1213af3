#pragma once

#include "runtimes/shared/jvmti/records.h"
#include "system/error.h"

namespace gctap::jvmti {

/// `result` is what the probe returned, if the JVM's `answer` holds that.
inline Error failure_to_load(std::optional<std::int64_t> result, pid_t pid, std::string_view answer) {
    if (result == already_traced) return Error("another gctap is tracing process {} already", pid);
    if (result == no_answer) return Error("the probe in process {} could not reach gctap", pid);
    if (result == unusable_jvm) return Error("the JVM of process {} does not report its collections to agents", pid);
    return Error("process {} did not load the probe: {}", pid, answer.empty() ? "it gave no answer" : answer);
}

}  // namespace gctap::jvmti
