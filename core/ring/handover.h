/* What gctap's own probes and gctap agree on, beyond gctap/source.h, about how a process gets its ring. */
#pragma once

/* Holds a second address, in the form of GCTAP_ADDRESS. It names a socket file, which a process can reach from another
 * network namespace, where the abstract socket does not exist. */
#define PROBE_FALLBACK_VARIABLE "GCTAP_FALLBACK_ADDRESS"

/* Holds the number of seccomp filters under which gctap runs, if there are any. gctap makes memory files, so a
 * process that has no further filter may too. */
#define PROBE_FILTERS_VARIABLE "GCTAP_SECCOMP_FILTERS"

/* A descriptor that comes with a hello is a sealed ring of this size, which the process has made itself. The process
 * then waits for no answer. */
enum { PROBE_RING_BYTES = 4 << 20 };
