#include <fmt/core.h>

#include <array>
#include <deque>

#include "runtimes/cpython/descriptor.h"
#include "runtimes/cpython/records.h"
#include "runtimes/shared/edge_adapter.h"
#include "runtimes/shared/native_sites.h"
#include "system/scan.h"

namespace gctap::cpython {
namespace {

struct PythonCause {
    const char* name;
    Trigger trigger;
};

constexpr std::array python_kinds{"generation 0", "generation 1", "generation 2"};
constexpr std::array python_causes{PythonCause{"threshold", Trigger::allocation},
                                   PythonCause{"gc.collect()", Trigger::program},
                                   PythonCause{"interpreter exit", Trigger::heuristic}};

Scope scope_of(const cpython_record& record) { return record.global != 0 ? Scope::global : Scope::local; }

template <class E>
E of_collection(const cpython_record& record) {
    E event(Ns(record.time));
    event.cycle(record.cycle).scope(scope_of(record)).kind(python_kinds[record.generation]);
    return event.cause(python_causes[record.cause].name)
        .trigger(python_causes[record.cause].trigger)
        .requester_tid(record.tid);
}

template <class E>
E at_collection(const cpython_record& record, Moment at) {
    return E(Ns(record.time)).cycle(record.cycle).at(at).scope(scope_of(record)).kind(python_kinds[record.generation]);
}

class PythonAdapter : public EdgeAdapter {
public:
    explicit PythonAdapter(const Context& context)
        : EdgeAdapter(context), ring_(context.ring), native_(context, [this](Frames& frames) { describe(frames); }) {}

    Ns settle(Ns now) override {
        native_.settle(now);
        return now;
    }

    void finish(Ns now) override {
        native_.finish(now);
        EdgeAdapter::finish(now);
    }

    // What is free within an arena is not known without a walk of its pools.
    void describe_memory(MemoryLayout& layout, std::span<const Area> /*areas*/,
                         const AddressSpace& space) const override {
        constexpr std::uint64_t most_arenas = 1 << 20;
        const std::uint64_t bytes = std::min<std::uint64_t>(ring_.shared(CPYTHON_ARENA_BYTES), 1 << 20);
        std::vector<std::uint64_t> arenas(std::min(ring_.shared(CPYTHON_ARENA_LIST_LENGTH), most_arenas));
        if (!space.read(ring_.shared(CPYTHON_ARENA_LIST), arenas.data(), arenas.size() * sizeof arenas[0])) {
            layout.heap_committed_bytes = std::min(ring_.shared(CPYTHON_ARENA_COUNT), most_arenas) * bytes;
            return;
        }
        std::ranges::sort(arenas);
        for (const std::uint64_t arena : arenas) {
            if (arena == 0 || arena >= std::uint64_t{1} << 60) continue;
            if (layout.ranges.empty() || layout.ranges.back().to != arena)
                layout.ranges.push_back({{arena, arena}, MemoryPart::heap});
            layout.ranges.back().to += bytes;
        }
    }

    bool on_record(std::uint32_t type, std::string_view bytes) override {
        if (NativeSiteTable::takes(type)) return native_.add(type, bytes);
        if (type > CPYTHON_RECORD_STOP) return StackAdapter::on_record(type, bytes);
        const auto record = eat_struct<cpython_record>(bytes);
        if (!record || !plausible(*record) || record->addresses > bytes.size() / sizeof(std::int64_t)) return false;
        if (type == CPYTHON_RECORD_START) {
            start(*record, bytes);
        } else if (open_ && open_->cycle == record->cycle) {
            if (record->waited > record->time - open_->time) return false;
            stop(*record, bytes);
        }
        return true;
    }

private:
    void describe(Frames& frames) override {
        for (Frame& frame : frames) {
            frame.builtin = frame.file.starts_with("<frozen ") ||
                            is_standard_library(frame.file, "python3.", {"/site-packages/", "/dist-packages/"});
            frame.library = package_in(frame.file, {"/site-packages/", "/dist-packages/"});
        }
    }

    bool plausible(const cpython_record& record) const {
        return is_plausible_edge(record) && within(record.freed) && within(record.waited) &&
               record.generation < python_kinds.size() && record.cause < python_causes.size() &&
               record.arena_shift <= 20;
    }

    /// Larger objects come from malloc, and nothing counts the bytes in use without a walk of every pool.
    template <class Pause>
    void publish_pause(Pause pause, const cpython_record& record) {
        const Space arenas = Space()
                                 .name("pymalloc arenas")
                                 .role(SpaceRole::tenured)
                                 .committed_bytes(std::int64_t{record.arenas} << record.arena_shift);
        publish_wanted(record.arena_shift != 0 ? pause.spaces({&arenas, 1}) : pause);
    }

    /// Ends a cycle whose stop never came.
    void abandon(Ns time) override {
        if (!open_) return;
        const Ns duration = std::max(Ns{}, time - Ns(open_->time));
        open_->time += duration.count();
        publish_wanted(of_collection<CycleEnd>(*open_).duration(duration).outcome(Outcome::abandoned));
        open_.reset();
    }

    void start(const cpython_record& record, std::string_view survey) {
        abandon(Ns(record.time));
        open_ = record;
        publish_wanted(of_collection<CycleStart>(record));
        publish_survey(record, Moment::start, survey);
        publish_pause(of_collection<PauseStart>(record), record);
    }

    void stop(const cpython_record& record, std::string_view survey) {
        const Ns duration(record.time - open_->time);
        // The probe knows how long finalizers waited, but not when. So the stall comes first, and then the pause.
        const Ns waited(record.waited);
        if (waited > Ns{})
            publish_wanted(Stall(Ns(open_->time) + waited)
                               .kind("finalizers")
                               .reason(StallReason::finalizers)
                               .duration(waited)
                               .tid(record.tid));
        PauseEnd pause = of_collection<PauseEnd>(record).duration(duration - waited).freed_objects(record.freed);
        if (within(record.freed_bytes)) pause.freed_malloc_bytes(record.freed_bytes);
        account_cpu(pause, *open_, record);
        publish_pause(pause, record);
        publish_survey(record, Moment::end, survey);
        publish_wanted(of_collection<CycleEnd>(record).duration(duration).outcome(Outcome::complete));
        open_.reset();
    }

    void publish_survey(const cpython_record& record, Moment at, std::string_view survey) {
        std::vector<Region> regions;
        for (std::uint32_t index = 0; index < record.addresses; ++index) {
            const std::int64_t address = eat_struct<std::int64_t>(survey).value_or(0);
            add_region(regions, address, std::int64_t{1} << record.arena_shift, "pymalloc arenas");
        }
        if (!regions.empty()) on_event(at_collection<HeapRegions>(record, at).regions(regions).raw.event);
        if (!survey.empty()) publish_size_classes(at_collection<AllocContexts>(record, at), survey);
    }

    /// From rows of five numbers: class, block size, pools, blocks in use and free blocks.
    void publish_size_classes(AllocContexts event, std::string_view text) {
        std::deque<std::string> names;
        std::vector<gctap::Context> contexts;
        const auto count = [](std::string_view& line) {
            const auto number = eat_integer(line);
            return number && *number >= 0 && *number < std::int64_t{1} << 40 ? number : std::nullopt;
        };
        while (!text.empty()) {
            std::string_view line = eat_until(text, '\n');
            const auto first = count(line);
            if (first && eat(line, " unused pools")) {
                contexts.emplace_back().name("unused pools").regions(first).used_bytes(0);
                continue;
            }
            const auto size = count(line);
            const auto pools = count(line);
            const auto blocks = count(line);
            if (!first || !size || !pools || !blocks || !count(line) || *size > 65536) continue;
            names.push_back(fmt::format("size class {}", *size));
            contexts.emplace_back().name(names.back()).regions(pools).used_bytes(*size * *blocks);
        }
        if (!contexts.empty()) on_event(event.contexts(contexts).raw.event);
    }

    const RingReader& ring_;
    NativeSiteTable native_;
    std::optional<cpython_record> open_;
};

}  // namespace

std::unique_ptr<Adapter> adapt(const Adapter::Context& context) { return std::make_unique<PythonAdapter>(context); }

}  // namespace gctap::cpython
