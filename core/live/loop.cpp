#include "live/loop.h"

// Boost 1.74's Asio uses std::exchange without including this.
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

namespace gctap {

namespace asio = boost::asio;

struct Loop::Context {
    asio::io_context io{1};
};

namespace {

/// Asio calls a handler that is already queued even if its object has been destroyed since.
template <class Waiter>
auto while_alive(const std::shared_ptr<Waiter>& waiter, std::function<void()> callback) {
    return [weak = std::weak_ptr(waiter), callback = std::move(callback)](const auto& error, auto...) {
        if (!error && !weak.expired()) callback();
    };
}

struct ReadWatch : std::enable_shared_from_this<ReadWatch> {
    asio::posix::stream_descriptor descriptor;
    std::function<void()> callback;

    ReadWatch(asio::io_context& io, int fd, std::function<void()> call)
        : descriptor(io, fd), callback(std::move(call)) {}
    ~ReadWatch() { descriptor.release(); }

    void wait() {
        descriptor.async_wait(asio::posix::descriptor_base::wait_read, while_alive(shared_from_this(), [this] {
                                  const auto call = callback;
                                  wait();
                                  call();
                              }));
    }
};

}  // namespace

Loop::Loop() : context_(std::make_unique<Context>()) {}
Loop::~Loop() = default;

void Loop::run() { context_->io.run(); }
void Loop::stop() { context_->io.stop(); }

Loop::Watch Loop::at(Ns time, std::function<void()> callback) {
    auto timer = std::make_shared<asio::steady_timer>(context_->io, std::chrono::steady_clock::time_point(time));
    timer->async_wait(while_alive(timer, std::move(callback)));
    return timer;
}

Loop::Watch Loop::readable(int fd, std::function<void()> callback) {
    auto watch = std::make_shared<ReadWatch>(context_->io, fd, std::move(callback));
    watch->wait();
    return watch;
}

Loop::Watch Loop::signalled(const std::vector<int>& signals, std::function<void()> callback) {
    auto set = std::make_shared<asio::signal_set>(context_->io);
    for (const int signal : signals) set->add(signal);
    set->async_wait(while_alive(set, std::move(callback)));
    return set;
}

}  // namespace gctap
