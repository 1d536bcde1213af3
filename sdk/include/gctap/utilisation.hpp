// How much of the time a program was stopped, and its minimum mutator utilisation (Cheng and Blelloch, 2001).
#pragma once

#include <algorithm>
#include <deque>
#include <set>
#include <vector>

#include "events.hpp"

namespace gctap {

/// The union of intervals that may overlap, and may come in any order. Memory is the caller's to bound, by forget().
class Coverage {
public:
    /// Disjoint from its neighbours, and in order.
    struct Stretch : Interval {
        Ns before{};  // the time covered by all earlier stretches, forgotten ones included
    };

    /// Returns the time newly covered. What lies before a forgotten stretch's end is ignored.
    Ns add(Interval interval) {
        interval.from = std::max(interval.from, forgotten_to_);
        if (interval.length() <= Ns{}) return {};
        const auto first = first_ending_from(interval.from);
        auto last = first;
        Ns covered{};
        for (; last != stretches_.cend() && last->from <= interval.to; ++last) {
            interval = {std::min(interval.from, last->from), std::max(interval.to, last->to)};
            covered += last->length();
        }
        const Ns added = interval.length() - covered;
        const Stretch merged{interval, first == stretches_.cend() ? total_ : first->before};
        auto later = stretches_.insert(stretches_.erase(first, last), merged);
        while (++later != stretches_.end()) later->before += added;
        total_ += added;
        return added;
    }

    Ns total() const { return total_; }

    /// The time covered inside `window`, which must not begin before what is forgotten.
    Ns within(Interval window) const { return until(window.to) - until(window.from); }

    const std::deque<Stretch>& stretches() const { return stretches_; }

    /// Drops the stretches that end at `time` or before. They still count in total().
    void forget(Ns time) {
        for (; !stretches_.empty() && stretches_.front().to <= time; stretches_.pop_front()) {
            forgotten_to_ = stretches_.front().to;
        }
    }

private:
    std::deque<Stretch>::const_iterator first_ending_from(Ns time) const {
        if (stretches_.empty() || stretches_.back().to < time) return stretches_.end();
        return std::partition_point(stretches_.begin(), stretches_.end(),
                                    [&](const Stretch& stretch) { return stretch.to < time; });
    }

    Ns until(Ns time) const {
        const auto stretch = first_ending_from(time);
        return stretch == stretches_.end() ? total_ : stretch->before + std::max(time - stretch->from, Ns{});
    }

    std::deque<Stretch> stretches_;
    Ns total_{};
    Ns forgotten_to_ = Ns::min();
};

/// For each length of window, the one in which the program was stopped longest. It is exact, and keeps only the
/// stops of the last two longest windows plus `lateness`.
class MinimumUtilisation {
public:
    /// Stops may overlap and begin in any order. Each must end no more than this before the latest end so far.
    static constexpr Ns lateness = std::chrono::seconds(1);

    struct Worst {
        Ns window{};
        Ns from{};  // when it began
        Ns stopped{};
        double percent() const {
            return 100 * static_cast<double>((window - stopped).count()) / static_cast<double>(window.count());
        }
    };

    /// `windows` are positive. Nothing before `begin` was observed, so no window reaches back past it.
    explicit MinimumUtilisation(const std::vector<Ns>& windows, Ns begin = {}) : begin_(begin), end_(begin) {
        for (const Ns window : std::set(windows.begin(), windows.end())) worst_.push_back({window, begin, {}});
    }

    void add(Interval stop) {
        stop.from = std::max(stop.from, begin_);
        if (stop.length() <= Ns{} || worst_.empty()) return;
        end_ = std::max(end_, stop.to);
        stops_.add(stop);
        // A window loses no stopped time by sliding to the end of the stop that its own end is in or follows.
        const auto& stretches = stops_.stretches();
        for (auto stretch = stretches.rbegin(); stretch != stretches.rend() && stretch->to >= stop.to; ++stretch) {
            for (Worst& worst : worst_) {
                const Ns from = std::max(stretch->to - begin_, worst.window) - worst.window + begin_;
                const Ns stopped = stops_.within({from, from + worst.window});
                if (stopped > worst.stopped) worst = {worst.window, from, stopped};
            }
        }
        const Ns longest = worst_.back().window;
        if ((end_ - begin_) / 2 > longest) stops_.forget(end_ - 2 * longest - lateness);
    }

    /// Shortest window first, over the span from `begin` to `now`, or to the end of a stop that outlasts `now`.
    /// A window that is longer than that span is left out.
    std::vector<Worst> worst(Ns now) const {
        std::vector<Worst> fitting;
        for (const Worst& each : worst_) {
            if (each.window <= std::max(now, end_) - begin_) fitting.push_back(each);
        }
        return fitting;
    }

    /// How many stops are held in memory.
    std::size_t held() const { return stops_.stretches().size(); }

private:
    Ns begin_;
    Ns end_;
    Coverage stops_;
    std::vector<Worst> worst_;
};

}  // namespace gctap
