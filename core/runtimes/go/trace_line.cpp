#include "runtimes/go/trace_line.h"

#include "system/clock.h"
#include "system/scan.h"

namespace gctap::go {
namespace {

/// Reads a line from front to back. Once a step has failed, the values of later ones mean nothing.
class Cursor {
public:
    explicit Cursor(std::string_view text) : rest(text) {}

    /// Each step reads a number and the text that must follow it.
    std::int64_t count(std::string_view then, std::int64_t most) {
        const auto number = at_digit() ? eat_integer(rest) : std::nullopt;
        good = good && number && *number <= most && eat(rest, then);
        return good ? number.value_or(0) : 0;
    }

    std::int64_t megabytes(std::string_view then) { return count(then, std::int64_t{1} << 30) << 20; }

    Ns time(Ns unit, std::string_view then) {
        Ns value = count("", longest / unit) * unit;
        if (eat(rest, ".")) {
            for (; at_digit(); rest.remove_prefix(1)) value += (rest[0] - '0') * (unit /= 10);
        }
        good = good && eat(rest, then);
        return value;
    }

    std::string_view rest;
    bool good = true;

private:
    static constexpr Ns longest = 80'000h;

    bool at_digit() const { return !rest.empty() && rest[0] >= '0' && rest[0] <= '9'; }
};

}  // namespace

std::string_view find_trace(std::string_view line) {
    for (std::size_t at = line.find("gc "); at != std::string_view::npos; at = line.find("gc ", at + 1)) {
        Cursor cursor(line.substr(at + 3));
        cursor.count(" @", UINT32_MAX);
        cursor.time(1s, "s ");
        if (cursor.good) return line.substr(at);
    }
    return {};
}

std::optional<TraceLine> parse_trace(std::string_view text) {
    Cursor cursor(after(text, "gc "));
    TraceLine line;
    line.cycle = cursor.count(" @", UINT32_MAX);
    line.start = cursor.time(1s, "s ");
    line.gc_percent = cursor.count("%", 1000);
    // A remark in brackets may stand before the colon.
    if (eat(cursor.rest, " (")) eat_until(cursor.rest, ')');
    if (!eat(cursor.rest, ": ")) return std::nullopt;

    line.sweep_termination = cursor.time(1ms, "+");
    line.marking = cursor.time(1ms, "+");
    line.mark_termination = cursor.time(1ms, " ms clock, ");

    // The first and the last are only the pauses multiplied by the number of processors.
    cursor.time(1ms, "+");
    line.assist_cpu = cursor.time(1ms, "/");
    line.background_cpu = cursor.time(1ms, "/");
    line.idle_cpu = cursor.time(1ms, "+");
    cursor.time(1ms, " ms cpu, ");

    line.start_bytes = cursor.megabytes("->");
    line.end_bytes = cursor.megabytes("->");
    line.live_bytes = cursor.megabytes(" MB, ");
    // With GOGC=off and no memory limit, the goal is the largest number that there is.
    if (const std::int64_t goal = cursor.count(" MB goal, ", INT64_MAX); goal >> 30 == 0) line.goal_bytes = goal << 20;
    // Go 1.18 and later add the sizes of stacks and globals here.
    while (cursor.rest.substr(0, cursor.rest.find(" P")).find(", ") != std::string_view::npos) {
        for (const char* label : {" MB stacks", " MB globals"}) {
            Cursor size(cursor.rest);
            if (const std::int64_t bytes = size.megabytes(label); size.good)
                line.root_bytes = line.root_bytes.value_or(0) % (std::int64_t{1} << 52) + bytes;
        }
        cursor.rest = after(cursor.rest, ", ");
    }
    line.processors = cursor.count(" P", 1 << 20);
    line.forced = eat(cursor.rest, " (forced)");
    return cursor.good ? std::optional(line) : std::nullopt;
}

}  // namespace gctap::go
