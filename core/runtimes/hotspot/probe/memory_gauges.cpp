#include "memory_gauges.h"

namespace gctap::hotspot {
namespace {

constexpr std::int64_t period_ns = 1'000'000'000;

}  // namespace

void MemoryGauges::find_fields(JNIEnv* jni, const Jvm& jvm) {
    searched_ = true;
    // Without a limit, the flag holds the largest size there is, which is negative here.
    if (const std::int64_t limit = jvm.structs.size_flag("MaxMetaspaceSize"); limit > 0) metadata_limit_ = limit;
    const JavaClass vm(jni, jvm.jdk == 8 ? "sun/misc/VM" : "jdk/internal/misc/VM");
    vm_class_ = static_cast<jclass>(jni->NewGlobalRef(vm.get()));
    finalizers_ = vm.static_field("finalRefCount", "I");
    direct_.open(jni, jvm.jdk == 8);
}

void MemoryGauges::follow(const Link::Use& link, JNIEnv* jni, const Jvm& jvm, bool urgent) {
    if (!link.wants(GCTAP_HOOK_MEMORY_USE) || !jvm.is_hotspot) return reset();
    if (!searched_) find_fields(jni, jvm);
    const std::int64_t now = gctap_now();
    if (!urgent && now - published_at_ < period_ns) return;
    Reading reading{jvm.counters.metadata_bytes(), jvm.counters.classes()};
    reading.direct = direct_.bytes(jni);
    if (finalizers_ != nullptr) reading.finalizers = jni->GetStaticIntField(vm_class_, finalizers_);
    if (reading == published_) return;
    published_ = reading;
    published_at_ = now;
    MemoryUse use{Ns(now)};
    use.metadata_bytes(if_read(reading.metadata)).metadata_limit_bytes(if_read(metadata_limit_));
    use.metadata_committed_bytes(if_read(jvm.counters.metadata_committed_bytes()));
    use.classes(if_read(reading.classes)).pending_finalizers(if_read(reading.finalizers));
    gctap_publish(
        &link.source,
        &use.direct_bytes(if_read(reading.direct)).direct_limit_bytes(if_read(direct_.limit_bytes())).raw.event);
}

}  // namespace gctap::hotspot
