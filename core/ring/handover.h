/* What gctap's own probes and gctap agree on, beyond gctap/source.h, about how a process gets its ring. */
#pragma once

/* Holds a second address, in the form of GCTAP_ADDRESS. It names a socket file, which a process can reach from another
 * network namespace, where the abstract socket does not exist. */
#define PROBE_FALLBACK_VARIABLE "GCTAP_FALLBACK_ADDRESS"

/* In gctap_hello.reserved: the descriptor that comes with the hello is a sealed ring that the process has made itself.
 * The process does not wait for an answer. */
enum { PROBE_BRINGS_RING = 1 };

enum { PROBE_RING_BYTES = 4 << 20 };
