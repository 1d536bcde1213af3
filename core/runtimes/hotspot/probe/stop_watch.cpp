#include "stop_watch.h"

#include <sys/mman.h>

#include <utility>

#include "runtimes/shared/jvmti/wrap.h"
#include "stop_waits.h"

namespace gctap::hotspot {
namespace {

constinit StopWaits waits;
constinit Wrap<int(void*, std::size_t, int)> protect;

/// All but open() and following are for the VM thread alone.
class StopWatch {
public:
    const char* open(Parts& parts);

    bool is_polling_page(const void* address) const { return address == polling_page_; }
    bool on_vm_thread() const { return vm_thread_.load(std::memory_order_relaxed) == pthread_self(); }

    void begin_operation(const char* name);
    void begin_stop();
    void end_stop();
    void send_stop();

    /// G1's pauses, and the marks of CMS, are as JVMTI reports them. Other collections are between the notes of the
    /// heap.
    bool follows_jvmti() const { return is_g1() || operation_.starts_with("CMS_"); }
    void start_pause();
    void finish_pause();

    std::atomic<bool> following = false;

private:
    bool is_g1() const { return parts_->jvm.collector == Collector::g1; }
    std::uint32_t collections() const { return peek<std::uint32_t>(collections_); }
    std::uint32_t full_collections() const { return peek<std::uint32_t>(collections_ + sizeof(std::uint32_t)); }
    bool is_marking() const;
    PauseFacts facts_of_pause() const;
    std::int64_t time_to_stop() const;

    Parts* parts_ = nullptr;
    Address polling_page_ = nullptr;
    Address collections_ = nullptr;
    Field marking_;  ///< of each thread

    std::atomic<pthread_t> vm_thread_{};
    std::string_view operation_;  ///< the latest; a stop can run several
    StopFacts stop_;
    bool stopped_ = false;
    bool unsent_ = false;
    bool in_pause_ = false;
    bool has_g1_cycle_operation_ = false;  ///< whose pause JVMTI has not reported
    bool was_marking_ = false;
    bool remarked_ = false;  ///< in this cycle of G1
    std::uint32_t collections_before_ = 0;
    std::uint32_t full_collections_before_ = 0;
    std::int64_t time_to_stop_before_ = unread;
    std::int64_t stopped_time_before_ = unread;
};

constinit StopWatch watch;

bool StopWatch::is_marking() const {
    bool marking = false;
    if (is_g1() && marking_)
        parts_->threads.for_each([&](Address thread) { marking = marking || peek<bool>(marking_.in(thread)); });
    return marking;
}

std::int64_t StopWatch::time_to_stop() const {
    return time_to_stop_before_ != unread ? parts_->jvm.counters.time_to_stop() - time_to_stop_before_ : unread;
}

void StopWatch::begin_operation(const char* name) {
    vm_thread_ = pthread_self();
    operation_ = name;
    has_g1_cycle_operation_ = has_g1_cycle_operation_ || operation_ == "CGC_Operation";
}

void StopWatch::begin_stop() {
    send_stop();
    vm_thread_ = pthread_self();
    stopped_ = following;
    if (!stopped_) return;
    stop_ = {gctap_now()};
    const std::string_view name = operation_.empty() ? "no vm operation" : operation_;
    std::memcpy(stop_.operation, name.data(), std::min(name.size(), sizeof stop_.operation - 1));
    collections_before_ = collections();
    full_collections_before_ = full_collections();
    time_to_stop_before_ = parts_->jvm.counters.time_to_stop();
    stopped_time_before_ = parts_->jvm.counters.stopped_time();
    parts_->last_thread.begin(Link::Use(parts_->link));
}

void StopWatch::start_pause() {
    if (!stopped_ || std::exchange(in_pause_, true)) return;
    parts_->pauses.start(Link::Use(parts_->link));
    was_marking_ = is_marking();
    if (operation_ != "CGC_Operation") parts_->jvm.heap->note_regions();
}

PauseFacts StopWatch::facts_of_pause() const {
    if (operation_ == "CMS_Initial_Mark") return {PauseKind::initial_mark};
    if (operation_ == "CMS_Final_Remark" || operation_ == "CGC_Operation") return {PauseKind::remark};
    if (full_collections() != full_collections_before_) return {PauseKind::full};
    PauseFacts facts{PauseKind::young, !was_marking_ && is_marking()};
    parts_->jvm.heap->compare_regions(facts);
    return facts;
}

void StopWatch::finish_pause() {
    if (!std::exchange(in_pause_, false)) return;
    const PauseFacts facts = facts_of_pause();
    parts_->pauses.finish(Link::Use(parts_->link), facts);
    collections_before_ = collections();
    full_collections_before_ = full_collections();
    if (facts.kind == PauseKind::remark) has_g1_cycle_operation_ = false;
    remarked_ = facts.kind == PauseKind::remark || (remarked_ && facts.starts_marking == 0);
}

void StopWatch::end_stop() {
    const bool has_unreported_pause = std::exchange(has_g1_cycle_operation_, false);
    const bool has_operation = !std::exchange(operation_, {}).empty();
    if (!std::exchange(stopped_, false)) return;
    const Link::Use link(parts_->link);
    stop_.time_to_stop = time_to_stop();
    const std::int64_t reached = std::min(gctap_now(), stop_.from + std::max<std::int64_t>(stop_.time_to_stop, 0));
    if (has_unreported_pause) {
        // A cleanup counts as a collection. After a full collection, either pause only finds that it has nothing to do.
        const bool cleanup = collections() != collections_before_ || remarked_;
        PauseWatch::start_at(link, reached);
        parts_->pauses.finish(link, {cleanup ? PauseKind::cleanup : PauseKind::remark});
    }
    parts_->last_thread.end(link, parts_->walker, reached);
    stop_.to = gctap_now();
    unsent_ = true;
    // The end of an operation is noted once the threads run again, by when the JVM has added up the stop's time.
    if (!has_operation) send_stop();
}

void StopWatch::send_stop() {
    if (!std::exchange(unsent_, false) || !following) return;
    const std::int64_t counted = parts_->jvm.counters.stopped_time() - stopped_time_before_;
    if (counted > 0) {
        // The JVM starts its clock a few microseconds before it protects the page.
        const std::int64_t to = std::min(gctap_now(), stop_.from + counted);
        stop_.to = std::max(stop_.to, to);
        stop_.from = std::min(stop_.from, stop_.to - counted);
    }
    const Link::Use link(parts_->link);
    if (!link.wanted()) return;
    waits.send(link, stop_.to - stop_.from, std::max<std::int64_t>(stop_.time_to_stop, 0));
    link.send(stop_record, stop_);
}

int on_protect(void* address, std::size_t bytes, int access) {
    if (watch.is_polling_page(address)) access == PROT_NONE ? watch.begin_stop() : watch.end_stop();
    return protect(address, bytes, access);
}

const char* StopWatch::open(Parts& parts) {
    const VmStructs& vm = parts.jvm.structs;
    if (!collects_in_pauses(parts.jvm.collector)) return "gctap does not follow this collector's stops on JDK 8";
    RequiredFields required(vm);
    const Field page = required.field({"os::_polling_page"});
    const Field heap = required.field({"Universe::_collectedHeap"});
    const Field collections = required.field({"CollectedHeap::_total_collections"});
    if (!required.all_found() || !parts.threads.has_list()) return unnamed;
    const Field queue = required.field({"JavaThread::_satb_mark_queue"});
    const Field active = required.field({"PtrQueue::_active"});
    if (required.all_found()) marking_.offset = queue.offset + active.offset;
    parts_ = &parts;
    polling_page_ = page.pointer();
    collections_ = collections.in(heap.pointer());
    return protect.import(parts.jvm.in_libjvm, "mprotect", on_protect) ? nullptr
                                                                       : "the probe cannot tell when this JVM stops";
}

}  // namespace

const char* open_stop_watch(Parts& parts) { return watch.open(parts); }

void on_note_of_jdk_8(std::string_view format, va_list arguments) {
    if (format == "Executing VM operation: %s" || format == "Executing coalesced safepoint VM operation: %s") {
        watch.begin_operation(va_arg(arguments, const char*));
    } else if (!watch.on_vm_thread()) {
        return;
    } else if (format == " done") {
        watch.send_stop();
    } else if (format.starts_with("{Heap before GC") && !watch.follows_jvmti()) {
        watch.start_pause();
    } else if (format.starts_with("Heap after GC") && !watch.follows_jvmti()) {
        watch.finish_pause();
    }
}

void follow_stop_watch(const Link::Use& link) {
    waits.follow(link.wants_detail(GCTAP_DETAIL_PAUSE_WAITS));
    watch.following = true;
}

void leave_stop_watch() { watch.following = false; }

void on_jvmti_pause_start() {
    if (watch.follows_jvmti()) watch.start_pause();
}

void on_jvmti_pause_finish() {
    if (watch.follows_jvmti()) watch.finish_pause();
}

}  // namespace gctap::hotspot
