// Keeps the evidence of the whole run, of the current interval, and of the worst half-minute. Idle time would otherwise
// dilute a bad stretch until it passed.
#pragma once

#include <deque>
#include <gctap/utilisation.hpp>

#include "evidence.hpp"

namespace diagnosis {

inline constexpr Ns worst_window = std::chrono::seconds(30);

/// Evidence is kept in whole slices, so its stretch can begin a little before the window and end a little after.
struct WorstStretch {
    MinimumUtilisation::Worst window;
    Evidence evidence;
    Ns to{};
};

class Stretches {
public:
    explicit Stretches(Ns begin) : whole_(begin), interval_(begin) { current_.from = begin; }

    /// Where the evidence of an event of this time goes.
    Evidence& at(Ns time) {
        if (time / slice > current_.from / slice) {
            close((current_.from / slice + 1) * slice);
            current_.from = time / slice * slice;
        }
        return current_;
    }

    void add_stop(Interval stop) {
        whole_.stops.add(stop);
        interval_.stops.add(stop);
    }

    /// Brings whole() and worst() up to `now`.
    void close(Ns now) {
        const Evidence ended = std::exchange(current_, Evidence{.from = now});
        if (recent_.empty() || recent_.back().from / slice < ended.from / slice)
            recent_.push_back({.from = ended.from});
        recent_.back().add(ended);
        for (Span* span : {&whole_, &interval_}) {
            span->evidence.add(ended);
            for (const auto& window : span->stops.worst(now)) {
                if (window.stopped > (span->worst ? span->worst->window.stopped : Ns{}))
                    span->worst = stretch_of(window);
            }
        }
        while (recent_.size() > worst_window / slice + 1) recent_.pop_front();
    }

    const Evidence& whole() const { return whole_.evidence; }
    const std::optional<WorstStretch>& worst() const { return whole_.worst; }

    /// The evidence since the last call, and its worst stretch.
    std::pair<Evidence, std::optional<WorstStretch>> end_interval(Ns now) {
        close(now);
        Span ended = std::exchange(interval_, Span(now));
        return {std::move(ended.evidence), std::move(ended.worst)};
    }

private:
    static constexpr Ns slice = std::chrono::seconds(5);

    struct Span {
        explicit Span(Ns begin) : stops({worst_window}, begin) { evidence.from = begin; }

        MinimumUtilisation stops;
        Evidence evidence;
        std::optional<WorstStretch> worst;
    };

    WorstStretch stretch_of(const MinimumUtilisation::Worst& window) const {
        Evidence evidence;
        const Ns end = window.from + window.window;
        evidence.cover({window.from, end});
        for (const Evidence& each : recent_) {
            // A stop is booked where it ends, so a later slice can hold one that began in the window.
            const Ns begins = each.active ? std::min(each.from, each.active->from) : each.from;
            if ((each.from / slice + 1) * slice > window.from && begins <= end) evidence.add(each);
        }
        const Interval stretch = evidence.active.value_or(Interval{});
        evidence.from = stretch.from;
        return {window, std::move(evidence), stretch.to};
    }

    Span whole_;
    Span interval_;
    Evidence current_;
    std::deque<Evidence> recent_;
};

}  // namespace diagnosis
