#include "events/demand.h"

#include <gctap/schema.h>

#include <array>

namespace gctap {
namespace {

#define DETAIL_VALUE(name, CONSTANT, number) Detail::name,
constexpr std::array all_details{GCTAP_DETAILS(DETAIL_VALUE)};

}  // namespace

std::optional<std::uint32_t> hook_named(std::string_view name) {
    for (std::uint32_t hook = 0; hook < hook_limit; ++hook) {
        const gctap_schema* schema = gctap_schema_of(hook);
        if (schema != nullptr && schema->name == name) return hook;
    }
    return std::nullopt;
}

std::optional<Detail> detail_named(std::string_view name) {
    for (const Detail detail : all_details) {
        if (name_of(detail) == name) return detail;
    }
    return std::nullopt;
}

bool is_subscribable(std::string_view name) { return hook_named(name) || name.find('.') != std::string_view::npos; }

void Demand::add(const Demand& other) {
    hooks |= other.hooks;
    details |= other.details;
    periods.insert(other.periods.begin(), other.periods.end());
}

std::vector<std::string_view> Demand::capabilities() const {
    Demand ours;
    ours.add<ProcessStart, ProcessEnd, Unavailable, Tick, Lost, Custom, OutputOpen, OutputClose, SettingsChanged,
             HeapHolders>();
    std::vector<std::string_view> names;
    for (std::uint32_t hook = 0; hook < hook_limit; ++hook) {
        const gctap_schema* schema = gctap_schema_of(hook);
        if (schema != nullptr && wants_hook(hook) && !ours.wants_hook(hook)) names.emplace_back(schema->name);
    }
    for (const Detail detail : all_details) {
        // These two only widen a hook, which answers for them.
        if (wants(detail) && detail != Detail::local_cycles && detail != Detail::residency) {
            names.emplace_back(name_of(detail));
        }
    }
    return names;
}

std::optional<Ns> Demand::next_tick(Ns time) const {
    std::optional<Ns> next;
    for (const Ns period : periods) next = std::min(next.value_or(Ns::max()), (time / period + 1) * period);
    return next;
}

}  // namespace gctap
