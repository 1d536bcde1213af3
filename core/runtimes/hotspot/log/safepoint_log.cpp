#include "runtimes/hotspot/log/safepoint_log.h"

#include <utility>

namespace gctap::hotspot {
namespace {

constexpr std::size_t most_operations = 256;
constexpr std::size_t most_threads = 100'000;

/// Reads the figure after `label`, and takes all up to there off the text. Without the label, it takes nothing.
std::optional<Ns> eat_nanoseconds(std::string_view& text, std::string_view label) {
    const std::string_view rest = after(text, label);
    return rest.empty() ? std::nullopt : eat_decimal(text = rest, Ns(1));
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
    } else if (eat(text, "Application time: ")) {
        application_time_ = eat_decimal(text, std::chrono::seconds(1));
    } else if (eat(text, "Thread: 0x")) {
        // The VM thread lists those that still run, each time that it looks.
        // Before JDK 13 it also lists each other thread once.
        if (contains(text, "_has_called_back") && !contains(text, "State: _running")) return true;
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
    } else if (text.starts_with("Evaluating ") || text.starts_with("Executing ")) {
        // JDK 21 and later say "Executing", and add a collection's cause after the operation.
        text = after(text, " safepoint VM operation: ");
        const auto requester = requesters_.find(text.substr(0, text.find(" (")));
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
    safepoint.since_last = std::exchange(application_time_, std::nullopt);
    safepoint.requester_tid = std::exchange(requester_, std::nullopt);
    text = after(text, "Stopping threads took: ");
    safepoint.stopping.time_to_stop = eat_decimal(text, std::chrono::seconds(1));
    add_threads(safepoint.stopping);
    return safepoint;
}

std::optional<Safepoint> SafepointLog::finish(const LogLine& line, std::string_view text) {
    Safepoint safepoint{std::string(eat_until(text, '"'))};
    Stopping& stopping = safepoint.stopping;
    safepoint.since_last = eat_nanoseconds(text, "Time since last: ");
    stopping.time_to_stop = eat_nanoseconds(text, "Reaching safepoint: ");
    stopping.time_to_resume = eat_nanoseconds(text, "Leaving safepoint: ");
    const auto total = eat_nanoseconds(text, "Total: ");
    if (!total) return std::nullopt;
    safepoint.span = {line.time - *total, line.time};
    safepoint.requester_tid = std::exchange(requester_, std::nullopt);

    stopping.threads_waited = integer_after(text, "Threads: ");
    stopping.threads_total = integer_after(text, "runnable, ");
    add_threads(stopping);
    return safepoint;
}

void SafepointLog::add_threads(Stopping& stopping) {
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
        // The thread that stops the others sits idle all the while, and counts as one more.
        stopping.mean_idle = *stopping.time_to_stop - Ns(static_cast<std::int64_t>(sum / (waited + 1)));
    }
}

}  // namespace gctap::hotspot
