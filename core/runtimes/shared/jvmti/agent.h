// This folder has the parts of a probe that work in any JVM, through JNI, JVMTI and the JDK's own class library.
#pragma once

#include <jvmti.h>

#include <atomic>

namespace gctap::jvmti {

/// The probe's handles on its JVM.
struct Agent {
    JavaVM* vm = nullptr;
    std::atomic<jvmtiEnv*> jvmti = nullptr;  ///< null until the probe has taken an environment
};

}  // namespace gctap::jvmti
