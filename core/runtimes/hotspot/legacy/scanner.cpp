#include "runtimes/hotspot/legacy/scanner.h"

#include <algorithm>
#include <utility>

#include "runtimes/hotspot/legacy/figures.h"
#include "system/scan.h"

namespace gctap::hotspot::legacy {
namespace {

using Type = PauseRecord::Type;

constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t most_depth = 8;
constexpr std::size_t most_phases = 64;
constexpr std::size_t most_cause_bytes = 64;
constexpr std::size_t most_kept_line_bytes = 200;

/// Where the first "[" or "]" is. The text up to the other is searched twice, so the search goes block by block.
std::size_t find_bracket(std::string_view text) {
    constexpr std::size_t block_bytes = 256;
    for (std::size_t from = 0; from < text.size(); from += block_bytes) {
        const std::string_view block = text.substr(from, block_bytes);
        const std::size_t opens = block.find('[');
        const std::size_t closes = block.substr(0, opens).find(']');
        if (opens != npos || closes != npos) return from + std::min(opens, closes);
    }
    return npos;
}

/// Takes the text up to the next bracket, and that bracket too if it is a "]".
std::string_view eat_content(std::string_view& text) {
    const std::string_view content = text.substr(0, find_bracket(text));
    text.remove_prefix(content.size());
    eat(text, "]");
    return content;
}

/// Reads " (System.gc())". G1's remarks, which can stand in the same place, are in lower case.
std::string_view cause_of(std::string_view text) {
    if (!eat(text, " (") || text.empty() || text[0] < 'A' || text[0] > 'Z') return {};
    if (text.starts_with("System)") || text.starts_with("System.gc())")) return "System.gc()";
    const std::size_t end = text.substr(0, most_cause_bytes).find(')');
    return end == npos ? std::string_view() : text.substr(0, end);
}

}  // namespace

bool Scanner::skips(std::string_view line) const {
    if (line.size() < 8) return false;
    if (state_ == State::in_pause) return line.starts_with("- age ") && line.ends_with(" total");
    if (wants_phases_ || !line.starts_with("   ") || line.back() != ']') return false;
    // The lines that matter end in ")]" or "secs]".
    const char last = line[line.size() - 2];
    return (last >= '0' && last <= '9') || line.ends_with(" ms]");
}

bool Scanner::read(std::string_view line) {
    line_ = line;
    line_has_label_ = false;
    const bool began_in_pause = state_ == State::in_pause;
    std::string_view text = line;
    for (std::size_t at = 0; (at = find_bracket(text)) != npos;) {
        const std::string_view before = text.substr(0, at);
        const bool opens = text[at] == '[';
        text.remove_prefix(at + 1);
        if (opens) {
            read_inner_text(before);
            text = open_bracket(before, text);
        } else {
            close_bracket(before);
        }
    }
    if (read_stop_line(text)) return true;
    read_inner_text(text);
    if (state_ == State::in_pause && first_line_.empty()) first_line_ = line.substr(0, most_kept_line_bytes);
    return line_has_label_ || began_in_pause;
}

void Scanner::flush() {
    if (state_ == State::after_pause) finish();
}

void Scanner::finish() {
    const State state = std::exchange(state_, State::between_pauses);
    open_.clear();
    if (state == State::after_pause) listener_.pause(record_);
    if (state == State::in_pause) listener_.unparsed(first_line_.empty() ? line_ : first_line_);
}

std::string_view Scanner::open_bracket(std::string_view before, std::string_view text) {
    const Label& label = label_of(text);
    line_has_label_ = line_has_label_ || !label.text.empty();
    switch (label.bracket) {
        case Bracket::pause: return open_pause(label, before, text);
        case Bracket::concurrent: return read_concurrent(before, text.substr(label.text.size()));
        case Bracket::preclean: return open_preclean(text);
        case Bracket::young:
        case Bracket::old:
        case Bracket::phase: break;
        default: read_detail(label, eat_content(text).substr(label.text.size())); return text;
    }
    if (open_.size() < most_depth) open_.push_back(&label);
    if (state_ != State::in_pause || label.bracket == Bracket::phase) return text;
    record_.has_details = true;
    if (label.bracket == Bracket::young) {
        record_.suggested_collector = label.collector;
        if (!record_.stamp.time.timed()) record_.stamp = stamp_ending(before, dates_);
    } else {
        // A young collection that cannot promote its survivors goes on as a full one, in the same bracket.
        record_.type = Type::full;
        record_.collector = label.collector;
    }
    return text;
}

// With CMSScavengeBeforeRemark. Without details or causes, only a stamp stands between the two brackets.
bool Scanner::may_hold_a_young_pause(std::string_view before) const {
    if (state_ != State::in_pause || open_.size() != 1 || held_young_pause_ || open_[0]->text != "GC") return false;
    if (record_.type == Type::remark || record_.cause == "CMS Final Remark") return true;
    return first_line_.empty() && !record_.has_details && record_.cause.empty() && !contains(before, "K");
}

std::string_view Scanner::open_pause(const Label& label, std::string_view before, std::string_view text) {
    // The program's own "[GC thread]" is no pause.
    if (const std::size_t end = label.text == "GC" && !text.starts_with("GC (") ? find_bracket(text) : npos;
        end != npos && text[end] == ']' && !contains(text.substr(0, end), " secs") &&
        !contains(text.substr(0, end), "->")) {
        return text.substr(end + 1);
    }
    text.remove_prefix(label.text.size());
    if (label.text == "GC" && may_hold_a_young_pause(before)) {
        held_young_pause_ = true;
        record_.type = Type::remark;
        record_.collector = Collector::cms;
        open_.push_back(&label);
        return text;
    }
    finish();
    state_ = State::in_pause;
    seen_record_ = true;
    held_young_pause_ = false;
    first_line_.clear();
    open_.push_back(&label);

    // The cause keeps its buffer, to spare each pause an allocation.
    std::string cause = std::move(record_.cause);
    cause = cause_of(text);
    record_ = {.stamp = stamp_ending(before, dates_), .type = label.type, .cause = std::move(cause)};
    record_.collector = record_.cause == "Ergonomics" ? Collector::parallel : label.collector;
    return text;
}

std::string_view Scanner::read_concurrent(std::string_view before, std::string_view text) {
    const std::string_view content = eat_content(text);
    if (contains(content, "/") && eat(text, " [Times:")) eat_content(text);
    if (content.starts_with("reset:") || content.starts_with("mark-abort")) {
        // A cycle that ends while a pause is being logged did its last work before that pause.
        const Stamp stamp = state_ == State::in_pause ? record_.stamp : stamp_ending(before, dates_);
        flush();
        listener_.concurrent_cycle_ended(stamp);
    }
    return text;
}

// It stays open unless its length follows its name at once.
std::string_view Scanner::open_preclean(std::string_view text) {
    const std::size_t end = find_bracket(text);
    std::string_view name = text.substr(0, end);
    preclean_is_open_ = end == npos || text[end] != ']' || !take_seconds(name) || !name.ends_with("References");
    return preclean_is_open_ ? text : text.substr(end + 1);
}

// A pause of CMS, and each generation in it, gives its sizes before its length.
bool Scanner::closes_preclean(std::string_view text) {
    if (!preclean_is_open_) return false;
    if (state_ != State::in_pause) return true;
    return open_.back()->bracket != Bracket::phase && !innermost_sizes().after && !level_ending(text).after;
}

void Scanner::close_bracket(std::string_view text) {
    const auto duration = take_seconds(text);
    read_inner_text(text);
    if (!duration) return;
    if (closes_preclean(text)) {
        preclean_is_open_ = false;
        return;
    }
    if (open_.empty()) {
        // A fragment of a log can begin inside a pause.
        if (seen_record_) listener_.unparsed(line_);
        return;
    }
    const Label& label = *open_.back();
    open_.pop_back();
    if (state_ != State::in_pause) return;
    if (open_.empty()) return close_pause(text, *duration);
    const auto is_phase = [](const Label* each) { return each->bracket == Bracket::phase; };
    if (is_phase(&label) && wants_phases_ && record_.phases.size() < most_phases &&
        std::none_of(open_.begin(), open_.end(), is_phase)) {
        record_.phases.push_back(
            PausePhase().name(label.text.data()).role(label.role).duration(*duration).inspection(label.inspection));
    }
}

void Scanner::close_pause(std::string_view text, Ns duration) {
    state_ = State::after_pause;
    record_.duration = duration;
    if (record_.collector == Collector::g1 || record_.type == Type::full) return;
    const Occupancy level = level_ending(text);
    if (!level.after) return;
    record_.heap = {held_young_pause_ ? record_.heap.before : level.before, level.after, level.committed};
    record_.collector = Collector::cms;
    if (record_.type != Type::young) return;
    record_.type = record_.cause == "CMS Initial Mark"   ? Type::initial_mark
                   : record_.cause == "CMS Final Remark" ? Type::remark
                                                         : Type::cms_mark;
}

Occupancy& Scanner::innermost_sizes() {
    const Bracket bracket = open_.back()->bracket;
    return bracket == Bracket::young ? record_.young : bracket == Bracket::old ? record_.old : record_.heap;
}

// Text that stands directly inside the innermost open bracket.
void Scanner::read_inner_text(std::string_view text) {
    if (state_ != State::in_pause || text.size() < 2 || open_.back()->bracket == Bracket::phase) return;
    read_remarks(text);
    Occupancy& sizes = innermost_sizes();
    if (!sizes.after) sizes = first_change(text);
}

void Scanner::read_remarks(std::string_view text) {
    // Parallel, and G1 without details, mark a failed promotion with two dashes. Tables have longer rules.
    if (const std::size_t dashes = open_.size() == 1 && !record_.heap.after ? text.find("--") : npos;
        dashes != npos && !text.substr(dashes).starts_with("---")) {
        const bool follows_head = dashes == 0 || text.substr(0, dashes).ends_with(')') || text[dashes - 1] == ' ';
        record_.evacuation_failed = record_.evacuation_failed || (follows_head && text.size() < 100);
    }
    for (std::size_t at = text.find('('); at != npos; at = text.find('(', at + 1)) {
        const std::string_view remark = text.substr(at + 1);
        if (remark.empty() || remark[0] < 'a') continue;
        if (remark.starts_with("mixed)") || remark.starts_with("partial)")) record_.type = Type::mixed;
        if (remark.starts_with("initial-mark)")) record_.starts_marking = true;
        if (remark.starts_with("to-space ") || remark.starts_with("promotion failed)")) {
            record_.evacuation_failed = true;
        }
        if (remark.starts_with("max ")) {
            constexpr std::size_t reach = 32;
            const auto threshold = integer_after(text.substr(at - std::min(at, reach), reach), "new threshold ");
            if (threshold >= 0) record_.tenuring_threshold = threshold;
        }
    }
}

void Scanner::read_detail(const Label& label, std::string_view text) {
    if (label.bracket == Bracket::shenandoah_pause && text.ends_with(" ms")) return listener_.shenandoah_pause(line_);
    if (state_ == State::between_pauses) return;
    const bool inside = state_ == State::in_pause;
    switch (label.bracket) {
        case Bracket::young_sizes:
        case Bracket::old_sizes:
            if (!inside) return;
            (label.bracket == Bracket::young_sizes ? record_.young : record_.old) = first_change(text);
            record_.collector = label.collector;
            record_.has_details = true;
            return;
        case Bracket::cms_pause:
            if (!inside) return;
            record_.type = label.type;
            record_.collector = label.collector;
            record_.has_details = true;
            return;
        case Bracket::metaspace:
        case Bracket::permanent_generation:
            record_.metadata = label.bracket == Bracket::metaspace ? PauseRecord::Metadata::metaspace
                                                                   : PauseRecord::Metadata::permanent_generation;
            record_.metadata_bytes = first_change(text).after;
            return;
        case Bracket::g1_sizes: return inside ? void() : read_g1_sizes(text);
        case Bracket::g1_phase: return inside ? void() : read_g1_phase(label, text);
        case Bracket::cpu_times:
            if (inside) return;
            record_.times = cpu_times(text);
            record_.has_details = true;
            return finish();
        default: return;
    }
}

// " 7168.0K(7168.0K)->0.0B(4096.0K) Survivors: 0.0B->1024.0K Heap: 7168.0K(32.0M)->6664.5K(32.0M)"
void Scanner::read_g1_sizes(std::string_view text) {
    const std::size_t survivors = text.find("Survivors:");
    const std::size_t heap = text.find("Heap:", survivors);
    if (heap == npos) {
        if (survivors == npos && record_.collector == Collector::g1 && !record_.heap.after && !contains(text, " ")) {
            record_.heap = first_change(text);
        }
        return;
    }
    record_.collector = Collector::g1;
    record_.has_details = true;
    record_.eden = first_change(text.substr(0, survivors));
    record_.survivors = first_change(text.substr(survivors, heap - survivors));
    if (const Occupancy sizes = first_change(text.substr(heap)); sizes.after) record_.heap = sizes;
}

void Scanner::read_g1_phase(const Label& label, std::string_view text) {
    const auto times = wants_phases_ && record_.phases.size() < most_phases ? worker_times(text) : std::nullopt;
    if (!times) return;
    // PrintReferenceGC has already given this phase's parts.
    const auto of_references = [](const PausePhase& each) { return each.role() == PhaseRole::references; };
    if (label.text == "Ref Proc" && std::any_of(record_.phases.begin(), record_.phases.end(), of_references)) return;
    record_.phases.push_back(PausePhase().name(label.text.data()).role(label.role).duration(times->mean));
    if (label.text == "Scan RS") record_.card_scan = times->sum;
}

bool Scanner::read_stop_line(std::string_view line) {
    if (line.size() < 20) return false;
    std::size_t at = line.find("Total time for which");
    if (at == npos && line.ends_with(" seconds")) at = line.find("Application time: ");
    if (at == npos) return false;
    finish();
    listener_.stop_line(stamp_ending(line.substr(0, at), dates_), line.substr(at));
    return true;
}

}  // namespace gctap::hotspot::legacy
