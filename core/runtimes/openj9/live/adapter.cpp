#include "runtimes/openj9/live/adapter.h"

#include "runtimes/openj9/live/cycle_readings.h"
#include "runtimes/openj9/live/java_threads.h"
#include "runtimes/openj9/log/settings.h"
#include "runtimes/openj9/probe/heap_words.h"
#include "runtimes/shared/java/allocation_sites.h"
#include "runtimes/shared/java/memory_failures.h"
#include "runtimes/shared/java/probe_words.h"
#include "runtimes/shared/java/thread_stacks.h"
#include "system/clock.h"
#include "system/scan.h"

namespace gctap::openj9 {
namespace {

/// Later events wait for the end of a pause, unless that has been lost.
constexpr Ns longest_awaited_pause = 5min;

class OpenJ9Adapter final : public Adapter, Interpreter::Source {
public:
    explicit OpenJ9Adapter(const Context& context)
        : Adapter(context.sink), ring_(context.ring), demand_(context.demand) {
        share_reader_pid(ring_, context.pid);
    }

    void on_event(const gctap_event& event) override {
        if (event.hook != ProcessStart::hook) return sink_.take(event);
        ProcessStart start = event_cast<ProcessStart>(event);
        settings_.set("Xmx", start.heap_max_bytes());
        const std::vector<GcSetting> settings = settings_.list(start.collector());
        sink_.publish(start.settings(settings));
        // Plugins that join late count from the first listing, and the threads' bytes are counted from now.
        if (start.joined_late() && vm_ && vm_->counts_threads != 0 && demand_.wants<Threads>())
            sink_.publish(Threads(start.time()).at(Moment::tick));
    }

    bool on_record(std::uint32_t type, std::string_view bytes) override {
        if (type == vm_record) return read_vm(bytes);
        // The probe's hooks can be in place before it has described the JVM. What they send is from before the trace.
        if (!vm_) return type <= thread_record;
        switch (type) {
            case stanza_record: return read_stanzas(bytes);
            case edge_record: return read_edge(bytes);
            case runs_record: return survey_.add_runs(bytes);
            case groups_record: return survey_.add_groups(bytes);
            case survey_record: return read_survey(bytes);
            case cards_record: return readings_.add_cards(bytes);
            case bytes_record: return threads_.add_bytes(bytes);
            case thread_record: return threads_.add_thread(bytes);
            case stack_record: return read_stack(bytes);
            case sweep_record: return sites_.add_sweep_record(bytes);
            default: return false;
        }
    }

    std::string_view name_of_record(std::uint32_t type) const override {
        constexpr std::string_view names[] = {"stack",   "sweep",  "vm",    "stanza",     "pause edge", "regions",
                                              "threads", "survey", "cards", "allocation", "thread"};
        return names[type - stack_record];
    }

    std::string take_note() override { return std::exchange(note_, {}); }

    Ns settle(Ns now) override {
        if (!vm_) return now;
        const Ns began = interpreter_.pause_began().value_or(now);
        const Ns complete = now - began < longest_awaited_pause ? std::min(began, now) : now;
        if (threads_.has_many_ended() || (threads_.take_news() && complete - listed_at_ > 900ms))
            list_threads(Threads(complete).at(Moment::tick));
        sites_.publish_until(complete, false);
        ring_.share(cycles_ended, sites_.cycles_ended());
        return complete;
    }

    void prepare_to_detach() override {
        if (demand_.wants<Threads, Survivors, MemoryUse>()) await_final_report(ring_);
    }

    void finish(Ns now) override {
        if (!vm_) return;
        interpreter_.advance_to(now);
        interpreter_.end();
        sites_.publish_until(now, true);
        readings_.publish_exit(now);
        list_threads(Threads(now).at(Moment::exit));
    }

    void describe_memory(MemoryLayout& layout, std::span<const Area> areas, const AddressSpace& space) const override {
        constexpr std::uint64_t highest_address = std::uint64_t{1} << 57;
        const std::uint64_t from = ring_.shared(heap_from);
        const AddressRange heap{from, from + settings_.number_of("Xmx").value_or(0)};
        for (const AddressRange& range : {heap, AddressRange{ring_.shared(arrays_from), ring_.shared(arrays_to)}}) {
            if (range.from > 0 && range.from < range.to && range.to < highest_address)
                layout.ranges.push_back({range, MemoryPart::heap});
        }
        // With compressed references, classes and the structures of threads lie in the first 4 GB.
        constexpr std::uint64_t low_memory = std::uint64_t{1} << 32;
        std::int64_t low_bytes = 0;
        for (const Area& area : areas) {
            if (!area.is_anonymous() || area.to > low_memory || (area.to > heap.from && area.from < heap.to)) continue;
            layout.ranges.push_back({area, area.executable ? MemoryPart::code : MemoryPart::classes});
            if (area.accessible && !area.executable) low_bytes += space.residence(area).anonymous();
        }
        // The rest of what it counts for classes, such as their bytecode, comes from malloc.
        const auto counted = static_cast<std::int64_t>(std::min(ring_.shared(class_bytes), highest_address));
        layout.from_malloc.push_back({MemoryPart::classes, counted - low_bytes});
        std::erase_if(layout.mapped, [](const MemoryLayout::Amount& each) { return each.part == MemoryPart::classes; });
    }

private:
    bool read_vm(std::string_view bytes) {
        if (vm_ || !(vm_ = eat_struct<VmFacts>(bytes))) return false;
        do {
            settings_.add_option(eat_until(bytes, '\0'));
        } while (!bytes.empty());
        interpreter_.options = {.is_metronome = vm_->is_metronome != 0,
                                .from_the_start = vm_->attached == 0,
                                .gives_threads = vm_->counts_threads == 0,
                                .gives_failures = vm_->reports_failures == 0};
        return true;
    }

    bool read_instant(const Instant& instant) {
        if (!is_plausible(instant.time)) return false;
        instant_ = instant;
        if (instant.tid != unread) pause_start_ = instant;
        return true;
    }

    bool read_stanzas(std::string_view bytes) {
        const auto instant = eat_struct<Instant>(bytes);
        if (!instant || !read_instant(*instant)) return false;
        stanzas_.read(bytes);
        return true;
    }

    void take_stanza(const Element& stanza) {
        is_logged_ = is_logged_ || stanza.name == "exclusive-start" || stanza.name == "cycle-start";
        // A file of the verbose plugin's has these, and a JVM's stanza has not.
        if (is_classic_pause(stanza) || !stanza.text("uptimems").empty()) return;
        interpreter_.take(stanza);
        const Count cycle = interpreter_.current_cycle();
        if (cycle && stanza.name == "gc-start") readings_.collection_began(*cycle);
        if (cycle && stanza.name == "gc-op") readings_.work_ended(*cycle);
    }

    bool read_edge(std::string_view bytes) {
        const auto edge = eat_struct<Edge>(bytes);
        if (!edge || !read_instant(edge->instant)) return false;
        Heap heap = plain_heap(if_read(edge->free_bytes), if_read(edge->total_bytes));
        if (edge->is_start != 0) {
            interpreter_.begin_unlogged_pause(Ns(instant_.time), std::move(heap));
            return true;
        }
        const Count cycle = vm_.value().is_metronome != 0 ? interpreter_.current_cycle() : std::nullopt;
        if (cycle) {
            readings_.collection_began(*cycle);
        } else if (std::exchange(is_logged_, false)) {
            note_ = "the program has switched verbose GC off, so only the times and sizes of its pauses are known";
        }
        interpreter_.end_unlogged_pause(Ns(instant_.time), std::move(heap));
        return true;
    }

    bool read_survey(std::string_view bytes) {
        const auto header = eat_struct<Survey>(bytes);
        HeapSurvey survey = std::exchange(survey_, {});
        if (header && survey.close(*header, bytes))
            readings_.add_survey(std::move(survey), header->is_start != 0, interpreter_.current_cycle());
        return header.has_value();
    }

    bool read_stack(std::string_view bytes) {
        auto record = read_stack_record(bytes);
        if (!record || !is_plausible(record->header.time)) return false;
        // A virtual thread seldom has a name, and then goes by its carrier's.
        if (record->thread.empty()) record->thread = threads_.name_of(record->header.tid);
        if (record->header.reason == StackReason::sample) return sites_.add_sample(*record);
        if (record->header.reason >= StackReason::memory_failure) {
            publish_failure(std::move(*record));
        } else {
            if (record->header.reason == StackReason::gc_call_for_buffers) call_for_buffers_ = record;
            stacks_.add(std::move(*record));
        }
        return true;
    }

    // OpenJ9 has no event for a failure of direct memory. The JDK throws it half a second after its call for a
    // collection, so an uncaught error that no event has announced is put down to such a call.
    void publish_failure(StackRecord failure) {
        constexpr Ns longest_wait = 2s;
        const bool with_stack = demand_.wants(Detail::stacks);
        auto call = std::exchange(call_for_buffers_, std::nullopt);
        if (call && call->header.tid == failure.header.tid && failure.time() - call->time() < longest_wait &&
            failure.header.reason == StackReason::uncaught_failure && failure.subject.empty()) {
            call->header.reason = StackReason::direct_memory_failure;
            call->header.time = failure.header.time;
            failures_.publish(std::move(*call), with_stack, sink_);
        }
        failures_.publish(std::move(failure), with_stack, sink_);
    }

    void list_threads(const Threads& event) {
        listed_at_ = event.time();
        threads_.publish(event, demand_.wants<Threads>() ? &sink_ : nullptr);
    }

    std::optional<Ns> time_of(const Element& /*stanza*/) override { return Ns(instant_.time); }
    std::optional<Ns> exact_time() const override { return Ns(instant_.time); }

    void fault(std::string_view /*text*/) override {
        sink_.publish(Lost(Ns(instant_.time)).what(Loss::lines).count(1).where("stanzas of the JVM's log"));
    }

    /// Under Metronome, a GC thread stops the world. Elsewhere it is the thread that needs the collection.
    const StackRecord* call_at(Ns time, Count tid) const {
        return stacks_.gc_call_at(time, vm_.value().is_metronome != 0 ? std::nullopt : tid);
    }

    void complete(Pause& pause, Ns began) override {
        // Metronome frees memory only in its pauses, so what the heap has gained between two was allocated.
        const Count left = std::exchange(heap_used_, pause.after.used);
        if (vm_.value().is_metronome != 0 && pause.before && pause.before->used && (left || vm_.value().attached == 0))
            pause.allocated_bytes = std::max<std::int64_t>(*pause.before->used - left.value_or(0), 0);
        if (vm_.value().is_metronome == 0) pause.requester_tid = pause_start_.tid;
        const StackRecord* call = call_at(began, pause.requester_tid);
        if (call != nullptr && pause.trigger == Trigger::program) {
            pause.requester_tid = call->header.tid;
            pause.requester = call->thread;
            if (call->header.reason == StackReason::gc_call_for_buffers) pause.trigger = Trigger::external_memory;
        } else if (pause.requester_tid) {
            pause.requester = threads_.name_of(*pause.requester_tid);
        }
        // The log cuts a name at 63 bytes.
        pause.last_tid = threads_.tid_at(pause.last_address.value_or(0));
        if (const std::string name = threads_.name_of(pause.last_tid.value_or(0)); name.starts_with(pause.last_thread))
            pause.last_thread = name;
        if (instant_.gc_cpu < 0 || instant_.process_cpu < instant_.gc_cpu) return;
        if (pause_start_.gc_cpu >= 0)
            pause.gc_cpu = Ns(std::max<std::int64_t>(instant_.gc_cpu - pause_start_.gc_cpu, 0));
        CpuSample reading(began + pause.duration.value_or(Ns{}));
        sink_.publish(reading.gc_cpu(Ns(instant_.gc_cpu)).mutator_cpu(Ns(instant_.process_cpu - instant_.gc_cpu)));
    }

    void at_moment(const Cycle& cycle, Moment at, Ns time) {
        if (cycle.scope() != Scope::local || demand_.wants(Detail::local_cycles))
            list_threads(cycle.moment<Threads>(time, at));
    }

    void publish(CycleStart& start, const Cycle& cycle) override {
        sink_.publish(start);
        readings_.publish_start(cycle, start.time());
        at_moment(cycle, Moment::start, start.time());
    }

    void publish(CycleEnd& end, const Cycle& cycle) override {
        readings_.publish_end(cycle, end.time());
        at_moment(cycle, Moment::end, end.time());
        const Ns began = end.time() - end.duration();
        if (end.outcome() == Outcome::complete) sites_.cycle_ended({began, end.time()}, end.scope(), end.concurrent());
        const bool is_asked = cycle.trigger == Trigger::program || cycle.trigger == Trigger::external_memory;
        const StackRecord* call =
            is_asked && demand_.wants(Detail::stacks) ? call_at(began, cycle.requester_tid) : nullptr;
        const Stack stack = call != nullptr ? frames_of(call->frames) : Stack();
        sink_.publish(stack.empty() ? end : end.requester_stack(stack));
    }

    RingReader& ring_;
    const Demand& demand_;
    std::optional<VmFacts> vm_;
    Settings settings_;
    Interpreter interpreter_{*this, sink_};
    Stanzas stanzas_{[this](Element& stanza) { take_stanza(stanza); }, [this](std::string_view text) { fault(text); }};
    Instant instant_;  ///< of the record that is being read
    Instant pause_start_;
    Count heap_used_;         ///< after the last pause
    bool is_logged_ = false;  ///< the last pause had stanzas
    HeapSurvey survey_;       ///< that is still to be closed
    CycleReadings readings_{sink_, demand_};
    JavaThreads threads_;
    Ns listed_at_ = monotonic_now();
    ThreadStacks stacks_;
    AllocationSites sites_{sink_};
    MemoryFailures failures_;
    std::optional<StackRecord> call_for_buffers_;  ///< the last
    std::string note_;
};

}  // namespace

std::unique_ptr<Adapter> adapt(const Adapter::Context& context) { return std::make_unique<OpenJ9Adapter>(context); }

}  // namespace gctap::openj9
