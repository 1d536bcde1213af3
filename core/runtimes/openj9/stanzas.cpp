#include "runtimes/openj9/stanzas.h"

#include <expat.h>

#include <algorithm>
#include <array>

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
                                  "lost"sv};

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
                                 "rememberedset"sv};

constexpr std::size_t most_depth = 16;
constexpr std::size_t most_stanza_bytes = std::size_t{4} << 20;

bool among(const auto& names, std::string_view name) {
    return std::find(names.begin(), names.end(), name) != names.end();
}

std::string_view name_at(std::string_view text) {
    const auto ends = [](char c) { return c == ' ' || c == '>' || c == '/' || c == '\n' || c == '\t'; };
    return text.substr(0, std::find_if(text.begin(), text.end(), ends) - text.begin());
}

/// Without the text that follows the tag, which is never the log's own.
std::string_view tag_at(std::string_view text) {
    char quote = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (quote == 0 && text[at] == '>') return text.substr(0, at + 1);
        if (quote == 0 ? text[at] == '"' || text[at] == '\'' : text[at] == quote) quote ^= text[at];
    }
    return {};
}

class Stanzas {
public:
    Stanzas(const std::function<void(Element&)>& on_stanza, const std::function<void(std::string_view)>& on_fault)
        : on_stanza_(on_stanza), on_fault_(on_fault) {
        restart();
    }

    /// `text` runs from one '<' to the next.
    void take(std::string_view text) {
        const bool closes = text.starts_with("</");
        const std::string_view name = name_at(text.substr(closes ? 2 : 1));
        const bool is_stanza = among(stanza_names, name);
        if (!is_stanza && !among(inner_names, name)) return;
        if (is_stanza && (!closes || name == "verbosegc")) abandon();
        // The end of a stanza that began before the file did is no fault.
        if (open_.empty() && (closes || !(is_stanza || name == "con" || name == "gc"))) return;

        const std::string_view tag = tag_at(text);
        stanza_bytes_ = (open_.empty() ? 0 : stanza_bytes_) + tag.size();
        if (open_.size() == most_depth || stanza_bytes_ > most_stanza_bytes) return abandon();
        if (tag.empty() || !parse(tag)) {
            on_fault_(text);
            restart();
        } else if (name == "verbosegc" && !open_.empty()) {
            parse("</verbosegc>");
        }
        if (!done_) return;
        on_stanza_(*done_);
        done_.reset();
    }

    void abandon() {
        if (open_.empty()) return;
        on_fault_("<" + open_.front().name + ">, which is never closed");
        open_.clear();
        restart();
    }

private:
    bool parse(std::string_view xml) {
        return XML_Parse(parser_.get(), xml.data(), static_cast<int>(xml.size()), XML_FALSE) == XML_STATUS_OK;
    }

    /// Expat stops for good at a fault, so a new document is opened as far as the old one was.
    void restart() {
        XML_ParserReset(parser_.get(), "UTF-8");
        parse("<log>");
        for (const Element& element : open_) parse("<" + element.name + ">");
        XML_SetUserData(parser_.get(), this);
        XML_SetElementHandler(parser_.get(), open, close);
    }

    static void open(void* self, const char* name, const char** attributes) {
        Element& element = static_cast<Stanzas*>(self)->open_.emplace_back(Element{name});
        for (; *attributes != nullptr; attributes += 2) element.attributes.emplace_back(attributes[0], attributes[1]);
    }

    static void close(void* data, const char* /*name*/) {
        auto& self = *static_cast<Stanzas*>(data);
        Element element = std::move(self.open_.back());
        self.open_.pop_back();
        if (self.open_.empty()) {
            self.done_ = std::move(element);
        } else {
            self.open_.back().children.push_back(std::move(element));
        }
    }

    const std::function<void(Element&)>& on_stanza_;
    const std::function<void(std::string_view)>& on_fault_;
    std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_{XML_ParserCreate(nullptr), XML_ParserFree};
    std::vector<Element> open_;
    std::optional<Element> done_;
    std::size_t stanza_bytes_ = 0;
};

}  // namespace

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

void read_stanzas(Bytes& bytes, const std::function<void(Element&)>& on_stanza,
                  const std::function<void(std::string_view)>& on_fault) {
    Stanzas stanzas(on_stanza, on_fault);
    for (std::string_view text; !(text = bytes.peek_until('<', 1)).empty(); bytes.skip(text.size())) {
        if (text.starts_with('<')) stanzas.take(text);
    }
    stanzas.abandon();
}

}  // namespace gctap::openj9
