#include "phrases.hpp"

namespace diagnosis {

using namespace std::chrono_literals;

std::string time_text(Ns time) {
    if (time >= 2h) return fixed(in_seconds(time) / 3600, 1) + " h";
    if (time >= 10min) return fixed(in_seconds(time) / 60, 1) + " min";
    return time < 10s ? fixed(in_ms(time), time < 10ms ? 1 : 0) + " ms" : fixed(in_seconds(time), 1) + " s";
}

std::string percent_text(double part) { return fixed(100 * part, part < 0.1 ? 1 : 0) + "%"; }

void append(std::string& text, std::string_view sentence) {
    text.append(text.empty() || sentence.empty() ? "" : " ").append(sentence);
}

std::string paragraph(std::string lead, std::string_view raw) {
    const std::string safe = printable(raw);
    const std::size_t room = 116 - lead.size();
    std::string lines;
    for (std::string_view rest = safe; !rest.empty(); lead.assign(lead.size(), ' ')) {
        std::size_t end = rest.size() <= room ? rest.size() : rest.rfind(' ', room);
        if (end == std::string_view::npos) end = std::min(rest.find(' '), rest.size());
        lines.append(lead).append(rest.substr(0, end)) += '\n';
        rest.remove_prefix(std::min(end + 1, rest.size()));
    }
    return lines;
}

std::string growing_line_text(const LiveSites& sites) {
    return fmt::format("This {}'s objects grew most, by about {}{}.", sites.growing()->noun(),
                       bytes_text(sites.growing()->amount),
                       sites.growing_for() ? " in " + time_text(*sites.growing_for()) : "");
}

std::string allocating_line_text(const Code& code, const CodeShares& all) {
    return fmt::format("This {} allocates most, {} of all.", code.noun(),
                       percent_text(fraction(code.amount, all.total())));
}

std::string holder_text(const TopHolder& holder) {
    std::string what = "of type " + holder.object_class;
    if (holder.elements && !holder.element_class.empty())
        what += fmt::format(", with {} {} objects", *holder.elements, holder.element_class);
    if (!holder.name.empty()) what = fmt::format("{}, {},", holder.name, what);
    if (holder.reachable_bytes == 0) {
        return fmt::format("By the paths to sampled objects, {}{} holds about {}.",
                           holder.name.empty() ? "an object " : "", what, bytes_text(holder.retained_bytes));
    }
    return fmt::format("In a dump of the heap, {} retains {}, {} of it.", what, bytes_text(holder.retained_bytes),
                       percent_text(fraction(holder.retained_bytes, holder.reachable_bytes)));
}

const char* ask_for_native_text(bool can_sample_malloc) {
    return can_sample_malloc
               ? "To name the line, run or attach with `-t doctor,sites -s sites.native=true`, which samples malloc."
               : "";
}

std::string longest_waiter_text(const Shares& threads) {
    const auto most = threads.top_pools(1);
    return most.empty() ? "" : fmt::format("\"{}\" waited most: {}.", most[0].name, time_text(Ns(most[0].amount)));
}

}  // namespace diagnosis
