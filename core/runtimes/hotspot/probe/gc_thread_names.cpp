#include "gc_thread_names.h"

#include "checked_memory.h"
#include "runtimes/shared/jvmti/thread_files.h"

namespace gctap::hotspot {
namespace {

constexpr std::string_view vm_thread = "VM Thread";

/// The first whose `part` is in the JVM's own name for the thread.
constexpr struct {
    std::string_view part;
    std::string_view name;
} names[] = {
    {vm_thread, vm_thread},
    {"(ParallelGC)", "ParGC Thread#"},
    {"(Parallel GC Threads)", "GC Thread#"},
    {"(Parallel CMS Threads)", "CMS Thread#"},
    {"Concurrent Mark-Sweep", "CMS Main Thread"},
    {"(G1 Parallel Marking Threads)", "G1 Marker#"},
    {"G1 ", "G1 Conc#"},
};

class ThreadFinder {
public:
    explicit ThreadFinder(RequiredFields& required)
        : os_thread_(required.field({"JavaThread::_osthread"})),
          tid_(required.field({"OSThread::_thread_id"})),
          name_(required.field({"NamedThread::_name"})) {}

    /// The JVM lists only its Java threads. But the kernel knows an address inside libc's record of each thread, and
    /// that record holds the argument with which the thread was started.
    Address thread_of(pid_t tid) {
        constexpr std::int64_t searched_bytes = 1536;
        Address record = nullptr;
        std::size_t size = 0;
        if (syscall(SYS_get_robust_list, tid, &record, &size) != 0 || record == nullptr) return nullptr;
        for (std::int64_t offset = 0; offset < searched_bytes; offset += sizeof(Address)) {
            const Address thread = memory_.pointer(record + offset);
            const Address os_thread = thread != nullptr ? memory_.pointer(os_thread_.in(thread)) : nullptr;
            if (os_thread != nullptr && memory_.read<pid_t>(tid_.in(os_thread)) == tid) return thread;
        }
        return nullptr;
    }

    /// Empty if it is not the collector's. G1 can leave its concurrent threads without names.
    std::string_view name_for(Address thread, bool among_g1s) {
        const Address own = memory_.pointer(name_.in(thread));
        if (own == nullptr) return among_g1s ? "G1 Conc#" : "";
        memory_.copy(own, text_, sizeof text_ - 1);
        const std::string_view text = text_;
        for (const auto& [part, name] : names) {
            if (text.find(part) != std::string_view::npos) return name;
        }
        return is_gc_thread_name(text) ? text : "";
    }

private:
    CheckedMemory memory_;
    char text_[64] = {};
    Field os_thread_, tid_, name_;
};

}  // namespace

bool name_gc_threads(const Jvm& jvm) {
    if (find_thread([](pid_t tid) { return ThreadFile(tid, "comm").text().starts_with(vm_thread); }) != 0) return true;
    RequiredFields required(jvm.structs);
    ThreadFinder finder(required);
    if (!required.all_found()) return false;
    // The collector starts its workers first, and the VM thread comes after all of its threads.
    bool among_g1s = false;
    return 0 != find_thread([&](pid_t tid) {
               const Address thread = finder.thread_of(tid);
               const std::string_view name = thread != nullptr ? finder.name_for(thread, among_g1s) : "";
               if (name.empty()) return false;
               among_g1s = jvm.collector == Collector::g1;
               const int file = open_thread_file(tid, "comm", O_WRONLY);
               const bool written = file >= 0 && write(file, name.data(), name.size()) > 0;
               if (file >= 0) close(file);
               return written && name == vm_thread;
           });
}

}  // namespace gctap::hotspot
