// One process's part of a trace, in the Trace Event format. Each function returns events, each with its comma.
#pragma once

#include <algorithm>

#include "analysis/naming.hpp"

namespace trace {

using namespace analysis;

enum class Track { stops, cycles, stalls };

class Tracks {
public:
    explicit Tracks(const ProcessStart& start)
        : pid_(start.pid().value_or(start.id())),
          origin_(start.clock_origin().value_or(Ns{})),
          name_(program_text(start)) {}

    /// The event that names the process, without a comma.
    std::string name() const { return event("M", "process_name").add("args", Json().add("name", name_)).str(); }

    /// Forgets its rows, so that a new part of the output names them again.
    void restart() { ends_ = {}; }

    /// Slices on one row may nest but not overlap, so a track has as many rows as it needs. Returns the row's id, and
    /// adds the events that name a new row to `events`.
    std::int64_t row_for(Track track, Interval slice, std::string& events) {
        const auto index = static_cast<std::size_t>(track);
        std::vector<Ns>& ends = ends_[index];
        auto row = std::find_if(ends.begin(), ends.end(), [&](Ns end) { return end <= slice.from; });
        if (row == ends.end() && ends.size() == most_rows) row = std::min_element(ends.begin(), ends.end());
        const auto number = static_cast<std::size_t>(row - ends.begin());
        const auto id = static_cast<std::int64_t>(first_id + index * most_rows + number);
        if (row != ends.end()) {
            *row = std::max(*row, slice.to);
            return id;
        }
        ends.push_back(slice.to);
        const std::string name =
            joined(std::array{"Stops", "Cycles", "Stalls"}[index], " ", number > 0 ? std::to_string(number + 1) : "");
        events += line(event("M", "thread_name").add("tid", id).add("args", Json().add("name", name)));
        events += line(event("M", "thread_sort_index").add("tid", id).add("args", Json().add("sort_index", id)));
        return id;
    }

    std::string slice(std::int64_t row, const char* category, std::string_view name, Interval during,
                      const Json& arguments = {}) const {
        Json json = event("X", name.empty() ? category : name).add("cat", category).add("tid", row);
        const std::int64_t from = microseconds(origin_ + during.from);
        json.add("ts", from).add("dur", microseconds(origin_ + during.to) - from);
        return line(arguments.empty() ? json : json.add("args", arguments));
    }

    std::string counter(const char* name, Ns time, std::optional<std::int64_t> bytes) const {
        if (!bytes) return "";
        return line(event("C", name).add("ts", microseconds(origin_ + time)).add("args", Json().add("bytes", bytes)));
    }

    /// A mark across all of the process's tracks.
    std::string instant(const char* category, std::string_view name, Ns time, const Json& arguments) const {
        Json json = event("i", name).add("cat", category).add("tid", first_id).add("s", "p");
        return line(json.add("ts", microseconds(origin_ + time)).add("args", arguments));
    }

private:
    /// Above any id that Linux gives a thread, so that rows stay apart from real threads when traces are merged.
    static constexpr std::size_t first_id = 5'000'000;
    static constexpr std::size_t most_rows = 256;

    /// Viewers add a start and a length in floating point, so with fractions, slices that touch would overlap.
    static std::int64_t microseconds(Ns time) { return std::chrono::round<std::chrono::microseconds>(time).count(); }
    static std::string line(const Json& json) { return json.str() + ",\n"; }

    Json event(const char* phase, std::string_view name) const {
        return Json().add("ph", phase).add("name", name).add("pid", pid_);
    }

    std::int64_t pid_;
    Ns origin_;
    std::string name_;
    std::array<std::vector<Ns>, 3> ends_;  // for each track, when the last slice of each row ends
};

}  // namespace trace
