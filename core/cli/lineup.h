#pragma once

#include <functional>

#include "bus/bus.h"
#include "config/config.h"
#include "tracers/plugin_tracer.h"

namespace gctap {

/// Keeps the tracers on a bus equal to what the config asks for.
class Lineup {
public:
    /// Throws Error if the config is bad, or a plugin cannot start. A `trial` only checks that they could.
    Lineup(Bus& bus, Console& console, ConfigRequest request, Installation installation, bool trial = false);

    /// Call often. When the config's files have changed and settled, adds, removes and replaces tracers to match.
    /// A bad edit is reported and changes nothing. It never waits for a plugin in another process.
    void follow_edits();

    /// Lets every tracer finish, and says what each cost if `accounts`. Returns whether the run has failed:
    /// a plugin said so, or an output could not be written.
    bool finish(bool accounts);

    /// Whether a plugin that runs now has called `require_tracing`. Ask before finish().
    bool requires_tracing() const;

    const Selection& selection() const { return selection_; }
    std::vector<std::string> names() const;
    /// Where the tracers write, as the config has it.
    std::vector<std::string> outputs() const;

private:
    struct Running {
        TracerPlan plan;
        PluginTracer* tracer;
        bool started = false;
    };
    struct Loading {
        PlannedTracer planned;
        std::unique_ptr<PluginTracer> tracer;
    };

    void prepare(Config config);
    /// Takes this step for each plugin that is loading. One from a fragment that fails it is left out.
    void for_each_loading(const std::function<void(Loading&)>& step);
    void start_added();
    bool still_loading();
    void await_loading();
    void apply();
    void reap_finished();
    void look_for_edits();
    void record(const std::optional<RecordingPlan>& plan);
    void add_to_accounts(std::unique_ptr<Tracer> tracer);

    Bus& bus_;
    Console& console_;
    ConfigRequest request_;
    Installation installation_;
    bool trial_;
    std::vector<Running> running_;
    std::optional<Config> next_config_;  ///< applied once all that it brings has loaded
    std::vector<Loading> loading_;
    std::vector<std::unique_ptr<Tracer>> finishing_;
    bool failed_run_ = false;
    std::optional<RecordingPlan> recording_;
    Selection selection_;
    Tracer* recorder_ = nullptr;
    std::vector<ConfigFile> applied_;  ///< or refused
    std::vector<ConfigFile> seen_;
    Ns next_look_{};
    bool watching_ = false;
    std::map<std::string, Account> accounts_;
};

}  // namespace gctap
