// Where the time of a stop went.
#pragma once

#include <algorithm>
#include <cmath>
#include <gctap/json.hpp>
#include <gctap/utilisation.hpp>

namespace analysis {

using namespace gctap;

inline double ratio(Ns part, Ns whole) { return whole > Ns{} ? in_ms(part) / in_ms(whole) : 0; }

inline Ns scaled(Ns time, double factor) {
    const double product = static_cast<double>(time.count()) * factor;
    return std::isnan(product) ? Ns{} : Ns(static_cast<std::int64_t>(std::clamp(product, -0x1p62, 0x1p62)));
}

/// They add up to the stopped time.
struct StopParts {
    Ns reaching{};    // waiting for the last thread to stop
    Ns pauses{};      // the collector's work
    Ns operations{};  // the work of stops that are not for GC
    Ns resuming{};    // setting the threads going again, where the runtime reports it
    Ns other{};       // the runtime's own time around the work

    Ns total() const { return reaching + pauses + operations + resuming + other; }

    void add(const StopParts& more) {
        *this = {reaching + more.reaching, pauses + more.pauses, operations + more.operations, resuming + more.resuming,
                 other + more.other};
    }

    Json json() const {
        Json json = Json().add("reaching_ms", reaching).add("pauses_ms", pauses).add("other_stops_ms", operations);
        return json.add("resuming_ms", resuming).add("other_ms", other);
    }
};

/// Takes as much of `part` as is `left`.
inline Ns take_from(Ns& left, std::optional<Ns> part) {
    const Ns taken = std::clamp(part.value_or(Ns{}), Ns{}, std::max(left, Ns{}));
    left -= taken;
    return taken;
}

/// `stopped` is the time to split, which is less than the stop's length where stops overlap.
inline StopParts parts_of(const PauseEnd& pause, Ns stopped) {
    StopParts parts;
    parts.pauses = take_from(stopped, pause.duration());
    parts.reaching = take_from(stopped, pause.time_to_stop());
    parts.resuming = take_from(stopped, pause.time_to_resume());
    parts.other = stopped;
    return parts;
}

inline StopParts parts_of(const Stop& stop, Ns stopped) {
    StopParts parts;
    parts.reaching = take_from(stopped, stop.time_to_stop());
    parts.resuming = take_from(stopped, stop.time_to_resume());
    parts.operations = stopped;
    return parts;
}

/// The time that stops cover, with any that overlap counted once, in bounded memory.
class StoppedTime {
public:
    /// Returns the time that this stop adds.
    Ns add(Interval stop) {
        const Ns added = covered_.add(stop);
        if (covered_.stretches().size() > remembered) covered_.forget(covered_.stretches().front().to);
        return added;
    }

private:
    /// Enough for a long pause of one heap to span thousands of another's.
    static constexpr std::size_t remembered = 4096;
    Coverage covered_;
};

/// A phase goes by its role, so that phases of one kind add up, or by the runtime's name for it if it has none.
inline std::string phase_name(const PausePhase& phase) {
    return std::string(phase.role() == PhaseRole::unknown ? phase.name() : name_of(phase.role()));
}

}  // namespace analysis
