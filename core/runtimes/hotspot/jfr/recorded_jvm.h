// What a chunk says of its JVM, and of what was recorded.
#pragma once

#include "replay/playback.h"
#include "runtimes/hotspot/collector.h"
#include "runtimes/hotspot/jfr/timed_events.h"

namespace gctap::hotspot::jfr {

/// Tells one JVM from another. A recording may have been made without these facts.
struct JvmIdentity {
    explicit JvmIdentity(const Chunk& chunk);
    bool operator==(const JvmIdentity&) const = default;

    std::optional<std::int64_t> pid;
    std::optional<Ns> started;  ///< since 1970
};

/// How long the JVM had run when the chunk began.
Ns uptime_at_start_of(const Chunk& chunk);

/// Fills in all but the file and the times. Of the JVM's arguments, properties and environment it takes only the title
/// and the flags of the collector.
Collector describe_jvm(const Chunk& chunk, LogPlayback::Description& process);

/// The container's limit on memory, if it has one.
std::optional<std::int64_t> container_limit(const Chunk& chunk);

/// Publishes the flags of the collector that were set while the JVM ran.
void publish_changed_flags(const TimedEvents& events, Sink& sink);

/// Which events the JVM was told to record.
class RecordedEvents {
public:
    explicit RecordedEvents(const Chunk& chunk);

    /// Whether the chunk has events of this type, or would have if any had happened.
    bool includes(std::string_view type) const { return chunk_.has(type) || setting(type, "enabled") == "true"; }
    /// Such as "10 ms", if shorter events of this type were left out.
    std::optional<std::string> threshold(std::string_view type) const;

private:
    std::string setting(std::string_view type, const char* name) const;

    const Chunk& chunk_;
    std::map<std::pair<const Type*, std::string>, std::string> settings_;
};

}  // namespace gctap::hotspot::jfr
