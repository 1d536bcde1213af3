#pragma once

#include "runtimes/hotspot/log/collection.h"

namespace gctap::hotspot::jfr {

/// The phases of one collection's pauses. They get the names and the roles that they have in the log.
class RecordedPhases {
public:
    /// A phase that the JVM times as a whole.
    void add(std::string_view name, Interval when);
    /// One worker's part in a phase of G1. Call it after add(), as reference processing has such parts too.
    void add_work(std::string_view name, Interval when);

    /// Gives the pause those that lie within it.
    void give_to(Pause& pause) const;

private:
    struct Timed {
        std::string_view name;  ///< a constant
        Interval when;
    };

    std::vector<Timed> phases_;
    std::vector<Interval> kinds_of_references_;
};

}  // namespace gctap::hotspot::jfr
