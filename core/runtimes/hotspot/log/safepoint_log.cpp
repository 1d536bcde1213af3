#include "runtimes/hotspot/log/safepoint_log.h"

#include <utility>

namespace gctap::hotspot {
namespace {

constexpr std::size_t most_operations = 256;
constexpr std::size_t most_threads = 100'000;

std::optional<Ns> nanoseconds_after(std::string_view text, std::string_view label) {
    text = after(text, label);
    return eat_decimal(text, Ns(1));
}

}  // namespace

bool SafepointLog::read(const LogLine& line, std::optional<Safepoint>& finished) {
    std::string_view text = line.message;
    if (eat(text, "Safepoint \"")) {
        finished = finish(line, text);
        return finished.has_value();
    }
    if (eat(text, "Total time for which application threads were stopped: ")) {
        finished = finish_as_before_13(line, text);
        return finished.has_value();
    }
    if (eat(text, "Entering safepoint region: ")) {
        entered_ = text;
    } else if (eat(text, "Thread: 0x")) {
        // The VM thread lists those that still run, each time that it looks.
        text = after(text, "[");
        const auto tid = eat(text, "0x") ? eat_integer(text, 16) : eat_integer(text);
        if (tid && began_ && last_seen_running_.size() < most_threads)
            last_seen_running_[*(last_tid_ = tid)] = line.time;
    } else if (eat(text, "Safepoint synchronization initiated")) {
        began_ = line.time;
        threads_ = integer_after(text, "(");
        last_seen_running_.clear();
        last_tid_.reset();
    } else if (eat(text, "Adding VM operation: ")) {
        if (requesters_.size() == most_operations) requesters_.clear();
        if (line.tid) requesters_[std::string(text)] = *line.tid;
    } else if (eat(text, "Evaluating ")) {
        const auto requester = requesters_.find(after(text, " safepoint VM operation: "));
        if (requester != requesters_.end()) requester_ = requesters_.extract(requester).mapped();
    } else {
        return false;
    }
    return true;
}

std::optional<Safepoint> SafepointLog::finish_as_before_13(const LogLine& line, std::string_view text) {
    Safepoint safepoint{std::exchange(entered_, {})};
    const auto total = eat_decimal(text, std::chrono::seconds(1));
    if (!total || !eat(text, " seconds")) return std::nullopt;
    safepoint.span = {line.time - *total, line.time};
    text = after(text, "Stopping threads took: ");
    safepoint.stopping.time_to_stop = eat_decimal(text, std::chrono::seconds(1));
    return safepoint;
}

std::optional<Safepoint> SafepointLog::finish(const LogLine& line, std::string_view text) {
    Safepoint safepoint{std::string(eat_until(text, '"'))};
    const auto total = nanoseconds_after(text, "Total: ");
    if (!total) return std::nullopt;
    safepoint.span = {line.time - *total, line.time};
    safepoint.requester_tid = std::exchange(requester_, std::nullopt);

    Stopping& stopping = safepoint.stopping;
    stopping.time_to_stop = nanoseconds_after(text, "Reaching safepoint: ");
    stopping.threads_waited = integer_after(text, "Threads: ");
    stopping.threads_total = integer_after(text, "runnable, ");
    if (const auto began = std::exchange(began_, std::nullopt); began && stopping.time_to_stop) {
        stopping.threads_total = threads_;
        stopping.threads_waited = std::ssize(last_seen_running_);
        stopping.last_tid = last_tid_;
        double sum = 0;
        for (const auto& [tid, seen] : last_seen_running_) {
            const Ns waited =
                tid == last_tid_ ? *stopping.time_to_stop : std::min(seen - *began, *stopping.time_to_stop);
            sum += static_cast<double>(waited.count());
        }
        const auto waited = static_cast<double>(last_seen_running_.size());
        if (last_tid_) stopping.mean_time_to_stop = Ns(static_cast<std::int64_t>(sum / waited));
    }
    return safepoint;
}

}  // namespace gctap::hotspot
