#include "viewers/protocol.h"

#include "events/codec.h"
#include "system/clock.h"

namespace gctap::viewers {
namespace {

constexpr std::pair<const char*, std::string ProcessStatus::*> texts[] = {
    {"title", &ProcessStatus::title}, {"runtime", &ProcessStatus::runtime}, {"collector", &ProcessStatus::collector}};

constexpr std::pair<const char*, std::optional<std::int64_t> ProcessStatus::*> numbers[] = {
    {"heap_used_bytes", &ProcessStatus::heap_used_bytes},
    {"heap_committed_bytes", &ProcessStatus::heap_committed_bytes},
    {"young_used_bytes", &ProcessStatus::young_used_bytes},
    {"old_used_bytes", &ProcessStatus::old_used_bytes},
    {"allocated_bytes", &ProcessStatus::allocated_bytes},
    {"pauses", &ProcessStatus::pauses}};

std::string message_of(const char* name, const std::vector<Item>& items) {
    std::string bytes;
    encode(Custom().name(name).items(items).raw.event, bytes);
    return bytes;
}

const Custom* decode(Decoder& decoder, std::string_view message) {
    const gctap_event* event = decoder.decode(Custom::hook, message);
    return event != nullptr ? &event_cast<Custom>(*event) : nullptr;
}

}  // namespace

std::string to_message(const Request& request) {
    std::vector<Item> items{Item().key("pid").number(request.pid),
                            Item().key("hooks").number(static_cast<std::int64_t>(request.demand.hooks)),
                            Item().key("details").number(static_cast<std::int64_t>(request.demand.details))};
    for (const Ns period : request.demand.periods) items.push_back(Item().key("period").number(period.count()));
    return message_of(request.pid ? "join" : "status", items);
}

std::optional<Request> request_in(std::string_view message) {
    Decoder decoder;
    const Custom* event = decode(decoder, message);
    if (event == nullptr) return std::nullopt;
    Request request;
    for (const Item& item : event->items()) {
        const std::int64_t number = item.number().value_or(0);
        if (item.key() == "pid") request.pid = item.number();
        if (item.key() == "hooks") request.demand.hooks = number;
        if (item.key() == "details") request.demand.details = number;
        // Each tick costs the first gctap a reading, so a viewer's are kept to ten a second.
        if (item.key() == "period" && Ns(number) >= 100ms && Ns(number) <= 1000h)
            request.demand.periods.insert(Ns(number));
    }
    return event->name() == (request.pid ? "join" : "status") ? std::optional(request) : std::nullopt;
}

std::string to_message(const ProcessStatus& status) {
    std::vector<Item> items{Item().key("pid").number(status.pid),
                            Item().key("watched_ns").number(status.watched.count())};
    if (status.stopped) items.push_back(Item().key("stopped_ns").number(status.stopped->count()));
    for (const auto& [key, member] : texts) items.push_back(Item().key(key).text(status.*member));
    for (const auto& [key, member] : numbers) items.push_back(Item().key(key).number(status.*member));
    return message_of("process", items);
}

std::optional<ProcessStatus> status_in(std::string_view message) {
    Decoder decoder;
    const Custom* event = decode(decoder, message);
    if (event == nullptr || event->name() != "process") return std::nullopt;
    ProcessStatus status{.traced = true};
    for (const Item& item : event->items()) {
        if (item.key() == "pid") status.pid = item.number().value_or(0);
        if (item.key() == "watched_ns") status.watched = Ns(item.number().value_or(0));
        if (item.key() == "stopped_ns") status.stopped = Ns(item.number().value_or(0));
        for (const auto& [key, member] : texts) {
            if (item.key() == key) status.*member = item.text();
        }
        for (const auto& [key, member] : numbers) {
            if (item.key() == key) status.*member = item.number();
        }
    }
    return status;
}

}  // namespace gctap::viewers
