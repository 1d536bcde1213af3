// The parts that plugins' reports have in common.
#pragma once

#include "host.hpp"

namespace gctap {

/// Seconds with three decimals: "1.234s".
inline std::string seconds_text(Ns time) { return fixed(in_seconds(time), 3) + "s"; }

/// Which process, and when: "at 1.234s, pid 4242".
inline std::string when_text(const Event auto& event) {
    const auto pid = event.process().pid();
    return "at " + seconds_text(event.time()) + (pid ? ", pid " + std::to_string(*pid) : "");
}

/// The first line of a text report, without its line end: "numa: start of cycle 7 (young) at 1.234s, pid 4242".
inline std::string heading(std::string_view plugin, const Event auto& event, Moment at) {
    std::string text = std::string(plugin) + ": " + std::string(name_of(at));
    if constexpr (requires { event.cycle(); }) {
        if (const std::optional<std::int64_t> cycle = event.cycle()) text += " of cycle " + std::to_string(*cycle);
        if (!event.kind().empty()) text += " (" + printable(event.kind()) + ")";
    }
    return text + " " + when_text(event);
}

/// A JSON record of an event that belongs to a moment, with `cycle` and `at`.
inline Json moment_record(const Output& out, std::string_view type, const Event auto& event) {
    return out.record(type, event).add("cycle", event.cycle()).add("at", name_of(event.at()));
}

/// "card_cleaning is unavailable: this collector has no cards", safe for a terminal.
inline std::string unavailable_text(const Unavailable& event) {
    return printable(event.name()) + " is unavailable" + (event.reason().empty() ? "" : ": ") +
           printable(event.reason());
}

inline Json unavailable_record(const Output& out, const Unavailable& event) {
    return out.record("unavailable", event).add("name", event.name()).add("reason", event.reason());
}

/// Tells the user what the runtime cannot give, and why, in the user's format.
inline void report_unavailable(const Output& out, std::string_view plugin, const Unavailable& event) {
    if (out.json()) {
        out.write(unavailable_record(out, event));
    } else {
        out.write(std::string(plugin) + ": " + unavailable_text(event) + '\n');
    }
}

}  // namespace gctap
