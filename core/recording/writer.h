#pragma once

#include <map>

#include "bus/bus.h"
#include "recording/format.h"

namespace gctap {

/// Turns every event of the bus into the bytes of a recording, whoever asked for it. Subclasses say where they go.
class RecordingWriter : public Tracer {
public:
    explicit RecordingWriter(const Bus& bus);

    bool takes_unrequested_events() const override { return true; }
    void join(const ProcessStart& /*process*/) override {}
    std::vector<Listener> listeners(const ProcessStart& process) override;
    void leave(const ProcessStart& process) override { processes_.erase(process.id()); }
    void finish() override;

protected:
    /// Writes the head of a part. A subclass calls it once it can take bytes.
    void open_part();

    virtual void write(std::string_view bytes) = 0;
    /// Once this is false, nothing more is written: a recording that went on after a hole would replay as if nothing
    /// were missing.
    virtual bool healthy() = 0;
    virtual bool part_is_full() const { return false; }
    virtual void next_part() {}

private:
    /// What a new part must say of a process to stand alone.
    struct Followed {
        const ProcessStart* start = nullptr;
        Ns time{};
        CycleSet open_cycles;
        std::map<std::string, std::string> withdrawn;  ///< capabilities, with the reason
    };

    void take(const gctap_event& event);
    void write_demand();
    void write_resume(const Followed& process);
    void write_frame(std::uint32_t type, std::int64_t process, std::string_view payload);

    const Bus& bus_;
    Ns began_;
    std::uint64_t part_ = 0;
    std::int64_t generation_ = -1;
    std::map<std::int64_t, Followed> processes_;
    std::string payload_;
    std::string frame_;
    recording::Checksum checksum_;
};

}  // namespace gctap
