#include <fmt/core.h>

#include <boost/locale/encoding_utf.hpp>

#include "runtimes/hotspot/jvm_identity.h"
#include "runtimes/hotspot/live/hotspot.h"
#include "runtimes/hotspot/live/jvm_memory.h"
#include "runtimes/hotspot/live/live_publisher.h"
#include "runtimes/hotspot/live/log_lines.h"
#include "runtimes/hotspot/live/probed_pauses.h"
#include "runtimes/hotspot/live/regions.h"
#include "runtimes/hotspot/live/written_dump.h"
#include "runtimes/hotspot/log/gc_log.h"
#include "runtimes/shared/java/libraries.h"
#include "runtimes/shared/java/memory_failures.h"
#include "runtimes/shared/java/probe_words.h"
#include "runtimes/shared/native_sites.h"
#include "system/clock.h"

namespace gctap::hotspot {
namespace {

/// How long a pause that has ended waits for its lines, which -Xlog:async makes late.
constexpr Ns log_timeout = 2s;
/// How long a thread that has started without a name waits for the probe to find one.
constexpr Ns name_timeout = 300ms;
/// The same for a thread that has run out of memory. One full collection after another then holds the probe up.
constexpr Ns failure_name_timeout = 10s;
constexpr std::size_t most_unnamed_failures = 256;

template <class T>
std::vector<T> array_of(std::string_view bytes) {
    std::vector<T> items(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(items.data()), items.size() * sizeof(T));
    return items;
}

void name_libraries(Frames& frames) {
    for (Frame& frame : frames) frame.library = frame.builtin ? "" : library_of(frame.function);
}

class HotSpotAdapter : public Adapter {
public:
    explicit HotSpotAdapter(const Context& context)
        : Adapter(context.sink),
          ring_(context.ring),
          demand_(context.demand),
          pid_(context.pid),
          native_(context, name_libraries) {
        share_reader_pid(ring_, pid_);
    }

    bool on_record(std::uint32_t type, std::string_view bytes) override {
        if (type == vm_record) return read_vm(bytes);
        if (NativeSiteTable::takes(type)) return native_.add(type, bytes);
        // On a later attach the probe's hooks are in place already, so other threads can send before it has described
        // the JVM. What they send is from before the start of the trace.
        if (!publisher_ && type != lines_record) return type <= tracking_record;
        switch (type) {
            case edge_record: return read_edge(bytes);
            case regions_record: return read_regions(bytes);
            case allocation_record: return read_allocation(bytes);
            case name_record: return read_name(bytes);
            case stack_record: return read_stack(bytes);
            case sweep_record: return publisher_->sites().add_sweep_record(bytes);
            case waits_record: return read_waits(bytes);
            case stop_record: return read_stop(bytes);
            case dump_record: note_ += dump_.begin(std::string(bytes), demand_.wants<HeapHolders>()); return true;
            case lines_record: lines_.add(bytes); return true;
            case tracking_record:
                memory_->read_tracking(bytes.substr(std::min<std::size_t>(bytes.size(), 8)));
                return true;
            default: return false;
        }
    }

    std::string_view name_of_record(std::uint32_t type) const override {
        constexpr std::string_view names[] = {"stack",   "sweep",      "vm",          "pause edge",
                                              "regions", "allocation", "thread name", "waits",
                                              "stop",    "heap dump",  "log line",    "native memory tracking"};
        return NativeSiteTable::takes(type) ? "native stack" : names[type - stack_record];
    }

    std::string take_note() override { return std::exchange(note_, {}); }

    Ns settle(Ns now) override {
        if (!publisher_) return now;
        dump_.poll(now, sink_);
        // A thread that has lost its CPU holds up the records behind its own, which may be earlier than `now`.
        if (ring_.held_up() && now - complete_ < log_timeout) return complete_;
        // Lines can name a thread that has only just started, and so they wait for its name.
        const Ns timeout = unnamed_failures_.empty() ? name_timeout : failure_name_timeout;
        const Ns named_until = std::max(threads_.named_until(), now - timeout);
        read_log(named_until);
        publish_failures(named_until);
        now = std::min(now, named_until);
        // A young pause waits for the end of its stop, however long the full one that follows it takes.
        if (!publisher_->in_pause()) {
            if (log_->earliest_pending() && now - last_line_ > log_timeout) log_->flush();
            publisher_->publish_unlogged_until(has_log_ ? now - log_timeout : now);
        }
        const Ns complete = complete_ =
            std::min({now, publisher_->earliest_pending().value_or(now), log_->earliest_pending().value_or(now)});
        report_threads(complete);
        AllocationSites& sites = publisher_->sites();
        sites.publish_until(complete, false);
        ring_.share(cycles_ended, sites.cycles_ended());
        native_.settle(complete);
        return complete;
    }

    void prepare_to_detach() override {
        if (demand_.wants<Threads, AllocContexts, Survivors, MemoryUse>()) await_final_report(ring_);
    }

    void finish(Ns now) override {
        if (!publisher_) return;
        read_log(Ns::max());
        publish_failures(Ns::max());
        log_->flush();
        publisher_->publish_unlogged_until(now);
        log_->finish(now);
        threads_.advance(Ns::max());
        publisher_->sites().publish_until(now, true);
        native_.finish(now);
        dump_.finish(now, sink_);
        publisher_->publish_exit(now, exit_regions_);
    }

    void describe_memory(MemoryLayout& layout, std::span<const Area> areas,
                         const AddressSpace& /*space*/) const override {
        if (memory_) memory_->describe(layout, areas);
        if (const std::uint64_t used = ring_.shared(heap_in_use); used > 0 && used < std::uint64_t{1} << 50)
            layout.heap_used_bytes = used;
    }

    bool is_gc_thread(std::string_view name) const override { return is_gc_thread_name(name); }

private:
    bool read_vm(std::string_view bytes) {
        const auto vm = eat_struct<VmFacts>(bytes);
        if (!vm || publisher_) return false;
        has_log_ = vm->has_log != 0;
        memory_.emplace(*vm);
        if (vm->attached != 0) threads_.count_from_now();
        log_.emplace(publisher_.emplace(sink_, demand_, threads_, pid_, *vm), vm->collector);
        if (vm->jdk == 8 && has_log_) probed_pauses_.emplace(*log_, vm->collector);
        if (vm->jdk > newest_tested_jdk) note_ = fmt::format("JDK {} {}", vm->jdk, newer_than_tested);
        return true;
    }

    bool read_edge(std::string_view bytes) {
        const auto edge = eat_struct<Edge>(bytes);
        if (!edge || !is_plausible(edge->time)) return false;
        if (edge->time != next_.edge.time) next_ = {};
        next_.edge = *edge;
        publisher_->add(std::exchange(next_, {}));
        if (!probed_pauses_) return true;
        last_line_ = Ns(edge->time);
        return probed_pauses_->read(*edge);
    }

    bool read_stop(std::string_view bytes) {
        const auto stop = eat_struct<StopFacts>(bytes);
        return stop && probed_pauses_ && is_plausible(stop->from) && is_plausible(stop->to) &&
               probed_pauses_->read(*stop);
    }

    Snapshot& snapshot_at(std::int64_t time) {
        if (time != next_.edge.time) next_ = {{time}};
        return next_;
    }

    bool read_regions(std::string_view bytes) {
        if (!is_regions_record(bytes)) return false;
        std::string_view rest = bytes;
        const RegionsHeader header = *eat_struct<RegionsHeader>(rest);
        (header.at_exit != 0 ? exit_regions_ : snapshot_at(header.time).regions) = bytes;
        return true;
    }

    bool read_allocation(std::string_view bytes) {
        const auto header = eat_struct<AllocationHeader>(bytes);
        if (!header || !is_plausible(header->time)) return false;
        if (header->in_pause != 0) {
            snapshot_at(header->time).allocation = array_of<ThreadBytes>(bytes);
        } else {
            threads_.enqueue(Ns(header->time), array_of<ThreadBytes>(bytes));
        }
        return true;
    }

    bool read_name(std::string_view bytes) {
        const auto thread = eat_struct<ThreadName>(bytes);
        if (!thread || !is_plausible(thread->time) || bytes.size() > 4096) return false;
        const auto units = array_of<char16_t>(bytes);
        threads_.enqueue(*thread, boost::locale::conv::utf_to_utf<char>(units.data(), units.data() + units.size()));
        return true;
    }

    bool read_stack(std::string_view bytes) {
        auto record = read_stack_record(bytes);
        if (!record || !is_plausible(record->header.time)) return false;
        // A virtual thread seldom has a name, and then goes by its carrier's.
        if (record->thread.empty() && record->header.reason < StackReason::memory_failure)
            record->thread = threads_.name_of(record->header.tid);
        const StackReason reason = record->header.reason;
        if (reason == StackReason::sample) return publisher_->sites().add_sample(*record);
        if (reason >= StackReason::memory_failure) {
            if (reason == StackReason::memory_failure && record->thread.empty()) threads_.await_names(record->time());
            unnamed_failures_.push_back(std::move(*record));
            if (unnamed_failures_.size() > most_unnamed_failures) publish_failures(Ns::max());
        } else {
            publisher_->stacks().add(std::move(*record));
        }
        return true;
    }

    bool read_waits(std::string_view bytes) {
        const auto waits = eat_struct<StopWaitFacts>(bytes);
        if (!waits || !is_plausible(waits->time) || !is_plausible(waits->stop_ns)) return false;
        for (const std::int64_t part : {waits->cpu_wait_ns, waits->blocked_ns}) {
            if (part < 0 || part > waits->stop_ns) return false;
        }
        publisher_->add(*waits);
        return true;
    }

    void read_log(Ns until) {
        lines_.visit_until(until, [this](const LogLine& line) {
            if (!is_plausible(line.time.count())) return;
            last_line_ = line.time;
            log_->read(line);
        });
        if (const std::int64_t lost = lines_.take_lost(); lost > 0)
            sink_.publish(Lost(monotonic_now()).what(Loss::events).count(lost).where("lines of the JVM's log"));
    }

    void publish_failures(Ns until) {
        for (; !unnamed_failures_.empty() && unnamed_failures_.front().time() < until; unnamed_failures_.pop_front()) {
            StackRecord& failure = unnamed_failures_.front();
            if (failure.thread.empty()) failure.thread = threads_.newest_name_of(failure.header.tid);
            failures_.publish(std::move(failure), demand_.wants(Detail::stacks), sink_);
        }
    }

    /// Brings the table of threads up to `time`, and publishes it if that is due.
    void report_threads(Ns time) {
        threads_.advance(time);
        if (!threads_.has_many_ended() && !(threads_.changed() && time - last_threads_ > 1s)) return;
        last_threads_ = time;
        if (demand_.wants<Threads>()) threads_.publish(Threads(time).at(Moment::tick), sink_);
        threads_.forget_ended();
    }

    RingReader& ring_;
    const Demand& demand_;
    pid_t pid_;
    NativeSiteTable native_;
    std::optional<JvmMemory> memory_;
    LogLines lines_;
    ThreadTable threads_;
    std::deque<StackRecord> unnamed_failures_;
    MemoryFailures failures_;
    WrittenDump dump_{pid_};
    std::optional<LivePublisher> publisher_;
    std::optional<GcLog> log_;
    std::optional<ProbedPauses> probed_pauses_;
    std::string note_;
    bool has_log_ = false;
    Snapshot next_;  ///< the regions and allocation that have come ahead of their edge record
    std::string exit_regions_;
    Ns last_line_{};
    Ns complete_{};  ///< all events up to this time have been published
    Ns last_threads_ = monotonic_now();
};

}  // namespace

std::unique_ptr<Adapter> adapt(const Adapter::Context& context) { return std::make_unique<HotSpotAdapter>(context); }

}  // namespace gctap::hotspot
