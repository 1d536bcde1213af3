// What survives collections keeps growing.
#include "heap_growth.hpp"

#include "rules.hpp"

namespace diagnosis::heap_growth {
namespace {

constexpr Causes causes{Cause::survivors, Cause::old_generation};

bool fills_heap(const Case& c, const Growth& growth) {
    // A log may not state the limit, but a heap that ran out has reached it.
    const bool ran_out = c.memory.exhausted && c.memory.exhausted->memory == MemoryKind::heap;
    const std::int64_t limit = c.heap_limit() == 0 && ran_out ? c.memory.most_committed.value_or(0) : c.heap_limit();
    const auto fill = [&](std::int64_t bytes) { return fraction(bytes, limit); };
    return (fill(growth.to_bytes) >= least_fill && fill(growth.bytes()) >= least_growth) ||
           (c.runs_on && c.memory.heap.global_cycles() > 1 && fill(growth.bytes()) >= least_growth_if_running);
}

bool is_of_one_line(const Case& c, const Growth& growth) {
    const auto& line = c.memory.sites.growing();
    return line && fraction(line->amount, growth.bytes()) >= least_share_of_line;
}

bool matters(const Case& c, const Growth& growth) {
    if (fills_heap(c, growth)) return true;
    if (growth.bytes() < least_bytes) return false;
    const Ns length = growth.during.length();
    const bool is_repeated = c.memory.heap.global_cycles() > 1;
    if (length >= long_rise && is_repeated && growth.bytes() >= growth.from_bytes / 10) return true;
    if (c.memory.sites.growing() && !c.memory.sites.was_listed_once())
        return is_of_one_line(c, growth) && c.memory.sites.growing_for();
    const bool hides_limit = c.heap_limit() == 0 && c.runtime.traits.always_has_heap_limit;
    return is_repeated && growth.to_bytes / 2 >= growth.from_bytes &&
           (length >= least_time_unsampled || (growth.bytes() >= least_bytes_unsampled && !hides_limit));
}

double seconds_left(const Growth& growth, std::int64_t limit) {
    return static_cast<double>(std::max<std::int64_t>(limit - growth.to_bytes, 0)) / growth.per_second();
}

bool may_be_no_leak(const Case& c, const Growth& growth) {
    return !c.runs_on && !c.memory.exhausted && c.memory.sites.growing() && !is_of_one_line(c, growth);
}

/// A heap that is too small for a program's data fills at its start as it would from a fast leak.
bool may_have_been_loading(const Case& c, const Growth& growth) {
    const auto& line = c.memory.sites.growing();
    return c.memory.exhausted && c.length < least_time_unsampled && (!line || line->amount < growth.bytes() / 2);
}

/// The heap's own limit, or else that of the process's cgroup.
std::optional<std::int64_t> limit_of(const Case& c) {
    const auto& latest = c.memory.resident.latest();
    const auto of_cgroup = latest ? latest->limit_bytes : std::nullopt;
    const auto of_heap = c.memory.heap.limit();
    return of_heap && of_cgroup ? std::min(of_heap, of_cgroup) : of_heap ? of_heap : of_cgroup;
}

/// A heap that is still mostly empty may be warming up, however fast it grows.
bool is_fatal(const Case& c, const Rise& rise) {
    const auto limit = limit_of(c);
    return limit && rise.is_confirmed && seconds_left(rise, *limit) < in_seconds(soon) &&
           fraction(rise.to_bytes, *limit) >= least_fill && !may_be_no_leak(c, rise);
}

bool has_large_roots(const Case& c) { return c.memory.with_roots && c.memory.root_bytes > c.memory.heap.live(); }

const char* subject_of(const Case& c, const Rise& rise) {
    if (has_large_roots(c) && rise.to_bytes > c.memory.heap.most_live()) return "The live data, with the stacks,";
    if (c.memory.trend_is_of_size) return "The size of the heap, which follows the live data,";
    return rise.is_confirmed ? "What survives collections of the whole heap" : "What survives collections";
}

}  // namespace

std::optional<Rise> rise_of(const Case& c) {
    const auto is_enough = [&](const Growth& growth) { return matters(c, growth); };
    const std::int64_t room = c.runtime.room_for_old(c.heap_limit());
    auto confirmed = c.memory.heap.growth(c.now, room, is_enough);
    if (!confirmed && c.memory.sampled_heap) confirmed = c.memory.sampled_heap->growth(c.now, room, is_enough);
    if (!confirmed && has_large_roots(c)) confirmed = c.memory.with_roots->growth(c.now, room, is_enough);
    if (confirmed) return Rise{*confirmed, true};
    const LiveSites& sites = c.memory.sites;
    if (!sites.growing_for() || sites.kept_share() < least_kept) return std::nullopt;
    const auto unconfirmed = c.memory.heap.unconfirmed_growth(
        c.now, [&](const Growth& growth) { return growth.bytes() >= least_bytes && is_of_one_line(c, growth); });
    return unconfirmed ? std::optional(Rise{*unconfirmed, false}) : std::nullopt;
}

Decision decide(const Case& c) {
    const auto rise = rise_of(c);
    // Objects that wait for their finalizer survive young collections, and are no leak.
    const bool is_explained =
        c.has_found("soft-references") || (rise && !rise->is_confirmed && c.has_found("slow-references"));
    return rise && !is_explained ? claim(causes) : Decision();
}

Finding describe(const Case& c) {
    const Rise rise = rise_of(c).value();
    Finding finding{
        .cost = c.unclaimed.sum(causes).stopped.wall, .code = c.memory.sites.growing(), .fatal = is_fatal(c, rise)};
    finding.evidence =
        fmt::format("{} rose steadily from {} to {} in {} ({}/s).", subject_of(c, rise), bytes_text(rise.from_bytes),
                    bytes_text(rise.to_bytes), time_text(rise.during.length()), size_text(rise.per_second()));
    finding.figures.add("from_bytes", rise.from_bytes)
        .add("to_bytes", rise.to_bytes)
        .add("growth_bytes_per_s", rise.per_second())
        .add("confirmed", rise.is_confirmed);
    if (const auto limit = limit_of(c)) {
        const double left = seconds_left(rise, *limit);
        append(finding.evidence, fmt::format("That is {} of the {} allowed; at this rate the rest lasts {}.",
                                             percent_text(fraction(rise.to_bytes, *limit)), bytes_text(*limit),
                                             time_text(scaled(1s, left))));
        finding.figures.add("limit_bytes", limit).add("time_left_s", left);
    }
    if (!rise.is_confirmed)
        append(finding.evidence,
               "No collection of the whole heap has confirmed that yet, so some of it may be garbage. Until then a "
               "dead old object keeps all that it links to, such as a queue's later nodes.");
    if (const auto& holder = c.memory.holder) {
        append(finding.evidence, holder_text(*holder));
        finding.figures.add("holder", holder->name).add("retained_bytes", holder->retained_bytes);
    }
    // A runtime can lose the frames of a function that it has resumed, and then the rest says nothing.
    if (finding.code && finding.code->object_class.empty() && std::ranges::all_of(finding.code->stack, &Frame::builtin))
        finding.code.reset();
    if (finding.code) append(finding.evidence, growing_line_text(c.memory.sites));

    if (may_be_no_leak(c, rise)) {
        finding.advice =
            "The growth is spread over many lines, and the program ended before its heap did. So this may be data that "
            "its work needs, and no leak.";
        c.runtime.advise_larger_heap(finding, c);
        return finding;
    }
    finding.has_no_end = true;
    finding.advice = "Look for a cache, queue or list of listeners that has no bound.";
    append(finding.advice, may_have_been_loading(c, rise) ? "It was full so soon that this may also be data that its "
                                                            "work needs. It is a leak if a much larger heap fills too."
                                                          : "More memory would only put the end off.");
    if (has_large_roots(c)) {
        append(finding.advice, fmt::format("Stacks hold {}, so look first for tasks that wait for ever.",
                                           bytes_text(c.memory.root_bytes)));
    }
    c.runtime.advise_finding_leak(finding, c);
    return finding;
}

}  // namespace diagnosis::heap_growth
