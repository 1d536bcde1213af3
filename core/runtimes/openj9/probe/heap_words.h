#pragma once

#include "runtimes/shared/jvmti/records.h"

namespace gctap::openj9 {

/// The words of gctap_ring::shared by which the probe tells where its memory lies. They stay 0 if it does not know.
enum HeapWord {
    class_bytes = jvmti::heap_in_use,  ///< all words are taken, and only HotSpot's probe needs that one
    heap_from,
    arrays_from,  ///< Balanced keeps the contents of large arrays in a range of their own
    arrays_to,
};

}  // namespace gctap::openj9
