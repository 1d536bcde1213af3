#include <fmt/core.h>

#include <array>
#include <cstring>
#include <deque>

#include "runtimes/cpython/descriptor.h"
#include "runtimes/cpython/records.h"
#include "runtimes/shared/stack_adapter.h"
#include "system/clock.h"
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

class PythonAdapter : public StackAdapter {
public:
    explicit PythonAdapter(const Context& context) : StackAdapter(context.sink), demand_(context.demand) {}

    bool on_record(std::uint32_t type, std::string_view bytes) override {
        if (type > CPYTHON_RECORD_STOP) return StackAdapter::on_record(type, bytes);
        cpython_record record{};
        if (bytes.size() < sizeof record) return false;
        std::memcpy(&record, bytes.data(), sizeof record);
        bytes.remove_prefix(sizeof record);
        if (!plausible(record) || record.addresses > bytes.size() / sizeof(std::int64_t)) return false;
        if (type == CPYTHON_RECORD_START) {
            start(record, bytes);
        } else if (open_ && open_->cycle == record.cycle) {
            if (record.time < open_->time) return false;
            stop(record, bytes);
        }
        return true;
    }

    bool poll() override {
        latest_ = monotonic_now() + 1min;
        return false;
    }

    void finish(Ns now) override {
        abandon(now);
        LastKnown::finish(now);
    }

private:
    void describe(Frames& frames) override {
        for (Frame& frame : frames) {
            const bool installed = contains(frame.file, "/site-packages/") || contains(frame.file, "/dist-packages/");
            const bool library = contains(frame.file, "/lib/python3.") || contains(frame.file, "/lib64/python3.");
            frame.builtin = frame.file.starts_with("<frozen ") || (library && !installed);
        }
    }

    bool plausible(const cpython_record& record) const {
        constexpr std::int64_t most = std::int64_t{1} << 58;
        const auto within = [](std::int64_t value, std::int64_t limit) { return value >= 0 && value < limit; };
        return within(record.time, latest_.count()) && within(record.cycle, most) && within(record.gc_cpu, most) &&
               within(record.process_cpu, most) && within(record.freed, most) &&
               record.generation < python_kinds.size() && record.cause < python_causes.size() &&
               record.arena_shift <= 20;
    }

    void publish_wanted(const Event auto& event) {
        if (demand_.wants_hook(event.hook)) on_event(event.raw.event);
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
    void abandon(Ns time) {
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
        PauseEnd pause = of_collection<PauseEnd>(record).duration(duration).freed_objects(record.freed);
        if (record.process_cpu != 0) {
            pause.gc_cpu(Ns(std::max<std::int64_t>(0, record.gc_cpu - open_->gc_cpu)));
            const Ns mutators(std::max<std::int64_t>(0, record.process_cpu - record.gc_cpu));
            sink_.publish(CpuSample(pause.time()).gc_cpu(Ns(record.gc_cpu)).mutator_cpu(mutators));
        }
        publish_pause(pause, record);
        publish_survey(record, Moment::end, survey);
        publish_wanted(of_collection<CycleEnd>(record).duration(duration).outcome(Outcome::complete));
        open_.reset();
    }

    void publish_survey(const cpython_record& record, Moment at, std::string_view survey) {
        std::vector<Region> regions;
        for (std::uint32_t index = 0; index < record.addresses; ++index) {
            std::int64_t address = 0;
            std::memcpy(&address, survey.data(), sizeof address);
            survey.remove_prefix(sizeof address);
            if (address <= 0 || address >= std::int64_t{1} << 60) continue;
            Region& region = regions.emplace_back().address(address).size_bytes(std::int64_t{1} << record.arena_shift);
            region.space("pymalloc arenas").committed(true).for_mutators(true);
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

    const Demand& demand_;
    Ns latest_{};  ///< that a record's time can be
    std::optional<cpython_record> open_;
};

}  // namespace

std::unique_ptr<Adapter> adapt(const Adapter::Context& context) { return std::make_unique<PythonAdapter>(context); }

}  // namespace gctap::cpython
