#include "memory_gauges.h"

namespace gctap::hotspot {
namespace {

constexpr std::int64_t period_ns = 1'000'000'000;

std::optional<std::int64_t> known(std::int64_t figure) { return figure >= 0 ? std::optional(figure) : std::nullopt; }

}  // namespace

void MemoryGauges::find_fields(JNIEnv* jni, const Jvm& jvm) {
    searched_ = true;
    // Without a limit, the flag holds the largest size there is, which is negative here.
    if (const std::int64_t limit = jvm.structs.size_flag("MaxMetaspaceSize"); limit > 0) metadata_limit_ = limit;
    const JavaClass vm(jni, jvm.jdk == 8 ? "sun/misc/VM" : "jdk/internal/misc/VM");
    vm_class_ = static_cast<jclass>(jni->NewGlobalRef(vm.get()));
    finalizers_ = vm.static_field("finalRefCount", "I");
    if (jfieldID limit = vm.static_field("directMemory", "J"))
        direct_limit_ = jni->GetStaticLongField(vm_class_, limit);
    const JavaClass bits(jni, "java/nio/Bits");
    jfieldID total = bits.static_field(jvm.jdk == 8 ? "totalCapacity" : "TOTAL_CAPACITY",
                                       "Ljava/util/concurrent/atomic/AtomicLong;");
    atomic_value_ = JavaClass(jni, "java/util/concurrent/atomic/AtomicLong").field("value", "J");
    if (total != nullptr && atomic_value_ != nullptr) {
        jobject atomic = jni->GetStaticObjectField(bits.get(), total);
        direct_total_ = jni->NewGlobalRef(atomic);
        jni->DeleteLocalRef(atomic);
    }
}

void MemoryGauges::follow(const Link::Use& link, JNIEnv* jni, const Jvm& jvm, bool urgent) {
    if (!link.wants(GCTAP_HOOK_MEMORY_USE) || !jvm.is_hotspot) return reset();
    if (!searched_) find_fields(jni, jvm);
    const std::int64_t now = gctap_now();
    if (!urgent && now - published_at_ < period_ns) return;
    Reading reading{jvm.counters.metadata_bytes(), jvm.counters.classes()};
    if (direct_total_ != nullptr) reading.direct = jni->GetLongField(direct_total_, atomic_value_);
    if (finalizers_ != nullptr) reading.finalizers = jni->GetStaticIntField(vm_class_, finalizers_);
    if (reading == published_) return;
    published_ = reading;
    published_at_ = now;
    MemoryUse use{Ns(now)};
    use.metadata_bytes(known(reading.metadata)).metadata_limit_bytes(known(metadata_limit_));
    use.metadata_committed_bytes(known(jvm.counters.metadata_committed_bytes()));
    use.classes(known(reading.classes)).pending_finalizers(known(reading.finalizers));
    gctap_publish(&link.source,
                  &use.direct_bytes(known(reading.direct)).direct_limit_bytes(known(direct_limit_)).raw.event);
}

}  // namespace gctap::hotspot
