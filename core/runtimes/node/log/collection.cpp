#include "runtimes/node/log/collection.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "system/scan.h"

namespace gctap::node {
namespace {

constexpr double megabyte = 1 << 20;
constexpr double most_bytes = 1e14;
constexpr std::size_t longest_reason = 64;

void skip_spaces(std::string_view& text) { text.remove_prefix(std::min(text.find_first_not_of(' '), text.size())); }

/// A number that is at most `most` once it is multiplied by `unit`. Something must follow it, or it may be cut short.
std::optional<std::int64_t> eat_amount(std::string_view& text, double unit, double most) {
    skip_spaces(text);
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    text.remove_prefix(end - text.data());
    if (error != std::errc{} || text.empty() || !(value >= 0 && value * unit <= most)) return std::nullopt;
    return std::llround(value * unit);
}

std::optional<Ns> eat_milliseconds(std::string_view& text) {
    const auto count = eat_amount(text, 1e6, static_cast<double>(latest_time.count()));
    return count ? std::optional(Ns(*count)) : std::nullopt;
}

/// From after its opening bracket. Windows prints an address without "0x".
std::optional<Stamp> eat_whole_stamp(std::string_view& text) {
    Stamp stamp;
    const auto pid = eat_integer(text);
    if (!pid || *pid <= 0 || *pid > INT32_MAX || !eat(text, ":")) return std::nullopt;
    stamp.pid = *pid;
    eat(text, "0x");
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), stamp.address, 16);
    if (error != std::errc{}) return std::nullopt;
    text.remove_prefix(end - text.data());
    if (eat(text, ":")) stamp.isolate = eat_integer(text);
    const auto time = eat(text, "]") ? eat_milliseconds(text) : std::nullopt;
    if (!time || !eat(text, " ms:")) return std::nullopt;
    stamp.time = *time;
    return stamp;
}

/// Whether the collector that the text names is the young generation's. Node 18 calls the full one Mark-sweep.
std::optional<bool> eat_collector(std::string_view& text) {
    skip_spaces(text);
    eat(text, "Incremental ");
    if (eat(text, "Scavenge ") || eat(text, "Minor Mark-Sweep ") || eat(text, "Minor Mark-Compact ")) return true;
    if (eat(text, "Mark-Compact ") || eat(text, "Mark-sweep ")) return false;
    return std::nullopt;
}

/// "88.9 (119.7)"
bool eat_heap(std::string_view& text, std::int64_t& used, std::optional<std::int64_t>& committed) {
    const auto first = eat_amount(text, megabyte, most_bytes);
    if (!first || !eat(text, " (")) return false;
    used = *first;
    committed = eat_amount(text, megabyte, most_bytes);
    return committed && eat(text, ")");
}

/// Before Node 18, only a space parts the reason for the collection from that for the choice of its collector.
std::string_view reason_in(std::string_view text) {
    std::size_t end = text.find(';');
    for (const char* choice : {" scavenge might not succeed", " GC in old space"})
        end = std::min(end, text.find(choice));
    return end <= longest_reason ? trimmed(text.substr(0, end)) : std::string_view{};
}

/// "name=value name=value", or from Node 25 a JSON object with no nesting.
class Pairs {
public:
    explicit Pairs(std::string_view text) {
        const bool json = eat(text, "{");
        pairs_.reserve(128);
        while (!text.empty()) {
            std::string_view name = eat_until(text, json ? ':' : '=');
            if (eat(name, "\"")) name = eat_until(name, '"');
            const std::string_view value = text;
            eat_until(text, json ? ',' : ' ');
            pairs_.emplace_back(name, value);
        }
    }

    /// The value, and all that follows it.
    std::string_view from(std::string_view name) const {
        const auto found = std::ranges::find(pairs_, name, &Pair::first);
        return found != pairs_.end() ? found->second : std::string_view{};
    }

    std::string_view word(std::string_view name) const {
        std::string_view text = from(name);
        return eat(text, "\"") ? eat_until(text, '"') : eat_until(text, ' ');
    }

    std::optional<Ns> time(std::string_view name) const {
        std::string_view text = from(name);
        return eat_milliseconds(text);
    }

    std::optional<std::int64_t> bytes(std::string_view name) const {
        std::string_view text = from(name);
        return eat_amount(text, 1, most_bytes);
    }

private:
    using Pair = std::pair<std::string_view, std::string_view>;
    std::vector<Pair> pairs_;
};

/// Of V8's nested timers, these do not overlap. A scavenge scans its remembered set as a part of copying.
std::vector<PausePhase> phases_in(const Pairs& pairs, Ns pause) {
    constexpr std::pair<const char*, PhaseRole> timers[] = {
        {"scavenge.roots", PhaseRole::roots}, {"scavenge.parallel", PhaseRole::copying}, {"mark", PhaseRole::marking},
        {"clear", PhaseRole::unknown},        {"evacuate", PhaseRole::compacting},       {"sweep", PhaseRole::sweeping},
    };
    std::vector<PausePhase> phases;
    for (const auto& [name, role] : timers) {
        // Each is rounded by itself, so together they can come to more than the pause.
        const Ns time = std::min(pairs.time(name).value_or(Ns{}), pause);
        if (time > Ns{}) phases.push_back(PausePhase().name(name).role(role).duration(time));
        pause -= time;
    }
    return phases;
}

}  // namespace

std::optional<Stamp> eat_stamp(std::string_view& text, std::string_view& before) {
    for (std::size_t at = text.find('['); at != std::string_view::npos; at = text.find('[', at + 1)) {
        std::string_view rest = text.substr(at + 1);
        if (const auto stamp = eat_whole_stamp(rest)) {
            before = std::exchange(text, rest).substr(0, at);
            return stamp;
        }
    }
    before = std::exchange(text, {});
    return std::nullopt;
}

bool begins_summary(std::string_view text) { return eat_collector(text).has_value(); }

std::optional<Collection> parse_summary(std::string_view text, bool may_be_cut) {
    Collection collection;
    collection.young = eat_collector(text).value_or(false);
    while (eat(text, "(")) {
        collection.reduces_memory |= eat_until(text, ')') == "reduce";
        skip_spaces(text);
    }
    if (!eat_heap(text, collection.used_before, collection.committed_before) || !eat(text, " ->") ||
        !eat_heap(text, collection.used_after, collection.committed_after) || !eat(text, " MB,")) {
        return std::nullopt;
    }
    if (eat(text, " pooled:")) eat_until(text, ',');
    const auto pause = eat_milliseconds(text);
    if (!pause || !eat(text, " /") || !eat_milliseconds(text) || !eat(text, " ms")) return std::nullopt;
    collection.pause = *pause;
    skip_spaces(text);
    // In the report that memory has run out, V8 cuts a line at 255 bytes, which can be anywhere after this.
    if (eat(text, "(+")) {
        const auto steps = eat_milliseconds(text);
        text = after(text, "walltime since start of marking");
        const auto marking = eat_milliseconds(text);
        if (!steps || !marking) return std::nullopt;
        collection.marking = marking;
        collection.marking_steps = *steps;
    } else if (!text.starts_with("(average")) {
        return std::nullopt;
    }
    // V8 has no measure of utilisation before its first full collection, and a new heap is small.
    collection.may_be_first = contains(text, "average mu = 1.000") || collection.used_before < 16 * megabyte;
    text = after(text, "current mu");
    eat_until(text, ')');
    collection.reason = reason_in(text);
    if (may_be_cut && collection.reason.empty()) return std::nullopt;
    return collection;
}

std::string_view find_pairs(std::string_view text) {
    for (const auto& [first, second] : {std::pair("pause=", " mutator="), {R"({"pause":)", R"(,"mutator":)"}}) {
        const std::size_t end = text.find(second);
        const std::size_t at = end != std::string_view::npos ? text.rfind(first, end) : end;
        if (at != std::string_view::npos) return text.substr(at);
    }
    return {};
}

std::optional<Collection> parse_pairs(std::string_view text) {
    const Pairs pairs(text);
    const auto either = [&](const char* name, const char* older_name) {
        return pairs.bytes(pairs.from(name).empty() ? older_name : name);
    };
    const std::string_view collector = pairs.word("gc");
    const auto pause = pairs.time("pause");
    const auto before = either("start_object_size", "total_size_before");
    const auto after = either("end_object_size", "total_size_after");
    Collection collection{.young = collector == "s" || collector == "mms" || collector == "mmc"};
    collection.promoted = pairs.bytes("promoted");
    collection.young_survivors = either("new_space_survived", "semi_space_copied");
    if (!collection.young && collector != "mc" && collector != "ms") return std::nullopt;
    if (!pause || !before || !after || !collection.young_survivors || (text.starts_with('{') && !contains(text, "}")))
        return std::nullopt;
    collection.reduces_memory = pairs.word("reduce_memory") == "1" || pairs.from("reduce_memory").starts_with("true");
    collection.pause = *pause;
    collection.used_before = *before;
    collection.used_after = *after;
    collection.committed_before = pairs.bytes("start_memory_size");
    collection.committed_after = pairs.bytes("end_memory_size");
    collection.reason = pairs.word("reason").substr(0, longest_reason);
    if (const auto marking = pairs.time("incremental_walltime_duration"); marking > Ns{}) {
        collection.marking = marking;
        collection.marking_steps = pairs.time("incremental").value_or(Ns{});
    }
    collection.may_be_first = pairs.bytes("allocated") == before;
    if (const auto running = pairs.time("mutator")) collection.since_last = *running + *pause;
    collection.phases = phases_in(pairs, *pause);
    return collection;
}

}  // namespace gctap::node
