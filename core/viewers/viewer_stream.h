#pragma once

#include "recording/writer.h"
#include "system/fd.h"

namespace gctap {

/// Sends a recording of one process down a pipe, and adds its viewer's demand to that process. It never waits: a
/// viewer that falls too far behind is cut off.
class ViewerStream : public RecordingWriter {
public:
    static constexpr std::size_t most_unsent_bytes = std::size_t{8} << 20;

    /// `pipe` must not block.
    ViewerStream(const Bus& bus, Fd pipe, std::int64_t pid, Demand demand);

    const std::string& name() const override { return name_; }
    const Demand& demand() const override { return demand_; }
    std::optional<std::int64_t> only_pid() const override { return pid_; }
    void leave(const ProcessStart& process) override;
    void flush() override;

    /// Whether its process has ended, or its viewer has gone or been cut off.
    bool done() const { return process_ended_ || !pipe_; }
    std::size_t unsent_bytes() const { return unsent_.size(); }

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
