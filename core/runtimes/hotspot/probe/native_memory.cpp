#include "native_memory.h"

#include <pthread.h>

#include "runtimes/shared/jvmti/wrap.h"
#include "runtimes/shared/malloc_sampler.h"

// glibc 2.34 moved this from libpthread, so it has no version, for the reason that any_libc.h gives.
#pragma weak pthread_getcpuclockid
__asm__(".symver pthread_getcpuclockid,pthread_getcpuclockid@");

namespace gctap::hotspot {
namespace {

/// With the methods that are inlined into them, they seldom pass the most that a record may have.
constexpr int walked_frames = 24;

Parts* probe = nullptr;
std::int64_t tracking_read_at = 0;

// Its buffers are large, and only a Java thread is sure to have the stack for them.
__attribute__((noinline)) void send_with_stack(const Link::Use& link, std::uint32_t type,
                                               const probe_native_record& record, Address thread) {
    StackText text("", "");
    probe->walker.add_frames(thread, text, walked_frames);
    std::string_view rest = text.frames();
    for (int frames = 0; frames < PROBE_MOST_FRAMES && !rest.empty(); ++frames)
        rest.remove_prefix(rest.find('\0', rest.find('\0', sizeof(probe_frame)) + 1) + 1);
    link.send(type, record, text.frames().data(), text.frames().size() - rest.size());
}

int send_block(const probe_native_record* record) {
    const Link::Use link(probe->link);
    if (record->size > 0 && !link.has_room_to_spare()) return 0;
    if (const Address thread = record->size > 0 ? probe->threads.current() : nullptr) {
        send_with_stack(link, PROBE_RECORD_MALLOC, *record, thread);
    } else {
        link.send(PROBE_RECORD_MALLOC, *record);
    }
    return 1;
}

constexpr malloc_client client{send_block};

constinit Wrap<int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*)> create_thread;
constinit TimeBudget walks_for_threads;
std::atomic<bool> is_walking = false;

// A thread that the JVM has made waits to be started, so it is still there.
int on_create_thread(pthread_t* made, const pthread_attr_t* attributes, void* (*start)(void*), void* argument) {
    const int error = create_thread(made, attributes, start, argument);
    const Link::Use link(probe->link);
    const bool is_wanted = link.wants(GCTAP_HOOK_THREAD_SITES) && link.wants_detail(GCTAP_DETAIL_STACKS);
    const Address thread = error == 0 && is_wanted && link.has_room_to_spare() ? probe->threads.current() : nullptr;
    clockid_t clock = 0;
    if (thread == nullptr || pthread_getcpuclockid(*made, &clock) != 0 || is_walking.exchange(true)) return error;
    // The kernel makes the number of a thread's clock from its tid.
    const std::uint64_t tid = static_cast<std::uint32_t>(~clock) >> 3U;
    walks_for_threads.spend([&] { send_with_stack(link, PROBE_RECORD_THREAD, {tid, 1, 1}, thread); });
    is_walking = false;
    return error;
}

std::int64_t heap_used(const Jvm& jvm) {
    SpaceFacts spaces[space_count];
    if (jvm.heap->has_spaces) jvm.heap->spaces(spaces);
    std::int64_t used = 0;
    for (const SpaceFacts& space : spaces) used += std::max<std::int64_t>(space.used, 0);
    return used;
}

// The answer is a string in the heap, and the probe must not take the program's last free bytes.
void send_tracking(const Link::Use& link, JNIEnv* jni, const PrivateLog& commands, std::int64_t used) {
    constexpr std::int64_t period_ns = 2'000'000'000;
    const std::int64_t now = gctap_now();
    if (now - tracking_read_at < period_ns) return;
    tracking_read_at = now;
    const VmStructs& vm = probe->jvm.structs;
    const Address flag = vm.flag("NativeMemoryTracking");
    const Address mode = flag != nullptr ? peek<Address>(flag) : nullptr;
    if (mode == nullptr || std::strcmp(mode, "off") == 0 || used > vm.size_flag("MaxHeapSize") / 5 * 4) return;
    if (jni->PushLocalFrame(4) != 0) return jni->ExceptionClear();
    jstring answer = commands.run(jni, "VM.native_memory summary scale=KB");
    if (const char* text = answer != nullptr ? jni->GetStringUTFChars(answer, nullptr) : nullptr) {
        link.send(tracking_record, now, text, std::strlen(text));
        jni->ReleaseStringUTFChars(answer, text);
    }
    jni->ExceptionClear();
    jni->PopLocalFrame(nullptr);
}

}  // namespace

void follow_native_memory(Parts& parts, const Link::Use& link, JNIEnv* jni, const PrivateLog& commands) {
    probe = &parts;
    if (!parts.jvm.is_hotspot) return;
    if (link.wants_detail(GCTAP_DETAIL_MEMORY_PARTS)) {
        const std::int64_t used = heap_used(parts.jvm);
        __atomic_store_n(&link.source.ring->shared[heap_in_use], used, __ATOMIC_RELAXED);
        send_tracking(link, jni, commands, used);
    }
    if (!parts.walker.usable()) return;
    if (link.wants(GCTAP_HOOK_THREAD_SITES) && link.wants_detail(GCTAP_DETAIL_STACKS))
        create_thread.import(parts.jvm.in_libjvm, "pthread_create", on_create_thread);
    if (!link.wants_detail(GCTAP_DETAIL_NATIVE)) return malloc_stop();
    malloc_follow(&client);
}

void stop_native_memory() {
    malloc_stop();
    tracking_read_at = 0;
}

}  // namespace gctap::hotspot
