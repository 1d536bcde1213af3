#include "java_threads.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

#include <optional>
#include <span>
#include <utility>

#include "checked_memory.h"
#include "runtimes/shared/jvmti/probe_thread.h"
#include "runtimes/shared/jvmti/thread_files.h"

namespace gctap::hotspot {
namespace {

constexpr auto directly = [](Address place, auto type) { return peek<decltype(type)>(place); };

auto through(CheckedMemory& memory) {
    return [&memory](Address place, auto type) { return memory.read<decltype(type)>(place); };
}

/// For each thread whose name has been sent, by its id, a hash of the two. A name that has lost its entry is sent
/// again.
constinit std::uint32_t sent_names[1 << 14];

}  // namespace

void JavaThreads::open(const Jvm& jvm, JNIEnv* jni) {
    jvm_ = &jvm;
    const JavaClass type(jni, "java/lang/Thread");
    thread_class_ = static_cast<jclass>(jni->NewGlobalRef(type.get()));
    name_field_ = type.field("name", "Ljava/lang/String;");
    id_field_ = type.field("tid", "J");
    native_field_ = type.field("eetop", "J");
    list_method_ = type.static_method("getThreads", "()[Ljava/lang/Thread;");

    const VmStructs& vm = jvm.structs;
    RequiredFields required(vm);
    os_thread_ = required.field({"Thread::_osthread", "JavaThread::_osthread"});
    tid_ = required.field({"OSThread::_thread_id"});
    has_tids_ = required.all_found() && native_field_ != nullptr;
    const Field list = vm.field({"ThreadsSMRSupport::_java_thread_list"});
    if (list) {
        list_length_ = required.field({"ThreadsList::_length"});
        list_items_ = required.field({"ThreadsList::_threads"});
    } else {
        first_ = required.field({"Threads::_thread_list"});
        next_ = required.field({"JavaThread::_next"});
    }
    has_list_ = has_tids_ && required.all_found();
    if (has_list_) list_ = list;
    allocated_ = required.field({"Thread::_allocated_bytes"});
    buffer_ = required.field({"Thread::_tlab"});
    buffer_start_ = required.field({"ThreadLocalAllocBuffer::_start"});
    buffer_top_ = required.field({"ThreadLocalAllocBuffer::_top"});
    has_bytes_ = has_tids_ && required.all_found();
    most_heap_bytes_ = vm.size_flag("MaxHeapSize");

    if (jthread self = has_tids_ ? type.call_static("currentThread", "()Ljava/lang/Thread;") : nullptr)
        jni_offset_ = reinterpret_cast<Address>(jni) - native_thread(jni, self);
}

const char* JavaThreads::why_no_bytes() const {
    if (!has_bytes_) return unnamed;
    return CheckedMemory().usable() ? "" : "the JVM may not read its own /proc/self/mem";
}

void JavaThreads::reset() {
    bytes_sent_ = 0;
    ++connections_;
}

Address JavaThreads::current() const {
    void* jni = nullptr;
    const bool attached = jni_offset_ != 0 && jvm_->vm->GetEnv(&jni, JNI_VERSION_1_8) == JNI_OK;
    return attached ? static_cast<Address>(jni) - jni_offset_ : nullptr;
}

Address JavaThreads::native_thread(JNIEnv* jni, jthread thread) const {
    return has_tids_ ? reinterpret_cast<Address>(jni->GetLongField(thread, native_field_)) : nullptr;
}

std::int64_t JavaThreads::tid_of(Address thread) const {
    const Address os_thread = os_thread_.pointer(thread);
    return os_thread != nullptr ? std::int64_t{tid_.word(os_thread)} : unread;
}

template <class Read>
ThreadBytes JavaThreads::bytes_of(Address thread, Read read) const {
    ThreadBytes found{unread, unread};
    if (has_bytes_) {
        // A running thread can swap its buffer between these reads. The total is read first, so that the worst that
        // this can do is to miss the buffer.
        const std::int64_t total = read(allocated_.in(thread), std::int64_t{});
        const Address start = read(buffer_start_.in(buffer_.in(thread)), Address{});
        const Address top = read(buffer_top_.in(buffer_.in(thread)), Address{});
        constexpr std::int64_t largest_buffer = std::int64_t{1} << 31;
        found.bytes = total + (start != nullptr && top >= start && top - start < largest_buffer ? top - start : 0);
    }
    // The tid is read last, so that the bytes of a thread that has been freed do not go to one that lives.
    if (const Address os_thread = read(os_thread_.in(thread), Address{}))
        found.tid = read(tid_.in(os_thread), std::uint32_t{});
    return found;
}

void JavaThreads::read_name(JNIEnv* jni, jthread thread, Name& name) const {
    auto* text = name_field_ != nullptr ? static_cast<jstring>(jni->GetObjectField(thread, name_field_)) : nullptr;
    if (text == nullptr) return;
    name.length = std::min(jni->GetStringLength(text), Name::longest);
    jni->GetStringRegion(text, 0, name.length, name.text);
    jni->DeleteLocalRef(text);
}

void JavaThreads::send_change(const Link::Use& link, JNIEnv* jni, jthread thread, ThreadChange change) const {
    if (!link.wanted() || jni->ExceptionCheck() != 0) return;
    Name name;
    read_name(jni, thread, name);
    const Address native = native_thread(jni, thread);
    const std::int64_t bytes = native != nullptr ? bytes_of(native, directly).bytes : unread;
    link.send(name_record, ThreadName{gctap_now(), change, syscall(SYS_gettid), bytes}, name.text,
              name.length * sizeof(jchar));
}

void JavaThreads::send_unnamed_change(const Link::Use& link, Address thread, ThreadChange change) {
    if (!link.wanted() || !has_tids_) return;
    const auto [tid, bytes] = bytes_of(thread, directly);
    if (change == ThreadChange::started) {
        link.send(name_record, ThreadName{gctap_now(), change, tid, bytes});
        has_unnamed_ = true;
        return;
    }
    send_kernel_name(link, tid);
    link.send(name_record, ThreadName{gctap_now(), change, tid, bytes});
}

void JavaThreads::send_kernel_name(const Link::Use& link, std::int64_t tid) {
    constexpr std::size_t most_kept_bytes = 15;
    char own[most_kept_bytes + 1] = {};
    std::optional<ThreadFile> file;
    const bool is_own = tid == syscall(SYS_gettid) && prctl(PR_GET_NAME, own) == 0;
    std::string_view text = is_own ? own : file.emplace(static_cast<pid_t>(tid), "comm").text();
    if (!is_own && text.ends_with('\n')) text.remove_suffix(1);
    // A byte that is no ASCII may be a part of a character that has been cut.
    const auto* end = std::find_if(text.begin(), text.end(), [](unsigned char byte) { return byte > 0x7f; });
    jchar name[most_kept_bytes + 1];
    const std::size_t ascii = std::min<std::size_t>(end - text.begin(), most_kept_bytes);
    jchar* last = std::copy_n(text.begin(), ascii, name);
    if (ascii < text.size() || ascii == most_kept_bytes) *last++ = u'…';
    link.send(name_record, ThreadName{gctap_now(), ThreadChange::seen_by_kernel, tid, unread}, name,
              (last - name) * sizeof(jchar));
}

void JavaThreads::send_bytes_in_pause(const Link::Use& link, std::int64_t time) const {
    if (!has_bytes_) return;
    std::size_t count = 0;
    for_each([&](Address) { ++count; });
    char* room = link.reserve(sizeof(AllocationHeader) + count * sizeof(ThreadBytes));
    if (room == nullptr) return;
    *reinterpret_cast<AllocationHeader*>(room) = {time, 1};
    auto* out = reinterpret_cast<ThreadBytes*>(room + sizeof(AllocationHeader));
    const ThreadBytes* end = out + count;
    for_each([&](Address thread) {
        if (out < end) *out++ = bytes_of(thread, directly);
    });
    gctap_ring_commit(room, allocation_record);
}

bool JavaThreads::send_bytes(const Link::Use& link) {
    if (!has_bytes_) return false;
    CheckedMemory memory;
    std::size_t room = 0;
    walk([&](Address) { ++room; }, through(memory));
    counted_ = static_cast<std::int64_t>(room);
    auto* all = static_cast<ThreadBytes*>(room > 0 ? calloc(room, sizeof(ThreadBytes)) : nullptr);
    if (all == nullptr) return false;
    const std::int64_t own_tid = on_probe_thread() ? syscall(SYS_gettid) : 0;
    std::size_t count = 0;
    std::uint64_t others = 0;
    walk(
        [&](Address thread) {
            const ThreadBytes found = bytes_of(thread, through(memory));
            if (memory.take_failure() || count == room) return;
            all[count++] = found;
            if (found.tid != own_tid) others += found.bytes;
        },
        through(memory));
    const bool changed = std::exchange(bytes_sent_, others) != others;
    if (changed) link.send(allocation_record, AllocationHeader{gctap_now(), 0}, all, count * sizeof(ThreadBytes));
    free(all);
    return changed;
}

// The JDK's own list is an array in the heap, and the probe must not take the program's last free bytes.
bool JavaThreads::has_room_for_list() const {
    SpaceFacts spaces[space_count];
    if (jvm_->heap->has_spaces) jvm_->heap->spaces(spaces);
    std::int64_t used = 0;
    for (const SpaceFacts& space : spaces) used += std::max<std::int64_t>(space.used, 0);
    return used < most_heap_bytes_ / 5 * 4;
}

template <class Visit>
void JavaThreads::for_each_object(JNIEnv* jni, Visit visit) const {
    if (jvmtiEnv* jvmti = jvm_->jvmti) {
        jint count = 0;
        jthread* threads = nullptr;
        if (jvmti->GetAllThreads(&count, &threads) != JVMTI_ERROR_NONE) return;
        // Without this, -Xcheck:jni warns on the program's output.
        if (jni->EnsureLocalCapacity(count + 16) != 0) jni->ExceptionClear();
        for (jthread thread : std::span(threads, count)) visit(thread);
        jvmti->Deallocate(reinterpret_cast<unsigned char*>(threads));
    } else if (list_method_ != nullptr) {
        auto* threads = static_cast<jobjectArray>(jni->CallStaticObjectMethod(thread_class_, list_method_));
        jni->ExceptionClear();
        for (jsize index = 0, count = threads != nullptr ? jni->GetArrayLength(threads) : 0; index < count; ++index) {
            jthread thread = jni->GetObjectArrayElement(threads, index);
            jni->ExceptionClear();
            visit(thread);
            jni->DeleteLocalRef(thread);
        }
    }
}

void JavaThreads::send_names(const Link::Use& link, JNIEnv* jni) {
    if (!has_tids_) return;
    const std::int64_t began = gctap_now();
    const bool had_unnamed = has_unnamed_.exchange(false);
    if (jvm_->jvmti != nullptr || has_room_for_list()) {
        send_whole_names(link, jni);
    } else if (had_unnamed && has_list_) {
        CheckedMemory memory;
        walk([&](Address thread) { send_kernel_name(link, bytes_of(thread, through(memory)).tid); }, through(memory));
    }
    if (had_unnamed) link.send(name_record, ThreadName{began, ThreadChange::all_seen});
}

void JavaThreads::send_whole_names(const Link::Use& link, JNIEnv* jni) {
    if (jni->PushLocalFrame(16) != 0) return jni->ExceptionClear();
    CheckedMemory memory;
    for_each_object(jni, [&](jthread thread) {
        const Address native = native_thread(jni, thread);
        if (native == nullptr) return;
        Name name;
        read_name(jni, thread, name);
        // A new thread can have the address and the name of one that has ended, but not its id.
        std::uint64_t hash = id_field_ != nullptr ? jni->GetLongField(thread, id_field_) : 0;
        std::uint32_t& sent = sent_names[hash % std::size(sent_names)];
        hash = hash * 1'000'003 + connections_;
        for (const jchar letter : std::span(name.text, name.length)) hash = hash * 1'000'003 + letter;
        const auto stamp = static_cast<std::uint32_t>(hash ^ hash >> 32U);
        if (sent == stamp) return;
        memory.forget();
        const auto [tid, bytes] = bytes_of(native, through(memory));
        // The JVM clears this field before it frees the thread.
        if (memory.take_failure() || native_thread(jni, thread) != native) return;
        sent = stamp;
        link.send(name_record, ThreadName{gctap_now(), ThreadChange::seen, tid, bytes}, name.text,
                  name.length * sizeof(jchar));
    });
    jni->PopLocalFrame(nullptr);
}

}  // namespace gctap::hotspot
