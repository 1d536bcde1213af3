#include "pause_watch.h"

#include "runtimes/shared/jvmti/thread_files.h"

namespace gctap::openj9 {
namespace {

/// By the kernel's name for it, which has at most 15 bytes.
bool is_gc_thread(std::string_view name) {
    constexpr std::string_view starts[] = {"GC Worker", "GC Slave", "GC Alarm", "Dedicated GC Ma", "Concurrent Mark"};
    return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

bool holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

}  // namespace

bool PauseWatch::find_gc_threads() {
    find_thread([this](pid_t tid) {
        if (is_gc_thread(ThreadFile(tid, "comm").text())) gc_threads_[gc_thread_count_++] = tid;
        return gc_thread_count_ == most_gc_threads;
    });
    // With one GC thread, the mutator that needs a collection runs it alone.
    return count_threads() > 0;
}

std::int64_t PauseWatch::gc_cpu() const {
    std::int64_t total = mutators_gc_cpu_;
    for (int index = 0; index < gc_thread_count_; ++index)
        total += std::max<std::int64_t>(nanoseconds_on(cpu_clock_of(gc_threads_[index])), 0);
    return total;
}

void PauseWatch::publish_cpu(const Link::Use& link, Moment at) const {
    if (!link.wants(GCTAP_HOOK_CPU_SAMPLE) || (in_pause() && at != Moment::exit)) return;
    const Ns gc(gc_cpu());
    const Ns all(nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID));
    gctap_publish(&link.source, &CpuSample(Ns(gctap_now())).at(at).gc_cpu(gc).mutator_cpu(all - gc).raw.event);
}

Instant PauseWatch::at_edge(const Link::Use& link, bool is_start) {
    Instant instant{gctap_now()};
    const bool wants_cpu = link.wants(GCTAP_HOOK_CPU_SAMPLE);
    if (is_start) {
        instant.tid = syscall(SYS_gettid);
        const bool is_mutator = std::count(gc_threads_, gc_threads_ + gc_thread_count_, instant.tid) == 0;
        own_cpu_before_ = wants_cpu && is_mutator ? nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) : unread;
    } else {
        if (own_cpu_before_ >= 0)
            mutators_gc_cpu_ += std::max<std::int64_t>(nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) - own_cpu_before_, 0);
        own_cpu_before_ = unread;
    }
    if (wants_cpu) instant.gc_cpu = gc_cpu();
    if (wants_cpu && !is_start) instant.process_cpu = nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID);
    return instant;
}

void PauseWatch::survey(const Link::Use& link, bool is_start) {
    if (link.wants(GCTAP_HOOK_HEAP_REGIONS) || link.wants(GCTAP_HOOK_ALLOC_CONTEXTS))
        jvm_.structures.send_survey(link, is_start);
}

void PauseWatch::on_stanza(const Link::Use& link, std::string_view text) {
    // A warning can stand before the stanza itself.
    std::string_view tag = text;
    if (tag.starts_with("<warning")) tag.remove_prefix(std::min(tag.find('\n') + 1, tag.size()));
    tag = {tag.data(), std::min(tag.find('>'), tag.size())};
    const bool begins = tag.starts_with("<exclusive-start");
    const bool ends = tag.starts_with("<exclusive-end");
    if (begins) in_logged_pause_ = true;
    if (link.wanted()) {
        const Instant instant = begins || ends ? at_edge(link, begins) : Instant{gctap_now()};
        const bool collects = in_logged_pause_ && tag.starts_with("<gc-start");
        if (collects && link.wants(GCTAP_HOOK_THREADS) &&
            (holds(tag, "type=\"global") || link.wants_detail(GCTAP_DETAIL_LOCAL_CYCLES))) {
            jvm_.structures.send_bytes(link);
        }
        if (jvm_.uses("balanced") && link.wants(GCTAP_HOOK_CARD_CLEANING) &&
            (collects || (in_logged_pause_ && tag.starts_with("<gc-op")))) {
            jvm_.structures.send_cards(link);
        }
        // A cycle of Metronome's has many quanta, and the heap is looked at only in its first and its last.
        if (jvm_.uses("metronome")) {
            cycle_has_begun_ = cycle_has_begun_ || tag.starts_with("<cycle-start");
            if (tag.starts_with("<cycle-end")) survey(link, false);
        }
        link.send(stanza_record, instant, text.data(), text.size());
    }
    if (ends) in_logged_pause_ = false;
}

void PauseWatch::on_collection(const Link::Use& link, bool is_start) {
    if (in_logged_pause_) return survey(link, is_start);
    if (in_unlogged_pause_.exchange(is_start) == is_start || !link.wanted()) return;
    Edge edge{at_edge(link, is_start), is_start ? 1 : 0};
    // These two only read the heap's counters.
    jvm_.get_free_bytes(jvm_.jvmti, &edge.free_bytes);
    jvm_.get_total_bytes(jvm_.jvmti, &edge.total_bytes);
    link.send(edge_record, edge);
    if (!is_start || !cycle_has_begun_) return;
    cycle_has_begun_ = false;
    survey(link, true);
}

}  // namespace gctap::openj9
