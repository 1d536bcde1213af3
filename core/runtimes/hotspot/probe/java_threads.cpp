#include "java_threads.h"

#include <sys/syscall.h>

namespace gctap::hotspot {
namespace {

// Each thread's JVMTI storage holds a hash of the name that send_list() last sent, or this value.
const void* const has_ended = reinterpret_cast<const void*>(1);

}  // namespace

void JavaThreads::open(const VmStructs& vm, jvmtiEnv* jvmti, JNIEnv* jni) {
    jvmti_ = jvmti;
    if (jclass type = jni->FindClass("java/lang/Thread")) {
        name_field_ = jni->GetFieldID(type, "name", "Ljava/lang/String;");
        jni->ExceptionClear();
        native_field_ = jni->GetFieldID(type, "eetop", "J");
    }
    jni->ExceptionClear();

    RequiredFields required(vm);
    os_thread_ = required.field({"Thread::_osthread", "JavaThread::_osthread"});
    tid_ = required.field({"OSThread::_thread_id"});
    has_tids_ = required.all_found() && native_field_ != nullptr;
    list_ = vm.field({"ThreadsSMRSupport::_java_thread_list"});
    if (list_) {
        list_length_ = required.field({"ThreadsList::_length"});
        list_items_ = required.field({"ThreadsList::_threads"});
    } else {
        first_ = required.field({"Threads::_thread_list"});
        next_ = required.field({"JavaThread::_next"});
    }
    has_list_ = has_tids_ && required.all_found();
    allocated_ = required.field({"Thread::_allocated_bytes"});
    buffer_ = required.field({"Thread::_tlab"});
    buffer_start_ = required.field({"ThreadLocalAllocBuffer::_start"});
    buffer_top_ = required.field({"ThreadLocalAllocBuffer::_top"});
    has_bytes_ = has_tids_ && required.all_found();

    jthread self = nullptr;
    if (has_tids_ && jvmti->GetCurrentThread(&self) == JVMTI_ERROR_NONE && jni->GetJavaVM(&vm_) == JNI_OK)
        jni_offset_ = reinterpret_cast<Address>(jni) - native_thread(jni, self);
}

Address JavaThreads::current() const {
    void* jni = nullptr;
    const bool attached = vm_ != nullptr && vm_->GetEnv(&jni, JNI_VERSION_1_8) == JNI_OK;
    return attached ? static_cast<Address>(jni) - jni_offset_ : nullptr;
}

Address JavaThreads::native_thread(JNIEnv* jni, jthread thread) const {
    return has_tids_ ? reinterpret_cast<Address>(jni->GetLongField(thread, native_field_)) : nullptr;
}

std::int64_t JavaThreads::tid_of(Address thread) const {
    const Address os_thread = os_thread_.pointer(thread);
    return os_thread != nullptr ? std::int64_t{tid_.word(os_thread)} : unread;
}

std::int64_t JavaThreads::bytes_of(Address thread) const {
    if (!has_bytes_ || thread == nullptr) return unread;
    // A running thread can swap its buffer between these reads. The total is read first, so that the worst that
    // this can do is to miss the buffer.
    const auto total = peek<std::int64_t>(allocated_.in(thread));
    const Address start = buffer_start_.pointer(buffer_.in(thread));
    const Address top = buffer_top_.pointer(buffer_.in(thread));
    const bool steady =
        start == buffer_start_.pointer(buffer_.in(thread)) && total == peek<std::int64_t>(allocated_.in(thread));
    constexpr std::int64_t largest_buffer = std::int64_t{1} << 31;
    return total + (steady && start != nullptr && top >= start && top - start < largest_buffer ? top - start : 0);
}

void JavaThreads::read_name(JNIEnv* jni, jthread thread, Name& name) const {
    auto* text = name_field_ != nullptr ? static_cast<jstring>(jni->GetObjectField(thread, name_field_)) : nullptr;
    if (text == nullptr) return;
    name.length = jni->GetStringLength(text);
    if (name.length > Name::longest) name.length = Name::longest;
    jni->GetStringRegion(text, 0, name.length, name.text);
    jni->DeleteLocalRef(text);
}

void JavaThreads::send_change(const Link::Use& link, JNIEnv* jni, jthread thread, ThreadChange change) {
    if (jvmti_ == nullptr) return;
    if (change == ThreadChange::ended) {
        pthread_mutex_lock(&exit_lock_);
        jvmti_->SetThreadLocalStorage(nullptr, has_ended);
        pthread_mutex_unlock(&exit_lock_);
    }
    if (!link.wanted() || jni->ExceptionCheck() != 0) return;
    Name name;
    read_name(jni, thread, name);
    const ThreadName record{gctap_now(), change, syscall(SYS_gettid), bytes_of(native_thread(jni, thread))};
    link.send(name_record, record, name.text, name.length * sizeof(jchar));
}

void JavaThreads::send_bytes(const Link::Use& link, std::int64_t time) const {
    if (!has_bytes_) return;
    std::size_t count = 0;
    for_each([&](Address) { ++count; });
    char* room = link.reserve(sizeof(AllocationHeader) + count * sizeof(ThreadBytes));
    if (room == nullptr) return;
    *reinterpret_cast<AllocationHeader*>(room) = {time, 1};
    auto* out = reinterpret_cast<ThreadBytes*>(room + sizeof(AllocationHeader));
    const ThreadBytes* end = out + count;
    for_each([&](Address thread) {
        if (out < end) *out++ = {tid_of(thread), bytes_of(thread)};
    });
    gctap_ring_commit(room, allocation_record);
}

void JavaThreads::send_list(const Link::Use& link, JNIEnv* jni, bool with_bytes, std::uint32_t connection) {
    jint count = 0;
    jthread* threads = nullptr;
    if (!has_tids_ || jni->PushLocalFrame(16) != 0) return jni->ExceptionClear();
    ThreadBytes* all = nullptr;
    if (jvmti_->GetAllThreads(&count, &threads) == JVMTI_ERROR_NONE) {
        // Without this, -Xcheck:jni warns on the program's output.
        if (jni->EnsureLocalCapacity(count + 16) != 0) jni->ExceptionClear();
        all = static_cast<ThreadBytes*>(calloc(count, sizeof(ThreadBytes)));
    }
    std::size_t listed = 0;
    for (jint index = 0; all != nullptr && index < count; ++index) {
        Name name;
        read_name(jni, threads[index], name);
        std::uintptr_t hash = connection;
        for (jsize at = 0; at < name.length; ++at) hash = hash * 1'000'003 + name.text[at];
        const void* stamp = reinterpret_cast<const void*>(hash << 2U | 2U);

        pthread_mutex_lock(&exit_lock_);
        void* stored = nullptr;
        const bool alive =
            jvmti_->GetThreadLocalStorage(threads[index], &stored) == JVMTI_ERROR_NONE && stored != has_ended;
        if (const Address native = alive ? native_thread(jni, threads[index]) : nullptr) {
            const ThreadBytes thread = all[listed++] = {tid_of(native), bytes_of(native)};
            if (stored != stamp) {
                jvmti_->SetThreadLocalStorage(threads[index], stamp);
                const ThreadName record{gctap_now(), ThreadChange::seen, thread.tid, thread.bytes};
                link.send(name_record, record, name.text, name.length * sizeof(jchar));
            }
        }
        pthread_mutex_unlock(&exit_lock_);
    }
    std::int64_t bytes = connection;
    for (std::size_t index = 0; index < listed; ++index) bytes += all[index].bytes;
    if (with_bytes && bytes != bytes_sent_) {
        link.send(allocation_record, AllocationHeader{gctap_now(), 0}, all, listed * sizeof(ThreadBytes));
        bytes_sent_ = bytes;
    }
    free(all);
    jvmti_->Deallocate(reinterpret_cast<unsigned char*>(threads));
    jni->PopLocalFrame(nullptr);
}

}  // namespace gctap::hotspot
