#include "isolation/isolated_tracer.h"

#include <gctap/schema.h>

#include <gctap/text.hpp>
#include <thread>

#include "system/clock.h"
#include "system/error.h"

namespace gctap {
namespace {

using Stage = WorkerStatus::Stage;

/// The longest that a plugin may take to load, to start, or over one event.
constexpr Ns longest_call = 5s;
/// Live, a plugin that is further behind than either of these drops cycles.
constexpr Ns longest_lag = 3s;
constexpr std::size_t most_backlog_bytes = std::size_t{16} << 20;
/// Live, enough to work off that lag and then be found to hang.
constexpr Ns longest_finish = 10s;

constexpr Ns first_back_off = 200ms;
constexpr Ns longest_back_off = 5min;
/// A worker that lasted this long starts the back-off afresh.
constexpr Ns healthy_life = 1min;
/// A replay waits out each back-off, so it must stop somewhere.
constexpr int most_replay_failures = 5;

constexpr std::size_t batch_bytes = 65536;
constexpr std::size_t everything = SIZE_MAX;

}  // namespace

IsolatedTracer::IsolatedTracer(TracerPlan plan, Console& console, Purpose purpose)
    : plan_(std::move(plan)),
      console_(console),
      purpose_(purpose),
      uses_logs_folder_(plan_.output.pattern.starts_with("%L") && !plan_.output.announced) {
    // Left to itself, a worker might make a temporary logs folder of its own.
    std::string& pattern = plan_.output.pattern;
    for (std::size_t at = 0; (at = pattern.find('%', at)) != std::string::npos;) {
        std::string same = pattern.substr(at, 2);
        if (same == "%L") {
            same.clear();
            for (const char c : console.logs_folder()) same.append(c == '%' ? 2 : 1, c);
        }
        pattern.replace(at, 2, same);
        at += same.size();
    }
    // This stands until a worker has loaded the plugin and knows better.
    for (const std::string& hook : plan_.manifest.hooks) {
        demand_.hooks |= Demand::bit(hook_named(hook).value_or(Custom::hook));
    }
    spawn();
}

void IsolatedTracer::spawn() {
    worker_.emplace(name(), purpose_ == Purpose::check);
    spawned_at_ = looked_at_ = monotonic_now();
    seen_ = {};
    stuck_for_ = blocked_for_ = {};
    backlog_.rewind();
    send_control(plan_frame, plan_bytes(plan_));
    if (started_) send_control(start_frame, "");
}

void IsolatedTracer::send_control(std::uint32_t kind, const std::string& payload) {
    const FrameHeader header{kind, static_cast<std::uint32_t>(payload.size())};
    worker_->outbox.append(reinterpret_cast<const char*>(&header), sizeof header).append(payload);
    worker_->send();
}

void IsolatedTracer::start() {
    if (!std::exchange(started_, true) && worker_) send_control(start_frame, "");
}

void IsolatedTracer::require_accepted() const {
    if (refusal_) throw Error("{}", *refusal_);
}

bool IsolatedTracer::busy() {
    supervise();
    if (stopped_ || finish_by_) return !stopped_;
    return failures_ == 0 && seen_.stage != (started_ ? Stage::running : Stage::loaded);
}

void IsolatedTracer::join(const ProcessStart& process) {
    shedders_.try_emplace(process.id(), demand_.hooks);
    if (uses_logs_folder_) console_.announce_logs_folder();
}

std::vector<Listener> IsolatedTracer::listeners(const ProcessStart& /*process*/) {
    // The worker's own bus needs these too; ticks keep local time right.
    Demand forwarded{demand_.hooks};
    forwarded.add<ProcessStart, ProcessEnd, Unavailable, CycleStart, CycleEnd, Tick>();
    const auto call = [](void* self, const gctap_event* event) { static_cast<IsolatedTracer*>(self)->forward(*event); };
    std::vector<Listener> all;
    for (std::uint32_t hook = 0; hook < hook_limit; ++hook) {
        if (forwarded.wants_hook(hook)) all.push_back({hook, call, this});
    }
    return all;
}

void IsolatedTracer::forward(const gctap_event& event) {
    while (!live() && backlog_.bytes() > most_backlog_bytes) {
        supervise();
        worker_ ? worker_->pause() : std::this_thread::sleep_for(1ms);
    }
    const std::int64_t process = event.process->id;
    Shedder& shedder = shedders_.at(process);
    if (!shedder.admits(event, backlog_.bytes() > most_backlog_bytes)) {
        account.events_dropped += shedder.take_dropped();
        return;
    }
    const Ns deadline = live() ? monotonic_now() + longest_lag : Ns::max();
    if (const auto loss = shedder.take_loss(Ns(event.time_ns))) backlog_.push(loss->raw.event, process, deadline);
    backlog_.push(event, process, deadline);
    if (backlog_.bytes() > bytes_at_look_ + batch_bytes) supervise();
}

void IsolatedTracer::finish() {
    finish_by_ = live() ? monotonic_now() + longest_finish : Ns::max();
    account.time = worker_time_;
    // One that has never run is not worth keeping the user waiting for.
    if (stopped_ || (failures_ > 0 && !ever_ran_)) return stop_permanently();
    start();
    backlog_.push_finish();
    restart_at_ = {};
    supervise();
}

void IsolatedTracer::supervise() {
    if (stopped_) account.events_dropped += backlog_.abandon(everything, demand_.hooks);
    bytes_at_look_ = backlog_.bytes();
    if (stopped_ || (!worker_ && monotonic_now() < restart_at_)) return;
    if (!worker_) {
        ++account.restarts;
        try {
            spawn();
        } catch (const Error& error) {
            return fail(fmt::format("failed ({})", error.what()));
        }
    }

    // In this order, as what it says just before it ends must not be missed.
    const auto ending = worker_->ending();
    const WorkerStatus& status = worker_->status();
    const Progress now{status.stage, status.frames_done, status.output_steps};
    backlog_.acknowledge(now.frames);
    bytes_at_look_ = backlog_.bytes();
    failed_run = failed_run || status.failed_run != 0;
    if (status.failed_write != 0) console_.note_failed_write();
    ever_ran_ = ever_ran_ || now.stage == Stage::running || now.frames > 0;
    if (now.stage != seen_.stage && (now.stage == Stage::loaded || now.stage == Stage::running)) learn_demand(status);
    const auto hang = watch_for_hang(now);

    if (now.stage == Stage::finished) return stop_permanently();
    if (now.stage == Stage::refused || now.stage == Stage::gave_up) {
        const std::string reason(status.reason.data(), strnlen(status.reason.data(), status.reason.size()));
        if (now.stage == Stage::gave_up || on_bus() || finish_by_) return fail("failed (" + reason + ")");
        refusal_ = reason;
        return stop_permanently();
    }
    if (ending || hang) return fail(ending ? *ending : *hang);
    if (finish_by_ && monotonic_now() > *finish_by_) return fail("ran out of time");
    while (started_) {
        backlog_.take_unsent(worker_->outbox, batch_bytes);
        if (worker_->outbox.empty()) break;
        worker_->send();
        if (!worker_->outbox.empty()) break;
    }
}

void IsolatedTracer::learn_demand(const WorkerStatus& status) {
    requires_tracing_ = status.requires_tracing != 0;
    Demand demand{status.hooks, status.details};
    for (const std::int64_t period : status.periods_ns) {
        if (Ns(period) >= 1ms) demand.periods.emplace(period);
    }
    if (std::exchange(demand_, demand) == demand) return;
    demand_changed_ = true;
    ask_attention();
}

std::optional<std::string> IsolatedTracer::watch_for_hang(const Progress& now) {
    // A long gap between looks means that we were stopped, and the worker may have been too.
    const Ns time = monotonic_now();
    const Ns passed = std::min<Ns>(time - std::exchange(looked_at_, time), 500ms);
    const Progress before = std::exchange(seen_, now);
    const bool has_work =
        now.stage == Stage::loading || (started_ && (now.stage != Stage::running || !backlog_.empty()));
    const bool blocked = now.output_steps % 2 == 1 && now.output_steps == before.output_steps;
    if (!has_work || now.stage != before.stage || now.frames != before.frames) {
        stuck_for_ = {};
    } else if (!blocked) {
        stuck_for_ += passed;
    }
    blocked_for_ = blocked ? blocked_for_ + passed : Ns{};
    if (live() && finish_by_ && blocked_for_ > longest_lag) return "waited in vain for a reader of its output";
    if (stuck_for_ > longest_call) return "hung for " + duration_text(longest_call);
    return std::nullopt;
}

void IsolatedTracer::reap_worker() {
    if (!worker_) return;
    const WorkerStatus& status = worker_->status();
    worker_time_ += Ns(status.busy_ns) + stuck_for_;
    account.time = worker_time_;
    account.events_dropped += status.events_dropped;
    account.records_dropped += status.records_dropped;
    worker_.reset();
}

void IsolatedTracer::fail(const std::string& what) {
    const bool in_frame = worker_ && worker_->status().frames_begun > seen_.frames;
    const std::uint32_t kind = in_frame ? backlog_.oldest_kind() : 0;
    const bool loading = !in_frame && seen_.stage != Stage::running;
    const gctap_schema* hook = gctap_schema_of(kind);
    std::string message = fmt::format("plugin {} {}", name(), what);
    if (hook != nullptr) message += fmt::format(" in {}", hook->name);
    if (loading) message += " while loading";
    if (kind == finish_frame) message += " while unloading";

    failures_ = worker_ && monotonic_now() - spawned_at_ > healthy_life ? 1 : failures_ + 1;
    reap_worker();
    if (purpose_ == Purpose::check) {
        refusal_ = message;
        return stop_permanently();
    }
    if (kind == finish_frame || (live() ? finish_by_.has_value() : failures_ >= most_replay_failures)) {
        console_.say("{}", message);
        return stop_permanently();
    }
    // The event that it failed on is not tried again. One that gets nowhere must not hold all later events up.
    const bool got_nowhere = loading || kind == ProcessStart::hook || kind == Unavailable::hook;
    account.events_dropped += backlog_.abandon(got_nowhere ? everything : in_frame ? 1 : 0, demand_.hooks);
    if (finish_by_ && backlog_.empty()) backlog_.push_finish();
    const Ns back_off = std::min(first_back_off * (1 << std::min(failures_ - 1, 20)), longest_back_off);
    restart_at_ = monotonic_now() + back_off;
    console_.say("{}; it restarts in {}", message, duration_text(back_off));
}

void IsolatedTracer::stop_permanently() {
    reap_worker();
    stopped_ = true;
    account.events_dropped += backlog_.abandon(everything, demand_.hooks);
    if (finish_by_ && account.events_dropped > 0 && purpose_ == Purpose::trace) {
        console_.say("plugin {} missed {} events, as it {}", name(), account.events_dropped,
                     failures_ > 0 || account.restarts > 0 ? "failed" : "could not keep up");
    }
}

}  // namespace gctap
