// This folder has the parts of a probe that work in any JVM, through JNI, JVMTI and the JDK's own class library.
#pragma once

#include <jvmti.h>

#include <atomic>

#include "records.h"

namespace gctap::jvmti {

/// The probe's handles on its JVM.
struct Agent {
    JavaVM* vm = nullptr;
    std::atomic<jvmtiEnv*> jvmti = nullptr;  ///< null until the probe has taken an environment
};

/// Runs `connect` on the calling Java thread, and frees the local references that it has made.
template <class Connect>
AttachResult in_local_frame(JavaVM* vm, Connect connect) {
    JNIEnv* jni = nullptr;
    if (vm->GetEnv(reinterpret_cast<void**>(&jni), JNI_VERSION_1_8) != JNI_OK) return unusable_jvm;
    if (jni->PushLocalFrame(32) != 0) {
        jni->ExceptionClear();
        return unusable_jvm;
    }
    const AttachResult result = connect(jni);
    jni->PopLocalFrame(nullptr);
    return result;
}

}  // namespace gctap::jvmti
