// The words with which brackets begin in a log of JDK 8 or earlier.
#pragma once

#include "runtimes/hotspot/legacy/records.h"

namespace gctap::hotspot::legacy {

enum class Bracket {
    // These can hold other brackets and span lines, and end with their duration.
    pause,
    young,
    old,
    phase,
    preclean,  ///< CMS's concurrent work on references, which can stay open while whole pauses are logged
    // These end on the line where they begin.
    young_sizes,
    old_sizes,
    metaspace,
    permanent_generation,
    g1_sizes,
    g1_phase,
    cms_pause,  ///< tells which of its two pauses the enclosing one is
    cpu_times,
    concurrent,
    shenandoah_pause,
    other,
};

struct Label {
    std::string_view text;
    Bracket bracket;
    Collector collector = Collector::unknown;
    PauseRecord::Type type = PauseRecord::Type::young;  ///< of a pause
    PhaseRole role = PhaseRole::unknown;                ///< of a phase
    bool inspection = false;                            ///< likewise
};

/// The label of the bracket whose "[" comes just before `text`. One that is not known is Bracket::other.
const Label& label_of(std::string_view text);

}  // namespace gctap::hotspot::legacy
