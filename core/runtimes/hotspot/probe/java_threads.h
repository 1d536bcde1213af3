#pragma once

#include "jvm.h"

namespace gctap::hotspot {

/// Tells the adapter the names of Java threads, and how much each has allocated.
///
/// Outside a pause, a thread can end and be freed at any moment. So its memory is then read through the kernel, and the
/// adapter passes over what is said of a thread after its end.
class JavaThreads {
public:
    void open(const Jvm& jvm, JNIEnv* jni);

    /// The JavaThread of the caller, which may be inside the JVM; null if it is no Java thread.
    Address current() const;

    /// Why their bytes cannot be read, or "".
    const char* why_no_bytes() const;

    /// Whether for_each() can list them.
    bool has_list() const { return has_list_; }
    /// Calls `visit` with each JavaThread. Only for the VM thread, from the moment at which it begins to stop them.
    template <class Visit>
    void for_each(Visit visit) const {
        walk(visit, [](Address place, auto type) { return peek<decltype(type)>(place); });
    }
    /// For the VM thread too. Where the JVM keeps no count, it is that of the last reading of their bytes.
    std::int64_t count() const { return list_ ? list_length_.word(list_.pointer()) : counted_.load(); }
    std::int64_t tid_of(Address thread) const;

    /// On the thread itself, from its JVMTI event.
    void send_change(const Link::Use& link, JNIEnv* jni, jthread thread, ThreadChange change) const;
    /// Inside the JVM, on the thread itself or on the one that starts it.
    void send_unnamed_change(const Link::Use& link, Address thread, ThreadChange change);

    /// On any thread, also inside the JVM.
    static void send_kernel_name(const Link::Use& link, std::int64_t tid);

    void send_bytes_in_pause(const Link::Use& link, std::int64_t time) const;
    /// On any one thread, while the others run. It sends nothing unless a thread of the program's has allocated
    /// since the last call, and returns whether one has.
    bool send_bytes(const Link::Use& link);

    /// Whether a thread has started whose name has not been looked for, or somebody has asked for the names.
    void ask_for_names() { has_unnamed_ = was_asked_ = true; }
    bool take_request_for_names() { return was_asked_.exchange(false); }
    bool has_unnamed() const { return has_unnamed_; }
    /// On a Java thread, while the others run: sends each name that is new or has changed.
    void send_names(const Link::Use& link, JNIEnv* jni);
    /// A new gctap has been told nothing yet.
    void reset();

private:
    struct Name {
        static constexpr jsize longest = 1024;
        jchar text[longest];
        jsize length = 0;
    };

    /// `read(address, T{})` gives the T at that address.
    template <class Visit, class Read>
    void walk(Visit visit, Read read) const {
        constexpr std::uint32_t most_threads = 100'000;
        if (list_) {
            const Address list = list_.pointer();
            const Address threads = read(list_items_.in(list), Address{});
            const std::uint32_t count = std::min(read(list_length_.in(list), std::uint32_t{}), most_threads);
            for (std::uint32_t index = 0; index < count; ++index)
                visit(read(threads + index * sizeof(Address), Address{}));
            return;
        }
        Address thread = first_.pointer();
        for (std::uint32_t left = most_threads; thread != nullptr && left > 0; --left) {
            visit(thread);
            thread = read(next_.in(thread), Address{});
        }
    }

    template <class Read>
    ThreadBytes bytes_of(Address thread, Read read) const;
    template <class Visit>
    void for_each_object(JNIEnv* jni, Visit visit) const;
    bool has_room_for_list() const;
    void send_whole_names(const Link::Use& link, JNIEnv* jni);
    void read_name(JNIEnv* jni, jthread thread, Name& name) const;
    Address native_thread(JNIEnv* jni, jthread thread) const;

    const Jvm* jvm_ = nullptr;
    std::ptrdiff_t jni_offset_ = 0;  ///< of the JNIEnv in its JavaThread
    jclass thread_class_ = nullptr;
    jmethodID list_method_ = nullptr;
    jfieldID name_field_ = nullptr;
    jfieldID id_field_ = nullptr;
    jfieldID native_field_ = nullptr;
    Field list_, list_length_, list_items_, os_thread_, tid_, allocated_, buffer_, buffer_start_, buffer_top_;
    Field first_, next_;  ///< of the linked list, which is all that JDK 12 and earlier describe
    std::int64_t most_heap_bytes_ = 0;
    std::uint64_t bytes_sent_ = 0;
    std::atomic<std::int64_t> counted_ = 0;
    std::atomic<bool> has_unnamed_ = false;
    std::atomic<bool> was_asked_ = false;
    std::uint32_t connections_ = 0;
    bool has_tids_ = false;
    bool has_list_ = false;
    bool has_bytes_ = false;
};

}  // namespace gctap::hotspot
