#pragma once

#include <list>

#include "live/loop.h"
#include "viewers/heap_requests.h"
#include "viewers/protocol.h"
#include "viewers/status_tracer.h"
#include "viewers/viewer_stream.h"

namespace gctap {

/// Lets `top` and further viewers of the same user, or root, see what this gctap traces. If it cannot listen, tracing
/// goes on without them. Destroy it before the bus finishes.
class ViewerServer {
public:
    ViewerServer(Loop& loop, Bus& bus, FindSession session_of);
    ViewerServer(const ViewerServer&) = delete;
    ~ViewerServer();

    /// Call often. It takes the demand of viewers that are done off the bus, and listens again after a lack of
    /// descriptors.
    void drop_finished();

    /// The processes that are on the bus though another gctap traces them. Viewers must ask that one.
    std::function<bool(pid_t)> is_relayed = [](pid_t /*pid*/) { return false; };

private:
    struct Viewer {
        Fd socket;
        pid_t peer;
        Ns since;
        Loop::Watch watch;
        ViewerStream* stream = nullptr;
    };
    using Viewers = std::list<Viewer>;

    void watch_listener();
    void accept_viewers();
    /// Returns whether the connection stays open.
    bool answer(Viewer& viewer);
    bool has_room_for(const Viewer& viewer) const;
    bool start_stream(Viewer& viewer, const viewers::Request& request);
    Viewers::iterator drop(Viewers::iterator viewer);

    Loop& loop_;
    Bus& bus_;
    FindSession session_of_;
    StatusTracer& status_;
    Fd listener_;
    Loop::Watch listening_;
    Viewers viewers_;
};

}  // namespace gctap
