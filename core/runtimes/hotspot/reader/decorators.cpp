#include "runtimes/hotspot/reader/decorators.h"

#include <algorithm>
#include <utility>

#include "replay/markup.h"
#include "runtimes/hotspot/log/log_text.h"
#include "runtimes/hotspot/reader/init_log.h"
#include "runtimes/hotspot/reader/pasted_lines.h"
#include "system/clock.h"

namespace gctap::hotspot {
namespace {

using Tags = Decorators::Tags;

constexpr std::size_t most_decorator_bytes = 300;  // a host name has up to 255

/// How messages begin, for a log without tags.
constexpr std::string_view openings[] = {"GC(",
                                         "Safepoint \"",
                                         "Total time for which application threads were stopped",
                                         "Entering safepoint region",
                                         "Allocation Stall (",
                                         "Relocation Stall (",
                                         "Trigger: ",
                                         "Trigger (",
                                         "Using G1",
                                         "Using Serial",
                                         "Using Parallel",
                                         "Using Shenandoah",
                                         "Using The Z Garbage",
                                         "Using Concurrent Mark Sweep",
                                         "Using Epsilon",
                                         "Heap Region Size: ",
                                         "Heap region size: ",
                                         "Heap Min Capacity: ",
                                         "Heap Initial Capacity: ",
                                         "Heap Max Capacity: ",
                                         "Out Of Memory (",
                                         "Allocation failed. Thread stalled by JNI",
                                         "Performing GC after exiting critical",
                                         "Thread blocked to "};

bool opens_as_gc(std::string_view message) {
    return std::any_of(std::begin(openings), std::end(openings), [&](auto each) { return message.starts_with(each); });
}

Tags tags_of(std::string_view word) {
    if (word == "gc") return Tags::gc_alone;
    if (word.starts_with("gc,")) return Tags::gc_and_more;
    return word == "safepoint" || word == "vmthread" ? Tags::stops : Tags::unknown;
}

void read_number(std::string_view word, Decorators& found) {
    if (word.ends_with("ns") || word.ends_with("ms")) {
        const bool fine = word.ends_with("ns");
        const auto count = eat_integer(word);
        if (!count || word.size() != 2) return;
        // No JVM runs for nine years, and no log is from before 2001.
        if (fine && *count < std::int64_t{1} << 58) found.nanoseconds = Ns(*count);
        if (!fine && *count < 280'000'000'000) found.uptime = 1ms * *count;
        if (!fine && *count > 1'000'000'000'000 && *count < 4'000'000'000'000) found.wall_clock = 1ms * *count;
    } else if (word.ends_with('s')) {
        if (const auto time = eat_decimal(word, 1s); word == "s") found.uptime = time;
    } else if (const auto number = eat_integer(word); word.empty() && number <= INT32_MAX) {
        if (found.pid_or_tid) {
            found.pid = std::exchange(found.pid_or_tid, std::nullopt);
            found.tid = number;
        } else {
            found.pid_or_tid = number;
        }
    }
}

}  // namespace

// Much of a gc* log holds nothing that is wanted. `text` begins at a line's tags.
bool LineSplitter::tells_nothing(std::string_view text) const {
    if (!eat(text, "[gc,")) return false;
    if (text.starts_with("task") || text.starts_with("phases,start")) return true;
    if (text.starts_with("metaspace")) return skips_metaspace_;
    // The line that ends a pause repeats the one that starts it.
    if (text.starts_with("start")) return text.substr(std::min(text.find(')'), text.size())).starts_with(") Pause ");
    if (!skips_phases_ || !text.starts_with("phases")) return false;
    // "Other: 0.1ms" is a part of a pause. ZGC's pauses have the same tags, and no colon.
    text = trimmed(text);
    return text.ends_with("ms") && text.substr(0, text.rfind(' ')).ends_with(':');
}

std::optional<std::string_view> LineSplitter::split(std::string_view line) {
    const auto message = split_plain(line);
    if (message && !line.ends_with('m')) return message;
    const std::string_view plain = without_markup(line, plain_);
    return plain.data() == line.data() ? message : split_plain(plain);
}

std::optional<std::string_view> LineSplitter::split_plain(std::string_view line) {
    // Most lines have their tags where the line before had, and many have all its decorators.
    if (tags_at_ < line.size() && tells_nothing(line.substr(tags_at_))) return "";
    if (!lead_.empty() && line.starts_with(lead_)) return trimmed(line.substr(lead_.size()));
    lead_.clear();

    for (std::string_view text = line; !text.empty();) {
        if (text.front() != '[') text.remove_prefix(std::min(text.find('['), text.size()));
        if (text.empty() || !eat_decorators(text)) continue;
        if (found_.tags == Tags::unknown) {
            if (opens_as_gc(trimmed(text))) return trimmed(text);
            continue;
        }
        lead_ = line.substr(0, line.size() - text.size() + 1);
        tags_at_ = lead_.rfind('[');
        return tells_nothing(line.substr(tags_at_)) ? "" : trimmed(text);
    }
    found_ = {};
    if (opens_as_gc(line)) return trimmed(line);
    const std::string_view whole = std::exchange(line, without_margin(line));
    // A program's own "INFO: Using Parallel streams" announces no collector.
    if (line.starts_with("Using ")) return is_announcement(line) ? std::optional(line) : std::nullopt;
    return is_unnumbered_pause(line) || (line.data() != whole.data() && opens_as_gc(line)) ? std::optional(line)
                                                                                           : std::nullopt;
}

// Always takes some of the text. HotSpot pads each decorator to the widest that it has written.
bool LineSplitter::eat_decorators(std::string_view& text) {
    found_ = {};
    while (eat(text, "[")) {
        const std::size_t size = text.substr(0, most_decorator_bytes).find(']');
        if (size == std::string_view::npos) return false;
        std::string_view word = text.substr(0, size);
        while (word.ends_with(' ')) word.remove_suffix(1);
        if (word.empty() || std::find(word.begin(), word.end(), '[') != word.end()) return false;
        if (word[0] >= '0' && word[0] <= '9') {
            if (!dates_.read(word, found_)) read_number(word, found_);
        } else if (word == "debug" || word == "trace") {
            found_.verbose = true;
        } else if (word != "info") {
            found_.tags = tags_of(word);
        }
        text.remove_prefix(size + 1);
    }
    return text.empty() || text.front() == ' ';
}

bool DateReader::read(std::string_view text, Decorators& into) {
    constexpr std::size_t minute_bytes = 17;
    if (text.size() <= minute_bytes || text[10] != 'T') return false;
    if (!text.starts_with(minute_) || minute_.empty()) {
        const std::string minute(text.substr(0, minute_bytes));
        std::tm parts{};
        if (strptime(minute.c_str(), "%Y-%m-%dT%H:%M:", &parts) == nullptr) return false;
        if (parts.tm_year < 70 || parts.tm_year > 200) return false;
        minute_ = minute;
        minute_began_ = std::chrono::seconds(timegm(&parts));
    }
    text.remove_prefix(minute_bytes);
    const auto seconds = eat_decimal(text, 1s);
    const bool west = eat(text, "-");
    const std::int64_t zone = west || eat(text, "+") ? eat_integer(text).value_or(-1) : text == "Z" ? 0 : -1;
    if (!seconds || *seconds > 61s || zone < 0 || zone > 2400) return false;
    const std::int64_t offset_s = (zone / 100 * 3600 + zone % 100 * 60) * (west ? -1 : 1);
    into.wall_clock = minute_began_ + *seconds - 1s * offset_s;
    // `time` comes before `utctime`, and has the zone.
    if (!into.utc_offset_s) into.utc_offset_s = offset_s;
    return true;
}

}  // namespace gctap::hotspot
