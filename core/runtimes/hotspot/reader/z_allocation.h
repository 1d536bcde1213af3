#pragma once

#include "events/timeline.h"
#include "runtimes/hotspot/log/collection.h"

namespace gctap::hotspot {

/// ZGC logs what was allocated between a collection's pauses only after the last of them. This holds a collection's
/// events until then, and gives each pause its bytes. All other events pass straight through.
class ZAllocation : public Sink {
public:
    explicit ZAllocation(Sink& next) : next_(next) {}

    void take(const gctap_event& event) override;
    void add(const ZTable& table);

    /// Hands on whatever is held.
    void release();

    /// Whether to hold events at all.
    bool enabled = false;

private:
    /// The pauses of a collection, in the order of the table's columns.
    static constexpr std::array<std::string_view, 3> kinds{"mark start", "mark end", "relocate start"};

    Sink& next_;
    Timeline held_;
    std::optional<std::int64_t> holding_;  ///< the cycle
    std::array<std::optional<std::int64_t>, kinds.size()> bytes_;
    /// In use at the last collection's last pause, less what that collection then freed or promoted.
    std::optional<std::int64_t> counted_;
    bool has_table_ = false;
};

}  // namespace gctap::hotspot
