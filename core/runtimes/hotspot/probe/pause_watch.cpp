#include "pause_watch.h"

#include <sys/resource.h>

#include <gctap/events.hpp>
#include <utility>

#include "runtimes/shared/jvmti/thread_files.h"

namespace gctap::hotspot {
namespace {

// Apart from the rest of the probe's state, so that it takes no room in the file.
constinit RegionList region_list;

std::int64_t major_faults(const Link::Use& link) {
    rusage usage;
    return link.wants_detail(GCTAP_DETAIL_PAUSE_WAITS) && getrusage(RUSAGE_SELF, &usage) == 0 ? usage.ru_majflt
                                                                                              : unread;
}

}  // namespace

void PauseWatch::send_regions(const Link::Use& link, std::int64_t time, bool at_exit) {
    const bool wanted = link.wants(GCTAP_HOOK_HEAP_REGIONS) || link.wants(GCTAP_HOOK_ALLOC_CONTEXTS);
    if (!wanted || !jvm_.heap->has_regions || listing_.exchange(true)) return;
    region_list.clear();
    jvm_.heap->regions(region_list);
    region_list.header.time = time;
    region_list.header.at_exit = at_exit ? 1 : 0;
    // A list that is too long is dropped by the ring, which counts it.
    link.send(regions_record, region_list.header, region_list.runs(),
              region_list.whole() ? region_list.bytes() : GCTAP_RING_MAX_RECORD);
    listing_ = false;
}

// Beside more threads, the probe's thread reads their bytes, and gctap the process's clock, which the kernel adds up.
bool PauseWatch::reads_each_thread(const Link::Use& link) const {
    constexpr std::int64_t few_threads = 64;
    return threads_.count() <= few_threads || link.wants_depth();
}

void PauseWatch::send_thread_bytes(const Link::Use& link, std::int64_t time) {
    if ((link.wants(GCTAP_HOOK_THREADS) || link.wants(GCTAP_HOOK_PAUSE_START)) && reads_each_thread(link))
        thread_walks_.spend([&] { threads_.send_bytes_in_pause(link, time); });
}

void PauseWatch::read_cpu_at_start(Edge& edge) {
    // Counting threads is the most expensive step of a pause, and needless once the JVM has started all of its workers.
    const bool all_found = jvm_.pause_workers != unread && gc_clock_.pause_workers() >= jvm_.pause_workers;
    threads_at_start_ = all_found && pauses_ > 0 ? 0 : count_threads();
    // Workers also help in stops that are not for GC.
    const bool none_between = std::exchange(safepoints_, edge.safepoints) + 1 == edge.safepoints;
    edge.gc_cpu = gc_clock_.read(none_between ? GcClock::between_pauses : GcClock::always);
}

void PauseWatch::read_cpu_at_finish(const Link::Use& link, Edge& edge) {
    // The program can start no thread during a pause, so those that are new are the collector's.
    const std::int64_t started = threads_at_start_ > 0 ? count_threads() - threads_at_start_ : 0;
    // By the first pause, the workers that the JVM started with have run, and so have their names.
    constexpr std::int64_t few_threads = 100;
    if (pauses_ == 1 && threads_at_start_ <= few_threads) {
        gc_clock_.look(few_threads + started);
    } else if (started > 0) {
        gc_clock_.look(started);
    }
    threads_at_start_ = 0;
    edge.gc_cpu = gc_clock_.read(GcClock::in_pauses);
    send_cpu(link, edge.time, edge.gc_cpu);
}

void PauseWatch::send_cpu(const Link::Use& link, std::int64_t time, std::int64_t gc_cpu) const {
    if (gc_cpu == unread) return;
    CpuSample reading = CpuSample(Ns(time)).gc_cpu(Ns(gc_cpu));
    const std::int64_t total = reads_each_thread(link) ? GcClock::read_process() : unread;
    if (total >= gc_cpu) reading.mutator_cpu(Ns(total - gc_cpu));
    gctap_publish(&link.source, &reading.raw.event);
}

void PauseWatch::send_cpu_at_exit(const Link::Use& link) {
    const Ns total(GcClock::read_process());
    CpuSample reading{Ns(gctap_now())};
    gctap_publish(&link.source, &reading.at(Moment::exit).mutator_cpu(total).raw.event);
}

void PauseWatch::start(const Link::Use& link) {
    if (!link.wanted()) return;
    Edge edge{gctap_now()};
    edge.major_faults = major_faults(link);
    jvm_.counters.read_at_start(edge);
    if (link.wants(GCTAP_HOOK_CPU_SAMPLE)) read_cpu_at_start(edge);
    if (jvm_.heap->has_spaces) jvm_.heap->spaces(edge.spaces);
    if (jvm_.heap->has_cards &&
        (link.wants(GCTAP_HOOK_CARD_CLEANING) || link.wants_detail(GCTAP_DETAIL_REMEMBERED_SET))) {
        edge.dirty_cards = jvm_.heap->dirty_cards();
    }
    send_regions(link, edge.time, false);
    send_thread_bytes(link, edge.time);
    sampler_.before_pause();
    link.send(edge_record, edge);
}

void PauseWatch::start_at(const Link::Use& link, std::int64_t time) {
    if (link.wanted()) link.send(edge_record, Edge{time});
}

void PauseWatch::finish(const Link::Use& link, PauseFacts facts) {
    ++pauses_;
    if (!link.wanted()) return;
    Edge edge{gctap_now(), 1};
    edge.facts = facts;
    sampler_.after_pause();
    if (link.wants(GCTAP_HOOK_CPU_SAMPLE)) read_cpu_at_finish(link, edge);
    if (jvm_.heap->has_spaces) jvm_.heap->spaces(edge.spaces);
    edge.major_faults = major_faults(link);
    jvm_.counters.read_at_finish(edge, link.wants_detail(GCTAP_DETAIL_BUFFERS));
    send_regions(link, edge.time, false);
    link.send(edge_record, edge);
}

void PauseWatch::read_once(const Link::Use& link, std::int64_t time, bool is_stopped) {
    ++pauses_;
    if (link.wants(GCTAP_HOOK_CPU_SAMPLE)) {
        // By the first pause, the workers that the JVM started with have run, and so have their names.
        if (pauses_ == 1) gc_clock_.look();
        const std::int64_t gc_cpu = gc_clock_.read(GcClock::always);
        send_cpu(link, gctap_now(), gc_cpu);
    }
    Edge edge{time};
    if (jvm_.heap->has_spaces) jvm_.heap->spaces(edge.spaces);
    if (is_stopped) send_regions(link, time, false);
    if (is_stopped) send_thread_bytes(link, time);
    link.send(edge_record, edge);
    edge.is_finish = 1;
    if (is_stopped) send_regions(link, time, false);
    link.send(edge_record, edge);
}

void PauseWatch::look_for_gc_threads() {
    const std::int64_t threads = count_threads();
    if (threads == threads_at_search_ && !search_again_) return;
    thread_searches_.spend([&] {
        gc_clock_.look();
        search_again_ = threads != threads_at_search_;
        threads_at_search_ = threads;
    });
}

}  // namespace gctap::hotspot
