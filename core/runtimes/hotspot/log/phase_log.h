#pragma once

#include "runtimes/hotspot/log/log_text.h"

namespace gctap::hotspot {

/// Reads the `gc+phases` lines inside a pause, which come before the line that ends it.
class PhaseLog {
public:
    struct Known;

    /// Takes a message without its "GC(n)". Returns whether it was one of these.
    bool read(std::int64_t cycle, std::string_view text);

    /// These two are for phases that have been timed elsewhere. The first returns a constant, which is empty for a name
    /// that is not known. The times of one name add up.
    static std::string_view known_name(std::string_view name);
    void add(std::int64_t cycle, std::string_view name, Ns duration);

    /// Gives the pause the phases of its cycle. A phase that holds others keeps only the time that they leave.
    void move_to(Pause& pause, std::int64_t cycle);

private:
    struct Timed {
        const Known* phase;
        Ns duration;
    };

    std::int64_t cycle_ = -1;
    std::vector<Timed> read_;
};

}  // namespace gctap::hotspot
