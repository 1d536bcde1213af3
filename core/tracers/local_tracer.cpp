#include "tracers/local_tracer.h"

#include "system/error.h"

namespace gctap {

LocalTracer::LocalTracer(TracerPlan plan, Console& console, WorkerStatus* status)
    : plan_(std::move(plan)),
      library_(plan_.manifest.path),
      shared_{plan_, library_, console, *this, [this] { ask_attention(); }, status, index_},
      per_run_(plan_.manifest.instances == GCTAP_PER_RUN ||
               (plan_.manifest.instances == GCTAP_PER_OUTPUT && plan_.output.is_console())) {
    const Instance trial(shared_, true);
    demand_ = trial.demand();
    requires_tracing_ = trial.requires_tracing();
}

void LocalTracer::start() {
    if (per_run_ && !run_output_open_) instances_.try_emplace(whole_run, shared_, false);
}

void LocalTracer::fail(const std::string& reason) {
    failure_ = reason;
    // Of a plugin in its own process, the tracing process tells.
    if (shared_.status == nullptr) shared_.console.say("plugin {} failed: {}", name(), reason);
}

void LocalTracer::join(const ProcessStart& process) {
    if (per_run_ && std::exchange(run_output_open_, true)) return;
    try {
        instances_.try_emplace(key(process), shared_, false).first->second.open_output(per_run_ ? nullptr : &process);
    } catch (const Error& error) {
        fail(error.what());
        instances_.erase(key(process));
    }
}

std::vector<Listener> LocalTracer::listeners(const ProcessStart& process) {
    const auto found = instances_.find(key(process));
    return found != instances_.end() ? found->second.listeners() : std::vector<Listener>{};
}

void LocalTracer::leave(const ProcessStart& process) {
    if (!per_run_) end(process.id());
}

void LocalTracer::end(std::int64_t key) {
    auto ending = instances_.extract(key);
    if (!ending) return;
    Instance& instance = ending.mapped();
    instance.end();
    if (const auto& reason = instance.gave_up()) fail(*reason);
}

bool LocalTracer::attend() {
    std::vector<std::int64_t> broken;
    for (auto& [key, instance] : instances_) {
        instance.mark_gap();
        instance.rotate();
        if (instance.gave_up()) broken.push_back(key);
    }
    for (const std::int64_t key : broken) end(key);
    return !broken.empty();
}

void LocalTracer::flush() {
    for (auto& entry : instances_) entry.second.flush();
}

void LocalTracer::finish() {
    end(whole_run);
    index_.append_to_pages(shared_.console);
}

}  // namespace gctap
