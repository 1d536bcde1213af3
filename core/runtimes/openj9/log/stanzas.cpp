#include "runtimes/openj9/log/stanzas.h"

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>

#include "system/scan.h"

namespace gctap::openj9 {
namespace {

using namespace std::string_view_literals;

/// These stand only at the top, so one of them ends whatever was left open.
constexpr std::array stanza_names{"verbosegc"sv,
                                  "initialized"sv,
                                  "af"sv,
                                  "sys"sv,
                                  "exclusive-start"sv,
                                  "exclusive-end"sv,
                                  "af-start"sv,
                                  "sys-start"sv,
                                  "allocation-taxation"sv,
                                  "concurrent-kickoff"sv,
                                  "concurrent-collection-start"sv,
                                  "concurrent-global-final"sv,
                                  "cycle-start"sv,
                                  "cycle-continue"sv,
                                  "cycle-end"sv,
                                  "gc-start"sv,
                                  "gc-end"sv,
                                  "gc-op"sv,
                                  "allocation-stats"sv,
                                  "allocation-unsatisfied"sv,
                                  "out-of-memory"sv,
                                  "unavailable"sv,
                                  "lost"sv,
                                  "concurrent-end"sv,
                                  "percolate-collect"sv,
                                  "trigger-start"sv};

/// No other element tells anything that events carry. Their tags are not parsed, as they may be the program's output.
constexpr std::array inner_names{"mem"sv,
                                 "mem-info"sv,
                                 "remembered-set"sv,
                                 "response-info"sv,
                                 "allocated-bytes"sv,
                                 "card-cleaning"sv,
                                 "kickoff"sv,
                                 "concurrent-trace-info"sv,
                                 "scavenger-info"sv,
                                 "memory-copied"sv,
                                 "memory-traced"sv,
                                 "memory-cardclean"sv,
                                 "pending-finalizers"sv,
                                 "timesms"sv,
                                 "phase"sv,
                                 "promotion"sv,
                                 "cpu"sv,
                                 "syncgc-info"sv,
                                 "attribute"sv,
                                 "vmarg"sv,
                                 "warning"sv,
                                 "con"sv,
                                 "gc"sv,
                                 "time"sv,
                                 "stats"sv,
                                 "nursery"sv,
                                 "tenured"sv,
                                 "heap"sv,
                                 "soa"sv,
                                 "loa"sv,
                                 "tlh"sv,
                                 "nontlh"sv,
                                 "rememberedset"sv,
                                 "largest-consumer"sv,
                                 "numa"sv,
                                 "free-mem"sv,
                                 "free-mem-delta"sv,
                                 "references"sv};

constexpr std::size_t most_depth = 16;
constexpr std::size_t most_stanza_bytes = std::size_t{4} << 20;

bool among(const auto& names, std::string_view name) {
    return std::find(names.begin(), names.end(), name) != names.end();
}

std::string_view name_at(std::string_view text) {
    const auto ends = [](char c) { return c == ' ' || c == '>' || c == '/' || c == '\n' || c == '\r' || c == '\t'; };
    return text.substr(0, std::find_if(text.begin(), text.end(), ends) - text.begin());
}

/// From just after the '&'.
bool eat_reference(std::string_view& text, std::string& out) {
    constexpr std::pair<std::string_view, char> named[] = {
        {"amp;", '&'}, {"lt;", '<'}, {"gt;", '>'}, {"quot;", '"'}, {"apos;", '\''}};
    for (const auto& [name, letter] : named) {
        if (!eat(text, name)) continue;
        out += letter;
        return true;
    }
    if (!eat(text, "#")) return false;
    const int base = eat(text, "x") ? 16 : 10;
    const std::int64_t code = eat_integer(text, base).value_or(0);
    if (code <= 0 || code > 0x10ffff) return false;
    out += boost::locale::conv::utf_to_utf<char>(std::u32string(1, static_cast<char32_t>(code)));
    return eat(text, ";");
}

/// Takes name="value" off the front.
bool eat_attribute(std::string_view& text, Element& element) {
    const std::string_view key = trimmed(eat_until(text, '='));
    text = trimmed(text);
    const std::size_t end = text.starts_with('"') || text.starts_with('\'') ? text.find(text[0], 1) : text.npos;
    if (end == text.npos || name_at(key) != key) return false;
    std::string_view rest = text.substr(1, end - 1);
    text.remove_prefix(end + 1);
    std::string& value = element.attributes.emplace_back(key, "").second;
    while (contains(rest, "&")) {
        value += eat_until(rest, '&');
        if (!eat_reference(rest, value)) return false;
    }
    value += rest;
    return true;
}

enum class Tag { malformed, opens, is_whole };

/// `text` follows the tag's name. What follows the tag is never the log's own.
Tag read_attributes(std::string_view text, Element& element) {
    do {
        text = trimmed(text);
        if (text.starts_with("/>")) return Tag::is_whole;
        if (text.starts_with('>')) return Tag::opens;
    } while (eat_attribute(text, element));
    return Tag::malformed;
}

}  // namespace

void Stanzas::read(std::string_view text) {
    for (std::size_t at = text.find('<'); at != std::string_view::npos;) {
        const std::size_t next = text.find('<', at + 1);
        take(text.substr(at, next - at));
        at = next;
    }
}

// `text` runs from one '<' to the next.
void Stanzas::take(std::string_view text) {
    const bool closes = text.starts_with("</");
    const std::string_view name = name_at(text.substr(closes ? 2 : 1));
    const bool is_stanza = among(stanza_names, name);
    if (!is_stanza && !among(inner_names, name)) return;
    const bool is_concurrent_work = name == "gc-op" && open_.size() == 1 && open_[0].name == "concurrent-end";
    if (is_stanza && !is_concurrent_work && (!closes || name == "verbosegc")) abandon();
    // The end of a stanza that began before the file did is no fault.
    if (open_.empty() && (closes || !(is_stanza || name == "con" || name == "gc" || name == "warning"))) return;

    stanza_bytes_ = (open_.empty() ? 0 : stanza_bytes_) + text.size();
    if (open_.size() == most_depth || stanza_bytes_ > most_stanza_bytes) return abandon();
    if (closes) return open_.back().name == name && contains(text, ">") ? close() : on_fault_(text);
    Element element{std::string(name)};
    const Tag tag = read_attributes(text.substr(1 + name.size()), element);
    if (tag == Tag::malformed) return on_fault_(text);
    open_.push_back(std::move(element));
    if (tag == Tag::is_whole || name == "verbosegc") close();
}

void Stanzas::close() {
    Element element = std::move(open_.back());
    open_.pop_back();
    open_.empty() ? on_stanza_(element) : open_.back().children.push_back(std::move(element));
}

void Stanzas::abandon() {
    if (open_.empty()) return;
    on_fault_("<" + open_.front().name + ">, which is never closed");
    open_.clear();
}

const std::string& Element::text(std::string_view key) const {
    static const std::string none;
    for (const auto& [each, value] : attributes) {
        if (each == key) return value;
    }
    return none;
}

std::optional<std::int64_t> Element::count(std::string_view key) const {
    constexpr std::int64_t largest = std::int64_t{1} << 56;
    std::string_view digits = text(key);
    const int base = eat(digits, "0x") ? 16 : 10;
    const auto value = eat_integer(digits, base);
    return digits.empty() && value >= 0 && value <= largest ? value : std::nullopt;
}

std::optional<Ns> Element::milliseconds(std::string_view key) const {
    constexpr double longest_ms = 1e11;
    const std::string& digits = text(key);
    double value = -1;
    const char* end = digits.data() + digits.size();
    if (std::from_chars(digits.data(), end, value).ptr != end || !(value >= 0 && value < longest_ms))
        return std::nullopt;
    return std::chrono::round<Ns>(std::chrono::duration<double, std::milli>(value));
}

const Element& Element::child(std::string_view wanted) const {
    static const Element none;
    const auto found = std::find_if(children.begin(), children.end(), [&](auto& each) { return each.name == wanted; });
    return found != children.end() ? *found : none;
}

bool has_stanza(std::string_view line) {
    line = after(line, "<");
    for (; !line.empty(); line = after(line, "<")) {
        const std::string_view name = name_at(line);
        if (name == "verbosegc") return true;
        if ((among(stanza_names, name) || name == "con") && contains(line, " timestamp=")) return true;
    }
    return false;
}

}  // namespace gctap::openj9
