#include "runtimes/openj9/live/cycle_readings.h"

#include "system/scan.h"

namespace gctap::openj9 {
namespace {

constexpr std::size_t most_cycles = 32;
constexpr std::int64_t most_workers = 1024;
constexpr std::int64_t most_count = std::int64_t{1} << 52;

}  // namespace

CycleReadings::Readings& CycleReadings::of(std::int64_t cycle) {
    if (cycles_.size() == most_cycles && !cycles_.contains(cycle)) cycles_.erase(cycles_.begin());
    return cycles_[cycle];
}

void CycleReadings::add_survey(HeapSurvey survey, bool is_start, Count cycle) {
    if (is_start) {
        unclaimed_ = std::move(survey);
    } else if (cycle) {
        of(*cycle).last = std::move(survey);
    }
}

bool CycleReadings::add_cards(std::string_view bytes) {
    while (const auto read = eat_struct<WorkerCards>(bytes)) {
        if (read->worker < 0 || read->worker >= most_workers || read->cards < 0 || read->cards > most_count ||
            read->time_ns < unread || read->time_ns > most_count * 256) {
            return false;
        }
        cards_[read->worker] = *read;
    }
    return bytes.empty();
}

void CycleReadings::collection_began(std::int64_t cycle) {
    Readings& readings = of(cycle);
    if (!readings.first) readings.first = std::move(unclaimed_);
    unclaimed_.reset();
    cards_before_ = std::exchange(cards_, {});
}

void CycleReadings::work_ended(std::int64_t cycle) {
    for (const auto& [worker, now] : std::exchange(cards_, {})) {
        const auto before = cards_before_.find(worker);
        if (before == cards_before_.end()) continue;
        WorkerCards& sum = of(cycle).cards[worker];
        sum.cards = std::min(sum.cards + std::max<std::int64_t>(now.cards - before->second.cards, 0), most_count);
        const std::int64_t time = std::max<std::int64_t>(now.time_ns - before->second.time_ns, 0);
        sum.time_ns = now.time_ns == unread ? unread : std::min(sum.time_ns + time, most_count);
        before->second = now;
    }
}

void CycleReadings::publish_start(const Cycle& cycle, Ns time) {
    Readings& readings = of(cycle.number);
    if (readings.first && !std::exchange(readings.first_published, true))
        readings.first->publish(cycle.moment<HeapRegions>(time, Moment::start), demand_, sink_);
}

void CycleReadings::publish_end(const Cycle& cycle, Ns time) {
    publish_start(cycle, time);
    Readings readings = std::move(cycles_.extract(cycle.number).mapped());
    if (readings.last) {
        readings.last->publish(cycle.moment<HeapRegions>(time, Moment::end), demand_, sink_);
        latest_ = std::move(readings.last);
    }
    if (readings.cards.empty()) return;
    std::vector<CardWorker> workers;
    std::int64_t cards = 0;
    std::optional<Ns> duration;
    for (const auto& [worker, sum] : readings.cards) {
        workers.push_back(CardWorker().id(worker).cards(sum.cards));
        cards += sum.cards;
        if (sum.time_ns == unread) continue;
        workers.back().duration(Ns(sum.time_ns));
        duration = duration.value_or(Ns{}) + Ns(sum.time_ns);
    }
    auto event = cycle.moment<CardCleaning>(time, Moment::end).counted("scanned cards");
    sink_.publish(event.cards(cards).duration(duration).workers(workers));
}

void CycleReadings::publish_exit(Ns time) const {
    if (latest_) latest_->publish(HeapRegions(time).at(Moment::exit), demand_, sink_);
}

}  // namespace gctap::openj9
