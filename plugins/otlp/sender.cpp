#include "sender.hpp"

#include <fmt/core.h>

#include <csignal>
#include <random>
#include <utility>

#include "messages.hpp"

namespace otlp {
namespace {

constexpr std::size_t most_request_bytes = std::size_t{1} << 20;
constexpr Ns first_back_off = 500ms;
constexpr Ns longest_back_off = 30s;
/// After this, a request makes way for newer ones.
constexpr Ns longest_retrying = 5min;
constexpr Ns between_complaints = 1min;

}  // namespace

Sender::Sender(const char* signal, Destination destination, std::size_t most_bytes)
    : signal_(signal), destination_(std::move(destination)), most_bytes_(most_bytes), http_(destination_) {
    // The thread inherits this mask, and so leaves all signals to the host.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const std::shared_ptr<void> restore(nullptr, [&](void*) { pthread_sigmask(SIG_SETMASK, &before, nullptr); });
    thread_ = std::thread([this] { run(); });
}

Sender::~Sender() {
    close(Clock::now());
    wait_until_closed();
}

bool Sender::is_full_with(std::size_t more_bytes) const {
    return !queue_.empty() && (queued_bytes_ + more_bytes > most_bytes_ || queue_.size() >= destination_.most_queued);
}

Sender::Item Sender::take_oldest() {
    Item item = std::move(queue_.front());
    queue_.pop_front();
    queued_bytes_ -= item.bytes.size();
    return item;
}

void Sender::send(std::string request, std::int64_t count, bool can_wait) {
    Lock lock(mutex_);
    if (can_wait) changed_.wait(lock, [&] { return !is_full_with(request.size()) || is_failing_; });
    if (is_full_with(request.size()) && !is_failing_)
        complain(fmt::format("{} takes {} too slowly, so the oldest are dropped", origin(), signal_));
    while (is_full_with(request.size())) counts_.dropped += take_oldest().count;
    queued_bytes_ += request.size();
    queue_.push_back({std::move(request), count, Clock::now()});
    changed_.notify_all();
}

void Sender::close(Clock::time_point deadline) {
    const Lock lock(mutex_);
    // A collector that hangs would only use up all the time that it is given.
    deadline_ = last_timed_out_ ? Clock::now() : deadline;
    changed_.notify_all();
}

void Sender::wait_until_closed() {
    if (thread_.joinable()) thread_.join();
}

Sender::Counts Sender::counts() const {
    const Lock lock(mutex_);
    return counts_;
}

std::vector<std::string> Sender::take_news() {
    const Lock lock(mutex_);
    return std::exchange(news_, {});
}

void Sender::run() {
    Lock lock(mutex_);
    const auto is_due = [&] {
        return deadline_ || queue_.size() >= destination_.most_in_request ||
               queued_bytes_ >= std::min(most_request_bytes, most_bytes_ / 4);
    };
    for (;;) {
        changed_.wait(lock, [&] { return deadline_ || !queue_.empty(); });
        if (queue_.empty()) return;
        changed_.wait_until(lock, queue_.front().queued + destination_.delay, is_due);
        const Item batch = take_batch();
        changed_.notify_all();
        deliver(batch, lock);
        if (!deadline_ || (!is_failing_ && Clock::now() < *deadline_)) continue;
        while (!queue_.empty()) counts_.dropped += take_oldest().count;
    }
}

Sender::Item Sender::take_batch() {
    Item batch = take_oldest();
    for (std::size_t items = 1; items < destination_.most_in_request && !queue_.empty() &&
                                batch.bytes.size() + queue_.front().bytes.size() <= most_request_bytes;
         ++items) {
        const Item next = take_oldest();
        batch.bytes += next.bytes;
        batch.count += next.count;
    }
    return batch;
}

void Sender::deliver(const Item& batch, Lock& lock) {
    static thread_local std::minstd_rand random(std::random_device{}());
    const auto is_called_off = [this] {
        const Lock inner(mutex_);
        return deadline_ && Clock::now() >= *deadline_;
    };
    const Clock::time_point last_try = Clock::now() + longest_retrying;
    for (Ns back_off = first_back_off;; back_off = std::min(2 * back_off, longest_back_off)) {
        const bool was_closing = deadline_.has_value();
        lock.unlock();
        const Response response = http_.post(batch.bytes, is_called_off);
        lock.lock();
        last_timed_out_ = response.timed_out;
        if (response.status / 100 == 2) return accept(batch, response);
        is_failing_ = true;
        changed_.notify_all();
        const std::string why =
            response.status == 0 ? response.problem
                                 : fmt::format("HTTP {}{}", response.status, quoted(status_message_in(response.body)));
        complain(fmt::format("cannot send {} to {}: {}", signal_, origin(), why));
        if (!response.is_transient || was_closing) break;
        // Closing cuts a back-off short, for one last try. It does not override the collector's own wish.
        const Clock::time_point allowed = Clock::now() + response.retry_after;
        const Ns jittered = back_off / 2 + Ns(std::uniform_int_distribution<std::int64_t>(0, back_off.count())(random));
        changed_.wait_until(lock, std::max(allowed, Clock::now() + jittered), [&] { return deadline_.has_value(); });
        if (deadline_ && response.retry_after > Ns{}) {
            if (allowed > std::min(*deadline_, Clock::now() + destination_.timeout)) break;
            changed_.wait_until(lock, allowed, [] { return false; });
        }
        if (Clock::now() > std::min(last_try, deadline_.value_or(last_try))) break;
    }
    counts_.dropped += batch.count;
}

void Sender::accept(const Item& batch, const Response& response) {
    const Remark remark = partial_success_in(response.body);
    const std::int64_t rejected = std::clamp<std::int64_t>(remark.rejected, 0, batch.count);
    counts_.sent += batch.count - rejected;
    counts_.dropped += rejected;
    if (std::exchange(user_knows_of_failure_, false)) {
        news_.push_back(fmt::format("{} takes {} again", origin(), signal_));
        last_complaint_.clear();
    }
    is_failing_ = false;
    if (rejected > 0) {
        complain(fmt::format("{} rejected some {}{}", origin(), signal_, quoted(remark.message)));
    } else if (!remark.message.empty()) {
        complain(fmt::format("{} warns about the {}{}", origin(), signal_, quoted(remark.message)));
    }
}

// gctap may share its stderr with the traced program, so a lasting fault is said once, and others once a minute.
void Sender::complain(const std::string& text) {
    constexpr std::size_t most_news = 16;
    const bool is_too_soon = complained_at_ && Clock::now() - *complained_at_ < between_complaints;
    if (text == last_complaint_ || is_too_soon || news_.size() >= most_news) return;
    complained_at_ = Clock::now();
    user_knows_of_failure_ = is_failing_;
    news_.push_back(last_complaint_ = text);
}

std::string Sender::quoted(std::string message) const {
    constexpr std::size_t most_shown = 300;
    const std::string whole = message;
    message.resize(std::min(message.size(), most_shown));
    for (const std::string& secret : destination_.secrets) {
        for (std::size_t at = whole.find(secret); !secret.empty() && at < message.size();
             at = whole.find(secret, at + 1)) {
            const std::size_t length = std::min(secret.size(), message.size() - at);
            message.replace(at, length, length, '*');
        }
    }
    return message.empty() ? "" : ": " + gctap::printable(message);
}

}  // namespace otlp
