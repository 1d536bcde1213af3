#pragma once

#include "recording/writer.h"
#include "system/fd.h"

namespace gctap {

/// Sends a recording of one process down a pipe, and adds its viewer's demand to the bus. It never waits: a viewer that
/// falls too far behind is cut off.
class ViewerStream : public RecordingWriter {
public:
    /// `pipe` must not block.
    ViewerStream(const Bus& bus, Fd pipe, std::int64_t pid, Demand demand);

    const std::string& name() const override { return name_; }
    const Demand& demand() const override { return demand_; }
    std::vector<Listener> listeners(const ProcessStart& process) override;
    void leave(const ProcessStart& process) override;
    void flush() override;

    /// Whether its process has ended, or its viewer has gone or been cut off.
    bool done() const { return process_ended_ || !pipe_; }

private:
    void write(std::string_view bytes) override;
    bool healthy() override { return static_cast<bool>(pipe_); }

    const std::string name_ = "viewer";
    Fd pipe_;
    std::int64_t pid_;
    Demand demand_;
    std::string unsent_;
    bool process_ended_ = false;
};

}  // namespace gctap
