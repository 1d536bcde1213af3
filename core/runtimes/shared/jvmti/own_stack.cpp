#include "own_stack.h"

#include <new>
#include <span>

#include "java_class.h"

namespace gctap::jvmti {
namespace {

/// The JVM never gives a jmethodID to a second method, so an entry whose class has gone is merely never found again.
struct KnownFrame {
    bool busy;
    jmethodID method;
    jlocation location;
    alignas(FrameText) char text[sizeof(FrameText)];
};

constexpr unsigned known_frame_bits = 13;
// Only the pages that are used take memory.
KnownFrame known_frames[1U << known_frame_bits];

KnownFrame& place_of(const jvmtiFrameInfo& frame) {
    const std::uint64_t key = reinterpret_cast<std::uintptr_t>(frame.method) * 8191 + frame.location;
    return known_frames[key * 0x9e3779b97f4a7c15 >> (64 - known_frame_bits)];
}

}  // namespace

void OwnStack::open(JNIEnv* jni, Walker* without_jvmti) {
    walk_ = without_jvmti;
    const JavaClass type(jni, "java/lang/Thread");
    thread_class_ = static_cast<jclass>(jni->NewGlobalRef(type.get()));
    current_method_ = type.static_method("currentThread", "()Ljava/lang/Thread;");
    name_field_ = type.field("name", "Ljava/lang/String;");
}

jthread OwnStack::current_thread(JNIEnv* jni) const {
    jthread thread = nullptr;
    if (jvmtiEnv* jvmti = agent_.jvmti) {
        jvmti->GetCurrentThread(&thread);
    } else if (current_method_ != nullptr) {
        thread = jni->CallStaticObjectMethod(thread_class_, current_method_);
        jni->ExceptionClear();
    }
    return thread;
}

JNIEnv* OwnStack::jni() const {
    JNIEnv* jni = nullptr;
    const bool attached = agent_.vm->GetEnv(reinterpret_cast<void**>(&jni), JNI_VERSION_1_8) == JNI_OK;
    return attached && jni->ExceptionCheck() == 0 ? jni : nullptr;
}

StackText OwnStack::begin(JNIEnv* jni, std::string_view subject) const {
    constexpr jsize longest = 256;
    char name[3 * longest + 1] = {};
    if (jthread thread = name_field_ != nullptr ? current_thread(jni) : nullptr) {
        if (auto* text = static_cast<jstring>(jni->GetObjectField(thread, name_field_))) {
            jni->GetStringUTFRegion(text, 0, std::min(jni->GetStringLength(text), longest), name);
            jni->ExceptionClear();
            jni->DeleteLocalRef(text);
        }
        jni->DeleteLocalRef(thread);
    }
    return {name, subject};
}

std::int32_t OwnStack::line_of(const jvmtiFrameInfo& frame) const {
    jvmtiEnv* jvmti = agent_.jvmti;
    jint count = 0;
    jvmtiLineNumberEntry* table = nullptr;
    if (jvmti->GetLineNumberTable(frame.method, &count, &table) != JVMTI_ERROR_NONE) return 0;
    jvmtiLineNumberEntry best{-1, 0};
    for (const jvmtiLineNumberEntry& entry : std::span(table, count)) {
        if (entry.start_location <= frame.location && entry.start_location > best.start_location) best = entry;
    }
    jvmti->Deallocate(reinterpret_cast<unsigned char*>(table));
    return best.line_number;
}

void OwnStack::describe(JNIEnv* jni, const jvmtiFrameInfo& frame, FrameText& text) const {
    jvmtiEnv* jvmti = agent_.jvmti;
    jclass holder = nullptr;
    if (jvmti->GetMethodDeclaringClass(frame.method, &holder) != JVMTI_ERROR_NONE) return;
    JvmtiText signature(jvmti);
    JvmtiText method(jvmti);
    JvmtiText file(jvmti);
    JvmtiText loader_type(jvmti);
    jvmti->GetClassSignature(holder, signature.place(), nullptr);
    jvmti->GetMethodName(frame.method, method.place(), nullptr, nullptr);
    jvmti->GetSourceFileName(holder, file.place());
    jobject loader = nullptr;
    jvmti->GetClassLoader(holder, &loader);
    if (loader != nullptr) {
        jclass type = jni->GetObjectClass(loader);
        jvmti->GetClassSignature(type, loader_type.place(), nullptr);
        jni->DeleteLocalRef(type);
        jni->DeleteLocalRef(loader);
    }
    jni->DeleteLocalRef(holder);
    const bool has_jdk_loader = loader == nullptr || std::string_view(loader_type.text()) ==
                                                         "Ljdk/internal/loader/ClassLoaders$PlatformClassLoader;";
    const std::string_view name = signature.text();
    if (name.size() > 2)
        text.set({name.data() + 1, name.size() - 2}, method.text(), file.text(), line_of(frame), has_jdk_loader);
}

int OwnStack::add_frames(JNIEnv* jni, StackText& text, int depth) const {
    jvmtiEnv* jvmti = agent_.jvmti;
    if (jvmti == nullptr) {
        walk_(text, depth);
        return 0;
    }
    jvmtiFrameInfo frames[deepest];
    jint count = 0;
    if (jvmti->GetStackTrace(nullptr, 0, depth, frames, &count) != JVMTI_ERROR_NONE) count = 0;
    // Between two samples, a real program pushes all of these entries out of the processor's caches.
    for (const jvmtiFrameInfo& frame : std::span(frames, count)) __builtin_prefetch(&place_of(frame), 1);
    for (const jvmtiFrameInfo& frame : std::span(frames, count)) {
        KnownFrame& known = place_of(frame);
        // A thread does not wait for an entry that another is using.
        const bool ours = !__atomic_test_and_set(&known.busy, __ATOMIC_ACQUIRE);
        FrameText unshared;
        FrameText& described = ours ? *std::launder(reinterpret_cast<FrameText*>(known.text)) : unshared;
        if (!ours || known.method != frame.method || known.location != frame.location) {
            described.clear();
            describe(jni, frame, described);
        }
        const bool fits = text.add(described);
        if (ours) {
            known.method = frame.method;
            known.location = frame.location;
            __atomic_clear(&known.busy, __ATOMIC_RELEASE);
        }
        if (!fits) break;
    }
    return count;
}

}  // namespace gctap::jvmti
