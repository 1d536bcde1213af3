#pragma once

/* Of gctap_ring's shared words: not 0 while a dump of the heap is wanted. Its low half is a futex too. */
enum { RING_DUMP_WORD = 6 };
