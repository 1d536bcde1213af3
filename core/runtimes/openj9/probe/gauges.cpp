// What the probe reads outside pauses.
#include "gauges.h"

#include <sys/syscall.h>

#include <span>

#include "heap_words.h"

namespace gctap::openj9 {
namespace {

/// As com.ibm.GetMemoryCategories fills it in, at version 1.
struct MemoryCategory {
    const char* name;
    jlong own_bytes;
    jlong bytes;  ///< with those of the categories below it
    jlong own_blocks;
    jlong blocks;
    MemoryCategory* first_child;
    MemoryCategory* next_sibling;
    MemoryCategory* parent;
};

/// Without the shared class cache, which is a mapped file of a fixed size.
std::int64_t bytes_for_classes(const Jvm& jvm) {
    static MemoryCategory categories[128];
    jint written = 0;
    jint total = 0;
    if (jvm.get_memory_categories == nullptr ||
        jvm.get_memory_categories(jvm.jvmti, jint{1}, jint{std::size(categories)}, categories, &written, &total) !=
            JVMTI_ERROR_NONE) {
        return unread;
    }
    for (const MemoryCategory& category : std::span(categories, written)) {
        if (std::string_view(category.name) == "Classes") return category.own_bytes;
    }
    return unread;
}

}  // namespace

void send_thread(const Link::Use& link, const Jvm& jvm, JNIEnv* jni, jthread thread, ThreadChange change) {
    jvmtiEnv* jvmti = jvm.jvmti;
    JavaThread facts{.time = gctap_now(), .change = change};
    if (thread == nullptr) {
        facts.tid = syscall(SYS_gettid);
        facts.address = reinterpret_cast<Address>(jni);
    } else {
        if (jvm.get_tid(jvmti, thread, &facts.tid) != JVMTI_ERROR_NONE) return;
        if (jvm.get_address != nullptr) jvm.get_address(jvmti, thread, &facts.address);
    }
    if (link.wants(GCTAP_HOOK_THREADS) && !jvm.uses("metronome")) facts.bytes = jvm.structures.bytes_of(facts.address);
    jvmtiThreadInfo info{};
    if (jvmti->GetThreadInfo(thread, &info) != JVMTI_ERROR_NONE) info = {};
    link.send(thread_record, facts, info.name, info.name != nullptr ? strnlen(info.name, 1024) : 0);
    jvmti->Deallocate(reinterpret_cast<unsigned char*>(info.name));
    jni->DeleteLocalRef(info.thread_group);
    jni->DeleteLocalRef(info.context_class_loader);
}

void send_all_threads(const Link::Use& link, const Jvm& jvm, JNIEnv* jni, ThreadChange change) {
    jvmtiEnv* jvmti = jvm.jvmti;
    jint total = 0;
    jthread* threads = nullptr;
    if (jvmti->GetAllThreads(&total, &threads) != JVMTI_ERROR_NONE) return;
    for (jthread thread : std::span(threads, total)) {
        if (link.has_room_to_spare()) send_thread(link, jvm, jni, thread, change);
        jni->DeleteLocalRef(thread);
    }
    jvmti->Deallocate(reinterpret_cast<unsigned char*>(threads));
}

std::int64_t share_class_bytes(const Link::Use& link, const Jvm& jvm) {
    const std::int64_t bytes = bytes_for_classes(jvm);
    if (link.source.ring != nullptr)
        __atomic_store_n(&link.source.ring->shared[class_bytes], std::max<std::int64_t>(bytes, 0), __ATOMIC_RELAXED);
    return bytes;
}

void MemoryGauges::follow(const Link::Use& link, const Jvm& jvm, JNIEnv* jni) {
    const std::int64_t for_classes = share_class_bytes(link, jvm);
    if (!link.wants(GCTAP_HOOK_MEMORY_USE)) return reset();
    if (!opened_) direct_.open(jni, jvm.is_jdk_8);
    opened_ = true;
    const std::pair reading(for_classes, direct_.bytes(jni));
    if (reading == published_) return;
    published_ = reading;
    MemoryUse use{Ns(gctap_now())};
    use.metadata_bytes(if_read(reading.first)).direct_bytes(if_read(reading.second));
    gctap_publish(&link.source, &use.direct_limit_bytes(if_read(direct_.limit_bytes())).raw.event);
}

}  // namespace gctap::openj9
