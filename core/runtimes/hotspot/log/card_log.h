#pragma once

#include "runtimes/hotspot/log/log_text.h"

namespace gctap::hotspot {

/// Reads what G1 logs about cards inside a pause, before the line that ends it.
class CardLog {
public:
    /// Takes a message without its "GC(n)". Returns whether it was one of these.
    bool read(std::string_view text);

    /// The lines of refinement that come between pauses, and so have no "GC(n)".
    bool read_sweep(std::string_view text);

    /// Gives the pause what has been read since the last one.
    void move_to(Pause& pause);

private:
    enum class Row { none, times, cards };

    void read_row(std::string_view text, Row row);

    Row next_row_ = Row::none;
    std::vector<CardWorker> workers_;
    std::optional<CardRefinement> refinement_;
    std::optional<std::int64_t> remembered_set_;
};

}  // namespace gctap::hotspot
