#include <fmt/core.h>

#include <array>
#include <deque>

#include "runtimes/ruby/descriptor.h"
#include "runtimes/ruby/records.h"
#include "runtimes/shared/edge_adapter.h"
#include "system/scan.h"

namespace gctap::ruby {
namespace {

constexpr std::array gc_by_names{"", RUBY_GC_BY};
constexpr std::array major_by_names{"", RUBY_MAJOR_BY};

Scope scope_of(const ruby_record& record) { return record.major != 0 ? Scope::global : Scope::local; }
const char* kind_of(const ruby_record& record) { return record.major != 0 ? "major" : "minor"; }

Trigger trigger_of(const ruby_record& record) {
    if (record.gc_by == RUBY_BY_METHOD || record.gc_by == RUBY_BY_CAPI) return Trigger::program;
    if (record.gc_by == RUBY_BY_MALLOC || record.major_by == RUBY_MAJOR_BY_OLDMALLOC) return Trigger::external_memory;
    return record.gc_by == RUBY_BY_NEWOBJ ? Trigger::allocation : Trigger::unknown;
}

/// What started the cycle, and then why it is major, unless that only repeats the request: "newobj, oldgen".
std::string cause_of(const ruby_record& record) {
    std::string cause = record.gc_by == RUBY_BY_METHOD ? "GC.start" : gc_by_names.at(record.gc_by);
    if (record.major_by == 0 || trigger_of(record) == Trigger::program) return cause;
    return cause + (cause.empty() ? "" : ", ") + major_by_names.at(record.major_by);
}

std::optional<std::int64_t> known(std::int64_t bytes) { return bytes > 0 ? std::optional(bytes) : std::nullopt; }

class RubyAdapter : public EdgeAdapter {
public:
    using EdgeAdapter::EdgeAdapter;

    bool on_record(std::uint32_t type, std::string_view bytes) override {
        if (type > RUBY_RECORD_STOP) return StackAdapter::on_record(type, bytes);
        const auto record = eat_struct<ruby_record>(bytes);
        if (!record || !plausible(*record) || record->pools > bytes.size() / sizeof(ruby_pool)) return false;
        if (type == RUBY_RECORD_START) {
            start_cycle(*record);
            return true;
        }
        // The start of its cycle was dropped, or came before the probe.
        if (!cycle_ || cycle_->start.cycle != record->cycle) return true;
        if (record->time < cycle_->latest) return false;
        cycle_->latest = record->time;
        if (type == RUBY_RECORD_STEP) {
            start_pause(*record, record->sweeping != 0 ? "lazy sweep" : "incremental mark");
        } else {
            stop(*cycle_, *record, bytes);
        }
        return true;
    }

    // Up to Ruby 3.2, young arrays and hashes keep their contents in a "transient heap". Later they come from malloc.
    void describe_memory(MemoryLayout& layout, std::span<const Area> areas,
                         const AddressSpace& /*space*/) const override {
        constexpr std::int64_t transient_heap_bytes = 32 << 20;
        for (const Area& area : areas) {
            if (area.is_anonymous() && area.writable && area.bytes() >> 20 == transient_heap_bytes >> 20)
                layout.ranges.push_back({area, MemoryPart::malloc});
        }
    }

    std::string_view name_of_record(std::uint32_t type) const override {
        return type > RUBY_RECORD_STOP ? StackAdapter::name_of_record(type) : "pause edge";
    }

private:
    struct OpenCycle {
        ruby_record start;
        std::string cause;
        std::int64_t latest;
        std::optional<ruby_record> marked;  ///< the stop of the pause in which marking ended
    };

    struct OpenPause {
        ruby_record start;
        const char* kind;  ///< null for the first, which has its cycle's
    };

    void describe(Frames& frames) override {
        // Ruby 3.1 has an empty frame below the script's.
        if (frames.size() > 1 && frames.back().function == "<main>" && frames.back().line == 0) frames.pop_back();
        for (Frame& frame : frames) {
            if (frame.file == "<internal:gc>" && frame.function == "start") frame.function = "GC.start";
            frame.builtin = frame.file.empty() || frame.file.starts_with("<internal:") ||
                            is_standard_library(frame.file, "ruby/", {"/gems/", "/vendor_ruby/", "/site_ruby/"});
            frame.library = package_in(frame.file, {"/gems/"});
        }
    }

    bool plausible(const ruby_record& record) const {
        return is_plausible_edge(record) && within(record.marked_at) && within(record.before_bytes) &&
               within(record.survivor_bytes) && within(record.pages, std::int64_t{1} << 38) &&
               record.page_shift <= 20 && record.gc_by < gc_by_names.size() && record.major_by < major_by_names.size();
    }

    template <class E>
    E of_cycle(const ruby_record& record, const char* kind = nullptr) const {
        const OpenCycle& cycle = cycle_.value();
        E event(Ns(record.time));
        event.cycle(record.cycle).scope(scope_of(record)).kind(kind != nullptr ? kind : kind_of(record));
        return event.cause(cycle.cause).trigger(trigger_of(cycle.start)).requester_tid(cycle.start.tid);
    }

    /// Ends a cycle that Ruby had not finished sweeping at its exit, or whose last record never came.
    void abandon(Ns time) override {
        if (!cycle_) return;
        ruby_record last = cycle_->marked.value_or(cycle_->start);
        last.time = std::max(time.count(), cycle_->latest);
        end_cycle(*cycle_, last, Outcome::abandoned);
    }

    void start_cycle(const ruby_record& record) {
        abandon(Ns(record.time));
        cycle_ = {record, cause_of(record), record.time, std::nullopt};
        on_event(of_cycle<CycleStart>(record).raw.event);
        start_pause(record, nullptr);
    }

    void start_pause(const ruby_record& record, const char* kind) {
        pause_ = {record, kind};
        if (!demand_.wants<PauseStart>()) return;
        on_event(of_cycle<PauseStart>(record, kind).heap_committed_bytes(record.pages << record.page_shift).raw.event);
    }

    void stop(OpenCycle& cycle, const ruby_record& record, std::string_view survey) {
        if (const auto pause = std::exchange(pause_, std::nullopt)) end_pause(*pause, record);
        if (record.marked_at != 0) cycle.marked = record;
        if (record.ends_cycle == 0) return;
        publish_survey(record, survey);
        end_cycle(cycle, record, Outcome::complete);
    }

    /// Objects that are allocated during a lazy sweep take the freed slots at once. So the heap after a cycle is what
    /// was marked, and the pause that ends the marking gives it.
    void end_pause(const OpenPause& open, const ruby_record& record) {
        const Ns duration(record.time - open.start.time);
        PauseEnd pause = of_cycle<PauseEnd>(record, open.kind).duration(duration);
        pause.heap_committed_bytes(record.pages << record.page_shift);
        Ns marking = open.start.sweeping != 0 ? Ns{} : duration;
        if (record.marked_at != 0) {
            marking = std::clamp(Ns(record.marked_at - open.start.time), Ns{}, duration);
            pause.heap_before_bytes(known(record.before_bytes)).heap_used_bytes(known(record.survivor_bytes));
        }
        const std::array phases{PausePhase().name("marking").role(PhaseRole::marking).duration(marking),
                                PausePhase().name("sweeping").role(PhaseRole::sweeping).duration(duration - marking)};
        pause.phases(std::span(phases.begin() + (marking > Ns{} ? 0 : 1), phases.end() - (marking < duration ? 0 : 1)));
        account_cpu(pause, open.start, record);
        // Whoever wants it, the end of the first pause tells the sampler of CPU time that the program runs again.
        if (open.kind == nullptr || demand_.wants<PauseEnd>()) on_event(pause.raw.event);
    }

    void end_cycle(const OpenCycle& cycle, const ruby_record& last, Outcome outcome) {
        CycleEnd end = of_cycle<CycleEnd>(last).duration(Ns(last.time - cycle.start.time)).outcome(outcome);
        end.heap_committed_bytes(last.pages << last.page_shift);
        if (const auto& marked = cycle.marked)
            end.heap_before_bytes(known(marked->before_bytes)).heap_used_bytes(known(marked->survivor_bytes));
        on_event(end.raw.event);
        cycle_.reset();
        pause_.reset();
    }

    void publish_survey(const ruby_record& record, std::string_view survey) {
        const std::int64_t page_bytes = std::int64_t{1} << record.page_shift;
        std::string_view addresses = survey.substr(record.pools * sizeof(ruby_pool));
        std::deque<std::string> names;
        std::vector<gctap::Context> contexts;
        std::vector<Region> regions;
        for (int index = 0; index < record.pools; ++index) {
            const ruby_pool pool = eat_struct<ruby_pool>(survey).value();
            const std::string& name = names.emplace_back(fmt::format("size pool {}", pool.slot_bytes));
            contexts.emplace_back().name(name).regions(pool.pages);
            for (std::uint32_t page = 0; page < pool.pages; ++page) {
                const auto address = eat_struct<std::int64_t>(addresses);
                if (!address) break;
                add_region(regions, *address & -page_bytes, page_bytes, name.c_str());
            }
        }
        const auto at_end = [&](auto event) {
            return event.cycle(record.cycle).at(Moment::end).scope(scope_of(record)).kind(kind_of(record));
        };
        if (!regions.empty()) on_event(at_end(HeapRegions(Ns(record.time))).regions(regions).raw.event);
        if (!contexts.empty() && (record.major != 0 || demand_.wants(Detail::local_cycles)))
            publish_wanted(at_end(AllocContexts(Ns(record.time))).contexts(contexts));
    }

    std::optional<OpenCycle> cycle_;
    std::optional<OpenPause> pause_;
};

}  // namespace

std::unique_ptr<Adapter> adapt(const Adapter::Context& context) { return std::make_unique<RubyAdapter>(context); }

}  // namespace gctap::ruby
