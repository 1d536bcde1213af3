#include "tracers/instance.h"

#include <gctap/json.hpp>

#include "system/clock.h"
#include "system/error.h"

namespace gctap {
namespace {

/// Marks, while it lives, time that is the output's and not the plugin's.
class OutputWait {
public:
    explicit OutputWait(WorkerStatus* status) : status_(status) { step(); }
    OutputWait(const OutputWait&) = delete;
    ~OutputWait() { step(); }

private:
    void step() {
        if (status_ != nullptr) ++status_->output_steps;
    }

    WorkerStatus* status_;
};

/// What any reader of this kind of output can tell from its records, and pass over. Empty if there is no such text.
std::string plain_gap_mark(const TracerPlan& plan, std::int64_t records) {
    const std::string& extension = plan.output.extension;
    if (plan.format == GCTAP_FORMAT_JSON) {
        const Json record = Json().add("plugin", plan.manifest.name).add("type", "lost");
        return Json(record).add("what", name_of(Loss::output)).add("count", records).str() + '\n';
    }
    const std::string text = fmt::format("gctap: {} record{} dropped here", records, records == 1 ? " was" : "s were");
    if (extension == "xml" || extension == "html") return "<!-- " + text + " -->\n";
    return plan.manifest.output == GCTAP_OUTPUT_RECORDS ? text + '\n' : "";
}

}  // namespace

Instance::Instance(const Shared& shared, bool trial) : shared_(shared) {
    for (const auto& [name, value] : shared.plan.options) {
        values_[name] = {value.number, value.real, value.text.c_str(),
                         GCTAP_LIST(value.numbers.data(), value.numbers.size())};
    }
    connect(trial);
    const gctap_manifest& manifest = shared.library.manifest();
    plugin_ = manifest.create != nullptr ? manifest.create(&bridge_.host) : &bridge_.host;
    if (plugin_ != nullptr && !gave_up_) {
        subscribe();
        return;
    }
    destroy();
    throw Error("{} cannot start: {}", shared.plan.manifest.name, gave_up_.value_or("its create() returned null"));
}

Instance::~Instance() {
    destroy();
    if (!output_) return;
    flush();
    shared_.tracer.account.records_dropped += output_->close();
}

void Instance::destroy() {
    const auto function = shared_.library.manifest().destroy;
    if (void* plugin = std::exchange(plugin_, nullptr); plugin != nullptr && function != nullptr) function(plugin);
}

void Instance::connect(bool trial) {
    using H = const gctap_host*;
    gctap_host& host = bridge_.host;
    host = {sizeof host,         GCTAP_ABI_MAJOR, GCTAP_ABI_MINOR, shared_.plan.manifest.name.c_str(),
            shared_.plan.format, trial ? 1U : 0U};
    host.option = [](H h, const char* name) -> const gctap_value* {
        const auto found = of(h).values_.find(name);
        return found != of(h).values_.end() ? &found->second : nullptr;
    };
    host.want = [](H h, const char* name) {
        if (const auto detail = detail_named(name)) return of(h).demand_.add(*detail);
        h->log(h, fmt::format("this gctap has no detail named \"{}\", so the plugin runs without it", name).c_str());
    };
    host.knows = [](H /*h*/, const char* name) { return hook_named(name) || detail_named(name) ? 1 : 0; };
    host.require_tracing = [](H h) { of(h).requires_tracing_ = true; };
    host.ignore = [](H h, const char* hook) { of(h).ignored_.emplace(hook); };
    host.tick_every = [](H h, std::int64_t period) { of(h).demand_.periods.insert(std::max<Ns>(Ns(period), 1ms)); };
    host.write = [](H h, const char* data, std::size_t size) { of(h).write({data, size}); };
    host.log = [](H h, const char* message) {
        const Shared& shared = of(h).shared_;
        if (h->trial != 0 || (shared.status != nullptr && shared.status->quiet != 0)) return;
        const OutputWait wait(shared.status);
        shared.console.say("{}: {}", h->plugin, message);
    };
    host.fail_run = [](H h, const char* reason) {
        if (h->trial != 0) return;
        of(h).shared_.tracer.failed_run = true;
        if (WorkerStatus* status = of(h).shared_.status) status->failed_run = 1;
        h->log(h, reason);
    };
    host.give_up = [](H h, const char* reason) {
        if (!of(h).gave_up_) of(h).gave_up_ = reason;
        of(h).shared_.ask_attention();
    };
}

void Instance::subscribe() {
    const auto filter = [](void* self, const gctap_event* event) {
        const auto& [instance, subscription] = *static_cast<CustomHook*>(self);
        if (instance->gave_up_ || event_cast<Custom>(*event).name() != subscription.hook) return;
        subscription.call(instance->plugin_, event);
    };
    for (const gctap_subscription& subscription : shared_.library.subscriptions()) {
        if (ignored_.contains(subscription.hook)) continue;
        if (const auto hook = hook_named(subscription.hook)) {
            // These go before the filters, since only a filter checks whether an earlier call has given up.
            listeners_.insert(listeners_.begin(), {*hook, subscription.call, plugin_});
        } else {
            listeners_.push_back({Custom::hook, filter, &custom_hooks_.emplace_back(CustomHook{this, subscription})});
        }
        demand_.hooks |= Demand::bit(hook_named(subscription.hook).value_or(Custom::hook));
    }
    follow_processes();
}

// An event may be delivered only between its process's start and its end.
void Instance::follow_processes() {
    const auto started = [](void* self, const gctap_event* event) {
        const ProcessStart& process = event_cast<ProcessStart>(*event).process();
        static_cast<Instance*>(self)->running_[process.id()] = &process;
    };
    const auto ended = [](void* self, const gctap_event* event) {
        static_cast<Instance*>(self)->running_.erase(event->process->id);
    };
    listeners_.push_back({ProcessStart::hook, started, this});
    listeners_.push_back({ProcessEnd::hook, ended, this});
}

void Instance::mark_gap() {
    if (!output_ || output_->unmarked() == 0) return;
    const TracerPlan& plan = shared_.plan;
    gap_mark_.emplace();
    const bool has_own_syntax = plan.format != GCTAP_FORMAT_JSON && plan.output.extension != "log";
    if (has_own_syntax && plugin_ != nullptr && !running_.empty()) {
        const ProcessStart& process = *running_.begin()->second;
        Lost lost = Lost(shared_.tracer.time_of(process)).what(Loss::output).count(output_->gap());
        lost.raw.event.process = &process.raw;
        deliver(lost.raw.event);
    }
    const std::string own = *std::exchange(gap_mark_, std::nullopt);
    output_->mark_gap(own.empty() ? plain_gap_mark(plan, output_->gap()) : own);
}

void Instance::write(std::string_view record) {
    if (gap_mark_) {
        *gap_mark_ += record;
        return;
    }
    if (!output_) {
        early_output_ += record;
        return;
    }
    const OutputWait wait(shared_.status);
    output_->write(record);
    if (process_ != nullptr && !shared_.plan.output.is_console()) shared_.index.note(output_->path(), record);
    // An isolated plugin may crash next, and what it has written must not be lost.
    if (shared_.status != nullptr) output_->flush();
    if (output_->full() || output_->unmarked() > 0) shared_.ask_attention();
}

void Instance::deliver(gctap_event& event) {
    if (process_ != nullptr) event.process = &process_->raw;
    for (const Listener& listener : listeners()) {
        if (listener.hook == event.hook) listener.call(listener.instance, &event);
    }
}

void Instance::open_output(const ProcessStart* process) {
    process_ = process;
    {
        const OutputWait wait(shared_.status);
        // An instance of the whole run is named for the tracing process, wherever it runs.
        const pid_t tracing = shared_.status != nullptr ? getppid() : getpid();
        try {
            output_.emplace(shared_.plan.output, shared_.console, process != nullptr ? process->pid() : tracing);
        } catch (const Error&) {
            shared_.console.note_failed_write();
            throw;
        }
    }
    deliver(OutputOpen(now()).part(0).raw.event);
    if (!early_output_.empty()) write(std::exchange(early_output_, {}));
}

void Instance::end() {
    if (output_) {
        output_->begin_closing();
        flush();
        deliver(OutputClose(now()).last(true).raw.event);
    }
    destroy();
}

void Instance::flush() {
    if (output_) output_->flush();
    mark_gap();
}

void Instance::rotate() {
    if (!output_ || !output_->full()) return;
    deliver(OutputClose(now()).last(false).raw.event);
    output_->rotate();
    deliver(OutputOpen(now()).part(++part_).raw.event);
}

}  // namespace gctap
