#include "heap_model.hpp"

namespace diagnosis {
namespace {

using Period = HeapHistory::Period;

// These constants were fitted to runs of real programs at several sizes.

/// What a young pause takes however little it copies, in seconds.
constexpr double least_pause = 0.001;
/// The share of what is copied in a much smaller eden that is then promoted.
constexpr double overflowing_share = 0.4;
/// A global cycle also visits roots and classes, which take about as long as this much live data.
constexpr double fixed_bytes_of_global = 16 * megabyte;
/// What copying takes for each byte, in seconds, where the run does not show it.
constexpr double usual_copy_time = 1.5e-9;
/// The share of garbage in an old generation that no global cycle has looked at.
constexpr double usual_garbage = 0.3;
/// So many global cycles may all have missed the peak of the live data.
constexpr double few_confirmations = 4;

double real(std::int64_t value) { return static_cast<double>(value); }
std::int64_t bytes(double value) { return static_cast<std::int64_t>(std::clamp(value, 0.0, 0x1p60)); }

/// If young collections come `n` times as often, they copy `n` to this power as much in all. A few survivors are the
/// objects of the moment, of which each collection finds as many. Many survivors live long, and are copied anyway.
double survival_exponent(const Period& whole, bool knows_copied) {
    if (!knows_copied || whole.copied <= 0 || whole.allocated <= 0) return 0.5;
    return std::clamp(-0.3 * std::log10(whole.copied / whole.allocated), 0.2, 0.9);
}

/// How many times as often they come if the heap, which `had` room for one eden, `has` room for another.
double more_young_collections(const Period& period, double had, double has) {
    const double eden = std::max(period.allocated / std::max(period.local.count, 1.0), 1.0);
    if (has < had) return std::max(eden / std::max(has, eden / 1000), 1.0);
    // An eden far below what the heap allowed was kept small by something else, such as a goal for pauses.
    return has > had && had > 0 && eden > had / 2 ? had / has : 1;
}

}  // namespace

std::optional<HeapModel> HeapModel::of(const Case& c) {
    std::vector<Period> periods = c.memory.history.periods();
    if (periods.empty() || !c.runtime.heap_layout(megabyte, 0)) return std::nullopt;
    return HeapModel(c, std::move(periods));
}

HeapModel::HeapModel(const Case& c, std::vector<Period> periods)
    : case_(&c), periods_(std::move(periods)), whole_(periods_.front()) {
    for (const Period& period : std::span(periods_).subspan(1)) whole_.absorb(period);
    // What was allocated after the last collection would have brought about more of them in a smaller heap.
    const double since_last = ratio(c.now - periods_.back().time, periods_.back().time - c.evidence.from);
    if (whole_.local.count > 0)
        periods_.back().allocated += whole_.allocated * std::clamp(since_last, 0.0, 1 / whole_.local.count);
    const std::int64_t limit = c.runtime.heap_size_setting().value_or(0);
    const bool ignored_limit = !c.runtime.traits.heap_size_is_only_a_limit && whole_.size < limit / 4 * 3;
    today_ = limit > 0 && !(ignored_limit && whole_.size > 0) ? limit : std::max(whole_.size, whole_.most_used);
    estimate_live_data();
    seen_ = load(std::nullopt, real(live_.most));
    price_global_cycles();
    measured_ = predict(in_seconds(whole_.local.stopped + whole_.global.stopped),
                        in_seconds(whole_.local.concurrent + whole_.global.concurrent), whole_.global.count);
}

// The heap's use after a young collection includes old garbage, so it is an upper bound. Between two global cycles the
// live data is taken to be the more of theirs, and after the last to grow as it did before.
void HeapModel::estimate_live_data() {
    std::optional<double> last;
    double entered = 0;
    double kept = 0;
    double since = 0;
    likely_live_.resize(periods_.size());
    std::size_t first_open = 0;
    const auto kept_share = [&] { return entered > 0 ? std::clamp(kept / entered, 0.0, 1.0) : 1; };
    for (std::size_t index = 0; index < periods_.size(); ++index) {
        const Period& period = periods_[index];
        since += period.stayed;
        likely_live_[index] = std::min(real(period.most_used), last ? *last + since * kept_share() : 0x1p60);
        if (!period.live) continue;
        const double live = real(*period.live);
        for (; first_open <= index; ++first_open)
            likely_live_[first_open] = std::min(real(periods_[first_open].most_used), std::max(live, last.value_or(0)));
        // The latest cycles say most of what the program does now.
        entered = entered / 2 + std::exchange(since, 0);
        kept = kept / 2 + live - last.value_or(0);
        last = live;
        // What a cycle found is known only some collections later, and more may have stayed by then.
        since = std::max(real(period.least_used) - live, 0.0);
        likely_live_[index] = std::max(likely_live_[index], live + since * kept_share());
    }
    const HeapHistory& history = case_->memory.history;
    const double likely = std::ranges::max(likely_live_);
    const double doubt = std::min(1.0, std::pow(few_confirmations / real(history.confirmations() + 1), 2));
    live_.most = bytes(likely + doubt * (real(whole_.most_used) - likely));
    live_.least = std::min(live_.most, whole_.live.value_or(history.most_copied().value_or(0)));
    // A large object that came and went between two collections was in none of their figures.
    const std::int64_t largest = history.largest_object();
    if (largest > live_.most / 10) live_.most += largest;
    live_.least = std::max(live_.least, largest > live_.most / 10 ? largest : 0);
    believed_live_ = std::min(likely, std::max(real(live_.least), likely * (1 - doubt * usual_garbage)));
}

void HeapModel::price_global_cycles() {
    const HeapHistory& history = case_->memory.history;
    const Collections& all = history.all_global();
    const Layout layout = case_->runtime.heap_layout(real(today_), 0).value();
    const double copying = std::max(in_seconds(whole_.local.stopped) - whole_.local.count * least_pause, 0.0);
    const double copy_time = whole_.copied > 16 * megabyte ? copying / whole_.copied : usual_copy_time;
    // What the run's own cycles took counts for more, the more they traced.
    const double traced = history.used_after_global() + all.count * fixed_bytes_of_global;
    const double assumed = all.count > 0 ? std::max(real(live_.most) - traced, 0.0) / 4 : 1;
    stopped_per_byte_ = (in_seconds(all.stopped) + assumed * copy_time * layout.global_pause) / (traced + assumed);
    concurrent_per_byte_ =
        (in_seconds(all.concurrent) + assumed * copy_time * layout.global_concurrent) / (traced + assumed);
    if (!layout.allocates_during_cycles || case_->length == Ns{}) return;
    // The program's bursts outrun its mean rate, and a cycle must begin before the heap is full.
    const double cycle = concurrent_per_byte_ * (real(live_.most) + fixed_bytes_of_global);
    headroom_ = 3 * cycle * whole_.allocated / in_seconds(case_->length);
}

double HeapModel::size_in(const Period& period) const {
    const auto limit = case_->runtime.heap_size_setting();
    if (case_->runtime.traits.heap_size_is_only_a_limit) return limit ? real(*limit) : 0x1p50;
    return real(period.size > 0 ? period.size : today_);
}

HeapModel::Load HeapModel::load(std::optional<std::int64_t> size, double most_live) const {
    const Runtime& runtime = case_->runtime;
    const double peak = std::max(std::ranges::max(likely_live_), 1.0);
    const double exponent = survival_exponent(whole_, case_->memory.history.most_copied().has_value());
    Load load;
    double live_before = 0;
    for (std::size_t index = 0; index < periods_.size(); ++index) {
        const Period& period = periods_[index];
        const double live = likely_live_[index] * std::min(most_live, believed_live_) / peak;
        const Layout had = runtime.heap_layout(size_in(period), likely_live_[index] * believed_live_ / peak).value();
        const Layout has = size ? runtime.heap_layout(real(*size), live).value() : had;
        double into_old = period.allocated;
        if (whole_.local.count > 0) {
            const double more_often = more_young_collections(period, had.eden, has.eden);
            const double more_copied = std::pow(more_often, exponent);
            const double stopped = in_seconds(period.local.stopped);
            const double fixed = std::min(period.local.count * least_pause, stopped);
            load.local_stopped += fixed * more_often + (stopped - fixed) * more_copied;
            load.local_concurrent += in_seconds(period.local.concurrent) * more_often;
            const double overflowing = std::max(1 - 1 / more_often, 0.0) * overflowing_share;
            into_old = std::max(period.promoted, period.stayed) + period.allocated / 1000 +
                       std::max(period.copied - period.stayed, 0.0) * more_copied * overflowing;
            // Data that stays has its room already, unless that room is set anew from the live data at each cycle.
            if (!runtime.traits.heap_size_is_only_a_limit)
                into_old -= std::clamp(live - std::exchange(live_before, live), 0.0, period.stayed);
        }
        const double cycles = into_old / std::max({has.old_room, live / 50, 1.0});
        load.global_cycles += cycles;
        load.global_bytes += cycles * (live + fixed_bytes_of_global);
    }
    return load;
}

bool HeapModel::holds(std::int64_t size, std::int64_t live) const {
    return case_->runtime.heap_layout(real(size), real(live)).value().old_room > headroom_;
}

std::optional<Prediction> HeapModel::at(std::int64_t size, std::int64_t live) const {
    if (!holds(size, live)) return std::nullopt;
    const Load then = load(size, real(live));
    // The model's count of global cycles at today's size is brought to within one of the true count.
    const double cycles = whole_.global.count;
    const double scale =
        seen_.global_cycles > 0 ? std::clamp(seen_.global_cycles, cycles - 1, cycles + 1) / seen_.global_cycles : 1;
    const double more_bytes = scale * (then.global_bytes - seen_.global_bytes);
    const auto changed = [&](Ns had, double per_byte) {
        // A larger heap saves the same share of the true cost as of the model's.
        return more_bytes < 0 ? in_seconds(had) * then.global_bytes / seen_.global_bytes
                              : in_seconds(had) + more_bytes * per_byte;
    };
    return predict(then.local_stopped + changed(whole_.global.stopped, stopped_per_byte_),
                   then.local_concurrent + changed(whole_.global.concurrent, concurrent_per_byte_),
                   std::max(cycles + scale * (then.global_cycles - seen_.global_cycles), 0.0));
}

Prediction HeapModel::predict(double stopped, double concurrent, double global_cycles) const {
    const Evidence& evidence = case_->evidence;
    const HeapHistory& history = case_->memory.history;
    const double more = stopped - in_seconds(whole_.local.stopped + whole_.global.stopped);
    const double all_stopped = in_seconds(evidence.lost.total().stopped.wall) + more;
    const double length = std::max({in_seconds(case_->length) + more, all_stopped, 1e-9});
    Prediction prediction{
        .stopped = all_stopped / length, .collecting = stopped / length, .global_cycles = global_cycles};

    // A concurrent cycle whose CPU time is unknown is taken to keep a quarter of the processors busy.
    const double cycles_seen = in_seconds(history.all_global().concurrent + whole_.local.concurrent);
    const double cycles = cycles_seen + concurrent - in_seconds(whole_.local.concurrent + whole_.global.concurrent);
    const auto processors = evidence.cpu.processors ? evidence.cpu.processors : case_->runtime.setup.processors;
    const bool knows_cpu = evidence.cpu.gc > Ns{} && processors > 0;
    const double beside =
        knows_cpu ? in_seconds(std::max(evidence.cpu.gc - evidence.pause_cpu, Ns{})) / *processors : 0;
    const double busy = knows_cpu && cycles_seen > 0 ? std::min(beside / cycles_seen, 1.0) : 0.25;
    prediction.concurrent = (cycles * busy + std::max(beside - cycles_seen * busy, 0.0)) / length;
    if (processors > 0 && (knows_cpu || (history.knows_pause_cpu() && cycles == 0))) {
        const double paused =
            in_seconds(knows_cpu ? std::min(evidence.pause_cpu, evidence.cpu.gc) : history.pause_cpu());
        const double growth = 1 + more / std::max(in_seconds(evidence.pauses.wall), 1e-6);
        prediction.gcu = std::min(paused * growth / *processors / length + prediction.concurrent, 1.0);
    }
    return prediction;
}

Growth HeapModel::late_growth() const {
    const Ns middle = periods_.front().time + (periods_.back().time - periods_.front().time) / 2;
    Growth growth{{middle, periods_.back().time}};
    for (std::size_t index = 0; index < periods_.size(); ++index) {
        if (periods_[index].time <= middle) growth.from_bytes = std::max(growth.from_bytes, bytes(likely_live_[index]));
    }
    growth.to_bytes = std::min(bytes(likely_live_.back()), periods_.back().least_used);
    return growth;
}

}  // namespace diagnosis
