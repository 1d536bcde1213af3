#pragma once

#include "bus/bus.h"
#include "config/config.h"

namespace gctap {

/// Keeps every event of the bus in a file. It asks only for the cheap ones, and takes the rest when others ask.
class Recorder : public Tracer {
public:
    /// Throws Error if the file cannot be made.
    Recorder(const RecordingPlan& plan, const Bus& bus, Console& console);

    const std::string& name() const override { return name_; }
    const Demand& demand() const override { return demand_; }
    bool takes_unrequested_events() const override { return true; }
    void join(const ProcessStart& /*process*/) override {}
    std::vector<Listener> listeners(const ProcessStart& process) override;
    void leave(const ProcessStart& process) override { processes_.erase(process.id()); }
    void flush() override;
    void finish() override;

private:
    /// What a new part must say of a process to stand alone.
    struct Followed {
        const ProcessStart* start = nullptr;
        Ns time{};
        CycleSet open_cycles;
        std::map<std::string, std::string> withdrawn;  ///< capabilities, with the reason
    };

    void take(const gctap_event& event);
    void open_part();
    void write_demand();
    void write_resume(const Followed& process);
    void write_frame(std::uint32_t type, std::int64_t process, std::string_view payload);
    bool healthy();

    const std::string name_ = "recording";
    const Bus& bus_;
    Console& console_;
    Demand demand_;
    OutputFile file_;
    Ns began_;
    std::uint64_t part_ = 0;
    std::int64_t generation_ = -1;
    std::map<std::int64_t, Followed> processes_;
    std::string payload_;
    std::string frame_;
    bool stopped_ = false;
};

}  // namespace gctap
