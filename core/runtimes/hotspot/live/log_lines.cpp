#include "runtimes/hotspot/live/log_lines.h"

#include <algorithm>

namespace gctap::hotspot {

void LogLines::add(std::string_view lines) {
    constexpr std::size_t most_waiting_bytes = 32 << 20;
    const std::size_t whole = text_.size() < most_waiting_bytes ? lines.rfind('\n') + 1 : 0;
    text_ += lines.substr(0, whole);
    lost_ += whole < lines.size() ? 1 : 0;
}

// While the JVM changes the level of an output, that output is in its list twice, and gets each line twice.
bool LogLines::is_repeat(Ns time, std::string_view message) {
    const std::pair line(time, std::hash<std::string_view>()(message));
    if (std::ranges::find(recent_, line) != recent_.end()) return true;
    recent_[lines_read_++ % recent_.size()] = line;
    return false;
}

// "[1234567ns][4242] message", where the JVM pads each decorator to the widest that it has written.
void LogLines::visit_until(Ns time, const std::function<void(const LogLine&)>& visitor) {
    std::string_view unread = text_;
    for (std::string_view rest = unread; !rest.empty(); unread = rest) {
        std::string_view line = eat_until(rest, '\n');
        const auto written = eat(line, "[") ? eat_decimal(line, Ns(1)) : std::nullopt;
        if (written >= time) break;
        eat_until(line, ']');
        std::string_view decorator = eat(line, "[") ? eat_until(line, ']') : std::string_view();
        line = trimmed(line);
        if (!written || is_repeat(*written, line)) continue;
        if (line.ends_with(" messages dropped due to async logging")) {
            lost_ += std::clamp<std::int64_t>(eat_integer(line).value_or(1), 1, 1 << 30);
        } else {
            visitor({*written, eat_integer(decorator), line});
        }
    }
    text_.erase(0, text_.size() - unread.size());
    if (text_.empty() && text_.capacity() > 1 << 20) text_.shrink_to_fit();
}

}  // namespace gctap::hotspot
