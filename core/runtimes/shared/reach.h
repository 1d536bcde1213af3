#pragma once

#include <gctap/source.h>

#include "ring/handover.h"

/* gctap_connect_to(), which tries `fallback` too unless that is null. A gctap that did not answer in time at one
 * address would not answer at the other, so only a prompt refusal leads to a second try. */
static inline int reach_gctap(gctap_source* source, const char* address, const char* fallback, const char* adapter) {
    const int64_t began = gctap_now();
    return gctap_connect_to(source, address, adapter) ||
           (gctap_now() - began < 1000000000 && gctap_connect_to(source, fallback, adapter));
}
