#pragma once

#include "bus/bus.h"
#include "events/old_events.h"
#include "live/effort.h"
#include "samplers/service.h"
#include "system/fd.h"

namespace gctap {

/// Puts one process on our bus, from the recording that another gctap streams to us. Unlike a replay it never waits,
/// and it takes that gctap's word for nothing but this process's figures.
class JoinedProcess {
public:
    /// `request` is the socket on which that gctap has been asked. `follows_break` says that an earlier stream of this
    /// process broke off, of which the plugins are told as of a loss.
    JoinedProcess(Bus& bus, pid_t pid, std::int64_t id, Fd request, bool follows_break = false);
    JoinedProcess(const JoinedProcess&) = delete;
    /// Leaves, if the process has not ended.
    ~JoinedProcess();

    /// Moves what has come to the bus. Returns false once no more will.
    bool poll();

    bool has_started() const { return has_started_; }
    /// Why it could not be joined, or the stream broke off; empty if neither.
    const std::string& problem() const { return problem_; }

private:
    void read_answer();
    void read_stream();
    void play_frames();
    void play(std::uint64_t type, std::string_view payload);
    void start(ProcessStart start);
    void end(ProcessEnd end);
    void report_break();
    void fail(const char* problem);

    Bus& bus_;
    Process process_;
    std::int64_t id_;
    Service service_;
    Ns began_;
    Fd request_;  ///< closed once the stream is over
    Fd pipe_;
    bool follows_break_;
    FairShare share_;
    std::string unread_;
    bool has_header_ = false;
    bool has_started_ = false;
    std::size_t checksum_bytes_ = 0;
    Decoder decoder_;
    OldEvents old_events_;
    Channel* channel_ = nullptr;
    Ns now_{};
    std::string problem_;
};

}  // namespace gctap
