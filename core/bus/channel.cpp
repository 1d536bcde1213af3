#include "bus/channel.h"

#include "bus/bus.h"
#include "system/clock.h"

namespace gctap {

Channel::Channel(Bus& bus, bool& attention, const ProcessStart& process)
    : bus_(bus), attention_(attention), process_(process), now_(process.time()) {
    for (const Capability& capability : process.capabilities()) {
        reasons_[std::string(capability.name())] = capability.reason();
    }
    build_routes();
}

void Channel::admit(Tracer& tracer, bool late) {
    if (tracer.only_pid() && tracer.only_pid() != process_->pid()) return;
    tracer.join(*process_);
    Member& member = members_.emplace_back(Member{&tracer, tracer.listeners(*process_), open_});
    ProcessStart start = *process_;
    start.raw.event.time_ns = now_.count();
    if (late) start.joined_late(true);
    deliver(member, start.raw.event);
    for (const std::string_view name : tracer.demand().capabilities()) {
        const auto found = reasons_.find(name);
        if (found == reasons_.end()) {
            publish_unavailable(member, std::string(name), "this source does not give it");
        } else if (!found->second.empty()) {
            publish_unavailable(member, found->first, found->second);
        }
    }
    build_routes();
}

void Channel::dismiss(Tracer& tracer, ProcessEnd end) {
    const auto member =
        std::find_if(members_.begin(), members_.end(), [&](const Member& each) { return each.tracer == &tracer; });
    if (member == members_.end()) return;
    end.raw.event.time_ns = std::max(end.time(), now_).count();
    deliver(*member, end.raw.event);
    members_.erase(member);
    build_routes();
    tracer.leave(*process_);
}

void Channel::publish_unavailable(Member& member, const std::string& name, const std::string& reason) {
    Unavailable notice = Unavailable(now_).name(name).reason(reason);
    deliver(member, notice.raw.event);
}

void Channel::deliver(Member& member, gctap_event& event) {
    event.process = &process_->raw;
    for (const Listener& listener : member.listeners) {
        if (listener.hook == event.hook) listener.call(listener.instance, &event);
    }
    if (attention_) attend();
}

void Channel::attend() { bus_.attend(); }

void Channel::ask_for_listeners() {
    for (Member& member : members_) member.listeners = member.tracer->listeners(*process_);
    build_routes();
}

void Channel::build_routes() {
    Demand watched;
    watched.add<CycleStart, CycleEnd, Unavailable, Tick>();
    std::size_t count = 1;
    bool filtering = false;
    for (const Member& member : members_) {
        count += member.listeners.size();
        filtering = filtering || !member.missed.empty();
    }
    calls_.clear();
    calls_.reserve(count);
    for (std::uint32_t hook = 0; hook < hook_limit; ++hook) {
        const Call* first = calls_.data() + calls_.size();
        for (const Member& member : members_) {
            for (const Listener& listener : member.listeners) {
                if (listener.hook == hook) calls_.push_back({listener.call, listener.instance});
            }
        }
        const Call* last = calls_.data() + calls_.size();
        if (watched.wants_hook(hook) || (filtering && first != last)) {
            routes_[hook] = {first, first};
        } else {
            routes_[hook] = first != last ? Route{first, last} : Route{};
        }
    }
}

void Channel::withdraw_capability(const Unavailable& notice) {
    const auto found = reasons_.find(notice.name());
    if (found == reasons_.end() || !found->second.empty()) return;
    found->second = notice.reason().empty() ? "this source no longer gives it" : notice.reason();
    for (Member& member : members_) {
        const auto wanted = member.tracer->demand().capabilities();
        if (member.tracer->takes_unrequested_events() || std::count(wanted.begin(), wanted.end(), notice.name()) > 0) {
            publish_unavailable(member, found->first, found->second);
        }
    }
}

// The slow route, for an event that is timed, that the channel follows itself, or that some member must not get.
void Channel::publish_to_members(gctap_event& event) {
    open_.follow(event);
    if (event.hook == Tick::hook) process_->utc_offset_s(event_cast<Tick>(event).utc_offset_s());
    if (event.hook == Unavailable::hook) return withdraw_capability(event_cast<Unavailable>(event));

    // publish() has counted the event, unless its route is empty.
    const Route& route = routes_[event.hook];
    const bool timed = route.first == route.last ? stride_.count() : stride_.due();
    const Ns began = timed ? monotonic_now() : Ns{};
    Ns before = began;
    bool filter_ended = false;
    for (Member& member : members_) {
        if (member.missed.claims(event)) {
            filter_ended = filter_ended || member.missed.empty();
            continue;
        }
        deliver(member, event);
        if (!timed) continue;
        const Ns now = monotonic_now();
        member.tracer->account.time += (now - std::exchange(before, now)) * stride_.length();
    }
    if (timed) stride_.restart(before - began, std::ssize(members_));
    if (filter_ended) build_routes();
}

}  // namespace gctap
