#include "runtimes/shared/last_known.h"

namespace gctap {
namespace {

template <Event E>
void publish_at_exit(const std::map<std::uint32_t, std::string>& last, Ns now, Sink& sink, auto list_of) {
    const auto found = last.find(E::hook);
    Decoder decoder;
    const gctap_event* event = found != last.end() ? decoder.decode(E::hook, found->second) : nullptr;
    if (event == nullptr || event_cast<E>(*event).at() == Moment::exit) return;
    const auto& seen = event_cast<E>(*event).raw;
    E copy = E(now).at(Moment::exit);
    if (gctap_has(&seen.present, &(seen.*list_of)) == 0) return;
    copy.raw.*list_of = seen.*list_of;
    gctap_mark(&copy.raw.present, &(copy.raw.*list_of));
    sink.publish(copy);
}

}  // namespace

void LastKnown::on_event(const gctap_event& event) {
    if (event.hook == AllocContexts::hook || event.hook == HeapRegions::hook || event.hook == Threads::hook) {
        last_[event.hook].clear();
        encode(event, last_[event.hook]);
    }
    sink_.take(event);
}

void LastKnown::finish(Ns now) {
    publish_at_exit<HeapRegions>(last_, now, sink_, &gctap_heap_regions::regions);
    publish_at_exit<AllocContexts>(last_, now, sink_, &gctap_alloc_contexts::contexts);
    publish_at_exit<Threads>(last_, now, sink_, &gctap_threads::threads);
}

}  // namespace gctap
