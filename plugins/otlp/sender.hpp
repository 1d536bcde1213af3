// Sends one signal from a thread of its own, so that the bus never waits for a collector.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "http.hpp"

namespace otlp {

class Sender {
public:
    using Clock = std::chrono::steady_clock;

    struct Counts {
        std::int64_t sent = 0;
        std::int64_t dropped = 0;  ///< also those that the collector refused
    };

    /// `signal` is "metrics" or "logs".
    Sender(const char* signal, Destination destination, std::size_t most_bytes);
    Sender(const Sender&) = delete;
    ~Sender();

    /// Queues a request that holds `count` data points or log records. A full queue drops its oldest, unless the
    /// caller `can_wait` and the collector is taking what it is sent.
    void send(std::string request, std::int64_t count, bool can_wait);

    /// From now on, what is queued is sent at once, and what cannot be sent by `deadline` is dropped.
    void close(Clock::time_point deadline);
    void wait_until_closed();

    Counts counts() const;
    /// What the user should be told since the last call.
    std::vector<std::string> take_news();
    const std::string& origin() const { return destination_.origin; }

private:
    struct Item {
        std::string bytes;
        std::int64_t count = 0;
        Clock::time_point queued;
    };
    using Lock = std::unique_lock<std::mutex>;

    void run();
    bool is_full_with(std::size_t more_bytes) const;
    Item take_oldest();
    Item take_batch();
    void deliver(const Item& batch, Lock& lock);
    void accept(const Item& batch, const Response& response);
    void complain(const std::string& text);
    std::string quoted(std::string message) const;

    const char* signal_;
    const Destination destination_;
    const std::size_t most_bytes_;
    Http http_;

    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Item> queue_;
    std::size_t queued_bytes_ = 0;
    Counts counts_;
    std::vector<std::string> news_;
    std::optional<Clock::time_point> complained_at_;
    std::string last_complaint_;
    bool is_failing_ = false;
    bool last_timed_out_ = false;
    bool user_knows_of_failure_ = false;
    std::optional<Clock::time_point> deadline_;
    std::thread thread_;
};

}  // namespace otlp
