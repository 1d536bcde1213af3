#pragma once

#include "bus/bus.h"
#include "config/config.h"

namespace gctap {

/// Keeps the tracers on a bus equal to what the config asks for.
class Lineup {
public:
    /// Throws Error if the config is bad, or a plugin cannot start. A `trial` only checks that they could.
    Lineup(Bus& bus, Console& console, ConfigRequest request, Installation installation, bool trial = false);

    /// Call often. When the config's files have changed and settled, adds, removes and replaces tracers to match.
    /// A bad edit is reported and changes nothing.
    void follow_edits();

    /// Lets every tracer finish, and says what each cost if `accounts`. Returns whether one has failed the run.
    bool finish(bool accounts);

    std::vector<std::string> names() const;

private:
    struct Running {
        TracerPlan plan;
        Tracer* tracer;
    };

    void apply(const Config& config);
    void record(const std::optional<RecordingPlan>& plan);
    std::unique_ptr<Tracer> load(const PlannedTracer& planned, bool trial);
    void retire(std::unique_ptr<Tracer> tracer);

    Bus& bus_;
    Console& console_;
    ConfigRequest request_;
    Installation installation_;
    bool trial_;
    std::vector<Running> running_;
    std::optional<RecordingPlan> recording_;
    Tracer* recorder_ = nullptr;
    std::vector<ConfigFile> applied_;  ///< or refused
    std::vector<ConfigFile> seen_;
    Ns next_look_{};
    bool watching_ = false;
    std::map<std::string, Account> accounts_;
};

}  // namespace gctap
