#include "runtimes/openj9/log/consumers.h"

namespace gctap::openj9 {
namespace {

constexpr std::size_t most_named = 256;
constexpr std::int64_t most_bytes = std::int64_t{1} << 60;

}  // namespace

bool Consumers::add(const Pause& pause) {
    if (!pause.allocated_bytes || !pause.largest_consumer_bytes) return false;
    const std::pair key(pause.largest_consumer_id.value_or(0), pause.largest_consumer);
    const std::int64_t its_bytes =
        named_.size() < most_named || named_.contains(key) ? *pause.largest_consumer_bytes : 0;
    unnamed_bytes_ = std::min(unnamed_bytes_ + *pause.allocated_bytes - its_bytes, most_bytes);
    if (its_bytes == 0) return true;
    const auto [entry, is_new] = named_.try_emplace(key, Consumer{last_id_ + 1, 0});
    last_id_ += is_new ? 1 : 0;
    entry->second.bytes = std::min(entry->second.bytes + its_bytes, most_bytes);
    return true;
}

void Consumers::publish(Threads event, Sink& sink) {
    // A log does not tell when a thread ends, so a full table starts afresh.
    const bool is_full = named_.size() == most_named;
    std::vector<Thread> threads{Thread().id(0).role(ThreadRole::mutator).allocated_bytes(unnamed_bytes_)};
    for (const auto& [key, consumer] : named_) {
        threads.push_back(Thread().id(consumer.id).name(key.second).role(ThreadRole::mutator));
        threads.back().allocated_bytes(consumer.bytes).ended(is_full);
    }
    sink.publish(event.threads(threads));
    if (is_full) named_.clear();
}

}  // namespace gctap::openj9
