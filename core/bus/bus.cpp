#include "bus/bus.h"

namespace gctap {

void Tracer::ask_attention() {
    if (joined_ != nullptr) joined_->attention_ = true;
}

Ns Tracer::time_of(const ProcessStart& process) const {
    if (joined_ == nullptr) return process.time();
    const std::list<Channel>& channels = joined_->channels_;
    const auto found = std::find_if(channels.begin(), channels.end(),
                                    [&](const Channel& channel) { return &channel.process() == &process; });
    return found != channels.end() ? found->now() : process.time();
}

Tracer& Bus::add(std::unique_ptr<Tracer> tracer) {
    Tracer& added = *tracers_.emplace_back(std::move(tracer));
    added.joined_ = this;
    renew_demand(added.only_pid());
    for (Channel& channel : channels_) channel.admit(added, true);
    return added;
}

std::unique_ptr<Tracer> Bus::remove(Tracer& tracer) {
    for (Channel& channel : channels_) channel.dismiss(tracer, ProcessEnd().ending(Ending::detached));
    const auto at = std::find_if(tracers_.begin(), tracers_.end(), [&](auto& each) { return each.get() == &tracer; });
    std::unique_ptr<Tracer> removed = std::move(*at);
    tracers_.erase(at);
    renew_demand(removed->only_pid());
    removed->finish();
    removed->joined_ = nullptr;
    failed_run_ = failed_run_ || removed->failed_run;
    return removed;
}

Channel& Bus::open(const ProcessStart& process) {
    Channel& channel = channels_.emplace_back(*this, attention_, process);
    for (const auto& tracer : tracers_) channel.admit(*tracer, false);
    return channel;
}

void Bus::close(Channel& channel, const ProcessEnd& end) {
    advance(channel, end.time());
    for (const auto& tracer : tracers_) channel.dismiss(*tracer, end);
    channels_.remove_if([&](const Channel& each) { return &each == &channel; });
}

void Bus::flush() {
    for (const auto& tracer : tracers_) tracer->flush();
    if (attention_) attend();
}

std::vector<std::unique_ptr<Tracer>> Bus::finish() {
    std::vector<std::unique_ptr<Tracer>> finished;
    while (!tracers_.empty()) finished.push_back(remove(*tracers_.front()));
    return finished;
}

bool Bus::failed_run() const {
    return failed_run_ || std::any_of(tracers_.begin(), tracers_.end(), [](auto& each) { return each->failed_run; });
}

void Bus::attend() {
    attention_ = false;
    bool changed = false;
    for (const auto& tracer : tracers_) changed = tracer->attend() || changed;
    if (!changed) return;
    // Sources take a new baseline at each generation, so one that brings nothing new is not announced.
    if (sum_demand({}) != of_all_.demand) renew_demand({});
    for (Channel& channel : channels_) channel.ask_for_listeners();
}

Demand Bus::sum_demand(std::optional<std::int64_t> pid) const {
    Demand sum;
    for (const auto& tracer : tracers_) {
        if (!tracer->only_pid() || tracer->only_pid() == pid) sum.add(tracer->demand());
    }
    // To give a later tracer whole cycles only, the bus must know which are open.
    if (sum.hooks != 0) sum.add<CycleStart, CycleEnd>();
    return sum;
}

void Bus::renew_demand(std::optional<std::int64_t> pid) {
    ++generations_;
    if (!pid) {
        of_all_ = {sum_demand({}), generations_};
        for (auto& [each, wanted] : of_one_) wanted = {sum_demand(each), ++generations_};
    } else if (std::ranges::any_of(tracers_, [&](const auto& tracer) { return tracer->only_pid() == pid; })) {
        of_one_[*pid] = {sum_demand(pid), generations_};
    } else {
        of_one_.erase(*pid);
    }
}

}  // namespace gctap
