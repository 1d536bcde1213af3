#pragma once

#include "java_class.h"
#include "records.h"

namespace gctap::jvmti {

/// The JDK's own count of the bytes in direct buffers. Both figures are `unread` where its fields are not found.
class DirectMemory {
public:
    void open(JNIEnv* jni, bool is_jdk_8) {
        const JavaClass vm(jni, is_jdk_8 ? "sun/misc/VM" : "jdk/internal/misc/VM");
        if (jfieldID limit = vm.static_field("directMemory", "J")) limit_ = jni->GetStaticLongField(vm.get(), limit);
        const JavaClass bits(jni, "java/nio/Bits");
        jfieldID total = bits.static_field(is_jdk_8 ? "totalCapacity" : "TOTAL_CAPACITY",
                                           "Ljava/util/concurrent/atomic/AtomicLong;");
        value_ = JavaClass(jni, "java/util/concurrent/atomic/AtomicLong").field("value", "J");
        if (total == nullptr || value_ == nullptr) return;
        jobject atomic = jni->GetStaticObjectField(bits.get(), total);
        total_ = jni->NewGlobalRef(atomic);
        jni->DeleteLocalRef(atomic);
    }

    std::int64_t bytes(JNIEnv* jni) const { return total_ != nullptr ? jni->GetLongField(total_, value_) : unread; }
    std::int64_t limit_bytes() const { return limit_; }

private:
    jobject total_ = nullptr;
    jfieldID value_ = nullptr;
    std::int64_t limit_ = unread;
};

}  // namespace gctap::jvmti
