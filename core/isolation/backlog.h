#pragma once

#include <deque>

#include "bus/whole_cycles.h"
#include "isolation/frames.h"

namespace gctap {

/// The frames that a worker has yet to deal with. Each is kept until it has, so that a new worker can go on from
/// where one died.
class Backlog {
public:
    void push(const gctap_event& event, std::int64_t process, Ns deadline);
    void push_finish();

    /// Appends frames that the worker has not been sent, until `out` has about `size` bytes.
    void take_unsent(std::string& out, std::size_t size);

    /// Forgets the frames that the worker has dealt with, given how many that is in all.
    void acknowledge(std::uint64_t count);

    /// The kind of the oldest frame; 0 if there is none.
    std::uint32_t oldest_kind() const { return frames_.empty() ? 0 : frames_.front().header.kind; }

    /// Gives up the oldest frames, which a plugin with these hooks will be told of. Returns how many it wanted.
    std::int64_t abandon(std::size_t count, std::uint64_t hooks);

    /// Begins again for a new worker: first, for each open process, its start and the cycles to leave out.
    void rewind();

    bool empty() const { return frames_.empty(); }
    std::size_t bytes() const { return bytes_; }

private:
    struct Frame {
        FrameHeader header;
        std::int64_t cycle = 0;  ///< that it starts, ends or skips
        std::string payload;
    };
    /// A process as it is just before the oldest frame.
    struct Past {
        std::vector<Frame> standing;  ///< its process_start, and each `unavailable`
        CycleSet open;
        Ns time{};
        std::int64_t lost = 0;
    };

    static Frame frame_of(const gctap_event& event, std::int64_t process, Ns deadline);
    void pop();

    std::deque<Frame> frames_;
    std::map<std::int64_t, Past> past_;
    std::size_t bytes_ = 0;
    std::size_t sent_ = 0;  ///< of `frames_`
    std::uint64_t acknowledged_ = 0;
};

}  // namespace gctap
