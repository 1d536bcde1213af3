#include "cli/lineup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <gctap/text.hpp>
#include <thread>

#include "config/document.h"
#include "isolation/isolated_tracer.h"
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
    prepare(make_config(applied_, request_, installation_, console_));
    await_loading();
    if (!trial_) {
        start_added();
        await_loading();
    }
    apply();
}

void Lineup::prepare(Config config) {
    loading_.clear();
    for (const PlannedTracer& planned : config.tracers) {
        const auto same = [&](const Running& running) { return running.plan == planned.plan; };
        if (std::none_of(running_.begin(), running_.end(), same)) loading_.push_back({planned, nullptr});
    }
    next_config_ = std::move(config);
    for_each_loading([&](Loading& each) {
        using Purpose = IsolatedTracer::Purpose;
        const TracerPlan& plan = each.planned.plan;
        if (plan.isolate) {
            each.tracer = std::make_unique<IsolatedTracer>(plan, console_, trial_ ? Purpose::check : Purpose::trace);
        } else {
            each.tracer = std::make_unique<LocalTracer>(plan, console_);
        }
    });
}

void Lineup::for_each_loading(const std::function<void(Loading&)>& step) {
    for (auto each = loading_.begin(); each != loading_.end();) {
        try {
            at_place(each->planned.place, [&] { step(*each); });
            ++each;
        } catch (const Error& error) {
            if (!each->planned.optional) throw;
            console_.say("warning: {}; this plugin is left out", error.what());
            each = loading_.erase(each);
        }
    }
}

// One that replaces nothing can start before anything has changed, so that its refusal refuses the whole edit.
void Lineup::start_added() {
    std::vector<std::string> present = names();
    for (const auto& tracer : finishing_) present.push_back(tracer->name());
    for_each_loading([&](Loading& each) {
        if (std::count(present.begin(), present.end(), each.tracer->name()) == 0) each.tracer->start();
    });
}

bool Lineup::still_loading() {
    bool busy = false;
    for_each_loading([&](Loading& each) {
        busy = each.tracer->busy() || busy;
        each.tracer->require_accepted();
    });
    return busy;
}

// They load side by side, so any number that hang cost the time of one.
void Lineup::await_loading() {
    while (still_loading()) std::this_thread::sleep_for(500us);
}

void Lineup::apply() {
    const Config config = *std::exchange(next_config_, std::nullopt);
    // First, as it is the last step that can refuse the whole edit.
    if (!trial_ && config.recording != recording_) record(config.recording);
    selection_ = config.selection;
    std::erase_if(running_, [&](const Running& running) {
        const auto same = [&](const PlannedTracer& planned) { return running.plan == planned.plan; };
        if (std::any_of(config.tracers.begin(), config.tracers.end(), same)) return false;
        finishing_.push_back(bus_.remove(*running.tracer));
        return true;
    });
    for (Loading& each : std::exchange(loading_, {})) {
        running_.push_back({each.planned.plan, each.tracer.get()});
        bus_.add(std::move(each.tracer));
    }
    if (!trial_) reap_finished();
}

// A plugin may need what the one that it replaces holds, such as a port. So it starts once that one has gone, and
// its events wait for it until then.
void Lineup::reap_finished() {
    std::erase_if(finishing_, [&](std::unique_ptr<Tracer>& tracer) {
        if (tracer->busy()) return false;
        add_to_accounts(std::move(tracer));
        return true;
    });
    for (Running& running : running_) {
        const auto replaced = [&](const auto& tracer) { return tracer->name() == running.tracer->name(); };
        if (running.started || std::any_of(finishing_.begin(), finishing_.end(), replaced)) continue;
        running.started = true;
        try {
            running.tracer->start();
        } catch (const Error& error) {
            console_.say("{}", error.what());
        }
    }
}

void Lineup::record(const std::optional<RecordingPlan>& plan) {
    auto next = plan ? std::make_unique<Recorder>(*plan, bus_, console_) : nullptr;
    if (recorder_ != nullptr) add_to_accounts(bus_.remove(*recorder_));
    recorder_ = next ? &bus_.add(std::move(next)) : nullptr;
    recording_ = plan;
}

void Lineup::follow_edits() {
    reap_finished();
    try {
        if (!next_config_) look_for_edits();
        if (!next_config_) return;
        start_added();
        if (still_loading()) return;
        apply();
        console_.say("the config changed; now running: {}",
                     fmt::join(running_.empty() ? std::vector<std::string>{"nothing"} : names(), ", "));
    } catch (const Error& error) {
        next_config_.reset();
        loading_.clear();
        console_.say("{}; the edit is ignored", error.what());
    }
}

// Reading the files again sees every way of saving them: in place, by rename, or by swapping a link above them.
void Lineup::look_for_edits() {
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
    if (!problem.empty()) throw Error("{}", problem);
    prepare(make_config(files, request_, installation_, console_));
}

void Lineup::add_to_accounts(std::unique_ptr<Tracer> tracer) {
    failed_run_ = failed_run_ || tracer->failed_run;
    Account& account = accounts_[tracer->name()];
    account.time += tracer->account.time;
    account.events_dropped += tracer->account.events_dropped;
    account.records_dropped += tracer->account.records_dropped;
    account.restarts += tracer->account.restarts;
}

bool Lineup::finish(bool accounts) {
    running_.clear();
    loading_.clear();
    for (auto& tracer : bus_.finish()) finishing_.push_back(std::move(tracer));
    for (reap_finished(); !finishing_.empty(); reap_finished()) std::this_thread::sleep_for(500us);
    for (const auto& [name, account] : accounts_) {
        if (!accounts) break;
        console_.say("{}: {} ms, {} events dropped, {} records dropped, {} restarts", name, ms(account.time),
                     account.events_dropped, account.records_dropped, account.restarts);
    }
    console_.finish();
    return failed_run_ || (console_.failed_write() && !request_.wraps_command);
}

bool Lineup::requires_tracing() const {
    return std::any_of(running_.begin(), running_.end(), [](auto& each) { return each.tracer->requires_tracing(); });
}

std::vector<std::string> Lineup::outputs() const {
    std::vector<std::string> outputs;
    for (const Running& running : running_) outputs.push_back(running.plan.output.pattern);
    if (recording_) outputs.push_back(recording_->path);
    return outputs;
}

std::vector<std::string> Lineup::names() const {
    std::vector<std::string> names;
    for (const Running& running : running_) names.push_back(running.plan.manifest.name);
    return names;
}

}  // namespace gctap
