#pragma once

#include <array>

#include "runtimes/hotspot/log/log_text.h"

namespace gctap::hotspot {

/// Reads the sizes of spaces from the `gc+heap` lines of a user's log. A live JVM's come from its memory instead.
class SpaceLog {
public:
    /// Takes a message without its "GC(n)". Returns whether it was one of these.
    bool read(std::int64_t cycle, std::string_view text);

    /// Gives the pause the spaces of its cycle, if they were logged.
    void add_to(Pause& pause) const;

    /// G1 counts regions, and logs their size only as it starts.
    std::optional<std::int64_t> region_bytes;

private:
    struct Fill {
        std::optional<std::int64_t> used;
        std::optional<std::int64_t> committed;
    };
    struct Change {
        const char* name;
        SpaceRole role;
        Fill before;
        Fill after;
    };
    struct Changes {
        std::int64_t cycle = -1;
        std::vector<Change> spaces;
    };

    static Fill eat_fill(std::string_view& text);

    /// A pause is published as much as two pauses after its lines were read.
    std::array<Changes, 4> recent_;
};

}  // namespace gctap::hotspot
