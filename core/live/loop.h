// The event loop. Boost.Asio is behind it, and out of every other file, as it is slow to compile.
#pragma once

#include <functional>
#include <gctap/events.hpp>
#include <memory>
#include <vector>

namespace gctap {

class Loop {
public:
    /// Its callback is never called once it is destroyed, which the callback itself may do.
    using Watch = std::shared_ptr<void>;

    Loop();
    ~Loop();

    void run();
    void stop();

    /// Calls once, at this time of the monotonic clock.
    [[nodiscard]] Watch at(Ns time, std::function<void()> callback);
    /// Calls whenever the descriptor is readable. It must stay open for as long as it is watched.
    [[nodiscard]] Watch readable(int fd, std::function<void()> callback);
    /// Calls once, on any of these signals.
    [[nodiscard]] Watch signalled(const std::vector<int>& signals, std::function<void()> callback);

private:
    struct Context;
    std::unique_ptr<Context> context_;
};

}  // namespace gctap
