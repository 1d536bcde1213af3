#include <gctap/plugin.hpp>

#include "analysis/pools.hpp"
#include "analysis/thread_allocations.hpp"
#include "contexts.hpp"

namespace allocctx {

using namespace analysis;

class AllocCtx {
public:
    static constexpr auto cycles =
        Option{"cycles", "global", "Report at global cycles, or at local ones too"}.one_of("global|all");
    static constexpr auto top =
        Option{"top", 5, "How many threads or pools a text report names; 0 for none. JSON lists them all"}.between(
            0, 10'000);

    explicit AllocCtx(Host& host)
        : out_(host.output()), all_cycles_(host.get(cycles) == "all"), top_(static_cast<std::size_t>(host.get(top))) {
        if (all_cycles_) host.want(Detail::local_cycles);
        if (top_ == 0 && !out_.json()) host.ignore<Threads>();
    }

    void on(const ProcessStart& start) {
        reported_at_ = start.time();
        allocations_.start(start);
    }

    void on(const Unavailable& event) { report_unavailable(out_, name, event); }

    void on(const AllocContexts& event) {
        if (!is_due(event)) return;
        if (!out_.json()) {
            out_.write(heading(name, event, event.at()) + '\n' + context_lines(event));
            return;
        }
        for (const Context& context : event.contexts()) {
            out_.write(context_json(moment_record(out_, "context", event), context));
        }
    }

    void on(const Threads& event) {
        if (allocations_.awaits_baseline()) reported_at_ = event.time();
        allocations_.add(event);
        if (is_due(event)) {
            report(event, event.at(), event.cycle());
            return;
        }
        // Months can pass between global cycles, while threads come and go.
        for (const Allocator& allocator : allocations_.take_overflow(out_.json() ? 0 : top_)) {
            if (out_.json()) out_.write(record(event, Moment::tick, std::nullopt, allocator));
            if (!out_.json()) add_row(allocator, rows_.size() < most_pools);
        }
    }

    /// Has something to report only if the threads at exit were lost.
    void on(const ProcessEnd& end) { report(end, Moment::exit, std::nullopt); }

private:
    static constexpr auto name = "allocctx";

    static constexpr std::size_t most_pools = 4096;

    /// One thread, or the threads of a pool.
    struct Row {
        std::int64_t threads = 0;
        std::int64_t bytes = 0;
        std::string who;

        void add(const Row& more) { *this = {threads + more.threads, bytes + more.bytes, more.who}; }
    };

    /// Local cycles also come when it is another plugin that wants them.
    bool is_due(const auto& event) const {
        if (event.at() == Moment::exit) return true;
        return (event.at() == Moment::start || event.at() == Moment::end) &&
               (all_cycles_ || event.scope() != Scope::local);
    }

    Json record(const Event auto& event, Moment at, std::optional<std::int64_t> cycle,
                const Allocator& allocator) const {
        Json json = out_.record("allocator", event).add("cycle", cycle).add("at", name_of(at));
        json.add("thread", allocator.name).add("thread_id", allocator.id).add("tid", allocator.tid);
        json.add("allocated_bytes", allocator.bytes).add("period_ms", event.time() - reported_at_);
        return allocator.ended ? json.add("ended", true) : json;
    }

    void report(const Event auto& event, Moment at, std::optional<std::int64_t> cycle) {
        const std::vector<Allocator> allocators = allocations_.take();
        if (out_.json()) {
            for (const Allocator& allocator : allocators) out_.write(record(event, at, cycle, allocator));
        } else if (!allocators.empty()) {
            for (const Allocator& allocator : allocators) add_row(allocator, true);
            out_.write(heading(name, event, at) + rows_text(event.time() - reported_at_));
        }
        rows_.clear();
        unnamed_ = {};
        reported_at_ = event.time();
    }

    void add_row(const Allocator& allocator, bool may_be_new) {
        const bool named = !allocator.name.empty();
        const std::string who = named           ? printable(allocator.name)
                                : allocator.tid ? fmt::format("(thread {})", allocator.id)
                                                : "(threads that are not named)";
        const std::string pool = named ? printable(pool_name(allocator.name)) : who;
        Row& row = may_be_new || rows_.contains(pool) ? rows_[pool] : unnamed_;
        row.add({1, allocator.bytes, allocator.ended ? who + " (ended)" : who});
        if (row.threads > 1) row.who = fmt::format("{} ({} threads)", pool, row.threads);
    }

    std::string rows_text(Ns period) const {
        Row all = unnamed_;
        Row rest = unnamed_;
        std::vector<Row> rows;
        for (const auto& [pool, row] : rows_) all.add(rows.emplace_back(row));
        std::stable_sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) { return a.bytes > b.bytes; });
        const auto line = [&](std::int64_t bytes, const std::string& who) {
            const auto amount = static_cast<double>(bytes);
            const std::string rate = period > 0s ? size_text(amount / in_seconds(period)) + "/s" : "-";
            return fmt::format("  {:>14} bytes {:>12} {:5.1f}%  {}\n", bytes, rate,
                               100 * amount / static_cast<double>(all.bytes), who);
        };
        std::string text = fmt::format("; threads allocated {} in the last {}\n",
                                       size_text(static_cast<double>(all.bytes)), seconds_text(period));
        for (std::size_t rank = 0; rank < rows.size(); ++rank) {
            if (rank < top_) {
                text += line(rows[rank].bytes, rows[rank].who);
            } else {
                rest.add(rows[rank]);
            }
        }
        return rest.threads > 0 ? text + line(rest.bytes, fmt::format("({} more)", rest.threads)) : text;
    }

    Output out_;
    bool all_cycles_;
    std::size_t top_;
    ThreadAllocations allocations_;
    std::map<std::string, Row> rows_;  // by pool
    Row unnamed_;                      // threads for which there was no row left
    Ns reported_at_{};
};

}  // namespace allocctx

GCTAP_PLUGIN(allocctx::AllocCtx, "allocctx", PLUGIN_VERSION, "Allocation contexts, and the threads that allocate most",
             allocctx::AllocCtx::cycles, allocctx::AllocCtx::top)
