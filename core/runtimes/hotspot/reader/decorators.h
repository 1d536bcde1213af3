// What stands before the message in a line of a user's unified log, whichever decorators the user chose.
#pragma once

#include "events/demand.h"

namespace gctap::hotspot {

struct Decorators {
    enum class Tags { unknown, gc_alone, gc_and_more, stops };

    std::optional<Ns> wall_clock;
    std::optional<std::int64_t> utc_offset_s;
    std::optional<Ns> uptime;
    std::optional<Ns> nanoseconds;  ///< uptimenanos, or else timenanos, which looks the same
    std::optional<std::int64_t> pid;
    std::optional<std::int64_t> tid;
    std::optional<std::int64_t> pid_or_tid;  ///< one number alone may be either
    Tags tags = Tags::unknown;
    bool verbose = false;  ///< its level is debug or trace

    bool timed() const { return wall_clock || uptime || nanoseconds; }
};

/// Reads dates such as "2022-11-10T03:37:29.443-0800".
class DateReader {
public:
    /// Returns whether the text is a date.
    bool read(std::string_view text, Decorators& into);

private:
    std::string minute_;  ///< the last date up to its minute, which spares most lines the calendar
    Ns minute_began_{};
};

/// Finds the JVM's lines among others.
class LineSplitter {
public:
    /// The lines that only serve what is not in `demand` get an empty message.
    explicit LineSplitter(const Demand& demand = {})
        : skips_phases_(!demand.wants(Detail::phases)), skips_metaspace_(!demand.wants<MemoryUse, OutOfMemory>()) {}

    /// The message, if this is a line about GC or safepoints. Text may stand before it, as a container's runtime or
    /// the program's own unended line leaves. The message is empty if nothing could be learnt from it.
    std::optional<std::string_view> split(std::string_view line);

    /// Those of the last line that had a message.
    const Decorators& decorators() const { return found_; }

private:
    std::optional<std::string_view> split_plain(std::string_view line);
    bool eat_decorators(std::string_view& text);
    bool tells_nothing(std::string_view text) const;

    bool skips_phases_;
    bool skips_metaspace_;
    Decorators found_;
    std::string plain_;
    std::string lead_;  ///< what `found_` was read from, if it has tags
    std::size_t tags_at_ = std::string::npos;
    DateReader dates_;
};

}  // namespace gctap::hotspot
