// The probe's use of JVMTI. From JDK 21, an environment slows every switch of a virtual thread for the rest of the
// process's life, whatever it is used for. So there the probe takes one only for what has no other route.
#pragma once

#include "parts.h"

namespace gctap::hotspot {

/// Takes an environment, unless the probe has one. Returns whether it has. `on_death` is for the JVM's exit.
bool take_jvmti(Parts& parts, JavaVM* vm, void (*on_death)(JNIEnv*));

/// Turns on the events of threads and of the exit, and those of pauses if they are wanted. Without an environment,
/// these two do nothing.
void follow_jvmti_events(bool pauses);
void stop_jvmti_events();

}  // namespace gctap::hotspot
