#include "tracers/lineup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <gctap/text.hpp>

#include "config/document.h"
#include "recording/recorder.h"
#include "system/clock.h"
#include "tracers/local_tracer.h"

namespace gctap {

Lineup::Lineup(Bus& bus, Console& console, ConfigRequest request, Installation installation, bool trial)
    : bus_(bus),
      console_(console),
      request_(std::move(request)),
      installation_(std::move(installation)),
      trial_(trial) {
    seen_ = applied_ = read_config_files(request_, installation_);
    // A pipe can be read only once.
    struct stat status {};
    watching_ = !applied_.empty() && stat(applied_[0].path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
    const Config config = make_config(applied_, request_, installation_, console_);
    apply(config);
}

std::unique_ptr<Tracer> Lineup::load(const PlannedTracer& planned, bool trial) {
    try {
        return at_place(planned.place, [&]() -> std::unique_ptr<Tracer> {
            return std::make_unique<LocalTracer>(planned.plan, console_, trial);
        });
    } catch (const Error& error) {
        if (!planned.optional) throw;
        console_.say("warning: {}; this plugin is left out", error.what());
        return nullptr;
    }
}

void Lineup::apply(const Config& config) {
    std::vector<const PlannedTracer*> arriving;
    for (const PlannedTracer& planned : config.tracers) {
        const auto same = [&](const Running& running) { return running.plan == planned.plan; };
        if (std::none_of(running_.begin(), running_.end(), same)) arriving.push_back(&planned);
    }
    // A plugin may need what the one that it replaces holds, such as a port. So it is tried before that one goes,
    // and started after.
    if (!running_.empty()) std::erase_if(arriving, [&](const PlannedTracer* planned) { return !load(*planned, true); });
    std::erase_if(running_, [&](const Running& running) {
        const auto same = [&](const PlannedTracer& planned) { return running.plan == planned.plan; };
        if (std::any_of(config.tracers.begin(), config.tracers.end(), same)) return false;
        retire(bus_.remove(*running.tracer));
        return true;
    });
    for (const PlannedTracer* planned : arriving) {
        if (auto tracer = load(*planned, trial_)) running_.push_back({planned->plan, &bus_.add(std::move(tracer))});
    }
    if (!trial_ && config.recording != recording_) record(config.recording);
}

void Lineup::record(const std::optional<RecordingPlan>& plan) {
    auto next = plan ? std::make_unique<Recorder>(*plan, bus_, console_) : nullptr;
    if (recorder_ != nullptr) retire(bus_.remove(*recorder_));
    recorder_ = next ? &bus_.add(std::move(next)) : nullptr;
    recording_ = plan;
}

// Reading the files again sees every way of saving them: in place, by rename, or by swapping a link above them.
void Lineup::follow_edits() {
    if (!watching_ || monotonic_now() < next_look_) return;
    next_look_ = monotonic_now() + 250ms;
    std::vector<ConfigFile> files;
    std::string problem;
    try {
        files = read_config_files(request_, installation_);
    } catch (const Error& error) {
        problem = error.what();
    }
    // An editor may be half way through, so a change counts once two looks agree on it.
    if (std::exchange(seen_, files) != files) {
        next_look_ = monotonic_now() + 50ms;
        return;
    }
    if (std::exchange(applied_, files) == files) return;
    try {
        if (!problem.empty()) throw Error("{}", problem);
        apply(make_config(files, request_, installation_, console_));
        console_.say("the config changed; now running: {}",
                     fmt::join(running_.empty() ? std::vector<std::string>{"nothing"} : names(), ", "));
    } catch (const Error& error) {
        console_.say("{}; the edit is ignored", error.what());
    }
}

void Lineup::retire(std::unique_ptr<Tracer> tracer) {
    Account& account = accounts_[tracer->name()];
    account.time += tracer->account.time;
    account.events_dropped += tracer->account.events_dropped;
    account.records_dropped += tracer->account.records_dropped;
    account.restarts += tracer->account.restarts;
}

bool Lineup::finish(bool accounts) {
    running_.clear();
    for (auto& tracer : bus_.finish()) retire(std::move(tracer));
    for (const auto& [name, account] : accounts_) {
        if (!accounts) break;
        console_.say("{}: {} ms, {} events dropped, {} records dropped, {} restarts", name, ms(account.time),
                     account.events_dropped, account.records_dropped, account.restarts);
    }
    return bus_.failed_run();
}

std::vector<std::string> Lineup::names() const {
    std::vector<std::string> names;
    for (const Running& running : running_) names.push_back(running.plan.manifest.name);
    return names;
}

}  // namespace gctap
