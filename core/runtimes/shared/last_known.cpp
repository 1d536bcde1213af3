#include "runtimes/shared/last_known.h"

namespace gctap {

template <Event E>
void LastKnown::keep(const gctap_event& event, std::optional<Kept<E>>& last) {
    if (event.hook != E::hook) return;
    if (event_cast<E>(event).at() == Moment::exit) seen_at_exit_.add<E>();
    if (seen_at_exit_.wants<E>()) {
        last.reset();
    } else {
        last.emplace(event_cast<E>(event));
    }
}

void LastKnown::on_event(const gctap_event& event) {
    keep(event, regions_);
    keep(event, contexts_);
    keep(event, threads_);
    sink_.take(event);
}

void LastKnown::finish(Ns now) {
    if (regions_ && !(*regions_)->regions().empty()) {
        const std::vector<Region> regions((*regions_)->regions().begin(), (*regions_)->regions().end());
        sink_.publish(HeapRegions(now).at(Moment::exit).regions(regions));
    }
    if (contexts_) {
        const std::vector<gctap::Context> contexts((*contexts_)->contexts().begin(), (*contexts_)->contexts().end());
        sink_.publish(AllocContexts(now).at(Moment::exit).contexts(contexts));
    }
    if (threads_) {
        std::vector<Thread> threads((*threads_)->threads().begin(), (*threads_)->threads().end());
        // A thread that has ended is listed only once.
        std::erase_if(threads, [](const Thread& thread) { return thread.ended(); });
        sink_.publish(Threads(now).at(Moment::exit).threads(threads));
    }
}

}  // namespace gctap
