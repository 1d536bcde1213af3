#pragma once

#include <jvmti.h>
#include <pthread.h>

#include "link.h"
#include "records.h"
#include "vm_structs.h"

namespace gctap::hotspot {

/// Tells the adapter the names of Java threads, and how much each has allocated.
class JavaThreads {
public:
    void open(const VmStructs& vm, jvmtiEnv* jvmti, JNIEnv* jni);

    /// The JavaThread of the caller, which may be inside the JVM; null if it is no Java thread.
    Address current() const;

    bool has_bytes() const { return has_bytes_; }

    /// Whether for_each() can list them.
    bool has_list() const { return has_list_; }
    /// Calls `visit` with each JavaThread. Only for the VM thread, from the moment at which it begins to stop them.
    template <class Visit>
    void for_each(Visit visit) const {
        if (list_) {
            const Address list = list_.pointer();
            const auto* threads = reinterpret_cast<const Address*>(list_items_.pointer(list));
            for (std::uint32_t index = 0, count = list_length_.word(list); index < count; ++index)
                visit(threads[index]);
        } else {
            for (Address thread = first_.pointer(); thread != nullptr; thread = next_.pointer(thread)) visit(thread);
        }
    }
    std::int64_t tid_of(Address thread) const;

    /// On the thread itself, from its JVMTI event.
    void send_change(const Link::Use& link, JNIEnv* jni, jthread thread, ThreadChange change);

    /// With the world stopped.
    void send_bytes(const Link::Use& link, std::int64_t time) const;

    /// On a Java thread, while the others run: sends each name that is new or has changed, and, if asked and
    /// any thread has allocated, all bytes.
    /// `connection` numbers the gctap that listens, so that a later one is told every name again.
    void send_list(const Link::Use& link, JNIEnv* jni, bool with_bytes, std::uint32_t connection);

private:
    struct Name {
        static constexpr jsize longest = 1024;
        jchar text[longest];
        jsize length = 0;
    };

    void read_name(JNIEnv* jni, jthread thread, Name& name) const;
    Address native_thread(JNIEnv* jni, jthread thread) const;
    std::int64_t bytes_of(Address thread) const;

    JavaVM* vm_ = nullptr;
    std::ptrdiff_t jni_offset_ = 0;  ///< of the JNIEnv in its JavaThread
    jvmtiEnv* jvmti_ = nullptr;
    jfieldID name_field_ = nullptr;
    jfieldID native_field_ = nullptr;
    Field list_, list_length_, list_items_, os_thread_, tid_, allocated_, buffer_, buffer_start_, buffer_top_;
    Field first_, next_;  ///< of the linked list, which is all that JDK 12 and earlier describe
    std::int64_t bytes_sent_ = 0;
    bool has_tids_ = false;
    bool has_list_ = false;
    bool has_bytes_ = false;
    /// A thread takes this lock to mark itself as ended. So while we hold it, an unmarked thread cannot be freed.
    pthread_mutex_t exit_lock_ = PTHREAD_MUTEX_INITIALIZER;
};

}  // namespace gctap::hotspot
