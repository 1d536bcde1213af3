#include "samplers/resident_sampler.h"

#include "system/clock.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap {
namespace {

constexpr std::int64_t fast_rise_bytes = 1 << 20;

/// The kernel cuts a name short, so any of its numbers may be the one that tells a pool's threads apart.
std::string pool_of(std::string_view thread) {
    std::string pool;
    for (const char letter : trimmed(thread)) {
        const bool is_digit = letter >= '0' && letter <= '9';
        if (!is_digit || !pool.ends_with('*')) pool += is_digit ? '*' : letter;
    }
    return pool;
}

}  // namespace

void ResidentSampler::Allowance::spend(const std::function<void()>& work) {
    const Ns now = monotonic_now();
    if (repaid_at_ > now + credit_) return;
    const Ns before = read_clock(CLOCK_THREAD_CPUTIME_ID).value_or(Ns{});
    work();
    repaid_at_ = std::max(repaid_at_, now) + parts_ * (read_clock(CLOCK_THREAD_CPUTIME_ID).value_or(Ns{}) - before);
}

ResidentSampler::ResidentSampler(const Process& process, const MemoryLimits& limits, MemoryAccount::Describe describe,
                                 int slowdown)
    : process_(process),
      limits_(limits),
      describe_(std::move(describe)),
      slowdown_(slowdown),
      began_(monotonic_now()),
      next_event_(began_ + 100ms) {}

void ResidentSampler::note(const gctap_event& event) {
    const auto keep = [](std::optional<std::int64_t>& kept, std::optional<std::int64_t> given) {
        if (given) kept = std::clamp<std::int64_t>(*given, 0, std::int64_t{1} << 50);
    };
    if (event.hook == CycleEnd::hook) {
        keep(heap_used_, event_cast<CycleEnd>(event).heap_used_bytes());
        keep(heap_committed_, event_cast<CycleEnd>(event).heap_committed_bytes());
    } else if (event.hook == MemoryUse::hook) {
        keep(metadata_, event_cast<MemoryUse>(event).metadata_bytes());
        keep(metadata_, event_cast<MemoryUse>(event).metadata_committed_bytes());
        keep(direct_, event_cast<MemoryUse>(event).direct_bytes());
    }
}

void ResidentSampler::sample(Sink& sink, bool wants_parts, bool is_paused) {
    const Ns now = monotonic_now();
    if (now < next_look_) return;
    const auto totals = ResidentTotals::of(process_);
    is_rising_ = totals && totals_ && totals->resident() > totals_->resident() + fast_rise_bytes;
    next_look_ = now + slowdown_ * (is_rising_ || now < began_ + 1s ? 10ms : 80ms);
    if (!totals) return;
    totals_ = totals;
    if (now < next_event_) return;
    next_event_ = now + (now < began_ + 10s ? 200ms : 950ms);
    cgroup_ = limits_.cgroup_memory();
    bool is_new = false;
    if (wants_parts && !is_paused) {
        walks_.spend([this] { account_.walk_malloc(); });
        const auto read = [&] {
            read_parts();
            is_new = true;
        };
        if (totals->resident() > most_read_ + most_read_ / 12) readings_of_growth_.spend(read);
        if (!is_new) readings_.spend(read);
    }
    publish(sink, monotonic_now(), Moment::tick, is_new);
}

void ResidentSampler::read_parts() {
    auto reading = account_.read([this](MemoryLayout& layout, std::span<const Area> areas, const AddressSpace& space) {
        layout.heap_used_bytes = heap_used_;
        layout.heap_committed_bytes = heap_committed_;
        if (metadata_) layout.mapped.push_back({MemoryPart::classes, *metadata_});
        if (direct_) layout.from_malloc.push_back({MemoryPart::buffers, *direct_});
        describe_(layout, areas, space);
    });
    if (!reading) return;
    totals_ = reading->totals;
    reading_ = reading;
    most_read_ = std::max(most_read_, reading->totals.resident());
    proportional_bytes_.reset();
    if (!reading->has_parts) return;
    proportional_bytes_ = reading->totals.resident();
    if (reading->shares_with_forks) {
        const auto kilobytes = integer_after(read_file(process_.path("smaps_rollup")).value_or(""), "\nPss:");
        proportional_bytes_ = kilobytes ? std::optional(*kilobytes * 1024) : std::nullopt;
    }
    find_pool();
}

void ResidentSampler::find_pool() {
    constexpr std::int64_t least_threads = 32;
    pool_.clear();
    if (!totals_ || totals_->threads < least_threads) return thread_pools_.clear();
    std::map<std::string, std::string> known = std::exchange(thread_pools_, {});
    std::map<std::string_view, std::int64_t> sizes;
    for (const std::string& tid : list_folder(process_.path("task"))) {
        const auto earlier = known.find(tid);
        std::string& pool = thread_pools_[tid];
        pool = earlier != known.end() ? std::move(earlier->second)
                                      : pool_of(read_file(process_.path("task/" + tid + "/comm")).value_or(""));
        ++sizes[pool];
    }
    pool_threads_ = 0;
    for (const auto& [pool, threads] : sizes) {
        if (threads <= pool_threads_) continue;
        pool_ = pool;
        pool_threads_ = threads;
    }
}

void ResidentSampler::publish(Sink& sink, Ns time, Moment at, bool with_parts) const {
    if (!totals_) return;
    const MemoryAccount::Reading* reading = with_parts && reading_ ? &*reading_ : nullptr;
    const ResidentTotals& totals = reading != nullptr ? reading->totals : *totals_;
    ResidentMemory event = ResidentMemory(time).at(at).resident_bytes(totals.resident()).file_bytes(totals.files);
    // The kernel sums these two in different ways.
    event.peak_resident_bytes(std::max(totals_->peak.value_or(0), totals.resident()));
    event.swapped_bytes(totals.swapped).threads(totals.threads);
    if (cgroup_) event.limit_bytes(cgroup_->limit_bytes).charged_bytes(cgroup_->charged_bytes);
    if (reading == nullptr) return sink.publish(event);
    const std::vector<ResidentPart> parts = reading->parts.list();
    if (reading->has_parts) event.parts(parts).proportional_bytes(proportional_bytes_);
    if (!pool_.empty()) event.pool(pool_).pool_threads(pool_threads_);
    sink.publish(event.problem(reading->problem));
}

void ResidentSampler::finish(Sink& sink, Ns time, bool wants_parts) {
    const auto totals = ResidentTotals::of(process_);
    if (totals) totals_ = totals;
    if (!cgroup_) cgroup_ = limits_.cgroup_memory();
    // However briefly a process that runs on was watched, it gets one whole account.
    const bool reads_parts = totals && wants_parts && !process_.is_ending(process_.pid());
    if (reads_parts && !reading_) read_parts();
    if (reads_parts) {
        if (monotonic_now() < began_ + 1s) account_.walk_malloc();
        read_parts();
    }
    publish(sink, time, Moment::exit, reads_parts);
}

}  // namespace gctap
