#pragma once

#include "agent.h"

namespace gctap::jvmti {

/// Starts the probe's one Java thread, which calls `poll` ten times a second and ends when that returns false. It is a
/// daemon in the system's own thread group. Returns whether it has started.
bool start_probe_thread(const Agent& agent, JNIEnv* jni, bool (*poll)(JNIEnv*));

/// Whether the caller is that thread.
bool on_probe_thread();

}  // namespace gctap::jvmti
