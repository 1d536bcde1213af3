#pragma once

#include <map>

#include "runtimes/openj9/live/heap_survey.h"
#include "runtimes/openj9/log/interpreter.h"

namespace gctap::openj9 {

/// What the probe has read inside a cycle's pauses, kept until the interpreter publishes that cycle.
class CycleReadings {
public:
    CycleReadings(Sink& sink, const Demand& demand) : sink_(sink), demand_(demand) {}

    /// `cycle` is the one whose collection began last. A survey at a start comes before its collection is named.
    void add_survey(HeapSurvey survey, bool is_start, Count cycle);
    /// Returns false if the record is malformed.
    bool add_cards(std::string_view bytes);

    /// The stanza that begins a collection of this cycle, and one that ends a part of its work.
    void collection_began(std::int64_t cycle);
    void work_ended(std::int64_t cycle);

    /// The first publishes the survey at its start, once that has been taken.
    void publish_start(const Cycle& cycle, Ns time);
    void publish_end(const Cycle& cycle, Ns time);
    void publish_exit(Ns time) const;

private:
    struct Readings {
        std::optional<HeapSurvey> first;
        bool first_published = false;
        std::optional<HeapSurvey> last;
        std::map<std::int64_t, WorkerCards> cards;
    };

    Readings& of(std::int64_t cycle);

    Sink& sink_;
    const Demand& demand_;
    std::map<std::int64_t, Readings> cycles_;
    std::optional<HeapSurvey> unclaimed_;  ///< of a start
    std::optional<HeapSurvey> latest_;
    std::map<std::int64_t, WorkerCards> cards_;         ///< at the stanza that comes next
    std::map<std::int64_t, WorkerCards> cards_before_;  ///< at the one before it
};

}  // namespace gctap::openj9
