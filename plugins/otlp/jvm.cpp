// The conventions for a JVM name its collectors and pools as its management beans do.
#include "analysis/resident.hpp"
#include "conventions.hpp"

namespace otlp {
namespace {

using namespace analysis;
using enum Kind;

constexpr double bounds[] = {0.01, 0.1, 1, 10};
constexpr std::array of_pool{"jvm.memory.type", "jvm.memory.pool.name"};
constexpr Instrument duration{"jvm.gc.duration",
                              histogram,
                              "s",
                              "GC pauses, and concurrent cycles where the JVM counts them.",
                              {"jvm.gc.name", "jvm.gc.action"},
                              bounds};
constexpr Instrument used{"jvm.memory.used", up_down_counter, "By", "Memory in use.", of_pool};
constexpr Instrument committed{"jvm.memory.committed", up_down_counter, "By", "Memory that is committed.", of_pool};
constexpr Instrument limit{"jvm.memory.limit", up_down_counter, "By", "The most memory that can be had.", of_pool};
constexpr Instrument used_after_gc{"jvm.memory.used_after_last_gc", up_down_counter, "By",
                                   "Memory in use after the pool's last collection.", of_pool};
constexpr Instrument classes{"jvm.class.count", up_down_counter, "{class}", "Classes that are loaded."};
constexpr Instrument buffers{
    "jvm.buffer.memory.used", up_down_counter, "By", "Memory in buffers.", {"jvm.buffer.pool.name"}};

struct Beans {
    std::string_view collector;
    const char* minor = "";
    const char* major = "";
    std::array<const char*, 3> generations{"", "", ""};  ///< eden, the survivors and the old one
    const char* whole = "";                              ///< the one pool of a heap that is not divided
    bool counts_cycles = false;                          ///< it has beans for pauses, and others for whole cycles
};

constexpr Beans known_beans[] = {
    {"Serial", "Copy", "MarkSweepCompact", {"Eden Space", "Survivor Space", "Tenured Gen"}},
    {"Parallel", "PS Scavenge", "PS MarkSweep", {"PS Eden Space", "PS Survivor Space", "PS Old Gen"}},
    {"CMS", "ParNew", "ConcurrentMarkSweep", {"Par Eden Space", "Par Survivor Space", "CMS Old Gen"}},
    {"G1", "G1 Young Generation", "G1 Old Generation", {"G1 Eden Space", "G1 Survivor Space", "G1 Old Gen"}},
    {.collector = "ZGC", .minor = "ZGC", .major = "ZGC", .whole = "ZHeap", .counts_cycles = true},
    {.collector = "Generational ZGC", .minor = "ZGC Minor", .major = "ZGC Major", .counts_cycles = true},
    {.collector = "Shenandoah",
     .minor = "Shenandoah",
     .major = "Shenandoah",
     .whole = "Shenandoah",
     .counts_cycles = true},
    {.collector = "Generational Shenandoah", .minor = "Shenandoah", .major = "Shenandoah", .counts_cycles = true},
};

class Jvm : public Convention {
public:
    Jvm(const ProcessStart& process, Metrics& metrics) : Convention(metrics) {
        const auto* found = std::ranges::find(known_beans, process.collector(), &Beans::collector);
        if (found != std::end(known_beans)) beans_ = *found;
        // G1 gives the whole limit to its old generation. Serial's and Parallel's shares of it are not known.
        metrics_.set(limit, process.heap_max_bytes(), {"heap", is_g1() ? beans_.generations[old] : beans_.whole});
        // Until the first collection, a new heap has all its objects in eden.
        if (has_generations() && !joined_late(process) && process.file().empty()) pools_.resize(3);
    }

    void add(const PauseEnd& pause) override {
        metrics_.record(duration, pause.duration(), bean_of(pause));
        if (!add_generations(pause)) add_whole(pause, !pause.concurrent());
        used_now_.reset();
    }

    void add(const CycleEnd& cycle) override {
        if (!beans_.counts_cycles) return;
        metrics_.record(duration, cycle.duration(), {name_of(cycle.scope()) + " Cycles", "end of GC cycle"});
        if (cycle.outcome() != Outcome::abandoned) add_whole(cycle, true);
        used_now_.reset();
    }

    void add(const MemoryUse& use) override {
        const auto keep = [](auto& kept, auto given) { kept = given ? given : kept; };
        keep(metaspace_.used, use.metadata_bytes());
        keep(metaspace_.committed, use.metadata_committed_bytes());
        metrics_.set(limit, use.metadata_limit_bytes(), {"non_heap", "Metaspace"});
        metrics_.set(classes, use.classes());
        metrics_.set(buffers, use.direct_bytes(), {"direct"});
    }

    void add(const ResidentMemory& memory) override {
        if (const std::int64_t bytes = Parts(memory)[MemoryPart::heap]; bytes > 0) used_now_ = bytes;
    }

    void observe(const Tally& /*whole*/) override {
        for (const Instrument* each : {&used, &committed, &used_after_gc}) metrics_.forget(*each);
        write(metaspace_, {"non_heap", "Metaspace"});
        // Between collections only the heap's total can be read, and what it has gained has gone to eden.
        std::vector<Pool> pools = pools_.empty() ? std::vector{whole_} : pools_;
        if (used_now_) {
            std::int64_t rest = *used_now_;
            for (std::size_t index = 1; index < pools.size(); ++index) rest -= pools[index].used.value_or(0);
            Pool& first = pools.front();
            first.used = std::max(first.used.value_or(0), rest);
            if (first.committed) first.committed = std::max(first.committed, first.used);
        }
        for (std::size_t index = 0; index < pools.size(); ++index)
            write(pools[index], {"heap", pools_.empty() ? beans_.whole : beans_.generations[index]});
    }

private:
    enum { eden, survivors, old };

    struct Pool {
        std::optional<std::int64_t> used;
        std::optional<std::int64_t> committed;
        std::optional<std::int64_t> used_after_gc;
    };

    bool is_g1() const { return beans_.collector == "G1"; }
    bool has_generations() const { return *beans_.generations[eden] != 0; }
    std::string name_of(Scope scope) const { return scope == Scope::local ? beans_.minor : beans_.major; }

    /// Shenandoah's is the pause's name, such as "Init Mark".
    std::string action_of(const PauseEnd& pause) const {
        if (!beans_.collector.ends_with("Shenandoah")) return "end of GC pause";
        if (!pause.concurrent()) return pause.degenerated() ? "Degenerated GC" : "Full GC";
        std::string name(pause.kind());
        for (std::size_t at = 0; at < name.size(); ++at) {
            if ((at == 0 || name[at - 1] == ' ') && name[at] >= 'a' && name[at] <= 'z') name[at] += 'A' - 'a';
        }
        return name;
    }

    Metrics::Values bean_of(const PauseEnd& pause) const {
        if (beans_.counts_cycles) return {name_of(pause.scope()) + " Pauses", action_of(pause)};
        if (is_g1() && pause.concurrent()) return {"G1 Concurrent GC", "end of concurrent GC pause"};
        return {beans_.collector.empty() ? std::string(pause.kind()) : name_of(pause.scope()),
                pause.scope() == Scope::local ? "end of minor GC" : "end of major GC"};
    }

    /// Whether the pause tells the generations apart as the beans do. They count G1's humongous objects as old.
    bool add_generations(const PauseEnd& pause) {
        const auto is_eden = [](const Space& space) { return space.name() == "eden"; };
        if (!has_generations() || std::none_of(pause.spaces().begin(), pause.spaces().end(), is_eden)) return false;
        pools_.resize(3);
        for (Pool& pool : pools_) pool = {.used_after_gc = pool.used_after_gc};
        for (const Space& space : pause.spaces()) {
            if (space.role() == SpaceRole::metadata) continue;
            Pool& pool = pools_[is_eden(space) ? eden : space.role() == SpaceRole::nursery ? survivors : old];
            accumulate(pool.used, space.used_bytes());
            accumulate(pool.committed, space.committed_bytes());
        }
        if (pause.concurrent()) return true;
        for (const int index : {eden, survivors}) pools_[index].used_after_gc = pools_[index].used;
        if (pause.scope() == Scope::global || pause.mixed()) pools_[old].used_after_gc = pools_[old].used;
        return true;
    }

    void add_whole(const auto& event, bool is_collected) {
        if (!event.heap_used_bytes()) return;
        whole_.used = event.heap_used_bytes();
        if (event.heap_committed_bytes()) whole_.committed = event.heap_committed_bytes();
        if (!is_collected) return;
        whole_.used_after_gc = whole_.used;
        // This JVM does not show its generations after all.
        if (!pools_.empty() && !pools_[old].used) pools_.clear();
    }

    void write(const Pool& pool, const Metrics::Values& values) {
        metrics_.set(used, pool.used, values);
        metrics_.set(committed, pool.committed, values);
        metrics_.set(used_after_gc, pool.used_after_gc, values);
    }

    Beans beans_;
    std::vector<Pool> pools_;  ///< the generations, if they are known
    Pool whole_;
    Pool metaspace_;
    std::optional<std::int64_t> used_now_;  ///< of the whole heap, if it has been read since the last collection
};

}  // namespace

std::unique_ptr<Convention> jvm_convention(const ProcessStart& process, Metrics& metrics) {
    const bool is_jvm = process.runtime() == "HotSpot" || process.runtime() == "OpenJ9" || process.runtime() == "JVM";
    return is_jvm ? std::make_unique<Jvm>(process, metrics) : nullptr;
}

}  // namespace otlp
