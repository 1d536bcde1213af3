#pragma once

#include "runtimes/shared/jvmti/records.h"

namespace gctap::openj9 {

/// The words of gctap_ring::shared by which the probe tells where the heap lies. They stay 0 if it does not know.
enum HeapWord {
    heap_from = jvmti::heap_in_use + 1,
    arrays_from,  ///< Balanced keeps the contents of large arrays in a range of their own
    arrays_to,
};

}  // namespace gctap::openj9
