#include "events/timeline.h"

namespace gctap {
namespace {

/// What an event costs to keep, beyond its bytes.
constexpr std::size_t entry_bytes = 96;

}  // namespace

void Timeline::take(const gctap_event& event) {
    scratch_.clear();
    encode(event, scratch_);
    bytes_ += entry_bytes + scratch_.size();
    waiting_.emplace_hint(waiting_.end(), Ns(event.time_ns), Waiting{event.hook, scratch_});
}

std::int64_t Timeline::release(Ns time, const std::function<void(gctap_event&)>& deliver) {
    std::int64_t malformed = 0;
    while (!waiting_.empty() && waiting_.begin()->first <= time) {
        const auto next = waiting_.extract(waiting_.begin());
        bytes_ -= entry_bytes + next.mapped().bytes.size();
        gctap_event* event = decoder_.decode(next.mapped().hook, next.mapped().bytes);
        if (event == nullptr) {
            ++malformed;
            continue;
        }
        released_ = std::max(released_, next.key());
        event->time_ns = released_.count();
        deliver(*event);
    }
    return malformed;
}

}  // namespace gctap
